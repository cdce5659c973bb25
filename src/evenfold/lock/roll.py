"""The ids of one role in a table in memory, beside the lock's entries of that role."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evenfold.core.arrays import BoolArray, IntArray, code_type, look_up, positions_of, search_ascending, tally
from evenfold.core.sizes import NEW
from evenfold.lock.places import ASIDE, PLACE
from evenfold.lock.spellings import loose_hashes
from evenfold.lock.store import ROW, UNKNOWN, Entries
from evenfold.ties.ids import Identity
from evenfold.values.column import Column
from evenfold.values.stored_digests import chain


def digest_role(ids: Mapping[str, Identity]) -> str:
    """Return the role whose entries hold the digests: the key's, if it names single rows."""
    return "key" if "key" in ids and not ids["key"].repeats else ROW


def row_identity(ids: Mapping[str, Identity], digests: IntArray) -> Identity:
    """Name each row by its key or group together with what it says."""
    own = ids.get("key") or ids["group"]
    return Identity(ROW, own.columns, chain([own.hashes, digests]), None)


@dataclass(frozen=True)
class Roll:
    """Arrays called `..._of_ids` have an element for each distinct id of the table, in ascending order of hash."""

    identity: Identity
    entries: Entries
    slot_of_ids: IntArray  # Where each id is among the entries, or would go.
    known_of_ids: BoolArray

    @classmethod
    def of(cls, identity: Identity, entries: Entries) -> "Roll":
        return cls(identity, entries, *search_ascending(entries.ids, identity.numbered[1]))

    @cached_property
    def row_of_ids(self) -> IntArray:
        """One row of each id."""
        rows = len(self.identity.hashes)
        return self.identity.by_id(np.arange(rows, dtype=code_type(rows)))

    @cached_property
    def known_slots(self) -> IntArray | slice:
        """The entries whose ids are in the table."""
        if np.count_nonzero(self.known_of_ids) == len(self.entries.ids):
            return slice(None)
        return self.slot_of_ids[self.known_of_ids]

    @cached_property
    def absent(self) -> BoolArray:
        """Mark the entries whose ids are not in the table."""
        absent = np.ones(len(self.entries.ids), bool)
        absent[self.known_slots] = False
        return absent

    @cached_property
    def place_of_ids(self) -> IntArray:
        return self.of_ids(self.entries.places, NEW)

    @cached_property
    def place_of_rows(self) -> IntArray:
        return self.of_rows(self.place_of_ids, NEW)

    @cached_property
    def doubtful_of_ids(self) -> BoolArray:
        """Mark the ids that may stand for an absent one: those that are new, and keys that name several rows."""
        if self.identity.role != "key" or not self.identity.repeats:
            return ~self.known_of_ids
        return ~self.known_of_ids | (tally(self.identity.numbered[0], len(self.known_of_ids)) > 1)

    def of_ids(self, of_entries: IntArray, default: int) -> IntArray:
        """Return, for each id, the value of its entry."""
        found = np.full(len(self.known_of_ids), default, of_entries.dtype)
        found[self.known_of_ids] = of_entries[self.known_slots]
        return found

    def of_rows(self, of_ids: IntArray, default: int) -> IntArray:
        """Return, for each row, the value of its id."""
        values = look_up(of_ids, self.identity.numbered[0])
        if self.identity.present is None:
            return values
        found = np.full(len(self.identity.hashes), default, of_ids.dtype)
        found[self.identity.rows] = values
        return found

    def columns_at(self, rows: IntArray) -> list[Column]:
        return [column.take(rows) for column in self.identity.columns]

    def updated(self, place_of_rows: IntArray, digest_of_ids: IntArray | None, seed: int) -> Entries | None:
        """Return the entries after a run that put each row in this place, or None if they are the same."""
        old, places = self.entries, self._highest_of_ids(place_of_rows)
        loose = self.of_ids(old.loose, UNKNOWN)
        digests = self.of_ids(old.digests, UNKNOWN) if digest_of_ids is None else digest_of_ids
        unspelled = positions_of(loose == UNKNOWN)
        same_ids = not len(unspelled) and np.array_equal(places, self.place_of_ids)
        if same_ids and np.array_equal(digests, old.digests[self.known_slots]):
            return None
        loose[unspelled] = self._loose(unspelled, seed)
        present = Entries(self.identity.numbered[1], places, loose, digests)
        if not len(left := positions_of(self.absent)):
            return present
        absent = Entries(old.ids[left], self._followed(left, present), old.loose[left], old.digests[left])
        slots = present.ids.searchsorted(absent.ids)
        both = zip(vars(present).values(), vars(absent).values(), strict=True)
        return Entries(*(np.insert(many, slots, few) for many, few in both))

    def _highest_of_ids(self, place_of_rows: IntArray) -> IntArray:
        """Some rows of an id may be unused, and the id is then where the others are."""
        if not self.identity.repeats or place_of_rows.min() > ASIDE:
            return look_up(place_of_rows, self.row_of_ids)
        places = np.full(len(self.known_of_ids), ASIDE, PLACE)
        np.maximum.at(places, self.identity.numbered[0], place_of_rows[self.identity.rows])
        return places

    def _loose(self, ids: IntArray, seed: int) -> IntArray:
        columns = self.identity.columns
        if self.identity.role == ROW or all(column.series().dtype.is_integer() for column in self.columns_at(ids[:0])):
            return self.identity.numbered[1][ids]
        rows = self.row_of_ids[ids]
        if 2 * len(rows) > len(columns[0]):  # Taking most rows out of order costs more than hashing them all.
            return loose_hashes(columns, seed)[rows]
        return loose_hashes(self.columns_at(rows), seed)

    def _followed(self, absent: IntArray, present: Entries) -> IntArray:
        """Return the places of absent entries. One that is an earlier id of a row that has moved goes with it."""
        places = self.entries.places[absent]
        moved = positions_of((present.places != self.place_of_ids) & (self.place_of_ids > ASIDE))
        if not len(moved):
            return places
        for then, now in ((self.entries.loose, present.loose), (self.entries.digests, present.digests)):
            moves = pl.DataFrame({"value": now[moved], "place": self.place_of_ids[moved], "to": present.places[moved]})
            moves = moves.filter(pl.col("value") != UNKNOWN).group_by("value", "place").max()
            left = pl.DataFrame({"value": then[absent], "place": places})
            left = left.join(moves, ["value", "place"], "left", maintain_order="left")
            places = left["to"].fill_null(left["place"]).to_numpy()
        return places
