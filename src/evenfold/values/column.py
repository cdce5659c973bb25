"""One column of a table, whatever library or file it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import SLICE, IntArray, by_slices, code_type
from evenfold.errors import SplitError
from evenfold.values.arrow_types import for_polars, roomy, select_rows
from evenfold.values.objects import as_array, as_text, holds_itself, is_array

if TYPE_CHECKING:
    import polars as pl

_SAMPLE, _FEW_VALUES = 4096, 256  # A sample with fewer values than this shows a column of classes.


def row_position(row: int) -> str:
    return f"row {row:,} (counting from 0)"


@dataclass(frozen=True)
class Column:
    name: str
    values: Any  # A NumPy array of numbers or booleans, an Arrow chunked array, or a dense or sparse matrix.
    separator: str | None = None  # Set when the values are cells of a delimited file, and so have no type.
    locate: Callable[[int], str] = row_position
    objects: Sequence[Any] | None = None  # Images, tensors or mixed values, which `values` spells as text.
    labels: Sequence[Any] | None = None  # The name of each column of a matrix.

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

    def series(self) -> "pl.Series":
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
        if isinstance(self.values, pa.ChunkedArray):
            values = select_rows(self.values, "take", rows)
        else:
            values = (self.values if isinstance(self.values, np.ndarray) else self.values.tocsr())[rows]
        objects = None if self.objects is None else [self.objects[row] for row in rows.tolist()]
        return replace(self, values=values, objects=objects, locate=lambda row: self.locate(int(rows[row])))

    def head(self, count: int) -> "Column":
        values = self.values.tocsr() if hasattr(self.values, "tocsr") else self.values
        return replace(self, values=values[:count], objects=None if self.objects is None else self.objects[:count])

    def value_at(self, row: int) -> Any:
        return self.arrow[int(row)].as_py()

    def with_values(self, values: Any) -> "Column":
        return replace(self, values=values, objects=None)

    def located(self, locate: Callable[[int], str]) -> "Column":
        """Return the same values, with another way to name a row."""
        return replace(self, locate=locate)


def as_column(name: str, values: Any) -> Column:
    """Wrap an array, tensor, series, list or matrix."""
    library = type(values).__module__.partition(".")[0]
    if library == "scipy":
        return Column(name, values)
    if library == "pandas":
        values = _from_pandas(name, values)
    elif library == "polars":
        values = _from_polars(values)
    elif library == "datasets":
        values = undecoded(values)
    elif library not in ("numpy", "pyarrow", "builtins") and is_array(values):
        values = as_array(values)
    if isinstance(values, np.ndarray) and not isinstance(values, np.ma.MaskedArray):
        values = np.asarray(values[:, 0] if values.shape[1:] == (1,) else values)
        if values.dtype.names and values.ndim == 1:
            values = _as_structs(values)
        elif values.ndim > 2:
            values = list(values)
        elif values.dtype.kind in "biuf" or values.ndim == 2:
            return Column(name, values.astype(_workable_type(values.dtype), copy=False))
    arrow = _to_arrow(values)
    if arrow is None:
        objects = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
        return Column(name, pa.chunked_array([pa.array(map(as_text, objects), pa.large_string())]), objects=objects)
    return Column(name, arrow)


def undecoded(column: Any) -> pa.ChunkedArray:
    """Return a column of a Hugging Face data set, or a field of such a column, without decoding its images."""
    name, source = column.column_name, column.source
    if hasattr(source, "column_name"):
        return pc.struct_field(undecoded(source), name)
    return source.with_format("arrow", columns=[name]).select_columns([name])[:].column(name)


def _as_structs(array: np.ndarray) -> pa.Array:
    names = array.dtype.names or ()
    fields = [as_column(name, array[name] if array[name].ndim == 1 else list(array[name])) for name in names]
    return pa.StructArray.from_arrays([field.arrow.combine_chunks() for field in fields], names)


def _workable_type(kind: np.dtype[Any]) -> np.dtype[Any]:
    """Arrow and Polars compute only in the machine's byte order, and only on floats of 32 and 64 bits."""
    if kind.kind == "f":
        return np.dtype(np.float32 if kind.itemsize <= 4 else np.float64)
    return kind.newbyteorder("=")


def _from_pandas(name: str, values: Any) -> Any:
    if type(values).__name__ == "MultiIndex":
        return values.to_numpy()
    if hasattr(values.dtype, "freq"):  # Periods.
        values = getattr(values, "array", values).to_timestamp()
    if type(values.dtype).__name__ == "SparseDtype":
        return np.asarray(values)
    values = values.to_numpy() if isinstance(values.dtype, np.dtype) else getattr(values, "array", values)
    if hasattr(values, "categories"):  # Categories may be of any type, intervals too, and come in any order.
        categories = as_column(name, values.categories).arrow.combine_chunks()
        return pa.DictionaryArray.from_arrays(pa.array(values.codes, mask=values.codes < 0), categories)
    return values


def _from_polars(values: Any) -> Any:
    import polars as pl

    if values.dtype.is_object() or (values.dtype.is_nested() and "Int128" in str(values.dtype)):
        return values.to_list()
    if values.dtype.is_integer() and str(values.dtype).endswith("128"):  # Arrow has no such integers.
        narrow = values.cast(pl.Int64, strict=False)
        values = narrow if narrow.null_count() == values.null_count() else values.cast(pl.String)
    return pa.chunked_array(values)


def _to_arrow(values: Any) -> pa.ChunkedArray | None:
    """Return values in Arrow, or None if no one type of Arrow's holds each of them unchanged."""
    arrow = values
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        if isinstance(values, list | tuple | np.ndarray) and any(map(holds_itself, values[:1])):
            return None
        try:
            arrow = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            return None
        if _was_coerced(values, arrow.type):
            return None
    kind = plain_type(arrow.type)
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_union(kind) or pa.types.is_interval(kind):
        return None
    arrow = arrow if isinstance(arrow, pa.ChunkedArray) else pa.chunked_array([arrow])
    arrow = pc.run_end_decode(arrow) if pa.types.is_run_end_encoded(kind) else arrow
    return arrow.cast(pa.float32()) if pa.types.is_float16(arrow.type) else arrow


def _was_coerced(values: Any, kind: pa.DataType) -> bool:
    """Arrow drops nanoseconds, cuts a datetime down to a date beside dates, and reads text as bytes beside bytes."""
    if is_text(kind) or pa.types.is_nested(kind) or getattr(values, "dtype", object) != np.dtype(object):
        return False
    names = {each.__name__ for each in set(map(type, values))} - {"NoneType", "NAType", "NaTType"}
    if "Timestamp" in names and any(getattr(value, "nanosecond", 0) > 0 for value in values):
        return True
    if "float" in names and not pa.types.is_floating(kind):
        if any(type(value) is float and value == value for value in values):
            return True
        names.discard("float")  # These were NaN.
    return len(names) > 1 and not all(
        name.startswith(("int", "uint")) or name in ("float", "float64") for name in names
    )


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Return the type of the values themselves, whether or not they are stored as codes."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def as_large_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return text of any layout, categories too, in the one that all of Arrow's kernels take."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(pa.dictionary(values.type.index_type, pa.large_string()))
    return values.cast(pa.large_string())


def factorize(values: pa.ChunkedArray) -> tuple[IntArray, pa.Array]:
    """Return a code for each value and the distinct values, in no set order. Nulls get a last code of their own."""
    if pa.types.is_null(values.type):
        values = values.cast(pa.string())
    values = roomy(values)
    if len(values) > 4 * SLICE and is_text(values.type) and len(values[:_SAMPLE].unique()) < _FEW_VALUES:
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
