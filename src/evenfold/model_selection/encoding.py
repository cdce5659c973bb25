"""`y` and `groups` as integers: as scikit-learn reads them, and as the engine does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array

from evenfold.core.arrays import IntArray, look_up
from evenfold.core.quotas import FEW_CLASSES
from evenfold.core.ranks import permutation, position_ranks
from evenfold.core.sizes import Layout
from evenfold.errors import SplitError
from evenfold.model_selection.sizes import Sizes
from evenfold.options import TOLERANCE
from evenfold.schemes.dealing import fineness
from evenfold.schemes.placing import place
from evenfold.tables.table import Table
from evenfold.ties.units import Units
from evenfold.values.column import Column, as_column
from evenfold.values.distinct import Distinct, distinct_rows, distinct_values, has_nan
from evenfold.values.strata import Strata, encode_strata

# Few real classes have a single row, whereas the tail of a count or a price is full of values that occur once.
_VALUES_PER_LONE_ONE = 10


@dataclass(frozen=True)
class Groups:
    """Groups are numbered in sorted order, and compared exactly as they are."""

    codes: IntArray
    sizes: IntArray

    @classmethod
    def of(cls, groups: Any) -> "Groups":
        if groups is None:
            raise SplitError(
                "The 'groups' parameter should not be None.",
                "pass groups=; an inner search gets them only by metadata routing, or through evenfold.evaluate",
            )
        found = distinct_values(groups)
        if found is None:
            raise SplitError("`groups` has missing values, or several for a row", "give every row one group")
        return cls(found.codes, found.counts)

    def __len__(self) -> int:
        return len(self.sizes)

    def units(self, seed: int) -> Units:
        ranks = np.sort(position_ranks(len(self), seed))
        of_row = look_up(permutation(len(self), seed), self.codes)
        return Units(ranks[of_row]) if len(self) == len(of_row) else Units(ranks[of_row], of_row, ranks)


@dataclass(frozen=True)
class Target:
    """`y`, read for one layout: classes, numbers, a matrix of labels, or several columns."""

    strata: list[Strata]
    layout: Layout
    groups: Groups | None

    @classmethod
    def of(cls, y: Any, layout: Layout, groups: Groups | None = None) -> "Target":
        columns, rows = ([] if y is None else target_columns(y)), sum(layout.sizes)
        if any(map(has_nan, columns)):
            raise SplitError("`y` contains NaN", "drop those rows, or use evenfold.split, where missing is a class")
        detail = fineness(len(columns), rows, len(groups) if groups else rows, layout)
        return cls(encode_strata(columns, None, None, detail), layout, groups)

    @property
    def classes(self) -> Strata | None:
        """The one column of classes, if that is what `y` is. Many whole numbers, often lone, are a measurement."""
        if len(self.strata) != 1 or (strata := self.strata[0]).kind == "tags":
            return None
        totals = strata.labels.totals
        measured = len(totals) > FEW_CLASSES and _VALUES_PER_LONE_ONE * np.count_nonzero(totals == 1) >= len(totals)
        return strata if strata.kind == "classes" or (strata.is_whole and not measured) else None

    def cells(self, seed: int) -> IntArray:
        units = self.groups.units(seed) if self.groups else Units(position_ranks(sum(self.layout.sizes), seed))
        return place(units, [each.labels for each in self.strata], self.layout, seed, TOLERANCE).cells


def fold_classes(y: Any, rows: int, folds: int) -> Distinct | None:
    """Return the classes that scikit-learn's `StratifiedKFold` sees in `y`, or None if it would refuse."""
    classes = distinct_values(y, most_floats=rows - folds + 1)
    return classes if classes and classes.is_discrete and classes.counts.max() >= folds else None


def holdout_classes(y: Any, sizes: Sizes) -> Distinct | None:
    """Return the classes that scikit-learn's `StratifiedShuffleSplit` sees in `y`, or None if it would refuse."""
    most = min(sizes.train - sizes.spare, sizes.test)
    if _is_matrix(y):
        try:
            classes: Distinct | None = distinct_rows(check_array(y, dtype=None), most)
        except (TypeError, ValueError):
            return None
    else:
        classes = distinct_values(y, most_floats=most)
    return classes if classes and classes.counts.min() >= 2 and len(classes.counts) <= most else None


def _is_matrix(y: Any) -> bool:
    if isinstance(y, list | tuple):
        return isinstance(y[0], list | tuple | np.ndarray)
    return len(getattr(y, "shape", ())) == 2


def target_columns(y: Any) -> list[Column]:
    if isinstance(y, list | tuple) and y and _is_matrix(y):
        numeric = len(set(map(len, y))) == 1 and (matrix := np.asarray(y)).dtype.kind in "biuf"
        y = matrix if numeric else y
    if isinstance(y, np.ndarray) and y.ndim == 2 and not (y.dtype.kind in "biuf" and ((y == 0) | (y == 1)).all()):
        return [as_column(f"y[:, {place}]", np.ascontiguousarray(y[:, place])) for place in range(y.shape[1])]
    return Table().adopt("y", y)


def required(y: Any) -> Any:
    if y is None:
        raise SplitError("a stratified splitter needs `y`, and got None", "pass y, or use one that is not stratified")
    return y
