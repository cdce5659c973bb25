"""A cell for each unit, when there are groups, several columns or tags.

Units are dealt by rank, and then a bounded sample of them is moved about. Each step needs only sums over the units
and that sample, so a distributed engine can take the same steps.
"""

from dataclasses import dataclass, replace

import numpy as np

from evenfold.core import rounding
from evenfold.core.arrays import BoolArray, FloatArray, IntArray, renumber
from evenfold.core.cuts import cut
from evenfold.core.goal import Goal
from evenfold.core.quotas import quotas
from evenfold.core.ranks import Stream, subseed
from evenfold.core.search import search
from evenfold.core.sizes import Layout
from evenfold.core.units import Holdings

SIZE_CLASSES = 64
DRAW_BITS = 20  # The low bits of a rank decide whether its unit may move; the high bits decide the deal.
_ALWAYS_MOVABLE = 4096


def balance(
    holdings: Holdings, ranks: IntArray, goal: Goal, seed: int, kept: IntArray | None = None
) -> tuple[IntArray, IntArray]:
    """Return each unit's cell, and the rows of each feature in each cell. Units come in ascending order of rank.

    `kept` is `Holdings.by_cell` of the units that a lock has placed, which are not among `holdings`.
    """
    cell_count = len(goal.layout.sizes)
    kept = np.zeros((2, cell_count, holdings.width), np.int64) if kept is None else kept
    if not len(holdings):
        return np.empty(0, np.int8), kept[0]
    deal = Deal.of(goal, kept, len(holdings))
    strata, _, strata_sizes = renumber(deal.strata(holdings))
    cells = cut(ranks, strata, deal.quotas(strata_sizes, seed))
    state = kept + holdings.by_cell(cells, cell_count)
    movable = deal.movable(holdings, ranks)
    cells[movable], counts = search(holdings.select(movable), cells[movable], state, goal, seed)
    return cells, counts


@dataclass(frozen=True)
class Deal:
    """The first, random placement: stratified by each unit's rarest label and its size, so that it starts close."""

    layout: Layout
    wanted: IntArray  # Rows that each cell still needs.
    rarity: IntArray  # Each feature's place, rarest first.
    chances: FloatArray  # The chance of being movable that one row of each feature gives its unit.
    least_chance: float

    @classmethod
    def of(cls, goal: Goal, kept: IntArray, unit_count: int) -> "Deal":
        placed = kept[0, :, 0]
        wanted = rounding.water_fill(np.array([goal.layout.sizes]) - placed)[0]
        totals = np.maximum(goal.totals - kept[0].sum(axis=0), 1)
        rarity = np.append(len(totals) - 1, totals[1:].argsort(kind="stable").argsort(kind="stable"))
        # A deal misses a count by about its square root, so that is how many rows must be free to repair it.
        sample = np.minimum(40 * len(placed) + 8 * np.sqrt(totals * len(placed)), 20_000)
        scale = 1 << DRAW_BITS
        return cls(goal.layout, wanted, rarity, scale * sample / totals, scale * _ALWAYS_MOVABLE / unit_count)

    def strata(self, holdings: Holdings) -> IntArray:
        rarest = np.minimum.reduceat(self.rarity[holdings.features], holdings.starts[:-1])
        return rarest * SIZE_CLASSES + np.frexp(holdings.sizes)[1]

    def quotas(self, strata_sizes: IntArray, seed: int) -> IntArray:
        units, rows = int(strata_sizes.sum()), int(self.wanted.sum())
        running = (self.wanted.cumsum() * units + subseed(seed, Stream.DEAL) % rows) // rows
        layout = replace(self.layout, sizes=tuple(np.diff(running, prepend=0).tolist()))
        return quotas(strata_sizes, layout, seed, ordered=True)

    def movable(self, holdings: Holdings, ranks: IntArray) -> BoolArray:
        """Sample units in proportion to their share of any feature: all large ones, and all with a rare label."""
        chance = np.maximum.reduceat(holdings.counts * self.chances[holdings.features], holdings.starts[:-1])
        return (ranks & ((1 << DRAW_BITS) - 1)) < np.maximum(chance, self.least_chance)
