"""`evaluate`: cross-validate one model."""

from typing import Any

from evenfold.evaluation.design import make_design, make_task
from evenfold.evaluation.result import Evaluation
from evenfold.evaluation.trial import start


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> Evaluation:
    """Cross-validate a scikit-learn estimator, and give its score a 95% interval.

    Args:
        model: Any scikit-learn estimator. It is cloned, and left as it is.
        X: The features, in any form that the model takes.
        y: The target.
        cv: A number of shuffled, stratified folds that keep `groups` and copies whole; "loo", which leaves out each
            row, or each group; a `Split.cv`; or any splitter.
        groups: One id for each row. They reach any search inside the model too.
        scoring: A scikit-learn scorer or its name; by default the model's own `score`.
        sample_weight: One weight for each row, used both to fit and to score.
        n_jobs: Splits to fit at once.
        seed: For the folds.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> low, high = evaluate(GaussianNB(), *load_iris(return_X_y=True)).interval
    >>> 0.85 < low < 0.95 < high < 1
    True
    """
    task = make_task(model, X, y, groups, sample_weight, seed)
    return Evaluation.of(start(task, make_design(task, cv), scoring, n_jobs))
