"""Clusters of units that are tied far more among themselves than to each other, so that few ties need cutting."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, run_starts, sort_in_place
from evenfold.core.sizes import NEW

_MERGED_EACH_ROUND = 0.5  # The strongest share of the proposed merges. The others wait, as these may change them.
_LOSS, _MOST_WORTH = 1 << 10, 1 << 12  # What a lost row costs, and the most that a freed one may be worth beside that.


@dataclass(frozen=True)
class Clusters:
    """A graph of clusters, whose edges count the ties between them."""

    of_unit: IntArray
    sizes: IntArray  # The rows that are free to go anywhere.
    cells: IntArray  # The cell that a cluster must go to, or NEW.
    first: IntArray
    second: IntArray
    ties: IntArray

    @classmethod
    def of(cls, sizes: IntArray, cells: IntArray, first: IntArray, second: IntArray) -> "Clusters":
        """Make a cluster of each unit."""
        units = np.arange(len(sizes))
        return cls(units, np.where(cells == NEW, sizes, 0), cells, first, second, np.ones(len(first))).merged(units)

    def merged(self, into: IntArray) -> "Clusters":
        """Join the clusters that `into` gives one number. No two of them may be bound for different cells."""
        count = int(into.max()) + 1
        cells, bound = np.full(count, NEW), self.cells != NEW
        cells[into[bound]] = self.cells[bound]
        first, second = into[self.first].astype(np.int64), into[self.second]
        # Two clusters that are both bound gain nothing from merging.
        live = (first != second) & ((cells[first] == NEW) | (cells[second] == NEW))
        keys = (np.minimum(first, second) * count + np.maximum(first, second))[live]
        keys, of_edge = np.unique(keys, return_inverse=True)
        sizes, ties = np.bincount(into, self.sizes).astype(np.int64), np.bincount(of_edge, self.ties[live])
        return Clusters(into[self.of_unit], sizes, cells, keys // count, keys % count, ties)

    def bound(self, units: BoolArray, cell: int) -> "Clusters":
        """Bind the free clusters of these units for a cell."""
        cells = self.cells.copy()
        cells[self.of_unit[units]] = cell
        return replace(self, cells=np.where(self.cells == NEW, cells, self.cells))

    def grown(self, cap: int) -> "Clusters":
        """Merge along the strongest ties, until any further merge would exceed `cap` free rows."""
        clusters = self
        while len(edges := clusters._proposals(cap)):
            clusters = clusters.merged(clusters._accept(edges[: 1 + int(_MERGED_EACH_ROUND * len(edges))], cap))
        return clusters

    def _proposals(self, cap: int) -> IntArray:
        """Return the edges that are the strongest of some cluster, with the strongest of all first."""
        ours, theirs = self.sizes[self.first], self.sizes[self.second]
        edges = (ours + theirs <= cap).nonzero()[0]
        strengths = self.ties[edges] ** 2 / (np.maximum(ours[edges], 1) * np.maximum(theirs[edges], 1))
        edges = edges[(-strengths).argsort(kind="stable")]
        best = np.full(len(self.sizes), len(edges))
        for ends in (self.first, self.second):
            np.minimum.at(best, ends[edges], np.arange(len(edges)))
        best = np.sort(best[best < len(edges)])
        return edges[best[run_starts(best)]]

    def _accept(self, edges: IntArray, cap: int) -> IntArray:
        """Merge along each edge in turn, unless both of its ends have merged already. Return the new numbers."""
        leaders, sizes, cells = list(range(len(self.sizes))), self.sizes.tolist(), self.cells.tolist()
        has_merged = [False] * len(leaders)
        for one, other in zip(self.first[edges].tolist(), self.second[edges].tolist(), strict=True):
            joiner, host = (other, one) if has_merged[one] else (one, other)
            leader = leaders[host]
            if has_merged[joiner] or sizes[joiner] + sizes[leader] > cap or NEW not in (cells[joiner], cells[leader]):
                continue
            leaders[joiner] = leader
            sizes[leader] += sizes[joiner]
            cells[leader] = cells[joiner] if cells[leader] == NEW else cells[leader]
            has_merged[joiner] = has_merged[host] = True
        return np.unique(leaders, return_inverse=True)[1]


class Nesting:
    """Clusters of growing size, each made of smaller ones. It finds those that come away with the least loss."""

    def __init__(self, singles: Clusters, caps: Sequence[int]) -> None:
        self.singles, self.levels = singles, list(accumulate(caps, Clusters.grown, initial=singles))

    @cached_property
    def _rims(self) -> list[IntArray]:
        """For each cluster, the rows lost if it alone is cut out: those on its side of the cut, or on the other."""
        singles, found = self.singles, []
        for level in self.levels:
            count, ours, theirs = len(level.sizes), level.of_unit[singles.first], level.of_unit[singles.second]
            crossing = ours != theirs
            ends = np.append(singles.first[crossing], singles.second[crossing])
            keys = sort_in_place(ends * count + np.append(theirs[crossing], ours[crossing]))
            units, beside = np.divmod(keys[run_starts(keys)], count)
            weights = np.maximum(singles.sizes[units], 1)
            inner = np.bincount(level.of_unit[units], weights * run_starts(units), count)
            found.append(np.minimum(inner, np.bincount(beside, weights, count)).astype(np.int64))
        return found

    def loosest(self, rows: int) -> IntArray:
        """Return the loosest free clusters that hold at least `rows`: a number for each of their units, else -1."""
        sizes = self.singles.sizes
        worth = bisect_left(range(_MOST_WORTH), rows, key=lambda each: sizes[self._chosen(each) >= 0].sum())
        return self._chosen(worth)

    def apart(self, loose: IntArray, cap: int) -> Clusters:
        """Return the `loose` clusters, cut off from all others; and those others grown to `cap` among themselves."""
        singles = self.singles
        start = [singles, *(level for level in self.levels if level.sizes.max() <= cap // 4)][-1]  # With room to grow.
        own = np.where(singles.cells == NEW, len(loose) + start.of_unit, np.arange(len(loose)))
        tight = (loose[singles.first] < 0) & (loose[singles.second] < 0)
        tight &= (singles.cells[singles.first] == NEW) & (singles.cells[singles.second] == NEW)
        cut_off = replace(singles, first=singles.first[tight], second=singles.second[tight], ties=singles.ties[tight])
        return cut_off.merged(np.unique(np.where(loose < 0, -1 - own, loose), return_inverse=True)[1]).grown(cap)

    def _chosen(self, worth: int) -> IntArray:
        """Choose the free clusters whose rows, at this worth each, most outweigh their rims. Number them by unit."""
        chosen, gains = np.full(len(self.singles.sizes), -1), np.zeros(len(self.singles.sizes), np.int64)
        for depth, (level, rim) in enumerate(zip(self.levels, self._rims, strict=True)):
            parents = np.empty(len(gains), np.intp)
            parents[self.levels[max(depth - 1, 0)].of_unit] = level.of_unit
            within, whole = np.bincount(parents, gains).astype(np.int64), worth * level.sizes - _LOSS * rim
            better = (whole > within) & (level.cells == NEW)
            gains = np.where(better, whole, within)
            chosen = np.where(better[level.of_unit], depth * len(chosen) + level.of_unit, chosen)
        return chosen
