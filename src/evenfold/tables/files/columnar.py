"""What Parquet and Feather share: a schema, and rows that come as Arrow tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.disk import arrow_file
from evenfold.errors import SplitError
from evenfold.tables.files.source import Source
from evenfold.values.column import Column, as_column, is_text


class ColumnarSource(Source):
    schema: pa.Schema

    def tables(self, places: Sequence[int] | None) -> Iterator[pa.Table]:
        """Yield the columns at `places`, or all of them, some megabytes at a time."""
        raise NotImplementedError

    def set_schema(self, schema: pa.Schema, path: Path) -> None:
        self.set_names(schema.names, path)
        if path == self.paths[0]:
            self.schema = schema
        try:
            self.schema = pa.unify_schemas([self.schema, schema]) if path != self.paths[0] else schema
        except pa.ArrowException as error:
            raise SplitError(f"`{path}` and `{self.paths[0]}` differ in types: {error}", "save them alike") from None

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        tables: list[pa.Table] = []
        for table in self.tables(places):
            if not tables:  # Text with few values is kept as codes, which takes a fraction of the memory.
                coded = [
                    place for place, values in enumerate(table.columns) if is_text(values.type) and repeats(values)
                ]
            for place in coded:
                table = table.set_column(place, table.column_names[place], table.column(place).dictionary_encode())
            tables.append(table)
        if not (rows := sum(table.num_rows for table in tables)):
            return 0, [Column(str(self.names[place]), np.empty(0)) for place in places]
        return rows, _columns(pa.concat_tables(tables))

    def batches(self) -> Iterator[list[Column]]:
        return map(_columns, self.tables(None))


@contextmanager
def readable(path: Path, kind: str) -> Iterator[pa.NativeFile]:
    try:
        with arrow_file(path) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise SplitError(f"`{path}` cannot be read as {kind}: {error}", "check that the file is whole") from None


def repeats(values: pa.ChunkedArray) -> bool:
    """Say whether a column starts with few different values."""
    try:
        return pa.types.is_dictionary(values.type) or 2 * len(pc.unique(values[:4096])) <= len(values[:4096])
    except pa.ArrowNotImplementedError:  # Nested types, and a few others.
        return False


def _columns(table: pa.Table) -> list[Column]:
    return [as_column(name, values) for name, values in zip(table.column_names, table.columns, strict=True)]
