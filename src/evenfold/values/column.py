"""One column of a table, whatever library or file it came from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import SLICE, IntArray, by_slices, code_type
from evenfold.errors import SplitError
from evenfold.values.arrow_types import for_polars

SPACES = " \t\r\n\u00a0\u3000"


def row_position(row: int) -> str:
    return f"row {row:,} (counting from 0)"


@dataclass(frozen=True)
class Column:
    name: str
    values: Any  # A NumPy array of numbers or booleans, an Arrow chunked array, or a matrix of 0/1 labels.
    separator: str | None = None  # Set when the values are cells of a delimited file, and so have no type.
    locate: Callable[[int], str] = row_position

    def __len__(self) -> int:
        return len(self.values) if isinstance(self.values, pa.ChunkedArray) else self.values.shape[0]

    @property
    def is_matrix(self) -> bool:
        return getattr(self.values, "ndim", 1) == 2

    @property
    def arrow(self) -> pa.ChunkedArray:
        if self.is_matrix:
            raise SplitError(f"`{self.name}` has two dimensions", "give one value for each row")
        return self.values if isinstance(self.values, pa.ChunkedArray) else pa.chunked_array([self.values])

    def series(self) -> Any:
        """Return the values as a Polars series, with categories spelled out."""
        import polars as pl

        values = self.values
        if not isinstance(values, np.ndarray) or self.is_matrix:
            values = self.arrow
            if pa.types.is_dictionary(values.type):
                chunks = [pl.Series(chunk.dictionary).gather(pl.Series(chunk.indices)) for chunk in values.chunks]
                return pl.concat(chunks or [pl.Series(dtype=pl.String)]).alias("value")
            values = for_polars(values)
        return pl.Series("value", values)

    def take(self, rows: IntArray) -> "Column":
        """Return some rows, which keep the names that they have here."""
        values = (
            self.values[rows] if isinstance(self.values, np.ndarray) else pa.chunked_array(self.series().gather(rows))
        )
        return replace(self, values=values, locate=lambda row: self.locate(int(rows[row])))

    def value_at(self, row: int) -> Any:
        return self.arrow[int(row)].as_py()

    def with_values(self, values: Any) -> "Column":
        return replace(self, values=values)


def as_column(name: str, values: Any) -> Column:
    """Wrap an array, series, list or matrix."""
    library = type(values).__module__.partition(".")[0]
    if library == "scipy":
        return Column(name, values)
    if library == "pandas":
        if hasattr(values.dtype, "freq"):  # Periods.
            values = getattr(values, "array", values).to_timestamp()
        native = isinstance(values.dtype, np.dtype)
        values = values.to_numpy() if native else getattr(values, "array", values)
        if hasattr(values, "categories"):  # Categories may be of any type, intervals too, and come in any order.
            categories = as_column(name, values.categories).arrow.combine_chunks()
            values = pa.DictionaryArray.from_arrays(pa.array(values.codes, mask=values.codes < 0), categories)
    elif library == "polars":
        values = values.to_list() if values.dtype.is_object() else pa.chunked_array(values)
    elif library not in ("numpy", "pyarrow", "builtins") and hasattr(values, "__array__"):
        values = np.asarray(values)
    if isinstance(values, np.ndarray) and not isinstance(values, np.ma.MaskedArray):
        values = np.asarray(values[:, 0] if values.shape[1:] == (1,) else values)
        if values.dtype.kind in "biuf" or values.ndim > 1:
            return Column(
                name,
                values.astype(np.float32 if values.dtype == np.float16 else values.dtype.newbyteorder("="), copy=False),
            )
    return Column(name, _to_arrow(values))


def _to_arrow(values: Any) -> pa.ChunkedArray:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):  # Mixed types, or objects that Arrow has no type for.
            values = pa.array([None if _is_missing(value) else str(value) for value in values], pa.string())
    values = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    if isinstance(plain_type(values.type), pa.BaseExtensionType):
        values = pa.chunked_array(
            [[None if value is None else str(value) for value in values.to_pylist()]], pa.string()
        )
    return values


def _is_missing(value: object) -> bool:
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    )


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Return the type of the values themselves, whether or not they are stored as codes."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def factorize(values: pa.ChunkedArray) -> tuple[IntArray, pa.Array]:
    """Return a code for each value and the distinct values, in no set order. Nulls get a last code of their own."""
    if pa.types.is_null(values.type):
        values = values.cast(pa.string())
    if len(values) > 4 * SLICE and is_text(values.type) and len(values[:4096].unique()) < 256:
        # With few values, encoding slices on threads saves more than merging their dictionaries costs.
        slices = by_slices(lambda rows: values[rows].dictionary_encode().chunks, len(values))
        values = pa.chunked_array([chunk for chunks in slices for chunk in chunks])
    encoded = values.unify_dictionaries() if pa.types.is_dictionary(values.type) else values.dictionary_encode()
    chunks = encoded.chunks
    distinct = chunks[-1].dictionary if chunks else pa.array([], encoded.type.value_type)
    if pa.types.is_string_view(distinct.type):
        distinct = distinct.cast(pa.large_string())
    indices = [chunk.indices for chunk in chunks]
    if encoded.null_count:
        indices = [index.cast(pa.int32()).fill_null(len(distinct)) for index in indices]
        distinct = pa.concat_arrays([distinct, pa.nulls(1, distinct.type)])
    pieces = [index.to_numpy() for index in indices] or [np.empty(0, np.int8)]
    return np.concatenate(pieces, dtype=code_type(len(distinct)), casting="unsafe"), distinct


def trimmed(texts: Any) -> Any:
    """Return Arrow text without surrounding spaces."""
    return pc.utf8_trim(texts, SPACES)
