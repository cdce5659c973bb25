"""Overfit, underfit or fine. docs/evaluation.md gives the rule."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import check_array

from evenfold.errors import SplitError
from evenfold.evaluation.result import Evaluation
from evenfold.fitting.plans import Plan

MARGIN, GAP, SMALL_GAP = 0.05, 0.2, 0.02  # Parts of the span from a constant's score to the best one seen.
ERROR_GROWTH = 2.5  # For squared errors.
_MOST_SPLITS = 25


@dataclass(frozen=True)
class Diagnosis:
    verdict: str
    train: float
    test: float
    reference: float  # The test score of extra trees.
    baseline: float  # The test score of a constant.

    @property
    def evidence(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "verdict"}

    def __str__(self) -> str:
        reason = {
            "underfit": "a flexible model does better on new rows than this one does on its own",
            "overfit": "much of what it gains on its training rows is lost on new ones",
            "fine": "it holds up on new rows, and a flexible model does not beat its training score",
        }[self.verdict]
        return f"{self.verdict}: {reason} ({', '.join(f'{name} {value:.4g}' for name, value in self.evidence.items())})"


def diagnose(result: Evaluation) -> Diagnosis:
    task, plan = result._task, result._plan
    if task.y is None:
        raise SplitError("a diagnosis needs `y`", "pass the target")
    splits = np.unique(np.linspace(0, len(plan) - 1, _MOST_SPLITS).round().astype(int))
    train, test = float(result._train_scores(splits).mean()), result.mean
    if len(splits) < len(plan):  # A forest for each of thousands of splits would take hours.
        folds = task.make_folds(10, task.X, task.y, task.groups)
        plan = Plan.of(folds, range(plan.rows), None, None) if plan.single_rows else plan.only(splits)
    constant = DummyClassifier() if is_classifier(task.model) else DummyRegressor()
    reference, baseline = (
        result._again(replace(task, model=model), plan).mean
        for model in (_reference(task.model, task.X, plan.rows), constant)
    )
    span = max(train, reference) - baseline
    gap, perfect = train - test, result._metric.bounds[1]
    growth = ERROR_GROWTH if result.scoring.startswith(("r2", "neg_mean_squared", "explained")) else ERROR_GROWTH**0.5
    grew = not is_classifier(task.model) and perfect - test > growth * (perfect - train)
    if reference - train > MARGIN * span > 0:
        verdict = "underfit"
    else:
        verdict = "overfit" if gap > max((SMALL_GAP if grew else GAP) * span, _noise(result)) else "fine"
    return Diagnosis(verdict, train, test, reference, baseline)


def _noise(result: Evaluation) -> float:
    """Return the standard error of the mean score, without the wild folds that are themselves a sign of overfitting."""
    samples = result._samples
    return float(1.5 * np.median(np.abs(samples - np.median(samples))) / np.sqrt(len(samples)))


def _reference(model: Any, X: Any, rows: int) -> Any:
    kind = ExtraTreesClassifier if is_classifier(model) else ExtraTreesRegressor
    trees = kind(100, min_samples_leaf=max(1, round(rows**0.25 / 2), rows // 5000), random_state=0)
    try:
        check_array(X, accept_sparse=True, ensure_all_finite="allow-nan")
    except (ValueError, TypeError):  # Text or categories: use the model's own preparation if it has any.
        if isinstance(model, Pipeline) and len(model) > 1:
            return make_pipeline(model[:-1], trees)
        return make_pipeline(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), trees)
    return trees
