"""A table, its target, and a sample of its rows."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.core.ranks import permutation
from evenfold.errors import SplitError
from evenfold.evaluation.columns import read_named
from evenfold.tables.files.source import Source
from evenfold.tables.frames import Frame, as_frame
from evenfold.tables.table import Table
from evenfold.values.column import Column

INDEX = "data.index"  # What such an index is called, and how a user would write it.
# Among a million rows with two to each entity, a sample of this size still holds over a thousand pairs.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 50_000, 2_000, 3_000_000


@dataclass(frozen=True)
class Survey:
    table: Table
    rows: int
    target: Sequence[Column]  # Whole.
    implied: Mapping[str, object]  # The options that this input brings by itself, as a folder does.
    seed: int
    index: object = None  # A pandas index of times that has no name, so that an option must be given its values.

    @classmethod
    def of(cls, table: Table, target: object, seed: int) -> "Survey":
        index = getattr(table, "index", None)
        if type(index).__name__ in ("DatetimeIndex", "PeriodIndex") and getattr(index, "name", None) is None:
            assert isinstance(table, Frame)
            table = as_frame(table.data.rename_axis(INDEX))
        else:
            index = None
        implied = table.complete({}) if isinstance(table, Source) else {}
        rows, columns = read_named(table, {"target": implied.get("stratify") if target is None else target})
        if rows < 2:
            raise SplitError("the table has too few rows to split", "check that this is the right input")
        return cls(table, rows, columns.get("target", []), implied, seed, index)

    @cached_property
    def names(self) -> list[Hashable]:
        return list(self.table.all_names())

    @cached_property
    def target_places(self) -> list[int]:
        """A series that is given in place of a name still stands for its column."""
        wanted = {column.name for column in self.target}
        return [place for place, name in enumerate(self.names) if str(name) in wanted]

    @cached_property
    def places(self) -> list[int]:
        """The columns that may tie rows: not the target, nor any that the input looks after or that has a twin name."""
        own = {self.implied.get("key"), self.implied.get("group"), *self.table.compared}
        counts = Counter(self.names)
        left_out = set(self.target_places)
        return [
            at for at, name in enumerate(self.names) if at not in left_out and name not in own and counts[name] == 1
        ]

    @cached_property
    def sample_rows(self) -> IntArray:
        count = min(max(_MOST_CELLS // max(len(self.names), 1), _FEWEST_ROWS), _MOST_ROWS)
        return self.thinned(np.arange(self.rows), count)

    @cached_property
    def sample(self) -> dict[int, Column]:
        """The columns at `places`, in the rows of the sample."""
        if not self.places:
            return {}
        return dict(zip(self.places, self.table.take_rows(self.places, self.sample_rows), strict=True))

    def take(self, places: Sequence[int], rows: IntArray) -> list[Column]:
        """Return some rows, given in ascending order, of the columns at `places`."""
        if len(self.sample_rows) == self.rows:
            return [self.sample[place].take(rows) for place in places]
        return self.table.take_rows(places, rows)

    def whole(self, places: Sequence[int]) -> dict[int, Column]:
        """Return all rows of the columns at `places`, in one pass over a file."""
        if len(self.sample_rows) == self.rows or not places:
            return {place: self.sample[place] for place in places}
        return dict(zip(places, self.table.read(places)[1], strict=True))

    def thinned(self, rows: IntArray, most: int) -> IntArray:
        """Return at most this many of the rows, at random and in order."""
        return rows if len(rows) <= most else rows[np.sort(permutation(len(rows), self.seed)[:most])]
