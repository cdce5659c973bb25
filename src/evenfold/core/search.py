"""Local search: swap units while that helps, and start again nearby while the goal is missed.

Its words (standing, exchange, meeting, pull, beam) are explained in docs/architecture.md.
"""

from itertools import combinations

import numpy as np

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.core.beam import redeal
from evenfold.core.exchange import NOTHING, Exchange
from evenfold.core.goal import Goal
from evenfold.core.ranks import Stream, draws, subseed
from evenfold.core.standing import ABSENT, Standing
from evenfold.core.sweep import sweep
from evenfold.core.units import Holdings

_ALL_AT_ONCE = 128  # Up to this many units, one exchange holds them all. With more, two cells meet at a time.
_POOL = 2048  # Units of a cell that one meeting scores.
_BEST, _RANDOM = 48, 48  # Of those, its candidates.
_REDEALT, _REDEALT_WHOLE = 32, 600
_RESTARTS, _THOROUGH_RESTARTS = 3, 8  # The second of each pair of limits is for `tolerance=0`.
_BEAM_WORK, _THOROUGH_BEAM_WORK = 100_000, 2_000_000  # Units, times counts, times deals.
_WORK_AFTER_RESTART = 500  # A beam leaves few swaps to be made.
_WORK_AFTER_SWEEP = 80_000_000  # Swaps times groups: among more groups, each swap matters less.
_SPARSE = 4096  # With more labels and more groups than this, swapping one pair at a time is too slow.

Pair = tuple[int, int]


