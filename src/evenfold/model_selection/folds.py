"""K-fold splitters: every row is tested once."""

import heapq
import re
import warnings
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import sklearn

from evenfold.core.arrays import SLICE, IntArray, code_type, look_up
from evenfold.core.cuts import cut
from evenfold.core.quotas import deal_round
from evenfold.core.ranks import position_ranks
from evenfold.core.sizes import Layout, even_sizes
from evenfold.errors import SplitError
from evenfold.model_selection import replay
from evenfold.model_selection.base import (
    BadArgument,
    GroupSplitter,
    Pair,
    RandomState,
    Splitter,
    against_rest,
    count_argument,
    replayed_state,
    seed_of,
)
from evenfold.model_selection.encoding import Groups, Target, fold_classes, required

# Groups of equal size must queue as they do in the installed scikit-learn, which sorts them stably from 1.9 on.
_SKLEARN_VERSION = tuple(map(int, re.findall(r"\d+", sklearn.__version__)[:2]))
_GROUP_SORT: Literal["stable", "quicksort"] = "stable" if _SKLEARN_VERSION >= (1, 9) else "quicksort"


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
        if not self.shuffle:
            return np.arange(self.n_splits, dtype=code_type(self.n_splits)).repeat(layout.sizes)
        if state := replayed_state(self.random_state):
            return replay.folds(layout.sizes, state)
        return cut(position_ranks(sum(layout.sizes), seed_of(self.random_state)), None, np.array([layout.sizes]))

    def _balanced(self, target: Target) -> IntArray:
        if classes := target.classes:
            totals = classes.labels.totals
            self._check_classes(totals, classes.names[int(totals.argmin())])
        if self.shuffle:
            return target.cells(seed_of(self.random_state))
        if target.groups or len(target.strata) > 1 or not target.strata[0].is_whole:
            return target.cells(0)
        return _in_blocks(target.strata[0].labels.codes, target.strata[0].labels.totals, self.n_splits, None)

    def _check_classes(self, totals: IntArray, rarest: object) -> None:
        if totals.max() < self.n_splits:
            raise SplitError(
                f"n_splits={self.n_splits} is greater than the number of members in each class",
                f"the largest class has {totals.max()}, so use at most that many splits",
            )
        if totals.min() < self.n_splits:
            warnings.warn(
                f"The least populated class in y has only {totals.min()} members, "
                f"which is less than n_splits={self.n_splits}. It is {rarest!r}.",
                UserWarning,
                stacklevel=4,
            )


class KFold(_Folds):
    """Consecutive folds, or with `shuffle=True` random ones.

    Args:
        n_splits: The number of folds, at least 2.
        shuffle: Whether rows are dealt at random.
        random_state: The seed of the shuffle. An integer or a `RandomState` gives scikit-learn's rows.

    >>> [test.tolist() for _, test in KFold(2, shuffle=True, random_state=0).split(range(6))]
    [[1, 2, 5], [0, 3, 4]]
    """

    def _folds(self, layout: Layout, y: Any, groups: Any) -> IntArray:
        return self._plain(layout)


class StratifiedKFold(_Folds):
    """Folds with each class at its share. `y` may also be continuous, or a matrix of labels.

    Args:
        n_splits: The number of folds, at least 2.
        shuffle: Whether the rows of a class are dealt at random, and not in blocks.
        random_state: The seed of the shuffle. An integer or a `RandomState` gives scikit-learn's rows.

    >>> [test.tolist() for _, test in StratifiedKFold(2).split(range(6), list("aaaabb"))]
    [[0, 1, 4], [2, 3, 5]]
    """

    def _folds(self, layout: Layout, y: Any, groups: Any) -> IntArray:
        state = replayed_state(self.random_state)
        if state and (classes := fold_classes(required(y), sum(layout.sizes), self.n_splits)):
            self._check_classes(classes.counts, classes.label(int(classes.counts.argmin())))
            return _in_blocks(classes.codes, classes.counts, self.n_splits, state if self.shuffle else None)
        return self._balanced(Target.of(required(y), layout))


class GroupKFold(GroupSplitter, _Folds):
    """Folds that keep groups whole.

    Args:
        n_splits: The number of folds, at least 2.
        shuffle: Whether folds are random and even in groups, and not as even in rows as can be.
        random_state: The seed of the shuffle. An integer or a `RandomState` gives scikit-learn's rows.

    >>> [test.tolist() for _, test in GroupKFold(2).split(range(6), groups=list("abaacb"))]
    [[0, 2, 3], [1, 4, 5]]
    """

    def _folds(self, layout: Layout, y: Any, groups: Any) -> IntArray:
        found = Groups.of(groups)
        layout = self._layout(len(found), "groups")
        return look_up(self._plain(layout) if self.shuffle else _largest_first(found.sizes, self.n_splits), found.codes)


class StratifiedGroupKFold(GroupSplitter, _Folds):
    """Folds that keep groups whole, with each class as near to its share as they allow.

    It searches for more even folds than scikit-learn's class of this name finds, so its rows differ from that one's.

    Args:
        n_splits: The number of folds, at least 2.
        shuffle: Whether the search starts from `random_state`, and not from a fixed seed.
        random_state: The seed of the search.

    >>> folds = StratifiedGroupKFold(2).split(range(6), [0, 0, 1, 0, 0, 1], groups=list("aabccd"))
    >>> [len(test) for _, test in folds]
    [3, 3]
    """

    def __init__(self, n_splits: int = 5, shuffle: bool = False, random_state: RandomState = None) -> None:
        super().__init__(n_splits, shuffle=shuffle, random_state=random_state)

    def _folds(self, layout: Layout, y: Any, groups: Any) -> IntArray:
        found = Groups.of(groups)
        self._layout(len(found), "groups")
        return self._balanced(Target.of(required(y), layout, found))


def _in_blocks(codes: IntArray, totals: IntArray, folds: int, state: np.random.RandomState | None) -> IntArray:
    """Take the classes as they first appear, and cut each into a block for each fold. `state` shuffles the blocks."""
    appearance = _order_of_appearance(codes, len(totals))
    quota = deal_round(totals[appearance], folds)
    turn_of_class = appearance.argsort()
    if state:
        return replay.stratified_folds(look_up(turn_of_class.astype(code_type(len(totals))), codes), quota, state)
    ranks = np.arange(len(codes), dtype=np.uint32) * ((1 << 32) // max(len(codes), 2))
    return cut(ranks, codes, quota[turn_of_class])


def _order_of_appearance(codes: IntArray, classes: int) -> IntArray:
    first = np.full(classes, len(codes))
    for start in range(0, len(codes), SLICE):
        some = codes[start : start + SLICE]
        np.minimum.at(first, some, np.arange(start, start + len(some)))
        if first.max() < len(codes):
            break
    return first.argsort()


def _largest_first(sizes: IntArray, folds: int) -> IntArray:
    """Let each group, from the largest down, join the lightest fold."""
    # A fold's load is its rows times `folds`, plus its number, so that the heap gives ties to the first fold.
    loads = list(range(folds))
    descending = sizes.argsort(kind=_GROUP_SORT)[::-1]
    chosen = [heapq.heapreplace(loads, loads[0] + size) for size in (sizes[descending] * folds).tolist()]
    fold_of = np.empty(len(sizes), code_type(folds))
    fold_of[descending] = np.array(chosen) % folds
    return fold_of
