"""Some rows of each side of a split, with every column as numbers. The warnings and the pictures are made from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evenfold.audit.pool import Pool
from evenfold.core.arrays import FloatArray, IntArray
from evenfold.core.ranks import permutation
from evenfold.ties.ids import Identity
from evenfold.values.column import Column
from evenfold.values.plain import unwrapped
from evenfold.values.typed import as_labels, as_numbers, typed

# The rows of each side. A wide table gets fewer, since it is the number of cells that costs time.
_MOST_ROWS, _FEWEST_ROWS, _CELLS = 20_000, 2_000, 200_000


@dataclass(frozen=True)
class Variable:
    """One column. Its values are NaN where missing."""

    name: str
    place: int
    values: FloatArray  # Numbers or times; or, for classes, places in `levels`.
    levels: pl.Series | None = None
    time_type: pl.DataType | None = None

    @classmethod
    def of(cls, column: Column, place: int) -> "Variable | None":
        """Lists, arrays and other values that cannot be ordered give None."""
        if column.is_matrix or column.objects is not None:
            return None
        if isinstance(plain := unwrapped(column).values, np.ndarray) and plain.dtype != bool:
            return cls(column.name, place, plain.astype(np.float64, copy=False))
        values = typed(column)
        if values.dtype.is_nested() or values.dtype == pl.Binary:
            return None
        if (numbers := as_numbers(values)) is not None:
            return cls(column.name, place, numbers, None, values.dtype if values.dtype.is_temporal() else None)
        labels = as_labels(values)
        levels = labels.drop_nulls().unique(maintain_order=True)
        codes = labels.replace_strict(levels, np.arange(len(levels)), default=None, return_dtype=pl.Float64)
        return cls(column.name, place, codes.to_numpy(), levels)

    def show(self, value: float) -> str:
        if self.levels is not None:
            return self.levels[int(value)]
        if self.time_type is not None:
            return str(pl.Series([int(value)]).cast(self.time_type)[0])
        return f"{value:.6g}" if abs(value) < 1e6 or abs(value) > 1e15 else f"{value:,.0f}"


class Sample:
    def __init__(self, pool: Pool, skipped: Sequence[int]) -> None:
        self.pool, table = pool, pool.inputs.table
        # A table of files starts with the columns that name each file, and the last of those is its content.
        start = list(table.names).index(table.compared[-1]) + 1 if table.compared else 0
        places = range(start, len(table.names))
        self.places = [place for place in places if place not in pool.left_out]
        self._skipped = set(skipped)
        most = min(max(_CELLS // max(len(self.places), 1), _FEWEST_ROWS), _MOST_ROWS)
        drawn = {name: _drawn(rows, most) for name, rows in pool.sides.items()}
        self.rows = np.sort(np.concatenate(list(drawn.values())))
        self.sides = {name: self.rows.searchsorted(rows) for name, rows in drawn.items()}  # Places in `rows`.

    @cached_property
    def columns(self) -> dict[int, Column]:
        taken = self.pool.inputs.table.take_rows(self.places, self.rows) if self.places else []
        return dict(zip(self.places, taken, strict=True))

    @cached_property
    def variables(self) -> list[Variable]:
        """The columns that describe a row, rather than name it."""
        found = (Variable.of(column, place) for place, column in self.columns.items() if place not in self._skipped)
        return [variable for variable in found if variable is not None]

    @cached_property
    def targets(self) -> list[Variable]:
        found = (Variable.of(column.take(self.rows), -1) for column in self.pool.inputs.stratify)
        return [variable for variable in found if variable is not None]

    @cached_property
    def _groups(self) -> IntArray:
        groups = Identity.of("group", [column.take(self.rows) for column in self.pool.inputs.group], 0)
        return groups.hashes if groups.present is None else np.where(groups.present, groups.hashes, self.rows)

    def independent(self, some: IntArray) -> IntArray:
        """Shuffle places in `rows`, and keep one of each group: its rows are alike, so only one counts as evidence."""
        some = some[permutation(len(some), 0)]
        return some[np.sort(np.unique(self._groups[some], return_index=True)[1])] if self.pool.inputs.group else some


def _drawn(rows: IntArray, most: int) -> IntArray:
    return rows if len(rows) <= most else rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]
