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
    """See `sklearn.model_selection.cross_validate`. Under a shortcut, the times are shared evenly among the splits."""
    arguments, started = dict(locals()), time.perf_counter()
    several = isinstance(scoring, list | tuple | set | dict)
    named = (
        scoring if isinstance(scoring, dict) else {name: name for name in scoring} if several else {"score": scoring}
    )
    shortcut = _shortcut(
        arguments, possible=not return_estimator and 0 < len(named) == (len(scoring) if several else 1)
    )
    metrics = {name: Metric(estimator, each) for name, each in named.items()} if shortcut else {}
    if not shortcut or not all(metric.from_predictions for metric in metrics.values()):
        return model_selection.cross_validate(**arguments)
    fitted, result = time.perf_counter(), {}
    for name, metric in metrics.items():
        result[f"test_{name}"] = shortcut.test_scores(metric, error_score)
        if return_train_score:
            result[f"train_{name}"] = shortcut.train_scores(metric, error_score)
    count = len(shortcut.plan)
    times = {"fit_time": fitted - started, "score_time": time.perf_counter() - fitted}
    result = {name: np.full(count, seconds / count) for name, seconds in times.items()} | result
    return result | (
        {"indices": dict(zip(("train", "test"), zip(*shortcut.plan, strict=True), strict=True))}
        if return_indices
        else {}
    )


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
    """See `sklearn.model_selection.cross_val_score`."""
    arguments = dict(locals())
    if isinstance(scoring, list | tuple | set | dict):
        return model_selection.cross_val_score(**arguments)  # Which refuses it.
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
    """See `sklearn.model_selection.cross_val_predict`."""
    arguments = dict(locals())
    shortcut = _shortcut(arguments, possible=method == "predict")
    if shortcut and np.array_equal(np.sort(shortcut.plan.tested), np.arange(shortcut.plan.rows)):
        return shortcut.predictions[shortcut.plan.tested.argsort()]
    return model_selection.cross_val_predict(**arguments)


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
