"""The two shapes that ties come in. Each kind of tie yields one of them, and `split` and `check` read nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import IntArray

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


def components(count: int, edges: Sequence[tuple[IntArray, IntArray]]) -> tuple[int, IntArray]:
    """Number the connected pieces of a graph with `count` nodes. Return how many there are, and each node's."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = (np.concatenate(ends) for ends in zip(*edges, strict=True))
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)
