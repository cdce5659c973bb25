"""From `cv`, `groups` and `sample_weight` to the splits of an evaluation, and what ties their rows together."""

import numbers
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from sklearn import model_selection

from evenfold.api import split
from evenfold.core.arrays import FloatArray, IntArray
from evenfold.cv import Folds
from evenfold.errors import SplitError, option
from evenfold.evaluation.columns import require_rows
from evenfold.evaluation.intervals import SHARED_TRAINING
from evenfold.evaluation.measurement import Sample
from evenfold.fitting.plans import Plan
from evenfold.fitting.refit import Task
from evenfold.model_selection.base import row_count
from evenfold.model_selection.encoding import target_columns
from evenfold.model_selection.exhaustive import LeaveOneGroupOut, LeaveOneOut
from evenfold.options import MAX_FOLDS, whole_number
from evenfold.tables.frames import as_frame
from evenfold.tables.table import Table
from evenfold.ties.base import Sets, merged
from evenfold.ties.ids import Identity
from evenfold.ties.units import find_units
from evenfold.values.column import Column, factorize

_CHECKED_SPLITS = 25  # A splitter that parts groups does so in its first few splits.


@dataclass(frozen=True)
class Design:
    """`groups`, `times` and `weights` have an entry for each row of the data."""

    plan: Plan
    groups: IntArray | None = None
    times: IntArray | None = None
    weights: FloatArray | None = None
    names: Sequence[str] = ()  # Of the splits, where they have any.

    @cached_property
    def sample(self) -> Sample:
        return Sample(self.plan.tested, self.plan.sizes, self.weights, self.groups, self.times, SHARED_TRAINING)

    def only(self, splits: Sequence[int]) -> "Design":
        return replace(self, plan=self.plan.only(splits), names=())


def group_codes(columns: Sequence[Column]) -> IntArray:
    """Number the groups as `split` reads them. A row without one stands alone."""
    return find_units(len(columns[0]), {"group": Identity.of("group", columns, 0)}, 0).numbered()[0]


def time_codes(times: Any) -> IntArray:
    return np.unique(times, return_inverse=True)[1]


def checked_weights(weights: FloatArray) -> FloatArray:
    if (
        weights.shape[1:]
        or weights.dtype.kind != "f"
        or not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any())
    ):
        raise SplitError(
            f"{option('sample_weight')} needs one number for each row", "give numbers from 0 up, with none missing"
        )
    return weights


def make_task(model: Any, X: Any, y: Any, groups: Any, sample_weight: Any, seed: int) -> Task:
    if isinstance(groups, str) or isinstance(sample_weight, str) or hasattr(X, "collect"):
        raise SplitError("an evaluation takes values in memory", "collect a lazy frame, and pass groups=table[name]")
    rows, frame = row_count(X, y, groups), as_frame(X)
    for name, other in (("y", y), ("groups", groups), ("sample_weight", sample_weight)):
        frame.check_aligned(other, f"`{name}`")
    weights = None if sample_weight is None else checked_weights(np.asarray(sample_weight, float))
    if weights is not None:
        require_rows("`sample_weight`", len(weights), rows)
    X = X.tocsr() if hasattr(X, "tocsr") else X
    return Task(model, X, y, None if groups is None else _one_spelling(groups), weights, partial(_folds, seed=seed))


def make_design(task: Task, cv: Any) -> Design:
    groups = None if task.groups is None else group_codes(Table().adopt("groups", task.groups))
    if isinstance(cv, numbers.Integral):
        cv = task.make_folds(whole_number("cv", cv, 2, MAX_FOLDS), task.X, task.y, task.groups)
        plan = Plan.of(cv, task.X, None, None)
    else:
        plan = _plan(task, cv)
        if groups is not None and any(np.isin(groups[b], groups[a]).any() for a, b in islice(plan, _CHECKED_SPLITS)):
            warnings.warn("`cv` puts some groups on both sides of a split; cv=5 would keep them whole", stacklevel=3)
    if not isinstance(cv, Folds):
        return Design(plan, groups, np.arange(plan.rows) if plan.looks_forward else None, task.weights)
    resamples = cv.resamples
    times = None if resamples.axis is None else time_codes(resamples.axis)
    if resamples.units is not None:
        groups = resamples.units if groups is None else merged_groups(groups, resamples.units)
    if resamples.names:  # Each fold stands for a site, and the score is to hold for new sites.
        of_row = np.arange(plan.rows) + len(plan)
        of_row[plan.tested] = np.repeat(np.arange(len(plan)), plan.sizes)
        groups = of_row
    return Design(plan, groups, times, task.weights, resamples.names)


def _plan(task: Task, cv: Any) -> Plan:
    if isinstance(cv, str) and cv.lower() == "loo":
        cv = LeaveOneOut() if task.groups is None else LeaveOneGroupOut()
    elif isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, list | tuple | Iterator)):
        raise SplitError(
            f"cv={type(cv).__name__} is not understood", 'give a number, "loo", a splitter, or a split\'s .cv'
        )
    one_by_one = type(cv) in (LeaveOneOut, model_selection.LeaveOneOut)
    if one_by_one and task.groups is not None:
        raise SplitError(
            "LeaveOneOut would train on the rest of a row's group", 'use cv="loo", which leaves out groups'
        )
    plan = Plan.of(model_selection.check_cv(cv), task.X, task.y, task.groups, one_by_one)
    if not len(plan) or not plan.sizes.all():
        raise SplitError("`cv` has no splits, or one that tests no row", "give a number, or a splitter")
    return plan


def _one_spelling(groups: Any) -> Any:
    """Return groups that any splitter will read as `split` does. They stay as given where that changes nothing."""
    columns = Table().adopt("groups", groups)
    codes = group_codes(columns)
    if len(columns) > 1 or hasattr(groups, "columns") or columns[0].arrow.is_null(nan_is_null=True).to_numpy().any():
        return codes
    return groups if len(factorize(columns[0].arrow)[1]) == codes.max() + 1 else codes


def merged_groups(first: IntArray, second: IntArray) -> IntArray:
    """Return the groups that two groupings make together."""
    rows = np.arange(len(first))
    return merged([Sets("group", "", rows, np.unique(each, return_inverse=True)[1]) for each in (first, second)]).sets


def _folds(count: int, X: Any, y: Any, groups: Any, seed: int) -> Folds:
    stratify = None if y is None else target_columns(y)
    group = None if groups is None else Table().adopt("groups", groups)
    return split(X, folds=count, stratify=stratify, group=group, seed=seed).cv
