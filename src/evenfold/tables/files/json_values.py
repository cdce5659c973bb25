"""Values decoded from JSON, as Arrow columns. Where a field's types clash, its values become text."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

# An object with more keys than this, over all rows, is a lookup table. As a struct it would take rows times keys.
_MAX_FIELDS = 256
_MAX_DEPTH = 32  # Arrow's own files allow little more.
_CLASHES = (pa.ArrowException, OverflowError, UnicodeError)


def to_arrow(values: list[Any]) -> tuple[pa.Array, bool]:
    """Return a column of these values, and whether they had to be turned into text."""
    with suppress(*_CLASHES):
        if not isinstance(next((value for value in values if value is not None), None), list | dict):
            return pa.array(values), False
        kinds = set(map(type, values)) - {type(None)}
        if kinds in ({list}, {dict}) and _is_modest(kind := pa.infer_type(values)):
            return pa.array(values, kind), False
    array = pa.array(_conformed(values, 0))
    return array, not pa.types.is_nested(array.type)


def joined_chunks(chunks: Sequence[pa.Array]) -> tuple[pa.ChunkedArray, bool]:
    """Return blocks of one column in a type that holds them all, and whether they had to be turned into text."""
    if len({chunk.type for chunk in chunks}) == 1:
        return pa.chunked_array(chunks), False
    with suppress(*_CLASHES):
        tables = [pa.table({"value": chunk}) for chunk in chunks]
        if _is_modest(pa.unify_schemas([table.schema for table in tables], promote_options="permissive")[0].type):
            return pa.concat_tables(tables, promote_options="permissive")["value"], False
    array, as_text = to_arrow([value for chunk in chunks for value in chunk.to_pylist()])
    return pa.chunked_array(array.chunks if isinstance(array, pa.ChunkedArray) else [array]), as_text


def as_text(value: Any) -> str | None:
    """Spell a value alike whatever the order of its keys. Half of a surrogate pair becomes its escape."""
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    return text.encode("utf-8", "backslashreplace").decode()


def _is_modest(kind: pa.DataType, depth: int = 0) -> bool:
    fields = (kind.field(place).type for place in range(kind.num_fields))
    return (
        kind.num_fields <= _MAX_FIELDS and depth <= _MAX_DEPTH and all(_is_modest(each, depth + 1) for each in fields)
    )


def _conformed(values: list[Any], depth: int) -> list[Any]:
    """Keep the lists and objects that all values agree on, and turn whatever lies within them into text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list} and depth < _MAX_DEPTH:
        items = iter(_conformed([item for value in values for item in value or ()], depth + 1))
        return [None if value is None else [next(items) for _ in value] for value in values]
    if kinds == {dict} and depth < _MAX_DEPTH:
        keys = dict.fromkeys(key for value in values for key in value or ())
        if len(keys) <= _MAX_FIELDS:
            fields = {as_text(key): _conformed([(value or {}).get(key) for value in values], depth + 1) for key in keys}
            return [
                None if value is None else {key: field[row] for key, field in fields.items()}
                for row, value in enumerate(values)
            ]
    return [as_text(value) for value in values]
