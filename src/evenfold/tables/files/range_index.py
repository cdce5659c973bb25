"""A pandas index that is more than row numbers, and that pandas kept in the metadata alone. It becomes a column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evenfold.tables.files.metadata import PANDAS, note_of, with_note


@dataclass(frozen=True)
class RangeIndex:
    name: str  # Of the column.
    label: object  # The name of the index in pandas.
    ranges: Sequence[range]  # One for each file.

    @classmethod
    def of(cls, schemas: Sequence[pa.Schema], taken: Sequence[str], rows: Callable[[int], int]) -> "RangeIndex | None":
        """Find the index of files with these schemas. `rows` counts the rows of a file, given its number."""
        levels = [level for schema in schemas for level in note_of(schema, PANDAS).get("index_columns") or ()]
        try:
            labels = [level["name"] for level in levels]
            ranges = [range(level["start"], level["stop"], level["step"]) for level in levels]
        except (KeyError, TypeError, ValueError):  # An index that is stored as a column is listed by name.
            return None
        are_row_numbers = not any(labels) and all((each.start, each.step) == (0, 1) for each in ranges)
        if len(ranges) != len(schemas) or are_row_numbers:
            return None
        # With `partition_cols`, each file has the range of the whole frame, and nothing says which rows it got.
        if any(len(each) != rows(file) for file, each in enumerate(ranges)):
            return None
        label = labels[0]
        return cls("__index_level_0__" if label is None or str(label) in taken else str(label), label, ranges)

    def added_to(self, schema: pa.Schema) -> pa.Schema:
        note = note_of(schema, PANDAS)
        column = {
            "name": self.label,
            "field_name": self.name,
            "pandas_type": "int64",
            "numpy_type": "int64",
            "metadata": None,
        }
        note |= {"index_columns": [self.name], "columns": [*note["columns"], column]}
        return with_note(schema.append(pa.field(self.name, pa.int64())), PANDAS, note)

    def values(self, file: int, start: int, count: int) -> pa.Array:
        some = self.ranges[file][start : start + count]
        return pa.array(np.arange(some.start, some.stop, some.step, dtype=np.int64))
