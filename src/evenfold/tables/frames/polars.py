"""The frames, lazy frames and series of Polars."""

from typing import Any

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.tables.frames.base import ALL, Frame, Rows, unsplittable

_MANY_ROWS = 1 << 16  # A filter is faster than a gather for each row, and slower to start.


class PolarsFrame(Frame):
    """A lazy frame is collected once, because it may give its rows in another order each time."""

    def __init__(self, data: Any) -> None:
        self._is_lazy = hasattr(data, "collect")
        self.data = data.collect() if self._is_lazy else data
        if not hasattr(self.data, "shape"):
            raise unsplittable(data, "give the data frame, and name a `group`")
        self.rows = len(self.data)
        self.names = self.data.columns if hasattr(self.data, "columns") else [self.data.name]

    def values(self, place: int, rows: Rows = ALL) -> object:
        column = self.data.to_series(place) if hasattr(self.data, "columns") else self.data
        return column if rows is ALL else column[rows]

    def take(self, rows: IntArray) -> Any:
        return self._as_given(self.data[rows])

    def select(self, mask: BoolArray) -> Any:
        return super().select(mask) if self.rows < _MANY_ROWS else self._as_given(self.data.filter(mask))

    def detach(self) -> None:
        self.data = self.data.clone()

    def _as_given(self, part: Any) -> Any:
        return part.lazy() if self._is_lazy else part
