"""What Parquet and Feather share: record batches are filtered into one writer for each output."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import THREADS, IntArray
from evenfold.disk import arrow_file
from evenfold.errors import SplitError
from evenfold.tables.files.pandas_metadata import with_text_names
from evenfold.tables.files.source import Extra, Output, Source, Written, changed_error
from evenfold.values.arrow_types import for_polars, select_rows
from evenfold.values.column import Column, as_column, is_text


class ColumnarSource(Source):
    schema: pa.Schema

    def tables(self, places: Sequence[int] | None) -> Iterator[pa.Table]:
        """Yield the columns at `places`, or all of them, some megabytes at a time."""
        raise NotImplementedError

    def writer(self, file: pa.NativeFile, first: pa.Table) -> Any:
        """Open a writer for tables like `first`."""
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

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> Written:
        digests, counts, names = np.empty(len(cells), np.uint64), [0] * len(outputs), self.file_names(outputs)
        writers: dict[int, Any] = {}
        jobs: dict[int, Future[None]] = {}

        def copy(place: int, table: pa.Table, rows: slice) -> None:
            mask = outputs[place].select(rows)
            table = _extended(select_rows(table, "filter", mask), outputs[place].extras, cells[rows][mask])
            if len(table):
                if place not in writers:
                    writers[place] = closing.enter_context(self.writer(files[place], table))
                writers[place].write_table(table)
                counts[place] += len(table)

        with ExitStack() as closing, ThreadPoolExecutor(THREADS) as pool:
            files = [closing.enter_context(arrow_file(folder / name, "w")) for name in names]
            rows = slice(0, 0)
            for table in self.tables(None):
                if (rows := slice(rows.stop, rows.stop + len(table))).stop > len(cells):
                    raise changed_error()
                for place in range(len(outputs)):
                    if place in jobs:
                        jobs[place].result()
                    jobs[place] = pool.submit(copy, place, table, rows)
                digests[rows] = _digests(table)
                self.progress("writing", rows.stop / len(cells))
            for job in jobs.values():
                job.result()
        return Written(counts, digests)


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


def _extended(table: pa.Table, extras: Sequence[Extra], cells: IntArray) -> pa.Table:
    for extra in extras:
        table = table.append_column(extra.name, pa.array(extra.values).take(cells))
    return with_text_names(table) if extras else table


def _digests(table: pa.Table) -> IntArray:
    import polars as pl

    columns = {str(place): pl.Series(for_polars(column)) for place, column in enumerate(table.columns)}
    return pl.DataFrame(columns).hash_rows().to_numpy()
