"""Parquet, with its types, values and metadata kept."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evenfold.core.arrays import IntArray, run_starts
from evenfold.errors import SplitError
from evenfold.tables.files.columnar import (
    BLOCK_BYTES,
    BLOCK_ROWS,
    ColumnarSource,
    Request,
    Stored,
    readable,
    unreadable,
)
from evenfold.tables.files.geometry import with_geometry_marked
from evenfold.tables.files.int96 import Int96Times, int96_leaves
from evenfold.tables.files.source import Progress, Reading

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_SMALL_GROUP = 4096  # In row groups of fewer rows, starting on each column costs more than reading it.
_ROWS_MEASURED = 64  # Enough for a rough size, and few enough to hold if each is an image.
_BUFFER_BYTES = 1 << 16  # A column is read through a buffer, so that a huge row group is never held whole.


class Parquet(ColumnarSource):
    kind = "Parquet"
    format = "parquet"

    def __init__(
        self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress, root: Path | None = None
    ) -> None:
        super().__init__(paths, suffix, reading, progress)
        self.footers: list[pq.FileMetaData] = []
        self.group_starts: list[IntArray] = []  # For each file, the first row of each row group, and then its end.
        self.row_bytes: list[float] = []  # For each file, before compression.
        self.int96 = Int96Times()
        for file in range(len(paths)):
            self._read_footer(file)
        self.unit = self._int96_unit()
        schemas = [self._schema_of(file) for file in range(len(paths))]
        self.set_schemas(schemas, _partitions(paths, root or _common_folder(paths)))

    def rows_in(self, file: int) -> int:
        return self.footers[file].num_rows

    def stored(self, request: Request) -> Iterator[Stored]:
        first = 0
        for file, footer in enumerate(self.footers):
            starts, step = self.group_starts[file], self._batch_rows(file, request)
            coded = request.coded if footer.num_rows >= _SMALL_GROUP * footer.num_row_groups else ()
            for groups in _runs_of_groups(starts + first, request.rows):
                start = int(starts[groups.start])
                with self._open(file, self.unit, coded) as reader:
                    for batch in reader.iter_batches(step, groups, request.names):
                        yield Stored(file, start, slice(first + start, first + start + len(batch)), batch)
                        start += len(batch)
                if start != starts[groups.stop]:
                    raise unreadable(self.paths[file], self.kind, "it has other rows than its footer says")
            first += footer.num_rows

    def _batch_rows(self, file: int, request: Request) -> int:
        names = self.stored_names if request.names is None else request.names
        # The footer knows of long values anywhere, and the first rows of values that were packed very well.
        declared = self.row_bytes[file] * len(names) / max(len(self.stored_names), 1)
        step = min(BLOCK_ROWS, int(BLOCK_BYTES / max(declared, sum(map(self._first_bytes.__getitem__, names)), 1)) + 1)
        return step if request.rows is None else min(step, int(request.rows.max(initial=0)) + 1)

    @cached_property
    def _first_bytes(self) -> Counter[str]:
        """The mean size in memory of the first values of each column."""
        sizes: Counter[str] = Counter()
        file = next((file for file, footer in enumerate(self.footers) if footer.num_rows), 0)
        with self._open(file, self.unit) as reader:
            for batch in islice(reader.iter_batches(_ROWS_MEASURED), 1):
                for name, values in zip(batch.schema.names, batch.columns, strict=True):
                    sizes[name] += getattr(values, "indices", values).get_total_buffer_size() // len(batch)
        return sizes

    def _read_footer(self, file: int) -> None:
        with readable(self.paths[file], self.kind) as opened:
            self.footers.append(footer := pq.read_metadata(opened))
            groups = list(map(footer.row_group, range(footer.num_row_groups)))
            sizes = [group.num_rows for group in groups]
            if sum(sizes) != footer.num_rows or min(sizes, default=0) < 0:
                raise unreadable(self.paths[file], self.kind, "the counts of rows in its footer do not add up")
            self.group_starts.append(np.cumsum([0, *sizes]))
            self.row_bytes.append(sum(group.total_byte_size for group in groups) / max(footer.num_rows, 1))
            if int96_leaves(footer):
                with self._open(file, "ns") as nanos, self._open(file, "us") as micros:
                    self.int96.scan(nanos, micros)

    def _int96_unit(self) -> str:
        if self.int96.far and self.int96.fine:
            raise SplitError(
                f"`{self.paths[0]}` has times with nanoseconds and times outside the years 1677 to 2262",
                "no Arrow type holds both; round the times to microseconds",
            )
        if self.int96.unwritable:
            self.notes["int96"] = "An INT96 time is too far off for that type, so times are written as INT64."
        return "us" if self.int96.far else "ns"

    def _schema_of(self, file: int) -> pa.Schema:
        with self._open(file, self.unit) as reader:
            schema = with_geometry_marked(reader.schema_arrow, reader.metadata)
            footer = {key: value for key, value in (reader.metadata.metadata or {}).items() if key != b"ARROW:schema"}
            return schema.with_metadata({**(schema.metadata or {}), **footer})

    @contextmanager
    def _open(self, file: int, unit: str, coded: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
        footer = self.footers[file]
        with readable(self.paths[file], self.kind) as opened:
            yield pq.ParquetFile(
                opened,
                metadata=footer,
                read_dictionary=[name for name in coded if name in self.stored_names] or None,
                coerce_int96_timestamp_unit=unit,
                pre_buffer=False,
                buffer_size=_BUFFER_BYTES,
                page_checksum_verification=True,
            )


def _runs_of_groups(starts: IntArray, rows: IntArray | None) -> list[range]:
    """Return the row groups that hold any of `rows`, with neighbours joined so that they are read in one go."""
    needed = np.diff(starts if rows is None else rows.searchsorted(starts)) > 0
    edges = [*run_starts(needed).nonzero()[0].tolist(), len(needed)]
    return [range(start, stop) for start, stop in pairwise(edges) if needed[start]]


def _common_folder(paths: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([path.absolute().parent for path in paths]))


def _partitions(paths: Sequence[Path], root: Path) -> dict[str, pa.Array]:
    """Return each file's value for each `name=value` folder above it."""
    folders = (path.absolute().relative_to(root.absolute()).parts[:-1] for path in paths)
    found = [dict(part.split("=", 1) for part in parts if "=" in part) for parts in folders]
    columns = {}
    for name in dict.fromkeys(name for each in found for name in each):
        texts = [None if each.get(name, _NO_VALUE) == _NO_VALUE else unquote(each[name]) for each in found]
        whole = all(text is None or re.fullmatch(r"0|-?[1-9]\d{0,17}", text) for text in texts)
        columns[unquote(name)] = pa.array(texts, pa.string()).cast(pa.int64() if whole else pa.string())
    return columns
