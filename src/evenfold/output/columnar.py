"""Write Parquet and Feather: each block of rows is dealt into one open file for each output."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from evenfold.core.arrays import THREADS, IntArray
from evenfold.disk import arrow_file
from evenfold.output import saved_dataset
from evenfold.output.base import Writer
from evenfold.output.plan import Extra, Output
from evenfold.tables.files.columnar import ColumnarSource, repeats
from evenfold.tables.files.feather import Feather
from evenfold.tables.files.geometry import with_geometry_types
from evenfold.tables.files.int96 import int96_leaves
from evenfold.tables.files.metadata import with_columns
from evenfold.tables.files.parquet import Parquet
from evenfold.tables.files.source import changed_error
from evenfold.values.arrow_types import select_rows

C = TypeVar("C", bound=ColumnarSource)

# Arrow has no name for the framed LZ4 of Hadoop and Spark, and writes only the plain one that replaced it.
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "LZ4"}
_SAMPLE_ROWS = 1 << 15  # A dictionary pays if so many rows repeat their values.
_VALUES_A_CALL = 1 << 13  # Eight times Arrow's default, for a tenth less time. Long values keep the default.
_SHORT_ROW_BYTES = 1 << 10


class TableWriter(Protocol):
    def write_table(self, table: pa.Table) -> None: ...

    def close(self) -> None: ...


class ColumnarWriter(Writer[C]):
    def open(self, file: pa.NativeFile, schema: pa.Schema, first: pa.Table) -> TableWriter:
        """Open a writer for one output. `first` is the first block of the input."""
        raise NotImplementedError

    def schema(self, first: pa.Table, output: Output) -> pa.Schema:
        return with_columns(first.schema, _fields(output.extras))

    def data_names(self, outputs: Sequence[Output]) -> list[str]:
        """Return the file that holds the rows of each output."""
        return super().file_names(outputs)

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        counts, rows = [0] * len(outputs), slice(0, 0)
        writers: list[TableWriter] = []
        jobs: dict[int, Future[None]] = {}
        # Encoding takes most of the time, and a file takes its blocks in turn. So the threads do nothing else.
        with ExitStack() as closing, ThreadPoolExecutor(THREADS) as pool:
            for block in self.source.blocks():
                rows = slice(rows.stop, rows.stop + len(block))
                if rows.stop > len(cells):
                    raise changed_error()
                if not writers:
                    schemas = [self.schema(block, output) for output in outputs]
                    for name, schema in zip(self.data_names(outputs), schemas, strict=True):
                        writers.append(self.open(closing.enter_context(arrow_file(folder / name, "w")), schema, block))
                        closing.callback(writers[-1].close)
                for place, output in enumerate(outputs):
                    taken = output.select(rows).nonzero()[0]
                    if not len(taken):
                        continue
                    added = [pa.array(extra.values).take(cells[rows][taken]) for extra in output.extras]
                    columns = [*select_rows(block, "take", taken).columns, *added]
                    if place in jobs:
                        jobs[place].result()
                    table = pa.Table.from_arrays(columns, schema=schemas[place])
                    jobs[place] = pool.submit(writers[place].write_table, table)
                    counts[place] += len(taken)
                self.source.progress("writing", rows.stop / len(cells))
            for job in jobs.values():
                job.result()
        return counts


class ParquetWriter(ColumnarWriter[Parquet]):
    """The parts are stored as the first file with any rows is."""

    def __init__(self, source: Parquet) -> None:
        super().__init__(source)
        self.footer = next((footer for footer in source.footers if footer.num_rows), source.footers[0])
        self.repetitive: list[str] | None = None

    def schema(self, first: pa.Table, output: Output) -> pa.Schema:
        return with_geometry_types(super().schema(first, output), self.footer)

    def open(self, file: pa.NativeFile, schema: pa.Schema, first: pa.Table) -> TableWriter:
        if self.repetitive is None:
            self.repetitive = _repetitive(first[:_SAMPLE_ROWS], self.footer)
        codec = self.footer.row_group(0).column(0).compression
        has_short_rows = first.get_total_buffer_size() < _SHORT_ROW_BYTES * len(first)
        return pq.ParquetWriter(
            file,
            schema,
            compression=_CODECS.get(codec, codec),
            use_dictionary=[*self.repetitive, *schema.names[first.num_columns :]],
            use_compliant_nested_type=not any(".list.item" in leaf.path for leaf in self.footer.schema),
            use_deprecated_int96_timestamps=self._keeps_int96(),
            write_batch_size=_VALUES_A_CALL if has_short_rows else None,
        )

    def _keeps_int96(self) -> bool:
        """Arrow writes all times one way, so INT96 is kept only where no time is stored otherwise."""
        has_others = any(leaf.logical_type.type == "TIMESTAMP" for leaf in self.footer.schema)
        return bool(int96_leaves(self.footer)) and not has_others and not self.source.int96.unwritable


class FeatherWriter(ColumnarWriter[Feather]):
    """The parts of a Hugging Face `save_to_disk` folder are such folders too."""

    def __init__(self, source: Feather) -> None:
        super().__init__(source)
        self.saved = saved_dataset.SavedDataset.around(source.paths)

    def data_names(self, outputs: Sequence[Output]) -> list[str]:
        if self.saved:
            return [f"{output.name}/{saved_dataset.DATA}" for output in outputs]
        return super().data_names(outputs)

    def file_names(self, outputs: Sequence[Output]) -> list[str]:
        return [*self.data_names(outputs), *(self.saved.file_names(outputs) if self.saved else ())]

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        counts = super().write(outputs, cells, folder)
        if self.saved:
            self.saved.describe(outputs, [_fields(output.extras) for output in outputs], folder)
        return counts

    def open(self, file: pa.NativeFile, schema: pa.Schema, first: pa.Table) -> TableWriter:
        compression = "lz4" if self.source.suffix.lower() == ".feather" else None
        settings = pa.ipc.IpcWriteOptions(compression=compression, emit_dictionary_deltas=True)
        return (pa.ipc.new_stream if self.source.is_stream else pa.ipc.new_file)(file, schema, options=settings)


def _fields(extras: Sequence[Extra]) -> list[pa.Field]:
    return [pa.field(extra.name, pa.array(extra.values).type) for extra in extras]


def _repetitive(table: pa.Table, footer: pq.FileMetaData) -> list[str]:
    """Name the columns that are worth a dictionary. One of nearly unique values takes long, and is thrown away."""
    names = [name for name, values in zip(table.column_names, table.columns, strict=True) if repeats(values)]
    # The text within lists and structs is mostly tags and other labels.
    nested = [leaf.path for leaf in footer.schema if leaf.path != leaf.name and leaf.physical_type == "BYTE_ARRAY"]
    return names + nested
