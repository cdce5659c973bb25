"""A cell for each unit, when there are groups, several columns or tags.

Units are dealt by rank, and then a bounded sample of them is moved about. Each step needs only sums over the units
and that sample, so a distributed engine can take the same steps.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from evenfold.core import rounding
from evenfold.core.arrays import BoolArray, FloatArray, IntArray, code_type, renumber
from evenfold.core.cuts import cut
from evenfold.core.goal import Goal
from evenfold.core.quotas import quotas
from evenfold.core.ranks import Stream, subseed
from evenfold.core.search import search
from evenfold.core.units import Holdings

SIZE_CLASSES = 64  # Units are dealt by the bit length of their size.
DRAW_BITS = 20  # The low bits of a rank decide whether its unit may move; the high bits decide the deal.
UNPLACED = -1
ALWAYS_MOVABLE = 4096  # Up to this many units, the search may move them all.
_MOST_GIANTS = 1024  # Giants are placed one at a time, in Python.
_GIANT_MEANS, _GIANT_SHARE = 4, 1 / 256  # A giant holds this many mean units' rows of a feature, and this share of it.
_FREE_IN_EACH_CELL, _FREE_SPREADS, _MOST_FREE = 40, 8, 20_000  # The rows of a feature that the search may move.
_FITTING_ROUNDS = 40  # Proportional fitting has all but settled by then.

# Given movable units, their cells, `Holdings.by_cell` of all units, the goal and a seed: better cells, and the counts.
Improve = Callable[[Holdings, IntArray, IntArray, Goal, int], tuple[IntArray, IntArray]]


def balance(
    holdings: Holdings, ranks: IntArray, goal: Goal, seed: int, kept: IntArray | None = None, improve: Improve = search
) -> tuple[IntArray, IntArray]:
    """Return each unit's cell, and the rows of each feature in each cell. Units come in ascending order of rank.

    `kept` is `Holdings.by_cell` of the units that have their place already, which are not among `holdings`.
    """
    cell_count = len(goal.layout.sizes)
    kept = np.zeros((2, cell_count, holdings.width), np.int64) if kept is None else kept
    if not len(holdings):
        return np.empty(0, np.int8), kept[0]
    deal = Deal.of(goal, kept[0], len(holdings), seed)
    movable = deal.movable(holdings, ranks)
    sample, cells = holdings.select(movable), np.full(len(holdings), UNPLACED, code_type(cell_count))
    cells[movable], deal = deal.place_giants(sample)
    if (rest := cells == UNPLACED).any():
        others = holdings.select(rest)
        strata, _, sizes = renumber(deal.strata(others))
        cells[rest] = cut(ranks[rest], strata, deal.quotas(sizes, lambda: others.merged(strata, len(sizes))))
    cells[movable], counts = improve(sample, cells[movable], kept + holdings.by_cell(cells, cell_count), goal, seed)
    return cells, counts


@dataclass(frozen=True)
class Deal:
    """The first, random placement: stratified by each unit's size and chief label, so that it starts close."""

    goal: Goal
    placed: IntArray  # Cells by features: the rows that have their place already.
    seed: int
    mean_size: float
    worth: FloatArray  # A unit's chief label is the one of which it holds the largest share: rows times this.
    chances: FloatArray  # The chance of being movable that one row of each feature gives its unit.
    least_chance: float

    @classmethod
    def of(cls, goal: Goal, placed: IntArray, unit_count: int, seed: int) -> "Deal":
        totals, scale = np.maximum(goal.totals - placed.sum(axis=0), 1), 1 << DRAW_BITS
        worth = np.append(0, 2.0**32 / totals[1:])
        # A deal misses a count by about its square root, so that is how many rows must be free to repair it.
        sample = np.minimum(
            _FREE_IN_EACH_CELL * len(placed) + _FREE_SPREADS * np.sqrt(totals * len(placed)), _MOST_FREE
        )
        least = scale * ALWAYS_MOVABLE / unit_count
        mean_size = totals.max() / unit_count  # A count of objects may exceed that of rows.
        return cls(goal, placed, seed, mean_size, worth, scale * sample / totals, least)

    def movable(self, holdings: Holdings, ranks: IntArray) -> BoolArray:
        """Sample units in proportion to their share of any feature: all large ones, and all with a rare label."""
        chance = np.maximum.reduceat(holdings.counts * self.chances[holdings.features], holdings.starts[:-1])
        return (ranks & ((1 << DRAW_BITS) - 1)) < np.maximum(chance, self.least_chance)

    def place_giants(self, sample: Holdings) -> tuple[IntArray, "Deal"]:
        """Give each outsized unit a random cell among those that it fits, since no swap could move it later.

        Return the sample's cells, UNPLACED for the others, and the deal that goes on from there.
        """
        cells, placed, totals = np.full(len(sample), UNPLACED), self.placed.copy(), self.goal.totals
        outsized = sample.counts >= _GIANT_MEANS * self.mean_size
        outsized &= sample.counts > _GIANT_SHARE * totals[sample.features]
        giants = np.unique(sample.starts.searchsorted(outsized.nonzero()[0], "right") - 1)
        giants = giants[(-sample.sizes[giants]).argsort(kind="stable")][:_MOST_GIANTS]
        for turn, unit in enumerate(giants.tolist()):
            entries = slice(*sample.starts[unit : unit + 2])
            features, counts = sample.features[entries], sample.counts[entries]
            room = self.goal.targets[:, features] - placed[:, features]
            overflow = (np.maximum(counts - room, 0) / totals[features]).max(axis=1)
            running = np.where(overflow == overflow.min(), np.maximum(room[:, 0], 1), 0).cumsum()
            cells[unit] = running.searchsorted(subseed(self.seed + turn, Stream.GIANTS) % int(running[-1]), "right")
            placed[cells[unit], features] += counts
        return cells, replace(self, placed=placed)

    def strata(self, holdings: Holdings) -> IntArray:
        keys = (holdings.counts * self.worth[holdings.features]).astype(np.int64) * holdings.width + holdings.features
        chief = np.maximum.reduceat(keys, holdings.starts[:-1]) % holdings.width
        return chief * SIZE_CLASSES + np.frexp(holdings.sizes)[1]

    def quotas(self, sizes: IntArray, contents: Callable[[], Holdings]) -> IntArray:
        """Return how many units of each stratum go to each cell. `contents` gives the rows that each stratum holds."""
        lacking = rounding.water_fill(np.rint(self.goal.targets - self.placed).astype(np.int64).T)
        units, rows = int(sizes.sum()), int(lacking[0].sum())
        if self.goal.grouped and units > ALWAYS_MOVABLE and self.placed.any():
            shares = _fitted_shares(contents(), np.maximum(lacking, 0)).cumsum(axis=1)
            fine = np.rint(shares / shares[:, -1:] * (sizes[:, None] << rounding.BITS)).astype(np.int64)
            return rounding.round_carried(rounding.steps(fine), self.seed)
        running = (lacking[0].cumsum() * units + subseed(self.seed, Stream.DEAL) % rows) // rows
        layout = replace(self.goal.layout, sizes=tuple(rounding.steps(running[None])[0].tolist()))
        return quotas(sizes, layout, self.seed, ordered=True)


def _fitted_shares(contents: Holdings, lacking: IntArray) -> FloatArray:
    """Divide each stratum among the cells so that they get about what they lack, by proportional fitting."""
    strata, features = np.arange(len(contents)).repeat(contents.lengths), contents.features
    weights = contents.counts / np.bincount(features, contents.counts, contents.width)[features]
    shares = np.ones((len(contents), lacking.shape[1]))
    for _ in range(_FITTING_ROUNDS):
        shares /= shares.cumsum(axis=1)[:, -1:]
        for cell, share in enumerate(shares.T):
            got = np.bincount(features, contents.counts * share[strata], contents.width)
            share *= np.bincount(strata, weights * ((lacking[:, cell] + 0.01) / (got + 0.01))[features])
    return shares
