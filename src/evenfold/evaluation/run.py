"""`evaluate`: choose the splits, then take a shortcut or refit."""

import numbers
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import model_selection
from sklearn.base import is_classifier

from evenfold.api import split
from evenfold.core.arrays import FloatArray, IntArray
from evenfold.cv import Folds
from evenfold.errors import SplitError
from evenfold.evaluation.intervals import pseudo_scores
from evenfold.evaluation.result import Evaluation
from evenfold.fitting.plans import Plan
from evenfold.fitting.refit import Task, each_split, responses
from evenfold.fitting.scoring import Metric
from evenfold.fitting.shortcuts import find_shortcut
from evenfold.model_selection.base import row_count
from evenfold.model_selection.encoding import target_columns
from evenfold.model_selection.exhaustive import LeaveOneGroupOut, LeaveOneOut
from evenfold.options import MAX_FOLDS, whole_number
from evenfold.progress import Bar
from evenfold.tables.frames import as_frame
from evenfold.values.column import as_column, factorize

_KEPT_MODELS = 25  # With more splits than this, training scores are made by fitting again when asked for.
_Responses = dict[str, NDArray[Any]]


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> Evaluation:
    """Cross-validate a scikit-learn estimator.

    Args:
        cv: A number of shuffled, stratified folds that keep `groups` whole; "loo", which leaves out each row, or
            each group; a `Split.cv`; or any splitter.
        groups: One id for each row. They reach any search inside the model too.
        scoring: A scikit-learn scorer or its name; by default the model's own `score`.
        n_jobs: Splits to fit at once.
        seed: For the folds.
    """
    task = make_task(model, X, y, groups, seed)
    return run(task, make_plan(task, cv), scoring, n_jobs)


def make_task(model: Any, X: Any, y: Any, groups: Any, seed: int) -> Task:
    if isinstance(groups, str) or hasattr(X, "collect"):
        raise SplitError("`X` and `groups` take values in memory", "collect a lazy frame, and pass groups=table[name]")
    row_count(X, y, groups)
    frame = as_frame(X)
    for name, other in (("y", y), ("groups", groups)):
        frame.check_aligned(other, f"`{name}`")
    return Task(model, X.tocsr() if hasattr(X, "tocsr") else X, y, groups, partial(_folds, seed=seed))


def make_plan(task: Task, cv: Any) -> Plan:
    X, y, groups = task.X, task.y, task.groups
    if isinstance(cv, numbers.Integral):
        cv = task.make_folds(whole_number("cv", cv, 2, MAX_FOLDS), X, y, groups)
        return Plan.of(cv, range(row_count(X)), None, None)
    if isinstance(cv, str) and cv.lower() == "loo":
        cv = LeaveOneOut() if groups is None else LeaveOneGroupOut()
    elif isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, list | tuple | Iterator)):
        raise SplitError(
            f"cv={type(cv).__name__} is not understood", 'give a number, "loo", a splitter, or a split\'s .cv'
        )
    one_by_one = type(cv) in (LeaveOneOut, model_selection.LeaveOneOut)
    if one_by_one and groups is not None:
        raise SplitError(
            "LeaveOneOut would train on the rest of a row's group", 'use cv="loo", which leaves out groups'
        )
    plan = Plan.of(model_selection.check_cv(cv), X, y, groups, one_by_one)
    if not len(plan):
        raise SplitError("`cv` has no splits", "give a number, or a splitter")
    if groups is not None:
        codes = factorize(as_column("groups", groups).arrow)[0]
        if any(np.isin(codes[test], codes[train]).any() for train, test in islice(plan, _KEPT_MODELS)):
            warnings.warn("`cv` puts some groups on both sides of a split; cv=5 would keep them whole", stacklevel=3)
    return plan


def _folds(count: int, X: Any, y: Any, groups: Any, seed: int) -> Folds:
    stratify = None if y is None else target_columns(y)
    return split(range(row_count(X)), folds=count, stratify=stratify, group=groups, seed=seed).cv


