"""Fields inside a column of structs, lists or JSON text, named by a path such as `messages[0].content`."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.errors import SplitError, listed
from evenfold.values.arrow_types import is_list, select_rows
from evenfold.values.column import Column, as_column, is_text, plain_type

Step = str | int

_STEP = re.compile(r"""\.([^.\[]+)|\[(-?\d+)\]|\[["'](.*?)["']\]""")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_SAMPLE = 1000  # Rows in which to look for the names of fields, to show in an error.


def parse_path(path: str) -> list[Step] | None:
    """Return the steps of a path like `.meta[0]["a.b"]`, or None if it is not one."""
    if _STEP.sub("", path) or not path:
        return None
    return [int(index) if index else name or quoted for name, index, quoted in _STEP.findall(path)]


def field_of(column: Column, steps: Sequence[Step]) -> Column:
    """Follow a path in each row. A row that lacks the field has a missing value, but some row must have it."""
    for step in steps:
        name = column.name + (f"[{step}]" if isinstance(step, int) else f".{step}")
        inner = _step(column, step)
        if inner is None or (len(inner) and getattr(inner.values, "null_count", 0) == len(inner)):
            raise SplitError(f"no row has `{name}`", _hint(column))
        column = replace(inner, name=name, locate=column.locate)
    return column


def fields(column: Column) -> list[Column] | None:
    """Return each field of a column of structs, or None for any other column."""
    if not isinstance(column.values, pa.ChunkedArray) or not pa.types.is_struct(column.values.type):
        return None
    return [
        replace(column.with_values(values), name=f"{column.name}.{field.name}")
        for field, values in zip(column.values.type, column.values.flatten(), strict=True)
    ]


def _step(column: Column, step: Step) -> Column | None:
    values = column.values
    if not isinstance(values, pa.ChunkedArray):
        fits = isinstance(step, int) and column.is_matrix and -values.shape[1] <= step < values.shape[1]
        return as_column("", values[:, step]) if fits else None
    kind = plain_type(values.type)
    if is_text(kind):
        return _from_json([_item(parsed(text), step) for text in values.to_pylist()])
    if pa.types.is_struct(kind) and isinstance(step, str) and (place := kind.get_field_index(step)) >= 0:
        return column.with_values(values.flatten()[place])
    if pa.types.is_map(kind) and isinstance(step, str) and is_text(kind.key_type):
        return column.with_values(pc.map_lookup(values, pa.scalar(step, kind.key_type), "first"))
    if is_list(kind) and isinstance(step, int):
        return column.with_values(pa.chunked_array([_element(chunk, step) for chunk in values.chunks], kind.value_type))
    return None


def _element(lists: pa.Array, index: int) -> pa.Array:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    within = np.full(len(lists), index) if index >= 0 else lengths + index
    places = pa.array(lengths.cumsum() - lengths + within, mask=(within < 0) | (within >= lengths))
    return select_rows(lists.flatten(), "take", places)


def parsed(text: str | None) -> object:
    """Return the object or array that text spells in JSON, or else None. Its numbers stay text, as they were typed."""
    if text is None or not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def _item(value: object, step: Step) -> object:
    if isinstance(step, str):
        return value.get(step) if isinstance(value, dict) else None
    return value[step] if isinstance(value, list) and -len(value) <= step < len(value) else None


def _from_json(items: Sequence[object]) -> Column:
    texts = [item if item is None or isinstance(item, str) else json.dumps(item) for item in items]
    return Column("", pa.chunked_array([texts], pa.large_string()), separator=",")


def _hint(column: Column) -> str:
    some = [] if column.is_matrix else column.arrow.drop_null()[:_SAMPLE].to_pylist()
    values = [parsed(value) if isinstance(value, str) else value for value in some]
    if names := dict.fromkeys(name for value in values if isinstance(value, dict) for name in value):
        return f"the fields of `{column.name}` are {listed(names, 12)}"
    if column.is_matrix or any(isinstance(value, list) for value in values):
        return f"`{column.name}` holds lists, whose first item is `{column.name}[0]` and last `{column.name}[-1]`"
    return f"`{column.name}` has no fields"
