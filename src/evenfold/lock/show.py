"""What a lock holds: its terms and counts, and where some ids are."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evenfold.disk import os_errors_refused
from evenfold.errors import SplitError, printable
from evenfold.lock.places import TRAINING
from evenfold.lock.spellings import loose_hashes
from evenfold.lock.store import UNKNOWN, Header, Lock
from evenfold.values.column import as_column
from evenfold.values.ids import group_ids, hash_texts, typed_ids


@dataclass(frozen=True)
class Whereabouts:
    """Where a lock holds an id."""

    id: str
    role: str | None  # This and `place` are None if the lock does not know the id.
    place: str | None  # A part, or a fold such as "fold 2".
    loosely: bool = False  # The lock knows another spelling of it, such as `007` for `7`.


@dataclass(frozen=True, repr=False)
class LockReport:
    """What a lock holds. It prints as text."""

    path: Path
    header: Header
    counts: dict[str, dict[str, int]]  # For each role, the ids in each part or fold.
    found: list[Whereabouts]

    def to_dict(self) -> dict[str, Any]:
        """Return the same as JSON values."""
        return {**self.header.to_dict(), "counts": self.counts, "ids": list(map(vars, self.found))}

    def __repr__(self) -> str:
        header, terms = self.header, self.header.terms
        facts = {
            "sizes": terms.describe("sizes") + (", as adopted" if terms.adopted_rows else ""),
            "folds": terms.folds or "none",
            "seed": terms.seed,
            "ids": terms.describe("columns") + (", compared as typed" if terms.exact else ""),
            "digests of": ", ".join(f"`{name}`" for name in header.digest_columns) or "nothing",
            "encoding": header.encoding,
            "block": terms.block,
        }
        lines = [f"{self.path}: a lock of format {header.format}"]
        lines += [f"{name}: {value}" for name, value in facts.items() if value is not None]
        for role, counts in self.counts.items():
            listing = ", ".join(f"{count:,} in {place}" for place, count in counts.items())
            lines.append(f"{sum(counts.values()):,} ids of {role}: {listing}")
        for each in self.found:
            where = f"{each.place} ({each.role}{', under another spelling' if each.loosely else ''})"
            lines.append(f"{each.id}: {where if each.role else 'not in the lock'}")
        return "\n".join(map(printable, lines))


def show_lock(path: str | os.PathLike[str], ids: Sequence[object] = ()) -> LockReport:
    """Return a lock's terms and counts, and where some ids are, as `evenfold lock show` does.

    Args:
        path: The lock, or the output folder that holds it.
        ids: Keys, groups or links to look for. An id of several columns is a tuple, or text with commas between.

    >>> import evenfold, pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "split.lock"
    >>> parts = evenfold.split(list("abcde"), key=list("abcde"), lock=path).part
    >>> report = show_lock(path, ["a"])
    >>> report.counts, report.found[0].place == str(parts[0])
    ({'key': {'train': 4, 'test': 1}}, True)
    """
    path = Path(path) / "split.lock" if Path(path).is_dir() else Path(path)
    if not path.exists():
        raise SplitError(f"there is no lock `{path}`", "check the path")
    with os_errors_refused():
        lock = Lock.load(path)
    counts = {}
    for role in lock.header.terms.columns:
        places, totals = np.unique(lock.entries[role].places if role in lock.entries else [], return_counts=True)
        pairs = sorted(zip(places.tolist(), totals.tolist(), strict=True), key=lambda pair: pair[0] < TRAINING)
        counts[role] = {lock.places.name(place): total for place, total in pairs}
    wanted = [ids] if isinstance(ids, str) else ids
    return LockReport(path, lock.header, counts, [found for each in wanted for found in _look_up(lock, each)])


def _look_up(lock: Lock, given: object) -> list[Whereabouts]:
    terms, found = lock.header.terms, []
    text = ",".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
    for role, entries in lock.entries.items():
        width = len(terms.columns.get(role, ()))
        fields = list(given) if isinstance(given, tuple | list) else text.split(",") if width > 1 else [given]
        if len(fields) != width:
            continue
        columns = [as_column("id", [field]) for field in fields]
        texts = typed_ids if role == "key" or terms.exact else group_ids
        matches = entries.ids == hash_texts([*map(texts, columns)], terms.seed)[0][0]
        if loosely := not matches.any():
            matches = entries.loose == loose_hashes(columns, terms.seed)[0]
            matches &= entries.loose != UNKNOWN
        places = np.unique(entries.places[matches]).tolist()
        found += [Whereabouts(text, role, lock.places.name(place), loosely) for place in places]
    return found or [Whereabouts(text, None, None)]
