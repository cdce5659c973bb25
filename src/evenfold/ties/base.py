"""The two shapes that ties come in. Each kind of tie yields one of them, and `split` and `check` read nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray

NO_TWIN = -1


@dataclass(frozen=True)
class Sets:
    """Rows with one number in `sets` are all tied to each other. A split never parts them."""

    kind: str  # What a finding about them is called, such as "group" or "duplicate".
    name: str  # How a message names their source, such as "`patient`".
    rows: IntArray  # Ascending. A row that is tied to nothing may be left out.
    sets: IntArray  # From 0, for each of `rows`.

    @property
    def count(self) -> int:
        return int(self.sets.max()) + 1 if len(self.sets) else 0

    def among(self, chosen: BoolArray) -> "Sets":
        """Return the ties of some rows, which are numbered afresh."""
        stays = chosen[self.rows]
        sets = np.unique(self.sets[stays], return_inverse=True)[1]
        return replace(self, rows=(chosen.cumsum() - 1)[self.rows[stays]], sets=sets)

    def without(self, marks: BoolArray) -> "Sets":
        """Return the sets that have no marked row."""
        stays = ~self.spread(marks)[self.rows]
        return replace(self, rows=self.rows[stays], sets=np.unique(self.sets[stays], return_inverse=True)[1])

    def numbers(self, rows: int) -> IntArray:
        """Return, for each row of the table, a number that it shares with the rows that it is tied to."""
        found = np.arange(rows)
        found[self.rows] = self.edges()[1]
        return found

    def spread(self, marks: BoolArray) -> BoolArray:
        """Mark also the rows that are tied to a marked row."""
        hit, found = np.zeros(self.count, bool), marks.copy()
        hit[self.sets[marks[self.rows]]] = True
        found[self.rows] = hit[self.sets]
        return found

    def edges(self) -> tuple[IntArray, IntArray]:
        """Return pairs of rows that connect the same rows as the sets do."""
        return self.rows, self._leaders(np.arange(len(self.rows)))

    def twins(self, parts: IntArray) -> IntArray:
        """Given the number of each row's part, return for each row a tied row of an earlier part, or NO_TWIN."""
        leaders = self._leaders(parts[self.rows].argsort(kind="stable"))
        crossing = parts[leaders] < parts[self.rows]
        found = np.full(len(parts), NO_TWIN)
        found[self.rows[crossing]] = leaders[crossing]
        return found

    def _leaders(self, preferred: IntArray) -> IntArray:
        """Return, for each of `rows`, the row of its set that comes first in the `preferred` order."""
        first = np.full(self.count, len(self.rows))
        np.minimum.at(first, self.sets[preferred], np.arange(len(self.rows)))
        return self.rows[preferred[first[self.sets]]]


@dataclass(frozen=True)
class Pairs:
    """Row `first[i]` is tied to row `second[i]`. Where such ties chain, a split leaves rows out to cut them."""

    kind: str
    name: str
    first: IntArray
    second: IntArray

    def edges(self) -> tuple[IntArray, IntArray]:
        return self.first, self.second

    def twins(self, parts: IntArray) -> IntArray:
        """Given the number of each row's part, return for each row a tied row of an earlier part, or NO_TWIN."""
        found = np.full(len(parts), len(parts))
        for later, earlier in ((self.first, self.second), (self.second, self.first)):
            crossing = parts[earlier] < parts[later]
            np.minimum.at(found, later[crossing], earlier[crossing])
        return np.where(found < len(parts), found, NO_TWIN)


Ties = Sets | Pairs


def merged(all_sets: Sequence[Sets]) -> Sets:
    """Join the sets that share a row. The result is named like the first that has any."""
    filled = [each for each in all_sets if len(each.rows)]
    if len(filled) < 2:
        return (filled or all_sets)[0]
    rows = np.unique(np.concatenate([each.rows for each in filled]))
    edges = [(rows.searchsorted(a), rows.searchsorted(b)) for a, b in (each.edges() for each in filled)]
    return replace(filled[0], rows=rows, sets=components(len(rows), edges)[1])


def components(count: int, edges: Sequence[tuple[IntArray, IntArray]]) -> tuple[int, IntArray]:
    """Number the connected pieces of a graph with `count` nodes. Return how many there are, and each node's."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = (np.concatenate(ends) for ends in zip(*edges, strict=True))
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)
