"""scikit-learn's cross-validation functions, with the same results and an exact shortcut where there is one."""

import time
from typing import Any

import numpy as np
import sklearn
from sklearn import model_selection
from sklearn.base import is_classifier

from evenfold.fitting.plans import Plan, check_count
from evenfold.fitting.scoring import Metric
from evenfold.fitting.shortcuts import Shortcut, find_shortcut, may_have_shortcut
from evenfold.model_selection.exhaustive import LeaveOneOut


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: Any = np.nan,
) -> dict[str, Any]:
    """Score a model on each split, as `sklearn.model_selection.cross_validate` does, and time it.

    Under a shortcut, the times are shared evenly among the splits.

    Args:
        estimator: The model to fit.
        X: The features.
        y: The target.
        groups: A group for each row, for a splitter that keeps groups whole.
        scoring: A scorer or its name, or a list or dict of them. The default is the model's own `score`.
        cv: A splitter, a number of folds, or pairs of positions. The default is 5 folds.
        n_jobs: The number of fits to run at once.
        verbose: How much progress to print.
        params: Arguments for the model's `fit`, the scorer and the splitter.
        pre_dispatch: The most fits to queue at once.
        return_train_score: Whether to score the training rows too.
        return_estimator: Whether to return each fitted model.
        return_indices: Whether to return the rows of each split.
        error_score: The score of a fit that fails, or `"raise"`.

    >>> from sklearn.linear_model import Ridge
    >>> sorted(cross_validate(Ridge(), [[x] for x in range(10)], range(10), cv=2))
    ['fit_time', 'score_time', 'test_score']
    """
    arguments, started = dict(locals()), time.perf_counter()
    named = _scorers_by_name(scoring)
    shortcut = _shortcut(arguments, possible=bool(named) and not return_estimator)
    metrics = {name: Metric(estimator, each) for name, each in named.items()} if shortcut else {}
    if not shortcut or not all(metric.from_predictions for metric in metrics.values()):
        return model_selection.cross_validate(**arguments)
    result: dict[str, Any] = {}
    fitted = time.perf_counter()
    for name, metric in metrics.items():
        result[f"test_{name}"] = shortcut.test_scores(metric, error_score)
        if return_train_score:
            result[f"train_{name}"] = shortcut.train_scores(metric, error_score)
    count = len(shortcut.plan)
    times = {"fit_time": fitted - started, "score_time": time.perf_counter() - fitted}
    result = {name: np.full(count, seconds / count) for name, seconds in times.items()} | result
    if return_indices:
        train, test = zip(*shortcut.plan, strict=True)
        result["indices"] = {"train": train, "test": test}
    return result


def cross_val_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: Any = np.nan,
) -> Any:
    """Return a model's score on each split, as `sklearn.model_selection.cross_val_score` does.

    Args:
        estimator: The model to fit.
        X: The features.
        y: The target.
        groups: A group for each row, for a splitter that keeps groups whole.
        scoring: A scorer or its name. The default is the model's own `score`.
        cv: A splitter, a number of folds, or pairs of positions. The default is 5 folds.
        n_jobs: The number of fits to run at once.
        verbose: How much progress to print.
        params: Arguments for the model's `fit`, the scorer and the splitter.
        pre_dispatch: The most fits to queue at once.
        error_score: The score of a fit that fails, or `"raise"`.

    >>> from sklearn.linear_model import LinearRegression
    >>> cross_val_score(LinearRegression(), [[x] for x in range(10)], range(10), cv=2).round(3).tolist()
    [1.0, 1.0]
    """
    arguments = dict(locals())
    if isinstance(scoring, list | tuple | set | dict):
        return model_selection.cross_val_score(**arguments)  # It refuses several metrics in its own words.
    return cross_validate(**arguments)["test_score"]


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Any:
    """Predict each row with the model that was not fitted on it, as `sklearn.model_selection.cross_val_predict` does.

    Args:
        estimator: The model to fit.
        X: The features.
        y: The target.
        groups: A group for each row, for a splitter that keeps groups whole.
        cv: A splitter that tests each row once, or a number of folds. The default is 5 folds.
        n_jobs: The number of fits to run at once.
        verbose: How much progress to print.
        params: Arguments for the model's `fit` and the splitter.
        pre_dispatch: The most fits to queue at once.
        method: The method that predicts, such as `"predict_proba"`.

    >>> from sklearn.linear_model import LinearRegression
    >>> cross_val_predict(LinearRegression(), [[1], [2], [3], [4]], [2, 4, 6, 8], cv=2).round(3).tolist()
    [2.0, 4.0, 6.0, 8.0]
    """
    arguments = dict(locals())
    shortcut = _shortcut(arguments, possible=method == "predict")
    if shortcut and np.array_equal(np.sort(shortcut.plan.tested), np.arange(shortcut.plan.rows)):
        return shortcut.predictions[shortcut.plan.tested.argsort()]
    return model_selection.cross_val_predict(**arguments)


def _scorers_by_name(scoring: Any) -> dict[str, Any]:
    """Name the scorers as the result does. A list that repeats a name gives none, and scikit-learn refuses it."""
    if isinstance(scoring, dict):
        return scoring
    if isinstance(scoring, list | tuple | set):
        return {name: name for name in scoring} if len(set(scoring)) == len(scoring) else {}
    return {"score": scoring}


def _shortcut(arguments: dict[str, Any], possible: bool) -> Shortcut | None:
    """Look for a shortcut. Splits that were drawn for it replace `cv` in `arguments`, so that none is drawn twice."""
    estimator, X, y, groups = (arguments[name] for name in ("estimator", "X", "y", "groups"))
    routed = sklearn.get_config()["enable_metadata_routing"]
    params = arguments["params"] or {}
    if isinstance(arguments["cv"], str):
        return None
    if possible and not params and not (routed and groups is not None) and may_have_shortcut(estimator):
        cv = model_selection.check_cv(arguments["cv"], y, classifier=is_classifier(estimator))
        plan = Plan.of(cv, X, y, groups, one_by_one=type(cv) in (LeaveOneOut, model_selection.LeaveOneOut))
        arguments["cv"] = plan
        if shortcut := find_shortcut(estimator, X, y, plan):
            return shortcut
    if hasattr(cv := arguments["cv"], "get_n_splits"):
        check_count(cv.get_n_splits(X, y, params.get("groups", groups)))
    return None
