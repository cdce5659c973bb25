"""Copies: rows that are equal apart from their ids and targets, where chance cannot explain it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from evenfold.core.arrays import BoolArray, FloatArray, IntArray, repeated, run_starts, sort_in_place, threaded
from evenfold.core.chance import DOUBT_TO_FAIL, DOUBT_TO_JOIN, Evidence, beyond_chance, unseen_count
from evenfold.core.units import number_units
from evenfold.tables.roles import Inputs
from evenfold.tables.table import Table
from evenfold.ties.base import Sets, merged
from evenfold.values.column import Column
from evenfold.values.content import cell_digests, combine
from evenfold.values.variety import (
    HEAD,
    Naming,
    may_be_id,
    naming,
    probe,
    speaks_for_itself,
    telling_columns,
)

_FIRST_WEIGHED = 3  # Columns. These are usually enough to prove a copy; each later step reads four times as many.


@dataclass(frozen=True)
class Scope:
    """What counts as equal. Columns are given by their places in the table."""

    ignored: Sequence[int] = ()  # Such as the key.
    targets: Sequence[int] = ()  # Copies may differ in these.
    never_ids: Sequence[int] = ()  # Such as a time, which may well be unique.
    parts: Sequence[int] = ()  # If the table is several parts in turn, their sizes.
    exact: bool = False
    all_equal: bool = False  # Coincidences count too.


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
        return Copies(_sets(*_equal(None, table.digests(()))), places or [0], ())
    return _Search(table, scope, DOUBT_TO_FAIL if sure else DOUBT_TO_JOIN).run(probed, name_ids=sure)


def copies_of_split(inputs: Inputs, within_groups: bool) -> Sets:
    """Return the copies that a split must keep together. `within_groups` says that its groups do so already."""
    options, places = inputs.options, inputs.places
    if options.duplicates == "apart" or (within_groups and places.get("group") and not inputs.table.compared):
        return _sets(np.empty(0, np.intp), np.empty(0, np.intp))
    scope = Scope(
        ignored=places.get("key", ()),
        targets=places.get("stratify", ()),
        exact=options.exact,
        all_equal=options.duplicates == "together",
    )
    return find_copies(inputs.table, scope, probed=inputs.probed).ties


def kin_ties(table: Table) -> list[Sets]:
    """Return the ties that a table knows of by itself, such as a photo's augmented copies."""
    codes = getattr(table, "kin", lambda: None)()
    return [] if codes is None else [_sets(*_equal(None, codes.astype(np.uint64)))]


def _sets(rows: IntArray, sets: IntArray) -> Sets:
    return Sets("duplicate", "the copies", rows, sets)


def _equal(rows: IntArray | None, digests: IntArray) -> tuple[IntArray, IntArray]:
    """Keep the rows (None for all) whose digest repeats, and number their sets."""
    kept = repeated(digests)
    return kept if rows is None else rows[kept], number_units(digests[kept])[0]


class _Whole:
    """All rows of one column."""

    def __init__(self, column: Column, exact: bool) -> None:
        self.column, self.digests = column, cell_digests(column, exact)
        self.naming = Naming.NO

    @cached_property
    def counted(self) -> tuple[IntArray, IntArray]:
        """The distinct digests in order, and the rows that have each."""
        ascending = sort_in_place(self.digests.copy())
        starts = run_starts(ascending).nonzero()[0]
        return ascending[starts], np.diff(starts, append=len(ascending))

    def weigh(self, leaders: IntArray, sizes: IntArray) -> tuple[FloatArray, BoolArray]:
        """Return the share of each set's value among the other rows, and whether it is evidence by itself.

        Each set counts as one row, or many copies would make their own values look common.
        """
        distinct, counts = self.counted
        of_set, wanted = number_units(self.digests[leaders])
        at = distinct.searchsorted(wanted)[of_set]
        counts = counts - np.bincount(at, sizes - 1, len(counts)).astype(np.int64)
        singletons, rows = int((counts == 1).sum()), int(counts.sum())
        shares = np.maximum(counts[at] - 1, unseen_count(singletons, int((counts == 2).sum()), rows)) / rows
        if self.naming is Naming.SURELY and singletons == rows:  # Whenever an id repeats, all else repeats with it.
            return shares, np.ones(len(leaders), bool)
        return shares, speaks_for_itself(self.column.take(leaders), len(distinct), len(self.digests))


