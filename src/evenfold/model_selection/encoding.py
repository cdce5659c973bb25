"""scikit-learn's `y` and `groups`, as the engine's integers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import IntArray, look_up, renumber
from evenfold.core.quotas import FEW_CLASSES
from evenfold.core.ranks import permutation, position_ranks
from evenfold.core.sizes import Layout
from evenfold.errors import SplitError
from evenfold.options import TOLERANCE
from evenfold.schemes.placing import fineness, place
from evenfold.tables.table import Table
from evenfold.ties.units import Units
from evenfold.values.column import Column, as_column, factorize
from evenfold.values.strata import Strata, encode_strata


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
        column = as_column("groups", groups)
        if isinstance(values := column.values, np.ndarray) and values.dtype.kind in "iu" and values.ndim == 1:
            codes, _, sizes = renumber(values)
        else:
            codes, distinct = factorize(column.arrow)
            if pc.any(distinct.is_null(nan_is_null=True)).as_py() or pa.types.is_nested(distinct.type):
                raise SplitError("`groups` has missing values, or several for a row", "give every row one group")
            codes, _, sizes = renumber(look_up(pc.rank(distinct).to_numpy().astype(np.intp) - 1, codes))
        return cls(codes, sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def units(self, seed: int) -> Units:
        ranks = np.sort(position_ranks(len(self), seed))
        of_row = look_up(permutation(len(self), seed), self.codes)
        return Units(ranks[of_row]) if len(self) == len(of_row) else Units(ranks, of_row, ranks)


@dataclass(frozen=True)
class Target:
    """`y`, read for one layout: classes, numbers, a matrix of labels, or several columns."""

    strata: list[Strata]
    layout: Layout
    groups: Groups | None

    @classmethod
    def of(cls, y: Any, layout: Layout, groups: Groups | None = None) -> "Target":
        columns, rows = ([] if y is None else target_columns(y)), sum(layout.sizes)
        for column in columns:
            if (
                isinstance(column.values, np.ndarray)
                and column.values.dtype.kind == "f"
                and np.isnan(column.values).any()
            ):
                raise SplitError("`y` contains NaN", "drop those rows, or use evenfold.split, where missing is a class")
        detail = fineness(len(columns), rows, len(groups) if groups else rows, layout)
        return cls(encode_strata(columns, None, None, detail), layout, groups)

    @property
    def classes(self) -> Strata | None:
        """The one column of classes, if that is what `y` is. Many whole numbers, often lone, are a measurement."""
        if len(self.strata) != 1 or (strata := self.strata[0]).kind == "tags":
            return None
        totals = strata.labels.totals
        measured = len(totals) > FEW_CLASSES and 10 * np.count_nonzero(totals == 1) >= len(totals)
        return strata if strata.kind == "classes" or (strata.is_whole and not measured) else None

    def cells(self, seed: int) -> IntArray:
        units = self.groups.units(seed) if self.groups else Units(position_ranks(sum(self.layout.sizes), seed))
        return place(units, [each.labels for each in self.strata], self.layout, seed, TOLERANCE).cells


def target_columns(y: Any) -> list[Column]:
    if isinstance(y, list | tuple) and y and isinstance(y[0], list | tuple | np.ndarray):
        numeric = len(set(map(len, y))) == 1 and (matrix := np.asarray(y)).dtype.kind in "biuf"
        y = matrix if numeric else y
    if isinstance(y, np.ndarray) and y.ndim == 2 and not (y.dtype.kind in "biuf" and ((y == 0) | (y == 1)).all()):
        return [as_column(f"y[:, {place}]", np.ascontiguousarray(y[:, place])) for place in range(y.shape[1])]
    return Table().adopt("y", y)


def required(y: Any) -> Any:
    if y is None:
        raise SplitError("a stratified splitter needs `y`, and got None", "pass y, or use one that is not stratified")
    return y
