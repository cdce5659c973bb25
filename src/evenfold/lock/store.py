"""The lock as one Parquet file. This is a stored format: see docs/stable.md before changing anything."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evenfold.core.arrays import IntArray, code_type, look_up, renumber
from evenfold.core.ranks import order
from evenfold.disk import arrow_file, replacing
from evenfold.errors import SplitError
from evenfold.lock.terms import Terms

FORMAT = 1
_KEY = b"evenfold.lock"
_TEXT = pa.dictionary(pa.int8(), pa.string())
SCHEMA = pa.schema([("role", _TEXT), ("id", pa.int64()), ("part", _TEXT), ("fold", pa.int16())])

Place = tuple[str, int]  # A part, and a fold or -1.


@dataclass(frozen=True)
class Entries:
    """The hashed ids of one role, ascending, and the index of each one's place."""

    ids: IntArray
    places: IntArray


@dataclass(frozen=True)
class Lock:
    terms: Terms
    places: Sequence[Place]
    entries: Mapping[str, Entries]

    @classmethod
    def load(cls, path: Path) -> "Lock":
        with opened(path) as (terms, file):
            table = file.read().unify_dictionaries().combine_chunks()
            roles, ids, parts, folds = (table[name].chunk(0) for name in SCHEMA.names)
            width = terms.folds + 1
            codes = parts.indices.to_numpy().astype(code_type(len(parts.dictionary) * width)) * width
            codes, used, _ = renumber(codes + (folds.to_numpy() + 1))
            places = [(parts.dictionary[code // width].as_py(), code % width - 1) for code in used.tolist()]
            entries = {}
            for code, role in enumerate(roles.dictionary.to_pylist()):
                rows = slice(None) if len(roles.dictionary) == 1 else roles.indices.to_numpy() == code
                hashes = ids.to_numpy().view(np.uint64)[rows]
                ascending = slice(None) if (hashes[1:] > hashes[:-1]).all() else order(hashes)
                entries[role] = Entries(hashes[ascending], codes[rows][ascending])
        return cls(terms, places, entries)

    def save(self, path: Path) -> None:
        names = list(dict.fromkeys(part for part, _ in self.places))
        parts = np.array([names.index(part) for part, _ in self.places], np.int8)
        folds = np.array([fold for _, fold in self.places], np.int16)

        def table(role: str, entries: Entries) -> pa.Table:
            roles = pa.DictionaryArray.from_arrays(np.zeros(len(entries.ids), np.int8), [role], safe=False)
            part = pa.DictionaryArray.from_arrays(look_up(parts, entries.places), names, safe=False)
            return pa.table([roles, entries.ids.view(np.int64), part, look_up(folds, entries.places)], SCHEMA)

        write(path, self.terms, (table(role, entries) for role, entries in self.entries.items()))


@contextmanager
def opened(path: Path) -> Iterator[tuple[Terms, pq.ParquetFile]]:
    """Open a lock, and refuse one that is damaged or too new."""
    try:
        with arrow_file(path) as source:
            file = pq.ParquetFile(source, page_checksum_verification=True, read_dictionary=["role", "part"])
            header = json.loads(file.metadata.metadata[_KEY])
            if header["format"] > FORMAT:
                raise SplitError(
                    f"the lock `{path}` has format {header['format']}, and this release reads up to {FORMAT}",
                    "upgrade evenfold",
                )
            if header["entries"] != file.metadata.num_rows:
                raise ValueError("entries are missing")
            yield Terms.from_dict(header), file
    except (SplitError, PermissionError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SplitError(
            f"`{path}` is damaged, or is not a lock",
            "restore it from a backup, or make it again from the parts with `adopt`",
        ) from error


def write(path: Path, terms: Terms, tables: Iterable[pa.Table]) -> None:
    """Replace the lock with these entries."""
    settings = {"use_dictionary": ["role", "part", "fold"], "write_statistics": False, "store_schema": False}
    with (
        replacing(path) as draft,
        arrow_file(draft, "w") as file,
        pq.ParquetWriter(file, SCHEMA, compression="none", write_page_checksum=True, **settings) as writer,
    ):
        count = 0
        for table in tables:
            writer.write_table(table)
            count += len(table)
        writer.add_key_value_metadata({_KEY: json.dumps({"format": FORMAT, "entries": count, **terms.to_dict()})})
