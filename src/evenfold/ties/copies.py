"""Copies: rows that are equal apart from their ids and targets, where chance cannot explain it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, repeated
from evenfold.core.chance import DOUBT_TO_FAIL, DOUBT_TO_JOIN, EXPLAINED, Evidence, beyond_chance
from evenfold.core.near_misses import near_misses
from evenfold.core.units import number_units
from evenfold.tables.roles import Inputs
from evenfold.tables.table import Table
from evenfold.ties.base import Sets, merged
from evenfold.ties.cells import Cells, Scope
from evenfold.values.content import combine, rough_digests
from evenfold.values.variety import (
    Naming,
    is_too_plain,
    probe,
)

FIRST_WEIGHED = 3  # Columns. These are usually enough to prove a copy; each later step reads four times as many.
_SAMPLE = 4096  # Rows from which the commonest value of each column is estimated, in a table with ten times as many.
_UNLUCKY = 10  # A sample may miss this many rows of a value.
_MARGIN = 1000  # By which an estimate must pass, so that exact counts would say the same.
_MOST_CELLS = 30_000_000  # Near misses are not sought in a larger table, since all of it must be held.

__all__ = ["Copies", "Scope", "copies_of_split", "find_copies", "kin_ties"]


@dataclass(frozen=True)
class Copies:
    ties: Sets
    compared: Sequence[int]  # With none, nothing was compared.
    ids: Sequence[int]  # Columns that only name their rows, so that a copy may differ in them.


def find_copies(table: Table, scope: Scope, *, sure: bool = False, probed: IntArray | None = None) -> Copies:
    """Find the sets of copies in a table.

    With `sure`, as `check` asks, it takes more evidence and the id columns are always identified. `probed` is
    `variety.probe` of some columns that are compared, if the caller read those already.
    """
    if table.compared:  # Such a table has a proof of its own, like the bytes of a file.
        places = [place for place, name in enumerate(table.names) if name in table.compared]
        return Copies(_Equal.by(table.digests(())).ties, places or [0], ())
    cells = Cells(table, scope, 0 if probed is None else len(probed))
    if probed is None and not scope.all_equal and is_too_plain(cells.heads):
        return Copies(_NONE.ties, cells.places, ())
    rows = _suspects(cells) if probed is None else repeated(probed)
    equal = _Equal.all(cells.rows) if rows is None else _Equal(rows, np.zeros(len(rows), np.intp))
    if len(equal.rows):
        equal = equal.narrowed(cells, [place for place in cells.early_places if place not in cells.possible_ids])
    if not len(equal.rows) and not sure:
        return Copies(equal.ties, (), ())
    equal = equal.narrowed(cells, cells.places[len(cells.early_places) :])
    doubt = DOUBT_TO_FAIL if sure else DOUBT_TO_JOIN
    # Reading a whole column to learn whether it is an id is put off where that cannot matter.
    is_plain = not len(equal.rows) or _plainly_copies(cells, equal, doubt)
    namings = cells.namings(equal.differing(cells, cells.possible_ids) if is_plain else cells.possible_ids)
    content, perhaps, surely = ([place for place in namings if namings[place] == each] for each in Naming)
    equal = equal.narrowed(cells, [place for place in content if place in cells.possible_ids])
    found = [equal.ties] if is_plain else list(_judge(cells, equal, content, perhaps, surely, doubt))
    ids = sorted([*surely, *perhaps]) if content else surely
    return Copies(merged([_NONE.ties, *found]), [place for place in cells.places if place not in ids], ids)


def copies_of_split(inputs: Inputs, within_groups: bool) -> Sets:
    """Return the copies that a split must keep together. `within_groups` says that its groups do so already."""
    options, places = inputs.options, inputs.places
    if options.duplicates == "apart" or (within_groups and places.get("group") and not inputs.table.compared):
        return _NONE.ties
    scope = Scope(
        ignored=places.get("key", ()),
        targets=places.get("stratify", ()),
        exact=options.exact,
        all_equal=options.duplicates == "together",
    )
    return find_copies(inputs.table, scope, probed=inputs.probed).ties


def kin_ties(table: Table) -> list[Sets]:
    """Return the ties that a table knows of by itself, such as a photo's augmented copies."""
    codes = table.kin()
    return [] if codes is None else [_Equal.by(combine([codes.astype(np.uint64)])).ties]


