"""Write Parquet and Feather: each batch of rows is filtered into one open file for each output."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from evenfold.core.arrays import THREADS, IntArray
from evenfold.disk import arrow_file
from evenfold.output.base import Writer
from evenfold.output.plan import Extra, Output
from evenfold.tables.files.columnar import ColumnarSource, repeats
from evenfold.tables.files.feather import Feather
from evenfold.tables.files.pandas_metadata import with_text_names
from evenfold.tables.files.parquet import Parquet
from evenfold.tables.files.source import changed_error
from evenfold.values.arrow_types import select_rows

C = TypeVar("C", bound=ColumnarSource)


class ColumnarWriter(Writer[C]):
    def open(self, file: pa.NativeFile, first: pa.Table) -> Any:
        """Open a writer for tables like `first`."""
        raise NotImplementedError

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        counts, names = [0] * len(outputs), self.file_names(outputs)
        writers: dict[int, Any] = {}
        jobs: dict[int, Future[None]] = {}

        def copy(place: int, table: pa.Table, rows: slice) -> None:
            mask = outputs[place].select(rows)
            table = _extended(select_rows(table, "filter", mask), outputs[place].extras, cells[rows][mask])
            if len(table):
                if place not in writers:
                    writers[place] = closing.enter_context(self.open(files[place], table))
                writers[place].write_table(table)
                counts[place] += len(table)

        with ExitStack() as closing, ThreadPoolExecutor(THREADS) as pool:
            files = [closing.enter_context(arrow_file(folder / name, "w")) for name in names]
            rows = slice(0, 0)
            for table in self.source.tables(None):
                if (rows := slice(rows.stop, rows.stop + len(table))).stop > len(cells):
                    raise changed_error()
                for place in range(len(outputs)):
                    if place in jobs:
                        jobs[place].result()
                    jobs[place] = pool.submit(copy, place, table, rows)
                self.source.progress("writing", rows.stop / len(cells))
            for job in jobs.values():
                job.result()
        return counts


class ParquetWriter(ColumnarWriter[Parquet]):
    def open(self, file: pa.NativeFile, first: pa.Table) -> pq.ParquetWriter:
        footer = next(footer for footer in self.source.footers if footer.num_row_groups)
        codec = footer.row_group(0).column(0).compression.replace("UNCOMPRESSED", "NONE").removesuffix("_RAW")
        # A dictionary of nearly unique values costs most of the writing time, and is then thrown away.
        repetitive = [name for name, values in zip(first.column_names, first.columns, strict=True) if repeats(values)]
        return pq.ParquetWriter(
            file,
            first.schema,
            compression=codec,
            use_dictionary=repetitive,
            use_compliant_nested_type=not self.source.old_lists,
            use_deprecated_int96_timestamps=self.source.only_int96,
        )


class FeatherWriter(ColumnarWriter[Feather]):
    def open(self, file: pa.NativeFile, first: pa.Table) -> Any:
        compression = "lz4" if self.source.suffix.lower() == ".feather" else None
        settings = pa.ipc.IpcWriteOptions(compression=compression, emit_dictionary_deltas=True)
        return (pa.ipc.new_stream if self.source.is_stream else pa.ipc.new_file)(file, first.schema, options=settings)


def _extended(table: pa.Table, extras: Sequence[Extra], cells: IntArray) -> pa.Table:
    for extra in extras:
        table = table.append_column(extra.name, pa.array(extra.values).take(cells))
    return with_text_names(table) if extras else table
