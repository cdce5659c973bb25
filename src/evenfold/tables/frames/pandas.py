"""The frames, series and indexes of pandas."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, positions_of, threaded
from evenfold.errors import SplitError
from evenfold.tables.frames.arrays import take_pooled
from evenfold.tables.frames.base import ALL, Frame, Rows, unsplittable
from evenfold.values.column import Column, as_column

_MANY_ROWS = 1 << 17  # From here on, taking columns on threads pays for building the frame anew.
_MOST_COLUMNS = 64  # pandas is slow on a wider frame, and warns, unless its columns share blocks of memory.


class PandasFrame(Frame):
    """Named levels of the index count as columns, after the others. They are not part of what a row says."""

    def __init__(self, data: Any) -> None:
        if not hasattr(data, "shape") or hasattr(data, "ngroups"):
            raise unsplittable(data, "give the data frame, and name a `group`")
        self.data, self.rows = data, len(data)
        self.index = getattr(data, "index", None)
        self.columns = data.columns.tolist() if data.ndim == 2 else [getattr(data, "name", None)]
        levels = [name for name in getattr(self.index, "names", ()) if name is not None and name not in self.columns]
        self.names = self.columns + levels

    def values(self, place: int, rows: Rows = ALL) -> object:
        name = self.names[place]
        if place >= len(self.columns):
            column = self.data.index.get_level_values(name)
        elif self.data.ndim == 1:
            column = self.data
        else:
            column = self.data[name] if self.data.columns.is_unique else self.data.iloc[:, place]
        return _array(column)[rows]

    def head(self, count: int) -> list[Column]:
        if self.data.ndim == 1:
            return self._columns([0], slice(count))
        return [as_column(str(name), _array(column)[:count]) for name, column in self.data.items()]

    def batches(self, places: Sequence[int] | None = None) -> Iterator[list[Column]]:
        return super().batches(range(len(self.columns)) if places is None else places)

    def take(self, rows: IntArray) -> Any:
        return self._by_column(rows, None) if self._is_long(len(rows)) else self.data.take(rows)

    def select(self, mask: BoolArray) -> Any:
        rows = positions_of(mask)
        return self._by_column(rows, mask) if self._is_long(len(rows)) else self.data.take(rows)

    def _is_long(self, rows: int) -> bool:
        """A subclass, such as a frame of GeoPandas, may keep more than its columns."""
        import pandas as pd

        return type(self.data) is pd.DataFrame and rows >= _MANY_ROWS and 0 < len(self.columns) <= _MOST_COLUMNS

    def _by_column(self, rows: IntArray, mask: BoolArray | None) -> Any:
        import pandas as pd

        def taken(column: Any) -> Any:
            if isinstance(column.dtype, np.dtype):
                return take_pooled(column.to_numpy(), rows)
            if mask is not None and isinstance(column.array, pd.arrays.ArrowExtensionArray):
                return column.array[mask]  # Arrow copies whole runs of marked rows.
            return column.array.take(rows)

        index = self.data.index.take(rows)  # This also checks that the rows are in range.
        rows = rows if mask is not None else np.where(rows < 0, rows + self.rows, rows)
        columns = [column for _, column in self.data.items()]
        arrays = list(threaded(taken, columns))
        series = {place: pd.Series(array, dtype=array.dtype, copy=False) for place, array in enumerate(arrays)}
        frame = pd.DataFrame(series, copy=False)
        frame.index, frame.columns = index, self.data.columns.view()
        return frame.__finalize__(self.data, method="take")

    def detach(self) -> None:
        self.data = self.data.copy() if self.index is None else self.data.copy(deep=False)

    def check_aligned(self, other: object, what: str) -> None:
        if is_reordered(self.index, other):
            raise SplitError(
                f"the index of {what} is in another order than the table's, so rows would be paired wrongly",
                "put it in the table's order with .loc[table.index], or pass .to_numpy() to pair by position",
            )


def _array(column: Any) -> Any:
    """Return the values of a series or an index, which are quicker to slice than it is."""
    return np.asarray(column.values) if isinstance(column.dtype, np.dtype) else getattr(column, "array", column)


def is_reordered(index: Any, other: object) -> bool:
    """Say whether `other` has labels of a pandas index at other positions."""
    theirs: Any = getattr(other, "index", None)
    if not hasattr(index, "equals") or not hasattr(theirs, "equals"):
        return False
    if len(index) != len(theirs) or index.equals(theirs):
        return False
    shared = theirs.isin(index)
    # Row numbers from 0 may be fresh ones, which claim nothing, unless they are the very labels.
    return bool(shared.all() if np.array_equal(theirs, np.arange(len(theirs))) else shared.any())
