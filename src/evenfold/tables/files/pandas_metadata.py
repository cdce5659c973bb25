"""What pandas writes beside an Arrow table, kept true when rows are taken or columns added."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

_KEY = b"pandas"


@dataclass(frozen=True)
class RangeIndex:
    """An index that is more than row numbers, and that pandas kept in the metadata alone. It becomes a column."""

    name: str
    label: Any
    ranges: Sequence[Mapping[str, Any]]  # One for each file.

    @classmethod
    def of(cls, metadatas: Sequence[Mapping[bytes, bytes] | None], stored: Sequence[str]) -> "RangeIndex | None":
        notes = [json.loads((metadata or {}).get(_KEY, "{}")) for metadata in metadatas]
        ranges = [each for note in notes for each in note.get("index_columns", ()) if isinstance(each, dict)]
        if len(ranges) < len(notes) or all(
            (each["name"], each["start"], each["step"]) == (None, 0, 1) for each in ranges
        ):
            return None
        label = ranges[0]["name"]
        return cls("__index_level_0__" if label is None or label in stored else str(label), label, ranges)

    def added_to(self, schema: pa.Schema) -> pa.Schema:
        note = json.loads(schema.metadata[_KEY])
        column = {
            "name": self.label,
            "field_name": self.name,
            "pandas_type": "int64",
            "numpy_type": "int64",
            "metadata": None,
        }
        note |= {"index_columns": [self.name], "columns": [*note["columns"], column]}
        return schema.append(pa.field(self.name, pa.int64())).with_metadata({**schema.metadata, _KEY: json.dumps(note)})

    def values(self, file: int, start: int, count: int) -> pa.Array:
        return pa.array(self.ranges[file]["start"] + np.arange(start, start + count) * self.ranges[file]["step"])


def with_text_names(table: pa.Table) -> pa.Table:
    """Stop pandas from reading the column names back as numbers or dates, which an added name is not."""
    metadata = table.schema.metadata or {}
    if _KEY not in metadata:
        return table
    return table.replace_schema_metadata(
        {**metadata, _KEY: json.dumps(json.loads(metadata[_KEY]) | {"column_indexes": []})}
    )
