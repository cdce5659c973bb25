"""K-fold splitters: every row is tested once."""

import heapq
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from evenfold.core.arrays import IntArray, code_type, look_up
from evenfold.core.cuts import cut
from evenfold.core.quotas import deal_round
from evenfold.core.ranks import position_ranks
from evenfold.core.sizes import Layout, even_sizes
from evenfold.errors import SplitError
from evenfold.model_selection.base import (
    BadArgument,
    GroupSplitter,
    Pair,
    RandomState,
    Splitter,
    against_rest,
    count_argument,
    seed_of,
)
from evenfold.model_selection.encoding import Groups, Target, required


class _Folds(Splitter):
    def __init__(self, n_splits: int = 5, *, shuffle: bool = False, random_state: RandomState = None) -> None:
        self.n_splits, self.shuffle, self.random_state = count_argument("n_splits", n_splits, 2), shuffle, random_state
        if not isinstance(shuffle, bool):
            raise BadArgument(f"shuffle={shuffle!r} is not a boolean", "give True or False")
        if not shuffle and random_state is not None:
            raise SplitError("random_state has no effect while shuffle is False", "set shuffle=True, or leave it out")

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        folds = self._folds(self._layout(rows, "samples"), y, groups)
        for fold in range(self.n_splits):
            yield against_rest(folds == fold)

    def _folds(self, layout: Layout, y: Any, groups: Any) -> IntArray:
        raise NotImplementedError

    def _layout(self, count: int, what: str) -> Layout:
        if self.n_splits > count:
            raise SplitError(f"n_splits={self.n_splits} is greater than the number of {what}, {count}", "use fewer")
        return Layout((), even_sizes(count, self.n_splits), self.n_splits)

    def _plain(self, layout: Layout) -> IntArray:
        if self.shuffle:
            return cut(position_ranks(sum(layout.sizes), seed_of(self.random_state)), None, np.array([layout.sizes]))
        return np.arange(self.n_splits, dtype=code_type(self.n_splits)).repeat(layout.sizes)

    def _stratified(self, target: Target) -> IntArray:
        if classes := target.classes:
            totals = classes.labels.totals
            if totals.max() < self.n_splits:
                raise SplitError(
                    f"n_splits={self.n_splits} is greater than the number of members in each class",
                    f"the largest class has {totals.max()}, so use at most that many splits",
                )
            if totals.min() < self.n_splits:
                message = (
                    f"The least populated class in y, {classes.names[int(totals.argmin())]!r}, has only {totals.min()}"
                )
                warnings.warn(f"{message} members, which is less than n_splits={self.n_splits}.", UserWarning, 4)
        if self.shuffle:
            return target.cells(seed_of(self.random_state))
        if target.groups or len(target.strata) > 1 or not target.strata[0].is_whole:
            return target.cells(0)
        return _in_blocks(target.strata[0].labels.codes, target.strata[0].labels.totals, self.n_splits)


class KFold(_Folds):
    """Consecutive folds, or with `shuffle=True` random ones."""

    def _folds(self, layout: Layout, y: Any, groups: Any) -> IntArray:
        return self._plain(layout)


class StratifiedKFold(_Folds):
    """Folds with each class at its share. `y` may also be continuous, or a matrix of labels."""

    def _folds(self, layout: Layout, y: Any, groups: Any) -> IntArray:
        return self._stratified(Target.of(required(y), layout))


class GroupKFold(GroupSplitter, _Folds):
    """Folds that keep groups whole: even in rows, or with `shuffle=True` even in groups."""

    def _folds(self, layout: Layout, y: Any, groups: Any) -> IntArray:
        found = Groups.of(groups)
        layout = self._layout(len(found), "groups")
        return look_up(self._plain(layout) if self.shuffle else _largest_first(found.sizes, self.n_splits), found.codes)


class StratifiedGroupKFold(GroupSplitter, _Folds):
    """Folds that keep groups whole, with each class as near to its share as they allow."""

    def __init__(self, n_splits: int = 5, shuffle: bool = False, random_state: RandomState = None) -> None:
        super().__init__(n_splits, shuffle=shuffle, random_state=random_state)

    def _folds(self, layout: Layout, y: Any, groups: Any) -> IntArray:
        found = Groups.of(groups)
        self._layout(len(found), "groups")
        return self._stratified(Target.of(required(y), layout, found))


def _in_blocks(codes: IntArray, totals: IntArray, folds: int) -> IntArray:
    """scikit-learn's unshuffled folds: classes are dealt as they first appear, and each is cut into blocks."""
    positions, first = np.arange(len(codes), dtype=np.uint32), np.full(len(totals), len(codes), np.uint32)
    np.minimum.at(first, codes, positions)
    quota, appearance = np.empty((len(totals), folds), np.int64), first.argsort()
    quota[appearance] = deal_round(totals[appearance], folds)
    return cut(positions * ((1 << 32) // max(len(codes), 2)), codes, quota)


def _largest_first(sizes: IntArray, folds: int) -> IntArray:
    """scikit-learn's unshuffled group folds: each group, from the largest down, joins the lightest fold."""
    loads, chosen = list(range(folds)), []  # Each is rows * folds + fold.
    descending = sizes.argsort(kind="stable")[::-1]
    for size in (sizes[descending] * folds).tolist():
        chosen.append(heapq.heapreplace(loads, loads[0] + size))
    result = np.empty(len(sizes), code_type(folds))
    result[descending] = np.array(chosen) % folds
    return result
