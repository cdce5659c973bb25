"""Local search: move and swap units between two cells at a time, while that brings counts nearer their targets.

The cost is the squared relative error. Counts are scaled to whole numbers small enough that their matrix products
are exact in floats: rounded products would differ between processors, and so would the split.
"""

import math
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray, FloatArray, IntArray, spans
from evenfold.core.guards import Guards
from evenfold.core.ranks import Stream, draws, subseed
from evenfold.core.sizes import Layout
from evenfold.core.units import Holdings

_POOL = 2048  # Units of a cell that one visit scores.
_BEST, _RANDOM = 48, 48  # Of those, the candidates that it tries against each other.
_DENSE = 32  # Features up to which a dense table is faster.
_RESTARTS, _RESTART_VISITS = 50, 300


@dataclass(frozen=True)
class Goal:
    """What a search aims at. Tables are cells by features, and feature 0 is the number of rows."""

    layout: Layout
    totals: IntArray
    targets: FloatArray
    classes: BoolArray  # Features that are classes or tags, and so should reach every cell.
    tolerance: float
    grouped: bool  # Otherwise every unit is one row, and sizes stay exact.

    @property
    def shares(self) -> FloatArray:
        return np.outer(self.layout.sizes, self.totals) / self.totals[0]

    def missed(self, counts: IntArray) -> BoolArray:
        """Mark the counts that are off their share by more than rounding and more than the tolerance."""
        shares = self.shares
        error = np.abs(counts - shares)
        return (error >= 1) & (error > self.tolerance * shares)


