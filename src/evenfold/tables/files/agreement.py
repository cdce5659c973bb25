"""One schema for several files that hold the same columns, in whatever order and however each was stored."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from evenfold.errors import SplitError, listed, shortened
from evenfold.values.arrow_types import rebuilt
from evenfold.values.column import plain_type

_LARGE_TYPES = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
_EXTENSION = b"ARROW:extension:"


def common_schema(schemas: Sequence[pa.Schema], paths: Sequence[Path]) -> pa.Schema:
    """Return the first file's columns, each in a type that holds the values of every file."""
    fields = list(schemas[0])
    for schema, path in zip(schemas[1:], paths[1:], strict=True):
        if not schema.equals(pa.schema(fields), check_metadata=True):
            others = _in_order(schema, schemas[0].names, path, paths[0])
            fields = [_common_field(*pair, path, paths[0]) for pair in zip(fields, others, strict=True)]
    if len(schemas) > 1:
        fields = list(map(_without_nested_categories, fields))
    return pa.schema(fields)


def has_compound_categories(kind: pa.DataType) -> bool:
    """Arrow can store categories such as the intervals of `pandas.cut`, but it cannot compare them."""
    values = plain_type(kind)
    return pa.types.is_dictionary(kind) and (pa.types.is_nested(values) or isinstance(values, pa.BaseExtensionType))


def common_categories(name: str, dictionaries: Sequence[pa.Array], ordered: bool) -> pa.Array:
    """Return every category of a column once. If their order has meaning, one file must know all of them."""
    longest = max(dictionaries, key=len)
    if len(dictionaries) == 1:
        return longest
    if has_compound_categories(pa.dictionary(pa.int32(), longest.type)):
        raise SplitError(f"the categories of `{name}` differ between files", "save that column as plain text")
    if ordered:
        place = {category: place for place, category in enumerate(longest.to_pylist())}
        for dictionary in dictionaries:
            places = [place.get(category, -1) for category in dictionary.to_pylist()]
            if -1 in places or places != sorted(places):
                raise SplitError(
                    f"the ordered categories of `{name}` differ between files: "
                    f"{listed(longest.to_pylist())} and {listed(dictionary.to_pylist())}",
                    "save the files with the same categories, or as plain text",
                )
    return pa.concat_arrays([longest, *dictionaries]).unique()


def recoded(values: pa.ChunkedArray, categories: pa.Array, kind: pa.DictionaryType) -> pa.ChunkedArray:
    """Return the same values as codes into `categories`."""

    def recode(chunk: pa.DictionaryArray) -> pa.DictionaryArray:
        codes = chunk.indices
        if chunk.dictionary != categories:
            plain = _plain(categories.type)
            codes = pc.index_in(chunk.dictionary.cast(plain), categories.cast(plain)).take(codes)
        return pa.DictionaryArray.from_arrays(codes.cast(kind.index_type), categories, ordered=kind.ordered)

    return pa.chunked_array(map(recode, values.chunks), kind)


def _without_nested_categories(field: pa.Field) -> pa.Field:
    """Only the categories of whole columns are joined. Those within lists and structs are spelled out."""
    if pa.types.is_nested(field.type) and "dictionary<" in str(field.type):
        return field.with_type(rebuilt(field.type, plain_type))
    return field


def _in_order(schema: pa.Schema, names: list[str], path: Path, first: Path) -> list[pa.Field]:
    if schema.names == names:
        return list(schema)
    odd = sorted(set(names).symmetric_difference(schema.names))
    if odd or len(set(names)) != len(names) or len(schema) != len(names):
        raise SplitError(
            f"`{path}` and `{first}` have different columns: " + (listed(odd) or "a name is repeated"),
            "files that make one table need the same columns",
        )
    return [schema.field(name) for name in names]


def _common_field(field: pa.Field, other: pa.Field, path: Path, first: Path) -> pa.Field:
    ours, theirs = field.metadata or {}, other.metadata or {}
    shared = {key: value for key, value in ours.items() if theirs.get(key) == value}
    if any(key.startswith(_EXTENSION) and key not in shared for key in (*ours, *theirs)):
        raise SplitError(
            f"`{path}` and `{first}` declare `{field.name}` differently, such as with two coordinate systems",
            "convert one of them, or split them apart",
        )
    kind = _common_type(field.type, other.type)
    if kind is None:
        raise SplitError(
            f"`{path}` and `{first}` differ in types: `{field.name}` is {shortened(other.type)} "
            f"in one and {shortened(field.type)} in the other",
            "save them alike",
        )
    return pa.field(field.name, kind, field.nullable or other.nullable, shared or None)


def _common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    if pa.types.is_dictionary(one) and pa.types.is_dictionary(other):
        values = _common_type(one.value_type, other.value_type)
        return None if values is None else pa.dictionary(one.index_type, values, one.ordered and other.ordered)
    if one == other:
        return one
    if any(map(pa.types.is_decimal, (one, other))) and any(map(pa.types.is_floating, (one, other))):
        return None  # Arrow would round the decimals without a word.
    schemas = [pa.schema([("value", rebuilt(kind, _plain))]) for kind in (one, other)]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _plain(kind: pa.DataType) -> pa.DataType:
    return _LARGE_TYPES.get(str(plain_type(kind)), plain_type(kind))
