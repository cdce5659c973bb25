"""The lock as one Parquet file. This is a stored format: see docs/stable.md before changing anything."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evenfold.core.arrays import IntArray, look_up, search_ascending
from evenfold.core.ranks import order
from evenfold.core.sizes import TRAIN
from evenfold.disk import arrow_file, replacing
from evenfold.errors import SplitError
from evenfold.lock.places import PLACE, TRAINING, Places
from evenfold.lock.terms import Terms

FORMAT = 2
ROW = "row"  # The role of the entries that hold digests where no key names a single row.
UNKNOWN = 0  # A loose hash or a digest that was never taken.

_FOOTER_KEY = b"evenfold.lock"
_TEXT = pa.dictionary(pa.int8(), pa.string())
SCHEMA = pa.schema(
    {"role": _TEXT, "id": pa.int64(), "part": _TEXT, "fold": pa.int16(), "loose": pa.int64(), "digest": pa.int64()}
)


class DamagedLock(SplitError):
    """A file that cannot be read as a lock."""


@dataclass(frozen=True)
class Header:
    """What a lock knows beside its entries."""

    terms: Terms
    table_columns: tuple[str, ...] = ()  # The columns of the last table, ids aside.
    digest_columns: tuple[str, ...] = ()
    encoding: str | None = None
    format: int = FORMAT

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "terms"} | self.terms.to_dict()


@dataclass(frozen=True)
class Entries:
    """The hashed ids of one role, ascending, and what is known of each."""

    ids: IntArray = field(default_factory=lambda: np.empty(0, np.uint64))
    places: IntArray = field(default_factory=lambda: np.empty(0, PLACE))
    loose: IntArray = field(default_factory=lambda: np.empty(0, np.uint64))  # The hash of the id's looser form.
    digests: IntArray = field(default_factory=lambda: np.empty(0, np.uint64))

    def places_of(self, hashes: IntArray) -> IntArray:
        """Return the place of each hash, or -1."""
        ascending = order(hashes)
        slots, known = search_ascending(self.ids, hashes[ascending])
        places = np.full(len(hashes), -1, PLACE)
        places[ascending[known]] = self.places[slots[known]]
        return places


@dataclass(frozen=True)
class Lock:
    header: Header
    places: Places
    entries: Mapping[str, Entries]

    @classmethod
    def load(cls, path: Path) -> "Lock":
        with opened(path) as (header, file):
            table = file.read().unify_dictionaries()
            roles, parts = table["role"].combine_chunks(), table["part"].combine_chunks()
            names = parts.dictionary.to_pylist()
            places = Places().including(names)
            numbers = look_up(np.array([places.number(name) for name in names], PLACE), parts.indices.to_numpy())
            numbers += table["fold"].to_numpy() + 1
            ids = table["id"].to_numpy().view(np.uint64)
            if header.format == 1:
                loose, digests = np.zeros_like(ids), np.zeros_like(ids)
            else:
                loose, digests = _with(table["loose"], ids), _with(table["digest"], np.zeros_like(ids))
            entries = {}
            for code, role in enumerate(roles.dictionary.to_pylist()):
                rows = _ascending_rows(roles.indices.to_numpy() == code, ids)
                entries[role] = Entries(ids[rows], numbers[rows], loose[rows], digests[rows])
        return cls(header, places, entries)

    def tables(self) -> Iterator[pa.Table]:
        """Yield the entries as the file holds them."""
        names = [*self.places.held, TRAIN]
        for role, entries in self.entries.items():
            roles = pa.DictionaryArray.from_arrays(np.zeros(len(entries.ids), np.int8), [role], safe=False)
            codes = np.minimum(entries.places, len(self.places.held)).astype(np.int8)
            parts = pa.DictionaryArray.from_arrays(codes, names, safe=False)
            folds = np.maximum(entries.places - (TRAINING + 1), -1)
            loose = _without(entries.loose, entries.ids)
            yield pa.table([roles, entries.ids.view(np.int64), parts, folds, loose, _without(entries.digests)], SCHEMA)


def _with(hashes: pa.ChunkedArray, defaults: IntArray) -> IntArray:
    """Put back the values that were left out as nulls."""
    if hashes.null_count == len(hashes):
        return defaults
    filled = hashes.fill_null(pa.array(defaults.view(np.int64))) if hashes.null_count else hashes
    return filled.to_numpy().view(np.uint64)


def _without(hashes: IntArray, default: IntArray | int = UNKNOWN) -> pa.Array:
    """Leave out the values that need no room, as nulls."""
    valid = np.packbits(hashes != default, bitorder="little")
    buffers = [pa.py_buffer(valid), pa.py_buffer(np.ascontiguousarray(hashes))]
    return pa.Array.from_buffers(pa.int64(), len(hashes), buffers)


def _ascending_rows(marks: IntArray, ids: IntArray) -> IntArray | slice:
    """Return the marked rows in the order of their ids. Only a lock that Spark wrote needs sorting."""
    start = int(marks.argmax())
    block = slice(start, start + int(np.count_nonzero(marks)))
    if marks[block].all() and (ids[block][1:] > ids[block][:-1]).all():
        return block
    rows = marks.nonzero()[0]
    return rows[order(ids[rows])]


@contextmanager
def opened(path: Path) -> Iterator[tuple[Header, pq.ParquetFile]]:
    """Open a lock, and refuse one that is damaged or too new."""
    try:
        with arrow_file(path) as source:
            file = pq.ParquetFile(source, page_checksum_verification=True, read_dictionary=["role", "part"])
            stored = json.loads(file.metadata.metadata[_FOOTER_KEY])
            if stored["format"] > FORMAT:
                raise SplitError(
                    f"the lock `{path}` has format {stored['format']}, and this release reads up to {FORMAT}",
                    "upgrade evenfold",
                )
            if stored["entries"] != file.metadata.num_rows:
                raise ValueError("entries are missing")
            columns = tuple(stored.get("table_columns", ())), tuple(stored.get("digest_columns", ()))
            yield Header(Terms.from_dict(stored), *columns, stored.get("encoding"), stored["format"]), file
    except (SplitError, PermissionError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise DamagedLock(
            f"`{path}` is damaged, or is not a lock",
            "restore it from a backup, or make it again from the parts with `adopt`",
        ) from error


def write(path: Path, header: Header, tables: Iterable[pa.Table]) -> None:
    """Replace the lock with these entries."""
    with (
        replacing(path) as draft,
        arrow_file(draft, "w") as file,
        pq.ParquetWriter(
            file,
            SCHEMA,
            compression="none",
            use_dictionary=["role", "part", "fold"],
            column_encoding={"id": "DELTA_BINARY_PACKED"},  # Sorted hashes differ in under six bytes.
            write_statistics=False,
            write_page_checksum=True,
            store_schema=False,
        ) as writer,
    ):
        count = 0
        for table in tables:
            writer.write_table(table)
            count += len(table)
        stored = {**header.to_dict(), "format": FORMAT, "entries": count}
        writer.add_key_value_metadata({_FOOTER_KEY: json.dumps(stored)})