@dataclass(frozen=True)
class _Equal:
    """Sets of rows that agree in the columns compared so far."""

    rows: IntArray
    sets: IntArray

    @classmethod
    def all(cls, count: int) -> "_Equal":
        return cls(np.arange(count), np.zeros(count, np.intp))

    @classmethod
    def by(cls, digests: IntArray, rows: IntArray | None = None) -> "_Equal":
        """Keep those of the rows, or of all rows, whose digest repeats."""
        kept = repeated(digests)
        return cls(kept if rows is None else rows[kept], number_units(digests[kept])[0])

    @property
    def ties(self) -> Sets:
        return Sets("duplicate", "the copies", self.rows, self.sets)

    @cached_property
    def leaders(self) -> IntArray:
        """For each set, the place in `rows` of one of its rows."""
        found = np.empty(self.ties.count, np.intp)
        found[self.sets] = np.arange(len(self.rows))
        return found

    def narrowed(self, cells: Cells, places: Sequence[int]) -> "_Equal":
        """Keep the rows that agree in these columns too."""
        if not len(self.rows) or not places:
            return self
        digests = cells.joint_digests(places, self.rows)
        if self.sets.any() and (digests == digests[self.leaders[self.sets]]).all():
            return self
        return _Equal.by(combine([self.sets.astype(np.uint64), digests]), self.rows)

    def differing(self, cells: Cells, places: Sequence[int]) -> list[int]:
        """Return the columns in which some set has two values."""
        if not len(self.rows):
            return []
        firsts = self.leaders[self.sets]
        each = (cells.joint_digests([place], self.rows) for place in places)
        return [place for place, digests in zip(places, each, strict=True) if (digests != digests[firsts]).any()]

    def select(self, chosen: BoolArray) -> "_Equal":
        """Keep some of the sets."""
        kept = chosen[self.sets]
        return _Equal(self.rows[kept], (chosen.cumsum() - 1)[self.sets[kept]])


_NONE = _Equal.all(0)


def _suspects(cells: Cells) -> IntArray | None:
    """Return the rows that a few telling columns cannot tell apart, or None if no column is fit for that."""
    if not cells.places:
        return _NONE.rows
    telling = cells.telling(cells.places, sum(cells.scope.parts) or len(cells.heads[0]))
    return repeated(cells.table.read_and_digest((), telling, probe)[2]) if telling else None


def _plainly_copies(cells: Cells, equal: _Equal, doubt: float) -> bool:
    """Say whether even a row of the commonest values would be a copy, so that no value need be counted."""
    places = [place for place in cells.places if place not in cells.possible_ids]
    if cells.rows < 10 * _SAMPLE or not places:
        return False
    evidence, rows = Evidence.none(1), np.linspace(0, cells.rows - 1, _SAMPLE).astype(np.intp)
    sample = list(map(rough_digests, cells.table.take_rows(places, rows)))
    for digests in sample:
        commonest = np.unique(digests, return_counts=True)[1].max()
        evidence.add(np.array([min((commonest + _UNLUCKY) / _SAMPLE, 1)]), np.array([False]))
    if evidence.chances(cells.rows)[0] * cells.rows * _MARGIN > doubt * equal.ties.count:
        return False
    return not near_misses(sample).coincidences


def _judge(
    cells: Cells, equal: _Equal, content: list[int], perhaps: list[int], surely: list[int], doubt: float
) -> Iterator[Sets]:
    """Rows whose content is too plain to prove them copies may be proved so by an equal id or target too."""
    found = 0
    for more in further_columns(perhaps, surely, cells.scope.targets):
        if not content and not set(more) & set(perhaps):
            continue
        some = equal.narrowed(cells, more)
        if not len(some.rows):
            continue
        if cells.scope.all_equal and more == perhaps:
            proved = np.ones(some.ties.count, bool)
        else:
            proved = _proved(cells, some, [*content, *more], surely, doubt, found)
        found += int(np.count_nonzero(proved))
        yield some.select(proved).ties
        if not more:
            equal = equal.select(~proved)


def _proved(cells: Cells, equal: _Equal, places: list[int], ids: list[int], doubt: float, found: int) -> BoolArray:
    """Weigh the columns, the most telling first, until all sets are proved to be copies or no column is left."""
    sizes, leaders = np.bincount(equal.sets), equal.rows[equal.leaders]
    places = list(dict.fromkeys([*cells.telling(places, 1 << 32), *places]))
    evidence, distinct_rows, done = Evidence.none(len(sizes)), cells.rows - len(equal.rows) + len(sizes), 0
    while True:
        step = places[done : (done := 4 * done or FIRST_WEIGHED)]
        for place, whole in zip(step, cells.whole(step), strict=True):
            evidence.add(*whole.weigh(leaders, sizes, is_id=place in ids))
        proved = beyond_chance(evidence.chances(cells.rows), distinct_rows, doubt, found)
        if proved.all() or done >= len(places):
            break
    if not (proved & (evidence.product > 0)).any() or cells.rows * len(places) > _MOST_CELLS:
        return proved

    misses = near_misses([whole.digests for whole in cells.whole(places)])
    if misses.coincidences < EXPLAINED[doubt] * (found + np.count_nonzero(proved)):
        return proved
    for place, whole in zip(places[done:], cells.whole(places[done:]), strict=True):
        evidence.add(*whole.weigh(leaders, sizes, is_id=place in ids))
    evidence.discount(misses.rows[leaders])
    return beyond_chance(evidence.chances(cells.rows), distinct_rows, doubt, found)


def further_columns(perhaps: list[int], surely: list[int], targets: Sequence[int]) -> Iterator[list[int]]:
    """Yield what to compare beside the content: nothing, then doubtful ids, then all ids; each with the target too.

    Many targets are no evidence: rows with the same labels are what balancing is about.
    """
    for ids in dict.fromkeys([(), tuple(perhaps), (*perhaps, *surely)]):
        yield list(ids)
        if len(targets) == 1:
            yield [*ids, *targets]