def search(holdings: Holdings, cells: IntArray, state: IntArray, goal: Goal, seed: int) -> tuple[IntArray, IntArray]:
    """Improve the cells of some units. `state` is `Holdings.by_cell` of all units; return cells and row counts."""
    if not len(holdings):
        return cells, state[0]
    walk = _Search(holdings, cells, state, goal, seed)
    walk.descend(walk.visits + 400 + 60 * len(goal.targets) + min(goal.targets.size // 8, 2000))
    best, best_score = walk.snapshot(), walk.score()
    last_visit = walk.visits + (_RESTART_VISITS if len(holdings) <= _POOL * 2 else 0)
    for _ in range(_RESTARTS):
        if walk.visits >= last_visit or not (best_score[0] or goal.missed(walk.counts()).any()):
            break
        walk.shake()
        walk.descend(last_visit)
        if (score := walk.score()) < best_score:
            best, best_score = walk.snapshot(), score
        else:
            walk.restore(best)
    return walk.cells, walk.counts()


class _Search:
    def __init__(self, holdings: Holdings, cells: IntArray, state: IntArray, goal: Goal, seed: int) -> None:
        self.goal, self.holdings, self.seed, self.visits = goal, holdings, subseed(seed, Stream.SEARCH), 0
        self.cells = cells.copy()
        # Even scales keep a target of half a row whole.
        self.scale = 2.0 * np.maximum(2**24 // math.isqrt(holdings.width + 1) // np.maximum(goal.totals, 1), 1)
        self.targets = np.rint(goal.targets * self.scale)
        self.excess = state[0] * self.scale - self.targets
        self.holders = state[1].copy()
        self.weights = [1 / (size * size) for size in goal.layout.sizes]
        self.guards = Guards(goal.layout, goal.classes, state, holdings.sizes, goal.grouped)
        self.lengths = holdings.lengths
        self.values = holdings.counts * self.scale[holdings.features]
        self.norms = np.add.reduceat(self.values * self.values, holdings.starts[:-1])
        self.dense = None
        if holdings.width <= _DENSE:
            self.dense = self._rows(np.arange(len(holdings)))[0]

    def counts(self) -> IntArray:
        return np.rint((self.excess + self.targets) / self.scale).astype(np.int64)

    def score(self) -> tuple[float, float]:
        """Return the guards' penalty, and then the summed relative error."""
        errors = np.abs(self.excess).sum(axis=1) / self.goal.layout.sizes
        return self.guards.penalty(self.excess[:, 0] / self.scale[0], self.holders), math.fsum(errors)

    def snapshot(self) -> tuple[IntArray, FloatArray, IntArray]:
        return self.cells.copy(), self.excess.copy(), self.holders.copy()

    def restore(self, saved: tuple[IntArray, FloatArray, IntArray]) -> None:
        self.cells[:], self.excess[:], self.holders[:] = saved

    def shake(self) -> None:
        """Rotate a few random units among their cells."""
        units = np.unique(draws(self.seed, self.visits, 3 + 2 * len(self.weights)) % len(self.cells))
        rows, features = self._rows(units)
        old = self.cells[units]
        self.cells[units] = new = np.roll(old, 1)
        each = np.arange(len(self.weights))[:, None]
        change = (each == new).astype(float) - (each == old)
        self.excess[:, features] += change @ rows
        self.holders[:, features] += (change @ (rows > 0)).astype(np.int64)
        self.visits += 1

    def descend(self, last_visit: int) -> None:
        """Visit pairs of cells, the most unlike first, until none can be improved."""
        count = len(self.weights)
        failures = np.zeros((count, count), np.int64)
        patience = 1 if len(self.cells) <= _BEST * count else 2 + min(len(self.cells) // (_POOL * count), 4)
        while self.visits < last_visit and (pairs := self._pairs(failures < patience)):
            for a, b in pairs:
                if self._visit(a, b):
                    failures[[a, b]] = failures[:, [a, b]] = 0
                failures[a, b] += 1 if patience == 1 or failures[a, b] or not self._moved else 0
                if self.visits >= last_visit:
                    break

    def _pairs(self, open_pairs: BoolArray) -> list[tuple[int, int]]:
        count = len(self.weights)
        pairs = [(a, b) for a, b in np.argwhere(open_pairs).tolist() if a < b]
        if count <= 6:
            return pairs
        gram = self.excess @ self.excess.T
        distance = gram.diagonal() + gram.diagonal()[:, None] - 2 * gram
        distance[self.guards.in_trouble(self.excess[:, 0] / self.scale[0], self.holders)] *= 1e6
        distance = (distance + distance.T).tolist()
        pairs.sort(key=lambda pair: -distance[pair[0]][pair[1]])
        busy: set[int] = set()
        chosen = []
        for a, b in pairs:
            if a not in busy and b not in busy and distance[a][b]:
                chosen.append((a, b))
                busy |= {a, b}
        return chosen

    def _visit(self, a: int, b: int) -> bool:
        """Make the best exchange between cells `a` and `b` until none helps; say whether any did."""
        self._moved = False
        weight_a, weight_b = self.weights[a], self.weights[b]
        # Sending d from a to b changes the cost in proportion to |d|^2 - 2 d.pull.
        pull = np.rint((weight_a * self.excess[a] - weight_b * self.excess[b]) / (weight_a + weight_b))
        needy = self.guards.needs(a, b, self.holders)
        if needy is None and (2 * np.abs(pull) <= self.scale).all():
            return False
        self.visits += 1
        from_a, from_b = self._candidates(a, pull, needy), self._candidates(b, -pull, needy)
        rows, features = self._rows(np.concatenate([from_a, from_b]))
        nothing = np.zeros((1, rows.shape[1]))  # Swapping with this is a plain move.
        rows_a, rows_b = np.concatenate([rows[: len(from_a)], nothing]), np.concatenate([rows[len(from_a) :], nothing])
        pull = pull[features]
        cost_a = (rows_a * (rows_a - 2 * pull)).sum(axis=1)
        cost_b = (rows_b * (rows_b + 2 * pull)).sum(axis=1)
        if not self.goal.grouped:
            cost_a[-1] = cost_b[-1] = np.inf
        overlap = (-2 * rows_a) @ rows_b.T
        guard = self.guards.between(a, b, rows_a, rows_b, features, self.scale[0])
        while True:
            costs = overlap + cost_a[:, None]
            costs += cost_b
            guard(costs, self.excess, self.holders)
            u, v = divmod(int(costs.argmin()), len(cost_b))
            if costs[u, v] >= 0:
                return self._moved
            sent = rows_a[u] - rows_b[v]
            self.excess[a, features] -= sent
            self.excess[b, features] += sent
            holders = (rows_a[u] > 0).view(np.int8) - (rows_b[v] > 0).view(np.int8)
            self.holders[a, features] -= holders
            self.holders[b, features] += holders
            cost_a += rows_a @ (2 * sent)
            cost_b -= rows_b @ (2 * sent)
            if u < len(from_a):
                self.cells[from_a[u]], cost_a[u] = b, np.inf
            if v < len(from_b):
                self.cells[from_b[v]], cost_b[v] = a, np.inf
            self._moved = True

    def _candidates(self, cell: int, pull: FloatArray, needy: BoolArray | None) -> IntArray:
        """Return the units of a cell whose move alone would help most, and some others."""
        pool = (self.cells == cell).nonzero()[0]
        if len(pool) <= _BEST + _RANDOM:
            return pool
        start = subseed(self.seed, self.visits) % len(pool)
        pool = np.concatenate([pool[start : start + _POOL], pool[: max(min(_POOL, len(pool)) + start - len(pool), 0)]])
        cost = self.norms[pool] - 2 * self._dot(pool, pull)
        if needy is not None:
            cost[self._dot(pool, needy.astype(float)) > 0] -= 2.0**52
        limit = np.partition(cost, _BEST)[_BEST]
        chosen = cost < limit
        chosen[(cost == limit).nonzero()[0][: _BEST - np.count_nonzero(chosen)]] = True
        chosen[:_RANDOM] = True
        return pool[chosen]

    def _dot(self, units: IntArray, vector: FloatArray) -> FloatArray:
        if self.dense is not None:
            return self.dense.take(units, axis=0) @ vector
        lengths = self.lengths[units]
        entries = spans(self.holdings.starts[units], lengths)
        terms = self.values[entries] * vector[self.holdings.features[entries]]
        return np.add.reduceat(terms, lengths.cumsum() - lengths)

    def _rows(self, units: IntArray) -> tuple[FloatArray, IntArray | slice]:
        """Return the units' scaled counts as a dense table, and the features that its columns stand for."""
        if self.dense is not None:
            return self.dense.take(units, axis=0), slice(None)
        lengths = self.lengths[units]
        entries = spans(self.holdings.starts[units], lengths)
        features = self.holdings.features[entries]
        used = np.full(self.holdings.width, self.holdings.width <= _DENSE)
        used[0] = used[features] = True
        columns = used.cumsum() - 1
        rows = np.zeros((len(units), columns[-1] + 1))
        rows[np.arange(len(units)).repeat(lengths), columns[features]] = self.values[entries]
        return rows, used.nonzero()[0]