def run(task: Task, plan: Plan, scoring: Any, n_jobs: int | None) -> Evaluation:
    if isinstance(scoring, list | tuple | set | dict):
        raise SplitError("`scoring` takes one metric", "use model_selection.cross_validate for several")
    metric = Metric(task.model, scoring)
    y = None if task.y is None else task.y.toarray() if hasattr(task.y, "toarray") else np.asarray(task.y)
    classes = np.unique(y) if y is not None and y.ndim == 1 and is_classifier(task.model) else None
    pooled = plan.single_rows and metric.from_responses and y is not None
    shortcut = find_shortcut(task.model, task.X, task.y, plan) if metric.from_predictions else None
    train_scores: Callable[[IntArray], FloatArray]
    if shortcut:
        answers = {"predict": shortcut.predictions}
        scores = np.empty(0) if pooled else shortcut.test_scores(metric)
        train_scores = partial(shortcut.train_scores, metric, "raise")
    else:
        tester = partial(_test, metric, classes, pooled, len(plan) <= _KEPT_MODELS)
        each_score, each_answer, models = zip(*_shown(each_split(task, plan, tester, n_jobs), len(plan)), strict=True)
        methods = [method for method in each_answer[0] if all(method in answer for answer in each_answer)]
        answers = {method: np.concatenate([answer[method] for answer in each_answer]) for method in methods}
        scores, train_scores = np.array(each_score), partial(_train_scores, task, plan, metric, models, n_jobs)

    samples, overlap = scores, plan.overlap
    if pooled and y is not None:
        truth = y[plan.tested]
        by_row = metric.by_row(truth, answers["predict"]) if metric.is_mean else None
        if by_row is not None:
            samples = scores = by_row
        else:

            def score(rows: IntArray) -> float:
                return metric.score(truth[rows], {name: values[rows] for name, values in answers.items()}, classes)

            scores, samples = np.array([score(np.arange(len(truth)))]), pseudo_scores(score, len(truth))
            overlap = 1 / max(len(samples) - 1, 1)
    if not np.isfinite(scores).all():
        raise SplitError(
            f"{metric.name} is not defined on split {int(np.isfinite(scores).argmin())}",
            "its test rows are too few, or lack a class; use fewer folds or another `scoring`",
        )
    again = partial(run, scoring=metric.known or metric.scorer, n_jobs=n_jobs)
    return Evaluation(metric, scores, samples, overlap, task, plan, answers.get("predict"), train_scores, again)


def _shown(results: Iterator[Any], count: int) -> Iterator[Any]:
    with Bar() as bar:
        for done, result in enumerate(results, 1):
            bar("fitting", done / count)
            yield result


def _test(
    metric: Metric, classes: Any, pooled: bool, keep: bool, task: Task, model: Any, train: IntArray, test: IntArray
) -> tuple[float, _Responses, Any]:
    X, y = task.rows(test, train)
    more = ("predict_proba", "decision_function") if pooled and not metric.from_predictions else ()
    answers = responses(model, X, ("predict", *more), classes)
    if pooled:
        score = np.nan
    elif metric.from_predictions and y is not None and not hasattr(y, "toarray"):
        score = metric.score(np.asarray(y), answers, getattr(model, "classes_", None))
    else:
        score = metric.scorer(model, X, y)
    return score, answers, model if keep else None


def _train_score(metric: Metric, task: Task, model: Any, train: IntArray, test: IntArray) -> float:
    return float(metric.scorer(model, *task.rows(train, train)))


def _train_scores(
    task: Task, plan: Plan, metric: Metric, models: Any, n_jobs: int | None, splits: IntArray
) -> FloatArray:
    if models[0] is not None:
        return np.array([_train_score(metric, task, models[split], *plan.pair(split)) for split in splits.tolist()])
    some = plan.only(splits)
    return np.array(list(_shown(each_split(task, some, partial(_train_score, metric), n_jobs), len(some))))
