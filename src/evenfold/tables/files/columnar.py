"""What Parquet and Feather share: a schema, and rows that come as Arrow tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import SLICE, IntArray, threaded
from evenfold.disk import arrow_file
from evenfold.errors import SplitError
from evenfold.tables.files.agreement import common_categories, common_schema, has_compound_categories, recoded
from evenfold.tables.files.metadata import with_columns, with_common_metadata
from evenfold.tables.files.range_index import RangeIndex
from evenfold.tables.files.source import Source
from evenfold.tables.table import Digest
from evenfold.values.arrow_types import select_rows
from evenfold.values.column import Column, as_column, is_text, plain_type

# A block becomes a row group of each part. Larger ones compress little better, and take more memory.
BLOCK_ROWS, BLOCK_BYTES = 2 * SLICE, 24 << 20
_SAMPLE_ROWS = 1000  # Enough to see whether a column has few values.


@dataclass(frozen=True)
class Stored:
    """Consecutive rows of one file, as it stores them."""

    file: int
    start: int  # The place of the first row in its file.
    rows: slice  # The places of the rows in the whole table.
    batch: pa.RecordBatch


@dataclass(frozen=True)
class Request:
    """What to read. A reader may give more."""

    names: list[str] | None  # None asks for every column.
    rows: IntArray | None = None  # In ascending order.
    coded: Sequence[str] = ()  # Text that will be held as codes.


class ColumnarSource(Source):
    """Two kinds of column are not in the files: a folder's `name=value` parts, and a pandas range index."""

    schema: pa.Schema

    def stored(self, request: Request) -> Iterator[Stored]:
        raise NotImplementedError

    def rows_in(self, file: int) -> int:
        raise NotImplementedError

    def set_schemas(self, schemas: Sequence[pa.Schema], partitions: Mapping[str, pa.Array]) -> None:
        """Take the schema of each file, and for each `name=value` part of their paths, its value for each file."""
        common = with_common_metadata(common_schema(schemas, self.paths), schemas, self.paths)
        self.stored_names = set(common.names)
        self.has_twin_names = len(self.stored_names) < len(common)
        self.partitions = {name: values for name, values in partitions.items() if name not in self.stored_names}
        self.schema = with_columns(common, [pa.field(name, values.type) for name, values in self.partitions.items()])
        self.index = RangeIndex.of(schemas, self.schema.names, self.rows_in)
        if self.index:
            self.schema = self.index.added_to(self.schema)
        self.set_names(self.schema.names, self.paths[0])

    def blocks(self) -> Iterator[pa.Table]:
        """Yield all rows to be written, some megabytes at a time, with the metadata of the table."""
        for table in _gathered(table for _, table in self._tables(self._all_places)):
            for place, categories in self._categories.items():
                field = self.schema[place]
                if len(categories) > np.iinfo(np.dtype(str(field.type.index_type))).max + 1:
                    field = _with_wide_codes(field)
                table = table.set_column(place, field, recoded(table.column(place), categories, field.type))
            yield table.replace_schema_metadata(self.schema.metadata)

    def head(self, count: int) -> list[Column]:
        return self.take_rows(self._all_places, np.arange(count))

    def take_rows(self, places: Sequence[int], rows: IntArray) -> list[Column]:
        return self._columns(self._taken(places, rows))

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        if not places:
            return sum(map(self.rows_in, range(len(self.paths)))), []
        coded = self._with_few_values(places)
        table = self._joined([table for _, table in self._tables(places, coded=coded)], places)
        return len(table), self._columns(table)

    def read_and_digest(
        self, places: Sequence[int], probed: Sequence[int], digest: Digest
    ) -> tuple[int, list[Column], IntArray]:
        if not probed:
            return super().read_and_digest(places, probed, digest)
        needed = list(dict.fromkeys([*places, *probed]))
        tables = (table for _, table in self._tables(needed, coded=self._with_few_values(places)))

        def divide(table: pa.Table) -> tuple[pa.Table, IntArray]:
            compared = self._columns(table.select([needed.index(place) for place in probed]))
            return table.select([needed.index(place) for place in places]), digest(compared)

        divided = list(threaded(divide, _gathered(tables))) or [divide(self._joined([], needed))]
        kept, digests = zip(*divided, strict=True)
        return sum(map(len, digests)), self._columns(pa.concat_tables(kept)), np.concatenate(digests)

    def batches(self, places: Sequence[int] | None = None) -> Iterator[list[Column]]:
        tables = self._tables(self._all_places if places is None else places)
        return map(self._columns, _gathered(table for _, table in tables))

    @property
    def _all_places(self) -> range:
        return range(len(self.names))

    @cached_property
    def _categories(self) -> dict[int, pa.Array]:
        """For each column of categories, all of them. Files and batches may each have a list, but a part has one."""
        lists: dict[int, list[pa.Array]] = {
            place: [] for place, kind in enumerate(self.schema.types) if pa.types.is_dictionary(kind)
        }
        for _, table in self._tables(list(lists)) if lists else ():
            for seen, values in zip(lists.values(), table.columns, strict=True):
                seen += [chunk.dictionary for chunk in values.chunks if chunk.dictionary not in seen[-1:]]
        several = len(self.paths) > 1
        return {
            place: common_categories(self.schema[place].name, seen, several and self.schema[place].type.ordered)
            for place, seen in lists.items()
        }

    def _with_few_values(self, places: Sequence[int]) -> list[int]:
        """Text with few values is held as codes, which take a fraction of the memory."""
        texts = [place for place in places if is_text(self.schema[place].type)]
        samples = self._taken(texts, np.arange(_SAMPLE_ROWS)).columns if texts else []
        return [place for place, sample in zip(texts, samples, strict=True) if repeats(sample)]

    def _taken(self, places: Sequence[int], wanted: IntArray) -> pa.Table:
        pieces = []
        for rows, table in self._tables(places, wanted):
            first, last = wanted.searchsorted([rows.start, rows.stop])
            if first < last:
                pieces.append(select_rows(table, "take", wanted[first:last] - rows.start))
            if last == len(wanted):
                break
        return self._joined(pieces, places)

    def _joined(self, tables: list[pa.Table], places: Sequence[int]) -> pa.Table:
        return pa.concat_tables(tables) if tables else pa.Table.from_batches([], self.schema).select(list(places))

    def _tables(
        self, places: Sequence[int], rows: IntArray | None = None, coded: Sequence[int] = ()
    ) -> Iterator[tuple[slice, pa.Table]]:
        """Yield the places of some rows, and their columns in the types that all files share."""
        fields = [(_as_codes if place in coded else _with_wide_codes)(self.schema[place]) for place in places]
        schema, names = pa.schema(fields), [field.name for field in fields if field.name in self.stored_names]
        request = Request(None if self.has_twin_names else names, rows, [self.schema[place].name for place in coded])
        for stored in self.stored(request):
            if stored.batch.schema.equals(schema) and not self.has_twin_names:
                columns = stored.batch.columns
            else:
                columns = [self._array(stored, place, field) for place, field in zip(places, fields, strict=True)]
            yield stored.rows, pa.Table.from_arrays(columns, schema=schema)

    def _array(self, stored: Stored, place: int, field: pa.Field) -> pa.Array:
        if field.name in self.partitions:
            array = pa.repeat(self.partitions[field.name][stored.file], len(stored.batch))
        elif self.index and field.name == self.index.name:
            array = self.index.values(stored.file, stored.start, len(stored.batch))
        else:
            array = stored.batch.column(place if self.has_twin_names else field.name)
        if array.type == field.type:
            return array
        try:
            return _converted(array, field.type)
        except pa.ArrowException as error:
            raise SplitError(
                f"`{field.name}` of `{self.paths[stored.file]}` does not fit the other files' {field.type}: {error}",
                "save the files with the same types",
            ) from None

    def _columns(self, table: pa.Table) -> list[Column]:
        return [self._column(name, values) for name, values in zip(table.column_names, table.columns, strict=True)]

    def _column(self, name: str, values: pa.ChunkedArray) -> Column:
        if has_compound_categories(values.type):
            values = pa.chunked_array(map(_with_text_categories, values.chunks), pa.dictionary(pa.int32(), pa.string()))
        if is_text(plain_type(values.type)):
            try:
                values.validate(full=True)
            except pa.ArrowException as error:
                raise SplitError(f"`{name}` of `{self.paths[0]}` is damaged: {error}", "save it again") from None
        return as_column(name, values)


