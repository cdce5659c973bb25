"""What other programs write beside an Arrow schema, kept true when files are joined, rows taken or columns added.

Those programs trust their own notes over the file. Spark does not see a column that its note lacks, and a map skips a
file whose bounding box is wrong.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from evenfold.errors import SplitError, listed

Note = dict[str, Any]  # One program's note, which is a JSON object.

PANDAS, HUGGING_FACE = b"pandas", b"huggingface"
_GEO, _SPARK = b"geo", b"org.apache.spark.sql.parquet.row.metadata"
# Readers can do without these lists of columns, so they are dropped when the columns change.
_OTHER_SCHEMAS = (b"parquet.avro.schema", b"avro.schema", b"iceberg.schema")
_LONGITUDE_LATITUDE = "OGC:CRS84"


@dataclass(frozen=True)
class _Notes:
    """One program's note in each file. A file without it has an empty one."""

    each: Sequence[Note]
    paths: Sequence[Path]
    retyped: frozenset[str]  # The columns whose type is not the same in all files.

    def require_same(self, meaning: Callable[[Note], dict[str, Any]], what: str, hint: str) -> None:
        """Refuse files in which the same value of a column means different things."""
        first = meaning(self.each[0])
        for other, path in zip(map(meaning, self.each), self.paths, strict=True):
            if other != first:
                names = listed(name for name in {**first, **other} if first.get(name) != other.get(name))
                raise SplitError(f"`{path}` and `{self.paths[0]}` differ in the {what} of {names}", hint)


def note_of(schema: pa.Schema, key: bytes) -> Note:
    """Return a note, or an empty one if what stands under its key is not a JSON object."""
    try:
        note = json.loads((schema.metadata or {}).get(key, "{}"))
    except ValueError:
        return {}
    return note if isinstance(note, dict) else {}


def with_note(schema: pa.Schema, key: bytes, note: Note) -> pa.Schema:
    return schema.with_metadata({**(schema.metadata or {}), key: json.dumps(note)})


def with_common_metadata(common: pa.Schema, schemas: Sequence[pa.Schema], paths: Sequence[Path]) -> pa.Schema:
    """Give the files' common schema the metadata that is true of any part of them."""
    kinds = dict(zip(common.names, common.types, strict=True))
    retyped = frozenset(field.name for schema in schemas[1:] for field in schema if field.type != kinds[field.name])
    retyped |= {ours.name for ours, first in zip(common, schemas[0], strict=True) if ours.type != first.type}
    metadatas = [schema.metadata or {} for schema in schemas]
    shared = {key: value for key, value in metadatas[0].items() if all(each.get(key) == value for each in metadatas)}
    for key, join in _JOINS.items():
        notes = [note_of(schema, key) for schema in schemas]
        if not any(notes):
            continue
        try:
            note = join(_Notes(notes, paths, retyped))
        except (AttributeError, LookupError, TypeError):
            raise SplitError(f"the `{key.decode()}` metadata of `{paths[0]}` is damaged", "save it again") from None
        shared.pop(key, None)
        if note:
            shared[key] = json.dumps(note)
    return common.with_metadata(shared)


def with_columns(schema: pa.Schema, added: Sequence[pa.Field]) -> pa.Schema:
    """Append columns of text or of 64-bit integers, and list them in the notes that must know of them."""
    if not added:
        return schema
    metadata = {key: value for key, value in (schema.metadata or {}).items() if key not in _OTHER_SCHEMAS}
    schema = pa.schema([*schema, *added], metadata)
    if note := note_of(schema, _SPARK):
        kinds = {field.name: "long" if pa.types.is_integer(field.type) else "string" for field in added}
        fields = [{"name": name, "type": kind, "nullable": True, "metadata": {}} for name, kind in kinds.items()]
        schema = with_note(schema, _SPARK, note | {"fields": [*note["fields"], *fields]})
    if note := note_of(schema, HUGGING_FACE):
        schema = with_note(schema, HUGGING_FACE, {"info": with_features(note["info"], added)})
    if note := note_of(schema, PANDAS):
        # pandas would read the names back as numbers or dates, which an added name is not. It also describes
        # columns that it moved into the names of folders, with types that they no longer have.
        stale = {field.name for field in added} - set(note["index_columns"])
        columns = [column for column in note["columns"] if _field_name(column) not in stale]
        schema = with_note(schema, PANDAS, note | {"column_indexes": [], "columns": columns})
    return schema


