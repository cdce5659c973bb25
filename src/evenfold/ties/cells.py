"""The cells of a table as the search for copies reads them: no more of them than it must, and none twice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from evenfold.core.arrays import BoolArray, FloatArray, IntArray, run_starts, sort_in_place, threaded
from evenfold.core.chance import unseen_count
from evenfold.core.units import number_units
from evenfold.tables.table import Table
from evenfold.values.column import Column
from evenfold.values.content import cell_digests, combine
from evenfold.values.variety import HEAD, Naming, is_varied, naming, possible_ids, speaks_for_itself, telling_columns

R = TypeVar("R")

_BULKY_BYTES = 32  # A column of a large file with longer cells is digested as it is read, and not kept.
_ROWS_AT_ONCE = 1 << 20  # Their text takes some hundreds of megabytes.
_FEW_CELLS = 100_000  # Threads do not pay for fewer.


@dataclass(frozen=True)
class Scope:
    """What counts as equal. Columns are given by their places in the table."""

    ignored: Sequence[int] = ()  # Such as the key.
    targets: Sequence[int] = ()  # Copies may differ in these.
    never_ids: Sequence[int] = ()  # Such as a time, which may well be unique.
    parts: Sequence[int] = ()  # If the table is several parts in turn, their sizes.
    exact: bool = False
    all_equal: bool = False  # Coincidences count too.


class Whole:
    """All rows of one column."""

    def __init__(self, digests: IntArray, take: Callable[[IntArray], Column]) -> None:
        self.digests, self.take = digests, take
        ascending = sort_in_place(self.digests.copy())
        starts = run_starts(ascending).nonzero()[0]
        self.distinct, self.counts = ascending[starts], np.diff(starts, append=len(ascending))

    @classmethod
    def of(cls, column: Column, exact: bool) -> "Whole":
        return cls(cell_digests(column, exact), column.take)

    def weigh(self, leaders: IntArray, sizes: IntArray, is_id: bool) -> tuple[FloatArray, BoolArray]:
        """Return the share of each set's value among the other rows, and whether it is evidence by itself.

        Each set counts as one row, or many copies would make their own values look common.
        """
        of_set, wanted = number_units(self.digests[leaders])
        at = self.distinct.searchsorted(wanted)[of_set]
        counts = self.counts - np.bincount(at, sizes - 1, len(self.counts)).astype(np.int64)
        singletons, rows = int((counts == 1).sum()), int(counts.sum())
        all_different = singletons == rows and is_varied(rows, len(self.digests))
        unseen = unseen_count(singletons, int((counts == 2).sum()), all_different)
        shares = np.maximum(counts[at] - 1, unseen) / rows
        if is_id and all_different:  # Whenever an id repeats, all else repeats with it.
            return shares, np.ones(len(leaders), bool)
        return shares, speaks_for_itself(self.take(leaders), len(self.distinct), len(self.digests))


class Cells:
    def __init__(self, table: Table, scope: Scope, rows: int = 0) -> None:
        self.table, self.scope, self._rows = table, scope, rows or sum(scope.parts)
        self._whole: dict[int, Whole] = {}
        self._taken: tuple[IntArray | None, dict[int, IntArray]] = None, {}

    @cached_property
    def rows(self) -> int:
        return self._rows or self.table.read(())[0]

    @cached_property
    def heads(self) -> list[Column]:
        return self.table.head(HEAD)

    @cached_property
    def early_places(self) -> list[int]:
        """The columns that may be compared, as far as the first rows show them."""
        return self._compared(range(len(self.heads)))

    @cached_property
    def places(self) -> list[int]:
        """All columns that may be compared. To learn whether a JSON file has more, it must be read again."""
        late = range(max(len(self.table.names), len(self.heads)), len(self.table.all_names()))
        return self.early_places + self._compared(late)

    def _compared(self, places: range) -> list[int]:
        left_out = {*self.scope.ignored, *self.scope.targets}
        return [place for place in places if place not in left_out]

    @cached_property
    def possible_ids(self) -> list[int]:
        return [place for place in possible_ids(self.heads, self.early_places) if place not in self.scope.never_ids]

    def telling(self, places: Sequence[int], rows: int) -> list[int]:
        return telling_columns(self.heads, [place for place in places if place < len(self.heads)], rows)

    def namings(self, read_whole: Sequence[int]) -> dict[int, Naming]:
        """Say of each column whether it is an id. Those that are not to be read whole go by their first rows."""
        found = dict.fromkeys(self.places, Naming.NO)
        for place in self.possible_ids:
            head = self.heads[place]
            found[place] = naming(head, self.scope.parts if len(head) == sum(self.scope.parts) else ())
        if read_whole:
            for place, column in zip(read_whole, self.table.read(read_whole)[1], strict=True):
                found[place] = naming(column, self.scope.parts)
        return found

    def whole(self, places: Sequence[int]) -> list[Whole]:
        new = [place for place in places if place not in self._whole]
        self._whole |= {place: self._streamed(place) for place in new if self._is_bulky(place)}
        if new := [place for place in new if place not in self._whole]:
            self._whole |= zip(new, self._each(Whole.of, self.table.read(new)[1]), strict=True)
        return [self._whole[place] for place in places]

    def _is_bulky(self, place: int) -> bool:
        if not self.table.is_large_text or place >= len(self.heads):
            return False
        return self.heads[place].arrow.nbytes > _BULKY_BYTES * len(self.heads[place])

    def _streamed(self, place: int) -> Whole:
        def take(rows: IntArray) -> Column:
            ascending, back = np.unique(rows, return_inverse=True)
            return self.table.take_rows([place], ascending)[0].take(back)

        digests = self.table.read_and_digest((), [place], lambda columns: cell_digests(columns[0], self.scope.exact))[2]
        return Whole(digests, take)

    def digests(self, places: Sequence[int], rows: IntArray) -> list[IntArray]:
        """Return the digests of some rows. The last rows asked for are kept, since they are often asked for again."""
        if self._taken[0] is not rows:
            self._taken = rows, {}
        known = self._taken[1]
        known |= {place: self._whole[place].digests[rows] for place in places if place in self._whole}
        if new := [place for place in places if place not in known]:
            columns = self.table.read(new)[1] if len(rows) == self.rows else self.table.take_rows(new, rows)
            known |= zip(new, self._each(cell_digests, columns), strict=True)
        return [known[place] for place in places]

    def joint_digests(self, places: Sequence[int], rows: IntArray) -> IntArray:
        """Return one digest for each of some rows. Many rows of a large file are never held at once."""

        def joint(columns: Sequence[Column]) -> IntArray:
            return combine([cell_digests(column, self.scope.exact) for column in columns])

        if not self.table.is_large_text or len(rows) <= _ROWS_AT_ONCE:
            return combine(self.digests(places, rows))
        return self.table.read_and_digest((), places, joint)[2][rows]

    def _each(self, work: Callable[[Column, bool], R], columns: Sequence[Column]) -> Iterator[R]:
        mapping = threaded if len(columns) * len(columns[0]) > _FEW_CELLS else map
        return mapping(lambda column: work(column, self.scope.exact), columns)
