"""One run under a lock: recall where known ids went, and record the new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, code_type, look_up, search_ascending
from evenfold.core.sizes import NEW, Layout
from evenfold.errors import SplitError
from evenfold.lock.store import Entries, Lock, Place
from evenfold.lock.terms import Terms
from evenfold.options import Options
from evenfold.ties.ids import Identity
from evenfold.ties.units import Units


@dataclass(frozen=True)
class _Match:
    """How a role's distinct ids, ascending, meet the lock's."""

    slots: IntArray
    known: BoolArray


class Ledger:
    def __init__(self, options: Options, ids: Mapping[str, Identity]) -> None:
        assert options.lock is not None
        self.ids, self.options, self.path = ids, options, options.lock
        columns = {role: [column.name for column in identity.columns] for role, identity in ids.items()}
        self.before = Lock.load(self.path) if self.path.exists() else None
        if self.before is None:
            self.terms = Terms.of(options, columns)
        else:
            self.terms, self.options = self.before.terms.honour(options, columns)
        self.matches: dict[str, _Match] = {}
        self.kept = self.absent = 0
        for identity in ids.values():
            identity.numbered  # noqa: B018  (sorting now lets the search for repeats use the result)

    def recall(self, units: Units, layout: Layout) -> IntArray | None:
        """Return the cell that the lock gives each row, through any id of its unit, or NEW."""
        if self.before is None:
            return None
        cell_of = np.array([*cells_of_places(self.before.places, layout), NEW], code_type(len(layout.sizes)))
        found = {role: self._look_up(identity, cell_of) for role, identity in self.ids.items()}
        own = "key" if "key" in found else "group"
        self.kept = int(np.count_nonzero(found[own] != NEW))
        self.absent = len(self._entries(own).ids) - int(np.count_nonzero(self.matches[own].known))
        if not any(match.known.any() for match in self.matches.values()):
            raise no_match_error(self.options)
        if units.of_row is None and len(found) == 1:
            return found[own]
        of_row = np.arange(len(units)) if units.of_row is None else units.of_row
        by_unit = np.full(len(units), NEW, cell_of.dtype)
        for cells in found.values():
            by_unit[of_row[cells != NEW]] = cells[cells != NEW]
        kept = by_unit[of_row]
        for cells in found.values():
            if (clash := (cells != NEW) & (cells != kept)).any():
                raise self._clash(found, of_row == of_row[clash.argmax()], layout)
        return kept

    def record(self, cells: IntArray, layout: Layout) -> Lock | None:
        """Return the lock with this run's new ids, or None if it would not change."""
        old = self.before.places if self.before else ()
        places = list(dict.fromkeys([*old, *places_of(layout)]))
        place_of = np.array([places.index(place) for place in places_of(layout)], code_type(len(places)))
        entries, changed = {}, self.before is None or self.terms != self.before.terms
        for role, identity in self.ids.items():
            entries[role] = fresh = Entries(identity.numbered[1], look_up(place_of, identity.by_id(cells)))
            if match := self.matches.get(role):
                new, known = (~match.known).nonzero()[0], self._entries(role)
                slots = match.slots[new]
                entries[role] = Entries(
                    np.insert(known.ids, slots, fresh.ids[new]),
                    np.insert(known.places.astype(place_of.dtype), slots, fresh.places[new]),
                )
                changed |= bool(len(new))
        return Lock(self.terms, places, entries) if changed else None

    def _entries(self, role: str) -> Entries:
        assert self.before is not None
        return self.before.entries.get(role) or Entries(np.empty(0, np.uint64), np.empty(0, np.int8))

    def _look_up(self, identity: Identity, cell_of: IntArray) -> IntArray:
        entries, (of_row, hashes) = self._entries(identity.role), identity.numbered
        slots, known = search_ascending(entries.ids, hashes)
        self.matches[identity.role] = _Match(slots, known)
        cells = np.full(len(identity.hashes), NEW, cell_of.dtype)
        if len(entries.ids):
            by_id = look_up(cell_of, entries.places).take(slots, mode="clip")
            by_id[~known] = NEW
            cells[identity.rows] = look_up(by_id, of_row)
        return cells

    def _clash(self, found: Mapping[str, IntArray], in_unit: BoolArray, layout: Layout) -> SplitError:
        members: dict[int, str] = {}
        for role, cells in found.items():
            for cell in np.unique(cells[in_unit & (cells != NEW)]).tolist():
                row, identity = int((in_unit & (cells == cell)).argmax()), self.ids[role]
                members.setdefault(cell, f"`{identity.name}` = `{identity.describe(row)}`")
        return clash_error({layout.cell_names[cell]: member for cell, member in members.items()})


def places_of(layout: Layout) -> list[Place]:
    return list(zip(layout.cell_parts, layout.cell_folds, strict=True))


def cells_of_places(places: Sequence[Place], layout: Layout) -> list[int]:
    cells = {place: cell for cell, place in enumerate(places_of(layout))}
    for part, _ in (place for place in places if place not in cells):
        raise SplitError(f"the lock has rows in `{part}`, and a table of this size has no such part", "pass all rows")
    return [cells[place] for place in places]


def no_match_error(options: Options) -> SplitError:
    return SplitError(
        f"the lock `{options.lock}` knows none of these rows",
        "check that the ids are spelled as before, and pass the old rows with the new; other data needs another lock",
    )


def clash_error(members: Mapping[str, str]) -> SplitError:
    listing = " and ".join(f"{member} in {place}" for place, member in members.items())
    return SplitError(
        f"the data now joins rows that are locked apart: {listing}", "correct or drop the rows that join them"
    )
