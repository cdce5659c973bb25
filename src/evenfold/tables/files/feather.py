"""Arrow's own files: Feather, and the stream form that Hugging Face writes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from evenfold.tables.files.columnar import ColumnarSource, readable
from evenfold.tables.files.pandas_metadata import RangeIndex
from evenfold.tables.files.source import Progress, Reading


class Feather(ColumnarSource):
    kind = "Arrow"
    format = "arrow"

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        metadatas = []
        for path in paths:
            with self._open(path) as reader:
                self.set_schema(reader.schema, path)
                self.is_stream = not hasattr(reader, "get_batch")
                metadatas.append(reader.schema.metadata)
        self.index = RangeIndex.of(metadatas, self.schema.names)
        self.schema = self.index.added_to(self.schema) if self.index else self.schema
        self.names = self.schema.names

    def tables(self, places: Sequence[int] | None) -> Iterator[pa.Table]:
        tables = self._tables()
        if len(self.paths) > 1 and any(pa.types.is_dictionary(kind) for kind in self.schema.types):
            tables = iter([pa.concat_tables(tables).unify_dictionaries()])  # A file holds one dictionary a column.
        return tables if places is None else (table.select(places) for table in tables)

    def _tables(self) -> Iterator[pa.Table]:
        for file, path in enumerate(self.paths):
            with self._open(path) as reader:
                whole, start = hasattr(reader, "get_batch"), 0
                for batch in map(reader.get_batch, range(reader.num_record_batches)) if whole else reader:
                    index = [self.index.values(file, start, len(batch))] if self.index else []
                    yield pa.Table.from_arrays([*batch.columns, *index], schema=self.schema)
                    start += len(batch)

    @contextmanager
    def _open(self, path: Path) -> Iterator[Any]:
        with readable(path, self.kind) as file:
            is_file = file.read(6) == b"ARROW1"
            file.seek(0)
            yield (pa.ipc.open_file if is_file else pa.ipc.open_stream)(file)
