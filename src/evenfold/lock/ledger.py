"""One run under a lock, for rows in memory: recall where known rows went, and record where all of them are now."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from evenfold.core.arrays import BoolArray, IntArray, look_up, positions_of, tally
from evenfold.core.sizes import NEW, Layout
from evenfold.lock.base import BaseLedger, Overlap
from evenfold.lock.places import ASIDE, PLACE, PLACE_COUNT, TRAINING, Places
from evenfold.lock.roll import Roll, digest_role, row_identity
from evenfold.lock.store import ROW, UNKNOWN, Entries, Header, Lock
from evenfold.lock.turn import Turn
from evenfold.lock.verdict import Claims, Matches, Verdict
from evenfold.options import Options
from evenfold.tables.roles import Inputs
from evenfold.ties.ids import Identity
from evenfold.ties.units import Units


class Ledger(BaseLedger):
    known: BoolArray  # After `recall`: the rows that the lock has seen, by their own id or otherwise.

    def __init__(self, turn: Turn, options: Options, ids: Mapping[str, Identity], inputs: Inputs) -> None:
        columns = {role: [column.name for column in identity.columns] for role, identity in ids.items()}
        super().__init__(turn, options, columns, inputs.table, [column.name for column in inputs.stratify])
        with ThreadPoolExecutor(1) as pool:  # Reading the lock takes one core, and about as long as sorting the ids.
            reading = pool.submit(lambda: turn.lock)
            for identity in ids.values():
                identity.numbered  # noqa: B018
            self.digest_role = digest_role(ids) if self.content.columns else None
            rows = {ROW: row_identity(ids, self.content.digests)} if self.digest_role == ROW else {}
        self.lock = reading.result() or Lock(Header(self.terms), Places(), {})
        self.known = np.zeros(inputs.rows, bool)
        self.entries = dict(self.lock.entries)
        if not self.content.comparable:
            self.entries.pop(ROW, None)
            self.entries = {
                role: replace(each, digests=np.zeros_like(each.digests)) for role, each in self.entries.items()
            }
        named = {self.roles[role]: identity for role, identity in ids.items()} | rows
        self.rolls = {role: Roll.of(identity, self.entries.get(role, Entries())) for role, identity in named.items()}

    @property
    def places(self) -> Places:
        return self.lock.places

    def recall(self, units: Units, layout: Layout) -> IntArray | None:
        """Return each row's cell, or NEW, ANY_FOLD or IN_UNUSED. A lock that is new recalls nothing."""
        if self.started:
            return None
        verdict, own = Verdict(len(units)), self.rolls[self.own]
        for role, roll in self.rolls.items():
            places = roll.place_of_rows
            if role == ROW:  # Its group may have gone to train while this row was away, but never the other way.
                places = np.where(places >= TRAINING, PLACE(TRAINING), PLACE(ASIDE))
            verdict.add(Claims(role, "id", None, units.of_row, places))
        matches = [*self._by_spelling(units), *self._by_content(units)]
        places = self.judge(verdict, matches, self._overlap(), self._describe)
        places = np.where(places == ASIDE, NEW, places)
        places = places if units.of_row is None else look_up(places, units.of_row)

        rows, earlier = self.recognised(verdict)
        by_id = own.place_of_rows != NEW
        self.known = by_id | self._with_same_id(rows)
        aside = (own.place_of_rows == ASIDE) | (self._with_same_id(rows[earlier == ASIDE]) & ~by_id)
        places[aside | (self.rolls[ROW].place_of_rows == ASIDE) if ROW in self.rolls else aside] = ASIDE
        known, exactly = int(np.count_nonzero(self.known)), int(np.count_nonzero(by_id))
        self.count(len(places), exactly, known - exactly, lambda: self._describe(self.own, int(self.known.argmin())))
        used = positions_of(tally(places + 1, PLACE_COUNT + 1)[1:] > 0)
        return look_up(self.places.to_cells(layout, used.tolist()), places)

    def record(self, cells: IntArray, layout: Layout) -> None:
        """Propose the lock that holds every row where it is now."""
        places = self.places.including(layout.held)
        place_of_rows = look_up(places.of_cells(layout, self.with_folds), cells)
        changed = not self.content.comparable
        for role, roll in self.rolls.items():
            digests = self._digest_of_ids if role == self.digest_role else None
            if (updated := roll.updated(place_of_rows, digests, self.options.seed)) is not None:
                self.entries[role], changed = updated, True
        self.propose(Lock(self.lock.header, places, self.entries).tables(), changed)

    @cached_property
    def _digest_of_ids(self) -> IntArray:
        assert self.digest_role is not None
        return look_up(self.content.digests, self.rolls[self.digest_role].row_of_ids)

    @cached_property
    def _steady_of_ids(self) -> BoolArray:
        """Mark the ids whose row says what it said before."""
        assert self.digest_role is not None
        roll = self.rolls[self.digest_role]
        return roll.of_ids(roll.entries.digests, UNKNOWN) == self._digest_of_ids

    def _by_spelling(self, units: Units) -> Iterator[Matches]:
        for role, roll in self.rolls.items():
            if role == ROW or not roll.absent.any() or not roll.doubtful_of_ids.any():
                continue
            loose, ids = roll.entries.loose[roll.absent], roll.entries.ids[roll.absent]
            vacant = _vacant(np.where(loose == UNKNOWN, ids, loose), roll.entries.places[roll.absent], absent=True)
            rows = roll.row_of_ids[roll.doubtful_of_ids]
            spellings = self.spellings(role, roll.columns_at(rows), guess=bool((loose == UNKNOWN).any()))
            strays = _strays(spellings["value"].to_numpy(), rows[spellings["at"].to_numpy()], units)
            pairs = strays.join(_by_place(vacant), "value").with_columns(shared=False)
            yield Matches(role, "spelling", pairs, len(rows), len(vacant))

    def _by_content(self, units: Units) -> Iterator[Matches]:
        if self.digest_role is None or self._steady_of_ids.all():
            return
        roll, steady, digests = self.rolls[self.digest_role], self._steady_of_ids, self._digest_of_ids
        pieces = []
        for role, entries in self.entries.items():
            empty, absent = entries.digests != UNKNOWN, np.ones(len(entries.ids), bool)
            if role == self.digest_role:
                empty[roll.known_slots] &= ~steady[roll.known_of_ids]
                absent = roll.absent
            pieces.append(_vacant(entries.digests[empty], entries.places[empty], absent[empty]))
        vacant = pl.concat(pieces)
        strays = _strays(digests[~steady], roll.row_of_ids[~steady], units)
        pairs = strays.join(_by_place(vacant), "value")
        if len(pairs):
            held = pl.DataFrame({"value": digests[steady]}).join(vacant, "value", "semi")["value"].implode()
            pairs = pairs.with_columns(shared=pl.col("value").is_in(held))
            unheld = vacant["value"].filter(~vacant["value"].is_in(held)).n_unique()
            chance = self.content.chance(mostly_steady=2 * len(strays) < len(steady))
            yield Matches(self.own, "content", pairs, len(strays), unheld, chance)

    def _overlap(self) -> Overlap:
        own = self.rolls[self.own]
        return Overlap(
            len(own.known_of_ids),
            len(own.entries.ids),
            int(np.count_nonzero(own.known_of_ids)),
            any_role=any(roll.known_of_ids.any() for roll in self.rolls.values()),
            any_digest=self.digest_role is not None and bool(self._steady_of_ids.any()),
        )

    def _with_same_id(self, rows: IntArray) -> BoolArray:
        """Mark every row that shares its own id with one of these."""
        own = self.rolls[self.own]
        if not len(rows):
            return np.zeros(len(self.known), bool)
        marked = np.zeros(len(own.known_of_ids), bool)
        marked[own.identity.numbered[0][rows]] = True
        return own.of_rows(marked, False)

    def _describe(self, role: str, row: int) -> str:
        identity = self.rolls[role].identity
        return f"`{identity.name}` = `{identity.describe(row)}`"


def _strays(values: IntArray, rows: IntArray, units: Units) -> pl.DataFrame:
    return pl.DataFrame({"value": values, "row": rows, "unit": rows if units.of_row is None else units.of_row[rows]})


def _vacant(values: IntArray, places: IntArray, absent: BoolArray | bool) -> pl.DataFrame:
    return pl.DataFrame({"value": values, "place": places, "absent": np.full(len(values), absent)})


def _by_place(vacant: pl.DataFrame) -> pl.DataFrame:
    return vacant.group_by("value", "place").agg(pl.col("absent").sum(), entries=pl.len())
