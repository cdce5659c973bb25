"""Parquet's own geometry type. Arrow reads it as bare bytes, which would lose its coordinate system."""

import json
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from evenfold.values.arrow_types import is_binary

_WKB = "geoarrow.wkb"
_NAME, _SETTINGS = b"ARROW:extension:name", b"ARROW:extension:metadata"


class _Wkb(pa.ExtensionType):
    """Arrow writes a type of this name as geometry. It is never registered, which would change the user's own reads."""

    def __init__(self, storage: pa.DataType, settings: bytes) -> None:
        self.settings = settings
        super().__init__(storage, _WKB)

    def __arrow_ext_serialize__(self) -> bytes:
        return self.settings

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: pa.DataType, settings: bytes) -> "_Wkb":
        return cls(storage, settings)


def _geometry_columns(footer: pq.FileMetaData) -> dict[str, bytes]:
    """Return the settings of each geometry column, as GeoArrow spells them."""
    found = {}
    for leaf in footer.schema:
        if leaf.physical_type == "BYTE_ARRAY" and leaf.logical_type.type in ("GEOMETRY", "GEOGRAPHY"):
            declared = json.loads(leaf.logical_type.to_json())
            settings = {"crs": declared.get("crs", "OGC:CRS84")}
            with suppress(ValueError):  # A system is given by its code, or in full as JSON.
                settings["crs"] = json.loads(settings["crs"])
            if leaf.logical_type.type == "GEOGRAPHY":
                settings["edges"] = declared.get("algorithm", "spherical")
            found[leaf.path] = json.dumps(settings).encode()
    return found


def with_geometry_marked(schema: pa.Schema, footer: pq.FileMetaData) -> pa.Schema:
    """Note the settings on each geometry field, where they are compared with those of other files."""
    for name, settings in _geometry_columns(footer).items():
        for place in _binary_places(schema, name):
            schema = schema.set(place, schema[place].with_metadata({_NAME: _WKB, _SETTINGS: settings}))
    return schema


def with_geometry_types(schema: pa.Schema, footer: pq.FileMetaData) -> pa.Schema:
    """Give each geometry field the type under which it is written as geometry again."""
    for name, settings in _geometry_columns(footer).items():
        for place in _binary_places(schema, name):
            schema = schema.set(place, pa.field(name, _Wkb(schema[place].type, settings), schema[place].nullable))
    return schema


def _binary_places(schema: pa.Schema, name: str) -> list[int]:
    return [place for place in schema.get_all_field_indices(name) if is_binary(schema[place].type)]