def search(holdings: Holdings, cells: IntArray, state: IntArray, goal: Goal, seed: int) -> tuple[IntArray, IntArray]:
    """Improve the cells of some units. `state` is `Holdings.by_cell` of all units; return cells and row counts."""
    if not len(holdings):
        return cells, state[0]
    standing = Standing(holdings, cells, state, goal)
    walk = _Walk(standing, subseed(seed, Stream.SEARCH))
    is_sparse = goal.grouped and min(holdings.width, len(holdings)) > _SPARSE and len(goal.targets) > 1
    if is_sparse:
        sweep(standing, walk.seed)
    standing.fill_empty_cells()
    after_sweep = min(_WORK_AFTER_SWEEP // len(holdings), _budget(goal))
    walk.descend(max(after_sweep, _WORK_AFTER_RESTART) if is_sparse and goal.tolerance else _budget(goal))
    walk.remember()
    for attempt in range(_RESTARTS if goal.tolerance else _THOROUGH_RESTARTS):
        if walk.done or not walk.redeal(everyone=not attempt and not goal.tolerance):
            break
        walk.remember()
        walk.descend(walk.work + _WORK_AFTER_RESTART)
        walk.remember()
        standing.restore(walk.best)
    return standing.cells, np.rint(standing.counts()).astype(np.int64)


def mend(holdings: Holdings, cells: IntArray, state: IntArray, goal: Goal, seed: int) -> tuple[IntArray, IntArray]:
    """Like `search`, but make only the swaps that repair a broken rule, and none for a lower error."""
    standing = Standing(holdings, cells, state, goal)
    standing.fill_empty_cells()
    if standing.penalties().any():
        _Walk(standing, subseed(seed, Stream.SEARCH), least_gain=ABSENT / 2).descend(_budget(goal))
    return standing.cells, np.rint(standing.counts()).astype(np.int64)


def _budget(goal: Goal) -> int:
    """Return the swaps that a first descent may make: more with more cells and counts, and a few seconds at most."""
    return 5000 + min(500 * len(goal.targets), 30_000) + min(goal.targets.size, 10_000)


class _Walk:
    def __init__(self, standing: Standing, seed: int, least_gain: float = 0) -> None:
        self.standing, self.seed, self.least_gain = standing, seed, least_gain
        self.count = len(standing.weights)
        self.work = 0  # Swaps and meetings so far: the search is bounded by a count, never by a clock.
        self.best, self.best_score, self.done = standing.snapshot(), (np.inf, np.inf), False

    def remember(self) -> None:
        """Keep this standing if it is the best so far."""
        standing = self.standing
        if (score := (sum(standing.penalties().tolist()), standing.error())) < self.best_score:
            self.best, self.best_score = standing.snapshot(), score
            self.done = not score[0] and not standing.goal.missed(standing.counts()).any()

    def redeal(self, everyone: bool) -> bool:
        """Deal some units again, the smaller ones more often; say whether the table is small enough for that."""
        standing, total = self.standing, len(self.standing.cells)
        count = total if everyone and total <= _REDEALT_WHOLE else min(_REDEALT, total - total // 4)
        width = (_BEAM_WORK if standing.goal.tolerance else _THOROUGH_BEAM_WORK) // (count * standing.excess.size)
        if width:
            self.work += 1
            keys = draws(self.seed, self.work, total) * np.sqrt(np.sqrt(standing.norms))
            redeal(standing, keys.argsort(kind="stable")[:count], min(width, 4096))
        return width > 0

    def descend(self, last: int) -> None:
        """Swap until nothing helps."""
        if len(self.standing.cells) + self.count <= _ALL_AT_ONCE:
            self._improve(self._everyone(), last)
            return
        patience = 1 if len(self.standing.cells) <= _BEST * self.count else 2
        patience += min(len(self.standing.cells) // (_POOL * self.count), 4)
        failures = np.zeros((self.count, self.count), np.int8)
        idle_sweeps = 0  # Among many cells, trying every pair would take far longer than it is worth.
        while self.work < last and idle_sweeps < 2 * patience + 2 and (pairs := self._pairs(failures < patience)):
            idle_sweeps, self.work = idle_sweeps + 1, self.work + self.count * self.count // 1000
            for a, b in pairs:
                if (exchange := self._meeting(a, b)) and self._improve(exchange, last):
                    failures[[a, b]] = failures[:, [a, b]] = idle_sweeps = 0
                else:
                    failures[a, b] += 1

    def _improve(self, exchange: Exchange, last: int) -> bool:
        while self.work < last and exchange.step(self.least_gain):
            self.work += 1
        return exchange.steps > 0

    def _pairs(self, still_open: IntArray) -> list[Pair]:
        """Return the pairs to meet next: all of a few cells, or else each with the one that is most unlike it."""
        if self.count <= 6:
            return [pair for pair in combinations(range(self.count), 2) if still_open[pair]]
        excess, broken = self.standing.excess, self.standing.penalties()
        gram = excess @ excess.T
        unlike = gram.diagonal() + gram.diagonal()[:, None] - 2 * gram + np.minimum(broken + broken[:, None], 2.0**60)
        unlike *= still_open & still_open.T
        np.fill_diagonal(unlike, 0)
        pairs = []
        for a in (-unlike.max(axis=1)).argsort(kind="stable").tolist():
            if unlike[a, b := int(unlike[a].argmax())] > 0:
                pairs.append((a, b))
                unlike[[a, b]] = unlike[:, [a, b]] = 0
        return pairs

    def _everyone(self) -> Exchange:
        units = np.arange(len(self.standing.cells))
        empty = np.arange(self.count if self.standing.goal.grouped else 0)
        cells = np.concatenate([self.standing.cells[units], empty])
        return Exchange(self.standing, np.concatenate([units, np.full(len(empty), NOTHING)]), cells, None)

    def _meeting(self, a: int, b: int) -> Exchange | None:
        standing = self.standing
        weights, spare = standing.weights, standing.spare(a, b)
        # Sending d from a to b changes the error in proportion to |d|^2 - 2 d.pull.
        pull = np.rint((weights[a] * standing.excess[a] - weights[b] * standing.excess[b]) / (weights[a] + weights[b]))
        needed = spare.astype(float) if spare.any() else None
        if needed is None and (2 * np.abs(pull) <= standing.scale + 1).all():
            return None
        left, right = self._candidates(a, pull, needed), self._candidates(b, -pull, needed)
        if not len(left) or not len(right):
            return None
        self.work += 4
        return Exchange(standing, np.concatenate([left, right]), np.repeat([a, b], [len(left), len(right)]), len(left))

    def _candidates(self, cell: int, pull: FloatArray, needed: FloatArray | None) -> IntArray:
        """Return the units of a cell whose move alone would help most, and some others."""
        standing = self.standing
        pool = (standing.cells == cell).nonzero()[0]
        if len(pool) > _BEST + _RANDOM:
            start = subseed(self.seed, self.work) % len(pool)
            pool = np.concatenate([pool[start:], pool[:start]])[:_POOL]
            cost = standing.norms[pool] - 2 * standing.dot(pool, pull)
            if needed is not None:
                cost[standing.dot(pool, needed) > 0] -= 2.0**56
            limit = np.partition(cost, _BEST)[_BEST]
            chosen = cost < limit
            chosen[(cost == limit).nonzero()[0][: _BEST - np.count_nonzero(chosen)]] = True
            chosen[:_RANDOM] = True
            pool = pool[chosen]
        return np.append(pool, NOTHING) if standing.goal.grouped else pool
