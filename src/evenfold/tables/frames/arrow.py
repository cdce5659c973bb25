"""Arrow's tables and arrays, and whatever can be read as a stream of them."""

from typing import Any

import pyarrow as pa

from evenfold.core.arrays import SLICE, BoolArray, IntArray, positions_of, threaded
from evenfold.tables.frames.base import ALL, Frame, Rows, unsplittable
from evenfold.tables.table import UNNAMED
from evenfold.values.arrow_types import select_rows


class ArrowFrame(Frame):
    """A reader or a data set of Arrow's is read once, and its parts are tables."""

    def __init__(self, data: Any) -> None:
        if hasattr(data, "to_table"):
            data = data.to_table()
        elif hasattr(data, "read_all"):
            data = data.read_all()
        if not hasattr(data, "take"):
            raise unsplittable(data)
        self.data, self.rows = data, len(data)
        self.names = getattr(data, "column_names", [UNNAMED])

    def values(self, place: int, rows: Rows = ALL) -> object:
        column = self.data.column(place) if hasattr(self.data, "column") else self.data
        return column[rows] if isinstance(rows, slice) else select_rows(column, "take", rows)

    def take(self, rows: IntArray) -> Any:
        return self._part(rows, None)

    def select(self, mask: BoolArray) -> Any:
        return self._part(positions_of(mask), pa.array(mask))

    def _part(self, rows: IntArray, mask: pa.Array | None) -> Any:
        def taken(column: pa.ChunkedArray) -> pa.ChunkedArray:
            """A filter copies whole runs of rows, which pays for text but not for numbers."""
            if mask is None or (pa.types.is_primitive(column.type) and column.num_chunks == 1):
                return select_rows(column, "take", rows)
            return select_rows(column, "filter", mask)

        if not isinstance(self.data, pa.Table) or len(rows) < SLICE or not self.data.num_columns:
            return select_rows(self.data, "take", rows)
        return pa.Table.from_arrays(list(threaded(taken, self.data.columns)), schema=self.data.schema)


class DuckDBFrame(ArrowFrame):
    """A relation runs once, because it may give its rows in another order each time. Its parts are relations."""

    def __init__(self, data: Any) -> None:
        if not hasattr(data, "__arrow_c_stream__"):
            raise unsplittable(data, 'give a relation, as from `connection.sql("FROM table")`')
        super().__init__(read_stream(data))

    def _part(self, rows: IntArray, mask: pa.Array | None) -> Any:
        import duckdb

        return duckdb.from_arrow(super()._part(rows, mask))


def read_stream(data: object) -> pa.Table | pa.ChunkedArray:
    """Read an object with Arrow's stream interface, which gives a table as a column of structs."""
    values = pa.chunked_array(data)
    return pa.Table.from_struct_array(values) if pa.types.is_struct(values.type) else values