@contextmanager
def readable(path: Path, kind: str) -> Iterator[pa.NativeFile]:
    try:
        with arrow_file(path) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise unreadable(path, kind, str(error)) from None


def unreadable(path: Path, kind: str, reason: str) -> SplitError:
    return SplitError(f"`{path}` cannot be read as {kind}: {reason.strip()}", "check that the file is whole")


def repeats(values: pa.ChunkedArray) -> bool:
    """Say whether the average value comes at least twice."""
    try:
        return pa.types.is_dictionary(values.type) or 2 * len(pc.unique(values)) <= len(values)
    except pa.ArrowNotImplementedError:  # Nested types, and a few others.
        return False


def _gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Join small tables into blocks, because each table costs the same few calls whatever its size."""
    waiting: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        waiting.append(table)
        rows, size = rows + len(table), size + table.get_total_buffer_size()
        if 2 * rows > BLOCK_ROWS or 2 * size > BLOCK_BYTES:
            yield pa.concat_tables(waiting)
            waiting, rows, size = [], 0, 0
    if rows:
        yield pa.concat_tables(waiting)


def _as_codes(field: pa.Field) -> pa.Field:
    return field.with_type(pa.dictionary(pa.int32(), pa.large_string()))


def _with_wide_codes(field: pa.Field) -> pa.Field:
    """The codes of each batch may fit one byte when those of all batches together do not."""
    if not pa.types.is_dictionary(field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))


def _with_text_categories(chunk: pa.DictionaryArray) -> pa.DictionaryArray:
    categories = getattr(chunk.dictionary, "storage", chunk.dictionary).to_pylist()
    return pa.DictionaryArray.from_arrays(chunk.indices.cast(pa.int32()), pa.array(map(str, categories), pa.string()))


def _converted(array: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(kind) and pa.types.is_dictionary(array.type) and array.type.value_type == kind.value_type:
        return pa.DictionaryArray.from_arrays(
            array.indices.cast(kind.index_type), array.dictionary, ordered=kind.ordered
        )
    if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(array.type):
        array = array.cast(kind.value_type).dictionary_encode()
    return array.cast(kind)
