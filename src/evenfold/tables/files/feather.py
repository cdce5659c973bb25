"""Arrow's own files: Feather, and the stream form that Hugging Face writes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from evenfold.tables.files.columnar import BLOCK_ROWS, ColumnarSource, Request, Stored, readable, unreadable
from evenfold.tables.files.source import Progress, Reading

_FILE_MAGIC = b"ARROW1"


class Feather(ColumnarSource):
    kind = "Arrow"
    format = "arrow"

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        self.column_names: list[list[str]] = []  # The columns of each file, in its own order.
        self.row_counts: dict[int, int] = {}  # Of the files that have been read to their ends.
        schemas = []
        for file in range(len(paths)):
            with self._open(file) as reader:
                schemas.append(reader.schema)
                self.column_names.append(reader.schema.names)
                self.is_stream = isinstance(reader, pa.ipc.RecordBatchStreamReader)
        self.set_schemas(schemas, {})

    def rows_in(self, file: int) -> int:
        if file not in self.row_counts:
            self.row_counts[file] = sum(map(len, self._batches(file, [])))
        return self.row_counts[file]

    def stored(self, request: Request) -> Iterator[Stored]:
        first = 0
        for file in range(len(self.paths)):
            start = 0
            for batch in self._batches(file, request.names):
                yield Stored(file, start, slice(first + start, first + start + len(batch)), batch)
                start += len(batch)
            self.row_counts[file] = start
            first += start

    def _batches(self, file: int, names: list[str] | None) -> Iterator[pa.RecordBatch]:
        with self._open(file, names) as reader:
            is_stream = isinstance(reader, pa.ipc.RecordBatchStreamReader)
            for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
                # These files are used as they lie on disk, so a damaged offset would point outside the data.
                batch.validate(full=True)
                yield from (batch.slice(start, BLOCK_ROWS) for start in range(0, len(batch), BLOCK_ROWS))

    @contextmanager
    def _open(
        self, file: int, names: list[str] | None = None
    ) -> Iterator[pa.RecordBatchFileReader | pa.RecordBatchStreamReader]:
        options = None
        if names is not None:
            wanted = set(names)
            places = [place for place, name in enumerate(self.column_names[file]) if name in wanted]
            options = pa.ipc.IpcReadOptions(included_fields=places or [0])  # An empty list would mean all.
        with readable(self.paths[file], self.kind) as opened:
            is_stream = opened.read(len(_FILE_MAGIC)) != _FILE_MAGIC
            opened.seek(0)
            try:
                reader = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(opened, options=options)
            except TypeError as error:  # Opening runs the code of any library that has registered a type in the file.
                raise unreadable(self.paths[file], self.kind, f"a column's type cannot be loaded: {error}") from None
            yield reader