class _Search:
    def __init__(self, table: Table, scope: Scope, doubt: float) -> None:
        self.table, self.scope, self.doubt = table, scope, doubt
        self._whole: dict[int, _Whole] = {}

    @cached_property
    def heads(self) -> list[Column]:
        return self.table.head(HEAD)

    @cached_property
    def places(self) -> list[int]:
        """The columns that may be compared. A JSON file may have more than its first rows show."""
        left_out, width = {*self.scope.ignored, *self.scope.targets}, len(self.heads)
        late = range(len(self.table.names), len(self.table.all_names()))
        return [place for place in (*range(width), *(at for at in late if at >= width)) if place not in left_out]

    def run(self, probed: IntArray | None, name_ids: bool) -> Copies:
        rows = self._suspects() if probed is None else repeated(probed)
        if rows is not None and not len(rows) and not name_ids:
            return Copies(_sets(rows, rows), (), ())
        namings = dict.fromkeys(self.places, Naming.NO)
        maybe = [at for at in self._headed(self.places) if at not in self.scope.never_ids and may_be_id(self.heads[at])]
        for place, whole in zip(maybe, self.whole(maybe), strict=True):
            namings[place] = whole.naming = naming(whole.column, whole.digests, self.scope.parts)
        content, perhaps, surely = ([at for at in self.places if namings[at] == each] for each in Naming)
        found = self._judge(*self._narrow(rows, content), content, perhaps, surely)
        ids = sorted([*surely, *perhaps]) if content else surely
        return Copies(merged(found), [place for place in self.places if place not in ids], ids)

    def whole(self, places: Sequence[int]) -> list[_Whole]:
        if new := [place for place in places if place not in self._whole]:
            columns = self.table.read(new)[1]
            self._whole |= zip(new, threaded(partial(_Whole, exact=self.scope.exact), columns), strict=True)
        return [self._whole[place] for place in places]

    def _headed(self, places: Sequence[int]) -> list[int]:
        return [place for place in places if place < len(self.heads)]

    def _suspects(self) -> IntArray | None:
        """Return the rows that a few telling columns cannot tell apart, or None if no column is fit for that."""
        if not self.places:
            return np.empty(0, np.intp)
        rows = sum(self.scope.parts) or len(self.heads[0])
        telling = telling_columns(self.heads, self._headed(self.places), rows)
        return repeated(self.table.read_and_digest((), telling, probe)[2]) if telling else None

    def _narrow(self, rows: IntArray | None, places: Sequence[int]) -> tuple[IntArray, IntArray]:
        """Keep the rows that equal another in all of these columns, and number their sets."""
        if rows is None:
            rows = np.arange(self.table.read(())[0])
        if not len(rows) or not places:
            return rows, np.zeros(len(rows), np.intp)
        columns = self.table.take_rows(places, rows)
        return _equal(rows, combine(list(threaded(partial(cell_digests, exact=self.scope.exact), columns))))

    def _judge(
        self, rows: IntArray, sets: IntArray, content: list[int], perhaps: list[int], surely: list[int]
    ) -> list[Sets]:
        """Rows whose content is too plain to prove them copies may be proved so by an equal id or target too."""
        found, count = [_sets(rows[:0], sets[:0])], 0
        for more in _further_columns(perhaps, surely, self.scope.targets):
            if not len(rows) or not (content or set(more) & set(perhaps)):
                continue
            some, of_some = rows, sets
            if more:
                digests = [sets.astype(np.uint64), *(whole.digests[rows] for whole in self.whole(more))]
                some, of_some = _equal(rows, combine(digests))
            if not len(some):
                continue
            if self.scope.all_equal and more == perhaps:
                proved = np.ones(int(of_some.max()) + 1, bool)
            else:
                proved = self._proved(some, of_some, [*content, *more], count)
            count += int(np.count_nonzero(proved))
            found.append(_sets(some[proved[of_some]], (proved.cumsum() - 1)[of_some[proved[of_some]]]))
            if not more:
                rows, sets = rows[~proved[sets]], sets[~proved[sets]]
        return found

    def _proved(self, rows: IntArray, sets: IntArray, places: Sequence[int], found: int) -> BoolArray:
        """Weigh the columns, the most telling first, until all sets are proved to be copies or none is left."""
        sizes = np.bincount(sets)
        leaders = np.empty(len(sizes), np.intp)
        leaders[sets] = rows
        places = list(dict.fromkeys([*telling_columns(self.heads, self._headed(places), 1 << 32), *places]))
        evidence, done = Evidence.none(len(sizes)), 0
        while True:
            step = self.whole(places[done : (done := 4 * done or _FIRST_WEIGHED)])
            for shares, decisive in threaded(lambda whole: whole.weigh(leaders, sizes), step):
                evidence.add(shares, decisive)
            total = len(step[0].digests)
            proved = beyond_chance(evidence.chances(total), total - len(rows) + len(sizes), self.doubt, found)
            if proved.all() or done >= len(places):
                return proved


def _further_columns(perhaps: list[int], surely: list[int], targets: Sequence[int]) -> Iterator[list[int]]:
    """Yield what to compare beside the content: nothing, then doubtful ids, then all ids; each with the target too.

    Many targets are no evidence: rows with the same labels are what balancing is about.
    """
    for ids in dict.fromkeys([(), tuple(perhaps), (*perhaps, *surely)]):
        yield list(ids)
        if len(targets) == 1:
            yield [*ids, *targets]
