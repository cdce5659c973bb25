"""Arrow has types that its own kernels, or Polars, cannot work on. Each has a plainer one with the same values."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_WITHOUT_VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
_LARGE = {pa.string().id: pa.large_string(), pa.binary().id: pa.large_binary()}
_POOLED_BYTES = 1 << 18  # NumPy reuses the memory of smaller arrays itself.
_SMALL_OFFSETS = (1 << 31) - 1  # The most bytes in one array of plain text.


def rebuilt(kind: pa.DataType, leaf: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """Return a type with `leaf` applied to whatever it nests."""

    def field(inner: pa.Field) -> pa.Field:
        return inner.with_type(rebuilt(inner.type, leaf))

    if pa.types.is_struct(kind):
        return pa.struct(map(field, kind))
    if pa.types.is_map(kind):
        return pa.map_(field(kind.key_field), field(kind.item_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(field(kind.value_field))
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(field(kind.value_field), getattr(kind, "list_size", -1))
    return leaf(kind)


def select_rows(data: Any, method: str, which: Any) -> Any:
    """Call `take` or `filter` on a table or an array, whatever its types and its size."""
    if isinstance(data, pa.Table) and data.num_columns:
        which = pa.array(which) if method == "filter" and isinstance(which, np.ndarray) else which
        columns = [select_rows(column, method, which) for column in data.columns]
        return pa.Table.from_arrays(columns, schema=data.schema)
    if pa.types.is_run_end_encoded(getattr(data, "type", pa.null())):
        taken = select_rows(pc.run_end_decode(data), method, which)
        return pc.run_end_encode(taken, run_end_type=data.type.run_end_type)
    if method == "take" and isinstance(data, pa.ChunkedArray) and data.num_chunks > 1 and len(which):
        return _take_from_chunks(data, np.asarray(which))
    return _without_views(data, method, which)


def _without_views(data: Any, method: str, which: Any) -> Any:
    """Neither method has a kernel for views, which Polars writes."""

    def plain(kind: pa.DataType) -> pa.DataType:
        return rebuilt(kind, lambda leaf: _WITHOUT_VIEWS.get(leaf.id, leaf))

    is_table = hasattr(data, "schema")
    own = data.schema if is_table else data.type
    wanted = pa.schema([field.with_type(plain(field.type)) for field in own]) if is_table else plain(own)
    return getattr(data, method)(which) if wanted == own else getattr(data.cast(wanted), method)(which).cast(own)


def _take_from_chunks(values: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    """Arrow would first join all chunks, which is slow, and fails beyond 2 GB of text."""
    ends = np.cumsum([len(chunk) for chunk in values.chunks])
    if (rows[1:] >= rows[:-1]).all():
        each = zip(values.chunks, ends, np.split(rows, rows.searchsorted(ends[:-1])), strict=True)
        taken = [_without_views(chunk, "take", some - (end - len(chunk))) for chunk, end, some in each if len(some)]
        return pa.chunked_array(taken, values.type)
    if (wide := roomy(values)) is values:
        return _without_views(values, "take", rows)
    joined = wide.combine_chunks()
    pieces = np.array_split(rows, 1 + 16 * values.nbytes // _SMALL_OFFSETS)
    return pa.chunked_array([joined.take(some).cast(values.type) for some in pieces], values.type)


def roomy(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return values in a type whose chunks can be joined, however much text they hold."""
    kind = rebuilt(values.type, lambda leaf: _LARGE.get(leaf.id, leaf))
    return values if kind == values.type or values.nbytes < _SMALL_OFFSETS else values.cast(kind)


def pooled(shape: tuple[int, ...], kind: np.dtype[Any]) -> np.ndarray:
    """Return an empty array in Arrow's memory, which is reused. Touching new memory costs more than a copy into it."""
    size = math.prod(shape) * kind.itemsize
    if size < _POOLED_BYTES:
        return np.empty(shape, kind)
    return np.frombuffer(pa.allocate_buffer(size), kind).reshape(shape)


def has_fixed_offset(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-"))


def for_polars(values: pa.ChunkedArray) -> pa.ChunkedArray:
    def leaf(kind: pa.DataType) -> pa.DataType:
        if has_fixed_offset(kind):
            return pa.timestamp(kind.unit, "UTC")
        if isinstance(kind, pa.BaseExtensionType):
            return rebuilt(kind.storage_type, leaf)
        return pa.string() if pa.types.is_decimal(kind) and kind.bit_width != 128 else kind

    if pa.types.is_list_view(values.type) or pa.types.is_large_list_view(values.type):
        values = pa.chunked_array([values.to_pylist()])
    kind = rebuilt(values.type, leaf)
    return values if kind == values.type else values.cast(kind)


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_field")


def is_binary(kind: pa.DataType) -> bool:
    types = pa.types
    tests = (types.is_binary, types.is_large_binary, types.is_binary_view, types.is_fixed_size_binary)
    return any(test(kind) for test in tests)
