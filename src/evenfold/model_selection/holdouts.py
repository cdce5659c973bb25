"""Hold-out splitters: each split is drawn afresh."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from evenfold.core.arrays import IntArray, look_up, positions_of
from evenfold.core.ranks import permutation, subseed
from evenfold.core.sizes import Layout
from evenfold.errors import SplitError, counted, listed
from evenfold.model_selection import replay
from evenfold.model_selection.base import (
    BadArgument,
    GroupSplitter,
    Pair,
    RandomState,
    Splitter,
    replayed_state,
    row_count,
    seed_of,
)
from evenfold.model_selection.encoding import Groups, Target, holdout_classes, required
from evenfold.model_selection.sizes import Size, Sizes
from evenfold.model_selection.variety import varied_cells
from evenfold.tables.frames import as_rows
from evenfold.values.strata import Strata


class _Holdouts(Splitter):
    _default_test_size = 0.1

    def __init__(
        self, n_splits: int = 10, *, test_size: Size = None, train_size: Size = None, random_state: RandomState = None
    ) -> None:
        self.n_splits, self.random_state = n_splits, random_state
        self.test_size, self.train_size = test_size, train_size

    def _sizes(self, count: int) -> Sizes:
        return Sizes.of(count, self.test_size, self.train_size, self._default_test_size)

    def _seeds(self) -> Iterator[int]:
        seed = seed_of(self.random_state)
        return (subseed(seed, split) for split in range(self.n_splits))

    def _plain(self, count: int) -> Iterator[Pair]:
        sizes = self._sizes(count)
        if state := replayed_state(self.random_state):
            yield from (replay.holdout(count, sizes, state) for _ in range(self.n_splits))
            return
        for seed in self._seeds():
            shuffled = permutation(count, seed)
            yield shuffled[-sizes.train :], shuffled[: sizes.test]


class ShuffleSplit(_Holdouts):
    """Independent random hold-outs.

    Args:
        n_splits: The number of hold-outs.
        test_size: A share of the rows, or a number of them. The default is what train leaves, or else 0.1.
        train_size: The same for train. The default is what test leaves.
        random_state: The seed. An integer or a `RandomState` gives scikit-learn's rows.

    >>> [test.tolist() for _, test in ShuffleSplit(2, test_size=2, random_state=0).split(range(6))]
    [[5, 2], [1, 3]]
    """

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        return self._plain(rows)


class StratifiedShuffleSplit(_Holdouts):
    """Hold-outs with each class at its share. `y` may also be continuous, or a matrix of labels.

    Args:
        n_splits: The number of hold-outs.
        test_size: A share of the rows, or a number of them. The default is what train leaves, or else 0.1.
        train_size: The same for train. The default is what test leaves.
        random_state: The seed. An integer or a `RandomState` gives scikit-learn's rows.

    >>> _, test = next(StratifiedShuffleSplit(test_size=0.5).split(range(6), list("aaaabb")))
    >>> sorted("aaaabb"[row] for row in test)
    ['a', 'a', 'b']
    """

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        sizes, state = self._sizes(rows), replayed_state(self.random_state)
        if state and (classes := holdout_classes(required(y), sizes)):
            yield from islice(replay.stratified_holdouts(classes.codes, classes.counts, sizes, state), self.n_splits)
            return
        target = Target.of(required(y), sizes.layout)
        if target.classes:
            _check_classes(target.classes, sizes)
        for seed in self._seeds():
            yield _shuffled(target.cells(seed), target.layout, seed)


class _GroupHoldouts(GroupSplitter, _Holdouts):
    _default_test_size = 0.2

    def __init__(
        self, n_splits: int = 5, *, test_size: Size = None, train_size: Size = None, random_state: RandomState = None
    ) -> None:
        super().__init__(n_splits, test_size=test_size, train_size=train_size, random_state=random_state)

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        found, layout = Groups.of(groups), self._sizes(rows).layout
        if len(found) < len(layout.sizes):
            raise SplitError(f"there is only {counted(len(found), 'group')} to split", "group by a finer column")
        for cells, seed in varied_cells(Target.of(y, layout, found), found, self._seeds()):
            yield _shuffled(cells, layout, seed)


class GroupShuffleSplit(_GroupHoldouts):
    """Hold-outs of whole groups. As in scikit-learn, the sizes count groups, and rows keep their order.

    Args:
        n_splits: The number of hold-outs.
        test_size: A share of the groups, or a number of them. The default is what train leaves, or else 0.2.
        train_size: The same for train. The default is what test leaves.
        random_state: The seed. An integer or a `RandomState` gives scikit-learn's rows.

    >>> [test.tolist() for _, test in GroupShuffleSplit(2, random_state=0).split(range(6), groups=list("aabbcd"))]
    [[4], [0, 1]]
    """

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        found = Groups.of(groups)
        for train, test in self._plain(len(found)):
            side = np.zeros(len(found), np.int8)
            side[train], side[test] = 1, 2
            side = look_up(side, found.codes)
            yield positions_of(side == 1), positions_of(side == 2)


class StratifiedGroupShuffleSplit(_GroupHoldouts):
    """Hold-outs of whole groups, with each class as near to its share as they allow. The sizes count rows.

    Args:
        n_splits: The number of hold-outs.
        test_size: A share of the rows, or a number of them. The default is what train leaves, or else 0.2.
        train_size: The same for train. The default is what test leaves.
        random_state: The seed.

    >>> cv = StratifiedGroupShuffleSplit(2, test_size=0.5)
    >>> [len(test) for _, test in cv.split(range(6), [0, 0, 1, 0, 0, 1], groups=list("aabccd"))]
    [3, 3]
    """

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        return super()._pairs(rows, required(y), groups)


def train_test_split(
    *arrays: Any,
    test_size: Size = None,
    train_size: Size = None,
    random_state: RandomState = None,
    shuffle: bool = True,
    stratify: Any = None,
    groups: Any = None,
) -> list[Any]:
    """Return the training rows and the test rows of each array in turn.

    Args:
        *arrays: Arrays, lists, sparse matrices or data frames, all of one length.
        test_size: A share of the rows, or a number of them. The default is what train leaves, or else 0.25.
        train_size: The same for train. The default is what test leaves.
        random_state: The seed. An integer or a `RandomState` gives scikit-learn's rows.
        shuffle: With `False`, train takes the first rows and test the next.
        stratify: Classes, numbers or a matrix of labels, to be spread alike in train and test.
        groups: A value for each row. Rows that share one stay on one side.

    >>> train_test_split(list(range(8)), random_state=42)
    [[0, 7, 2, 4, 3, 6], [1, 5]]
    """
    if not arrays:
        raise SplitError("At least one array is required", "pass the data")
    if not isinstance(shuffle, bool | np.bool_ | int):
        raise BadArgument(f"shuffle={shuffle!r} is not a boolean", "give True or False")
    rows = row_count(*arrays, stratify, groups)
    ungrouped = ShuffleSplit if stratify is None else StratifiedShuffleSplit
    kind = ungrouped if groups is None else _GroupHoldouts
    test_size = 0.25 if test_size is None and train_size is None else test_size
    splitter = kind(1, test_size=test_size, train_size=train_size, random_state=random_state)
    if shuffle:
        pair = next(splitter._pairs(rows, stratify, groups))
    elif stratify is None and groups is None:
        sizes = splitter._sizes(rows)
        pair = np.arange(sizes.train), np.arange(sizes.train, sizes.train + sizes.test)
    else:
        raise SplitError("stratify and groups cannot go with shuffle=False", "leave out shuffle=False")
    return [part for array in arrays for part in _take(array, pair)]


def _check_classes(classes: Strata, sizes: Sizes) -> None:
    totals = classes.labels.totals
    if totals.min() < 2:
        lone = listed(classes.names[code] for code in (totals < 2).nonzero()[0].tolist())
        raise SplitError(
            f"The least populated class in y has only 1 member, too few for both train and test: {lone}",
            "merge or drop such a class, or use evenfold.split, which keeps it in train",
        )
    name, size = ("train", sizes.train) if sizes.train < len(totals) else ("test", sizes.test)
    if size < len(totals):
        share = math.ceil(1000 * len(totals) / sizes.count) / 1000
        raise SplitError(
            f"{counted(size, name + ' row')} cannot hold {counted(len(totals), 'class')}",
            f"use {name}_size={len(totals)} or more (a share of {share:g})",
        )


def _take(array: Any, pair: Pair) -> list[Any]:
    if array is None:
        return [None, None]
    if hasattr(array, "tocsr"):
        array = array.tocsr()
    elif isinstance(array, tuple):
        array = list(array)
    elif not hasattr(array, "__getitem__"):
        array = np.asarray(array)
    return list(map(as_rows(array).take, pair))


def _shuffled(cells: IntArray, layout: Layout, seed: int) -> Pair:
    rows = permutation(len(cells), seed)
    cells = look_up(cells, rows)
    return look_up(rows, positions_of(cells == layout.first_train)), look_up(rows, positions_of(cells == 0))