def with_features(info: Note, added: Sequence[pa.Field]) -> Note:
    """Add columns to the description of a Hugging Face data set."""
    if not info.get("features"):
        return info
    features = {field.name: {"dtype": str(field.type), "_type": "Value"} for field in added}
    return info | {"features": info["features"] | features}


def _join_pandas(notes: _Notes) -> Note:
    """A range describes the rows of one whole file, so it goes. `RangeIndex` keeps those that are labels."""
    first = notes.each[0]
    if not first:
        return {}
    index = [name for name in first["index_columns"] if isinstance(name, str)]
    # A column that the note does not describe gets its type from Arrow, which is right wherever the files disagree.
    columns = [
        each for each in first["columns"] if _field_name(each) in index or _field_name(each) not in notes.retyped
    ]
    return first | {"index_columns": index, "columns": columns}


def _field_name(column: Note) -> str:
    return str(column.get("field_name", column["name"]))


def _join_spark(notes: _Notes) -> Note:
    first = notes.each[0]
    if notes.retyped or any(note != first for note in notes.each):
        return {}
    return first | {"fields": list(first["fields"])}


def _join_hugging_face(notes: _Notes) -> Note:
    """The fingerprint goes: it names the whole data set, and results are cached under it."""
    notes.require_same(_class_names, "class names", "cast them to one `ClassLabel` first, or split them apart")
    features = _features(notes.each[0])
    kept = {name: feature for name, feature in features.items() if name not in notes.retyped}
    return {"info": notes.each[0].get("info", {}) | {"features": kept}} if kept else {}


def _features(note: Note) -> Note:
    return note.get("info", {}).get("features") or {}


def _class_names(note: Note) -> dict[str, Any]:
    """Return the names that the numbers in each column stand for, however deeply they are nested."""

    def within(feature: Any) -> list[Any]:
        if isinstance(feature, list):
            return [names for each in feature for names in within(each)]
        if not isinstance(feature, dict):
            return []
        if feature.get("_type") == "ClassLabel":
            return [feature["names"]]
        return within([feature[key] for key in sorted(feature)])

    return {name: names for name, feature in _features(note).items() if (names := within(feature))}


def _join_geo(notes: _Notes) -> Note:
    """The bounding box goes, as does a list of several kinds of geometry: a part may not fill them."""
    notes.require_same(_coordinate_systems, "coordinate system or encoding", "convert them to one CRS and encoding")
    columns = {}
    for name, first in notes.each[0]["columns"].items():
        each = [note["columns"][name] for note in notes.each]
        column = {
            key: value for key, value in first.items() if key == "crs" or all(one.get(key) == value for one in each)
        }
        column.pop("bbox", None)
        if len(column.get("geometry_types", ())) != 1:
            column["geometry_types"] = []  # This means that they are not known.
        columns[name] = column
    return notes.each[0] | {"columns": columns}


def _coordinate_systems(note: Note) -> dict[str, Any]:
    return {
        name: (_crs_name(column), column.get("encoding"), column.get("edges", "planar"), column.get("epoch"))
        for name, column in note.get("columns", {}).items()
    }


def _crs_name(column: Note) -> Any:
    """Two versions of PROJ spell one system differently, so go by its code where it has one."""
    crs = column.get("crs", _LONGITUDE_LATITUDE)
    if isinstance(crs, dict) and "id" in crs:
        crs = "{authority}:{code}".format(**crs["id"])
    # GeoParquet stores longitude first whatever the system says, so these two are the same.
    return _LONGITUDE_LATITUDE if crs == "EPSG:4326" else crs


_JOINS = {PANDAS: _join_pandas, _SPARK: _join_spark, HUGGING_FACE: _join_hugging_face, _GEO: _join_geo}
