"""Parquet, with its types, values and metadata kept."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evenfold.errors import SplitError
from evenfold.tables.files.columnar import ColumnarSource, readable
from evenfold.tables.files.pandas_metadata import RangeIndex
from evenfold.tables.files.source import Progress, Reading

_BATCH_BYTES = 8 << 20
_JULIAN_DAY_0 = -2_440_588 * 86_400_000_000
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Parquet(ColumnarSource):
    """Two kinds of column are not in the files: a folder's `name=value` parts, and a pandas range index."""

    kind = "Parquet"
    format = "parquet"

    def __init__(
        self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress, root: Path | None = None
    ) -> None:
        super().__init__(paths, suffix, reading, progress)
        self.footers = []
        for path in paths:
            with readable(path, self.kind) as file:
                self.footers.append(pq.read_metadata(file))
        first = self.footers[0]
        leaves = [first.schema.column(index) for index in range(first.num_columns)]
        self.int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
        self.only_int96 = bool(self.int96) and not any(leaf.logical_type.type == "TIMESTAMP" for leaf in leaves)
        self.old_lists = any(".list.item" in leaf.path for leaf in leaves)
        self.unit = self._int96_unit() if self.int96 else "ns"
        for index, path in enumerate(paths):
            with self._open(index) as file:
                self.set_schema(file.schema_arrow, path)
        self.stored = self.schema.names
        self.partitions = {
            name: values
            for name, values in _partitions(paths, root or _common_folder(paths)).items()
            if name not in self.stored
        }
        metadata = {key: value for key, value in (first.metadata or {}).items() if key != b"ARROW:schema"}
        added = [pa.field(name, values.type) for name, values in self.partitions.items()]
        self.schema = pa.schema([*self.schema, *added], {**(self.schema.metadata or {}), **metadata} or None)
        self.index = RangeIndex.of([footer.metadata for footer in self.footers], self.stored)
        self.schema = self.index.added_to(self.schema) if self.index else self.schema
        self.names = self.schema.names

    def tables(self, places: Sequence[int] | None) -> Iterator[pa.Table]:
        fields = self.schema if places is None else pa.schema([self.schema[place] for place in places])
        stored = None if places is None else [name for name in fields.names if name in self.stored]
        for index, footer in enumerate(self.footers):
            size = sum(footer.row_group(group).total_byte_size for group in range(footer.num_row_groups))
            step = max(1, min(1 << 16, _BATCH_BYTES * footer.num_rows // max(size, 1))) if places is None else 1 << 17
            # Threads cost memory, and pay only where tiny row groups make reading the slowest step.
            start, threads = 0, footer.num_rows < 4096 * footer.num_row_groups
            with self._open(index) as file:
                for batch in file.iter_batches(step, columns=stored, use_threads=threads):
                    columns = [self._column(batch, index, start, *each) for each in enumerate(fields.names)]
                    yield pa.Table.from_arrays(columns, schema=fields) if columns else pa.table(batch)
                    start += len(batch)

    def _column(self, batch: pa.RecordBatch, file: int, start: int, place: int, name: str) -> pa.Array:
        if name in self.partitions:
            return pa.repeat(self.partitions[name][file], len(batch))
        if self.index and name == self.index.name:
            return self.index.values(file, start, len(batch))
        return batch.column(place if batch.schema.get_field_index(name) < 0 else name)

    def _open(self, index: int, unit: str | None = None) -> Any:
        return _opened(self.paths[index], self.footers[index], unit or self.unit)

    def _int96_unit(self) -> str:
        """Nanoseconds reach only from 1677 to 2262, and Arrow wraps round silently; microseconds reach any year."""
        far = fine = False
        for index in range(len(self.paths)):
            with self._open(index, "ns") as nanos, self._open(index, "us") as micros:
                for both in zip(
                    nanos.iter_batches(columns=self.int96), micros.iter_batches(columns=self.int96), strict=True
                ):
                    for ns, us in zip(*(_times(batch.columns) for batch in both), strict=True):
                        outside = np.abs(us) > np.iinfo(np.int64).max // 1000 - 1
                        if (us < _JULIAN_DAY_0).any():
                            self.only_int96 = False
                            self.notes["int96"] = (
                                "An INT96 time is too far off for that type, so times are written as INT64."
                            )
                        far, fine = far or outside.any(), fine or (ns[~outside] % 1000).any()
        if far and fine:
            raise SplitError(
                f"`{self.paths[0]}` has times with nanoseconds and times outside the years 1677 to 2262",
                "no Arrow type holds both; round the times to microseconds",
            )
        return "us" if far else "ns"


@contextmanager
def _opened(path: Path, footer: pq.FileMetaData, unit: str) -> Iterator[pq.ParquetFile]:
    settings = {"coerce_int96_timestamp_unit": unit, "pre_buffer": False, "buffer_size": 1 << 16}
    with readable(path, Parquet.kind) as file:
        yield pq.ParquetFile(file, metadata=footer, **settings)


def _times(arrays: Sequence[pa.Array]) -> Iterator[Any]:
    """Yield the timestamps in these arrays, however nested, as integers."""
    for array in arrays:
        if pa.types.is_timestamp(array.type):
            yield array.cast(pa.int64()).fill_null(0).to_numpy()
        elif pa.types.is_nested(array.type):
            yield from _times(array.flatten() if pa.types.is_struct(array.type) else [array.values])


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
        columns[name] = pa.array(texts, pa.string()).cast(pa.int64() if whole else pa.string())
    return columns
