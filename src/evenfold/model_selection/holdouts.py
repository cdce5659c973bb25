"""Hold-out splitters. Their rows come in random order."""

import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from evenfold.core.arrays import IntArray, look_up, positions_of
from evenfold.core.ranks import permutation, subseed
from evenfold.core.sizes import TEST, UNUSED, Layout
from evenfold.errors import SplitError, counted, listed
from evenfold.model_selection.base import BadArgument, GroupSplitter, Pair, RandomState, Splitter, row_count, seed_of
from evenfold.model_selection.encoding import Groups, Target, required
from evenfold.tables.frames import as_frame

Size = float | int | None


class _Holdouts(Splitter):
    _default_test_size = 0.1

    def __init__(
        self, n_splits: int = 10, *, test_size: Size = None, train_size: Size = None, random_state: RandomState = None
    ) -> None:
        self.n_splits, self.test_size, self.train_size, self.random_state = (
            n_splits,
            test_size,
            train_size,
            random_state,
        )

    def _seeds(self) -> Iterator[int]:
        seed = seed_of(self.random_state)
        return (subseed(seed, split) for split in range(self.n_splits))

    def _layout(self, count: int) -> Layout:
        """Sizes as scikit-learn reads them: in floats, test rounded up and train down."""
        asked = {"test_size": self.test_size, "train_size": self.train_size}
        if self.test_size is None and self.train_size is None:
            asked["test_size"] = self._default_test_size
        sizes: list[Any] = []
        for (name, size), rounded in zip(asked.items(), (math.ceil, math.floor), strict=True):
            whole = isinstance(size, numbers.Integral)
            if size is not None and not (isinstance(size, numbers.Real) and 0 < size < (count if whole else 1)):
                hint = f"give a share between 0 and 1, or a count below {count:,}"
                raise BadArgument(f"{name}={size!r} is not possible with {counted(count, 'sample')}", hint)
            sizes.append(size if size is None or whole else rounded(size * count))
        test, train = (count - other if size is None else size for size, other in (sizes, sizes[::-1]))
        shares = [size for size in asked.values() if size is not None and size < 1]
        if test + train > count or sum(shares) > 1 or not train:
            problem = "leave train empty" if not train else "ask for more than there is"
            given = " and ".join(f"{name}={size}" for name, size in asked.items())
            raise SplitError(f"with {counted(count, 'sample')}, {given} {problem}", "change the sizes")
        held = {TEST: int(test), UNUSED: int(count - test - train)} if test + train < count else {TEST: int(test)}
        return Layout(tuple(held), (*held.values(), int(train)))

    def _draw(self, target: Target) -> Iterator[Pair]:
        for seed in self._seeds():
            yield _shuffled(target.cells(seed), target.layout, seed)


class ShuffleSplit(_Holdouts):
    """Independent random hold-outs."""

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        sizes = self._layout(rows).sizes
        for seed in self._seeds():
            shuffled = permutation(rows, seed)
            yield shuffled[-sizes[-1] :], shuffled[: sizes[0]]


class StratifiedShuffleSplit(_Holdouts):
    """Hold-outs with each class at its share. `y` may also be continuous, or a matrix of labels."""

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        target = Target.of(required(y), layout := self._layout(rows))
        if classes := target.classes:
            totals = classes.labels.totals
            if totals.min() < 2:
                lone = listed(classes.names[code] for code in (totals < 2).nonzero()[0].tolist())
                raise SplitError(
                    f"The least populated class in y has only 1 member, too few for both train and test: {lone}",
                    "merge or drop such a class, or use evenfold.split, which keeps it in train",
                )
            for name, size in (("train", layout.sizes[-1]), ("test", layout.sizes[0])):
                if size < len(totals):
                    share = math.ceil(1000 * len(totals) / rows) / 1000
                    raise SplitError(
                        f"{counted(size, name + ' row')} cannot hold {counted(len(totals), 'class')}",
                        f"use {name}_size={len(totals)} or more (a share of {share:g})",
                    )
        yield from self._draw(target)


class _GroupHoldouts(GroupSplitter, _Holdouts):
    _default_test_size = 0.2

    def __init__(
        self, n_splits: int = 5, *, test_size: Size = None, train_size: Size = None, random_state: RandomState = None
    ) -> None:
        super().__init__(n_splits, test_size=test_size, train_size=train_size, random_state=random_state)

    def _by_rows(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        found, layout = Groups.of(groups), self._layout(rows)
        if len(found) < len(layout.sizes):
            raise SplitError(f"there is only {counted(len(found), 'group')} to split", "group by a finer column")
        yield from self._draw(Target.of(y, layout, found))


class GroupShuffleSplit(_GroupHoldouts):
    """Hold-outs of whole groups. As in scikit-learn, the sizes count groups."""

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        found = Groups.of(groups)
        target = Target([], layout := self._layout(len(found)), None)
        for seed in self._seeds():
            yield _shuffled(look_up(target.cells(seed), found.codes), layout, seed)


class StratifiedGroupShuffleSplit(_GroupHoldouts):
    """Hold-outs of whole groups, with each class as near to its share as they allow. The sizes count rows."""

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        return self._by_rows(rows, required(y), groups)


def train_test_split(
    *arrays: Any,
    test_size: Size = None,
    train_size: Size = None,
    random_state: RandomState = None,
    shuffle: bool = True,
    stratify: Any = None,
    groups: Any = None,
) -> list[Any]:
    """Return the training rows and the test rows of each array in turn. `groups` keeps groups whole.

    >>> train, test = train_test_split(list(range(8)), shuffle=False)
    >>> test
    [6, 7]
    """
    if not arrays:
        raise SplitError("At least one array is required", "pass the data")
    if not isinstance(shuffle, bool | np.bool_ | int):
        raise BadArgument(f"shuffle={shuffle!r} is not a boolean", "give True or False")
    rows = row_count(*arrays, stratify, groups)
    kind = _GroupHoldouts if groups is not None else ShuffleSplit if stratify is None else StratifiedShuffleSplit
    test_size = 0.25 if test_size is None and train_size is None else test_size
    splitter = kind(1, test_size=test_size, train_size=train_size, random_state=random_state)
    if shuffle:
        pair = next((splitter._by_rows if groups is not None else splitter._pairs)(rows, stratify, groups))
    elif stratify is None and groups is None:
        test, *_, train = splitter._layout(rows).sizes
        pair = np.arange(train), np.arange(train, train + test)
    else:
        raise SplitError("stratify and groups cannot go with shuffle=False", "leave out shuffle=False")
    return [part for array in arrays for part in _take(array, pair)]


def _take(array: Any, pair: Pair) -> list[Any]:
    if array is None:
        return [None, None]
    if hasattr(array, "tocsr"):
        array = array.tocsr()
    elif isinstance(array, tuple) or not hasattr(array, "__getitem__"):
        array = list(array) if isinstance(array, tuple) else np.asarray(array)
    return list(map(as_frame(array).take, pair))


def _shuffled(cells: IntArray, layout: Layout, seed: int) -> Pair:
    rows = permutation(len(cells), seed)
    cells = look_up(cells, rows)
    return look_up(rows, positions_of(cells == layout.first_train)), look_up(rows, positions_of(cells == 0))
