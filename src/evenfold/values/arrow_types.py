"""Arrow has types that its own kernels, or Polars, cannot work on. Each has a plainer one with the same values."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

_WITHOUT_VIEWS = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}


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
    """Call `take` or `filter` on a table or an array. Neither has a kernel for views, which Polars writes."""

    def plain(kind: pa.DataType) -> pa.DataType:
        return rebuilt(kind, lambda leaf: _WITHOUT_VIEWS.get(str(leaf), leaf))

    is_table = hasattr(data, "schema")
    own = data.schema if is_table else data.type
    wanted = pa.schema([field.with_type(plain(field.type)) for field in own]) if is_table else plain(own)
    return getattr(data, method)(which) if wanted == own else getattr(data.cast(wanted), method)(which).cast(own)


def has_fixed_offset(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-"))


def for_polars(values: pa.ChunkedArray) -> pa.ChunkedArray:
    def leaf(kind: pa.DataType) -> pa.DataType:
        if has_fixed_offset(kind):
            return pa.timestamp(kind.unit, "UTC")
        if isinstance(kind, pa.BaseExtensionType):
            return rebuilt(kind.storage_type, leaf)
        return pa.string() if pa.types.is_decimal(kind) and kind.bit_width != 128 else kind

    if (
        pa.types.is_run_end_encoded(values.type)
        or pa.types.is_list_view(values.type)
        or pa.types.is_large_list_view(values.type)
    ):
        values = pa.chunked_array([values.to_pylist()])
    kind = rebuilt(values.type, leaf)
    return values if kind == values.type else values.cast(kind)


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_field")


def is_binary(kind: pa.DataType) -> bool:
    types = pa.types
    tests = (types.is_binary, types.is_large_binary, types.is_binary_view, types.is_fixed_size_binary)
    return any(test(kind) for test in tests)
