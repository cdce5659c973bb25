"""Every swap among some candidate units, scored at once by its change in squared error."""

from functools import cached_property

import numpy as np

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.core.standing import ABSENT, ASTRAY, EMPTY, Standing

NOTHING = -1  # Each cell has a candidate with no rows. A swap with it is a plain move.


class Exchange:
    """Candidates before `middle` swap with those from it on; if it is None, any two swap."""

    def __init__(self, standing: Standing, units: IntArray, cells: IntArray, middle: int | None) -> None:
        self.standing, self.units = standing, units.tolist()
        self.members, self.seats = np.unique(cells, return_inverse=True)
        self.rows, self.features = standing.rows(np.maximum(units, 0))
        self.rows[units == NOTHING] = 0
        self.block = self.members if isinstance(self.features, slice) else np.ix_(self.members, self.features)
        self.left, self.right = slice(middle), slice(middle, None)
        norms = np.einsum("ij,ij->i", self.rows, self.rows)
        distances = norms[self.left, None] + norms[self.right] - 2 * (self.rows[self.left] @ self.rows[self.right].T)
        # The margin keeps rounding from passing off an idle swap as a gain, and like for like is no swap at all.
        self.distances = np.where(distances > 0, distances * (0.5 + 1e-9), np.inf)
        self.weights = standing.weights[self.members]
        self.even = bool((self.weights == self.weights[0]).all())
        if self.even:
            self.distances *= 2 * self.weights[0]
        self.one_hot = np.eye(len(self.members))
        self.index = np.arange(len(units))
        self.steps = 0

    def step(self, least_gain: float) -> bool:
        """Make the best swap, if it gains more than this."""
        standing, seats, left, right = self.standing, self.seats, self.left, self.right
        pulls = (self.rows @ standing.excess[self.block].T) * self.weights
        pulls -= pulls[self.index, seats][:, None]
        at = self.one_hot[seats]
        # Each product has two terms that are not zero, so it rounds alike in any order.
        costs = np.concatenate([pulls[left], at[left]], axis=1) @ np.concatenate([at[right], pulls[right]], axis=1).T
        weights = self.weights[seats]
        costs += self.distances if self.even else self.distances * (weights[left, None] + weights[right])
        u, v = divmod(int(costs.argmin()), costs.shape[1])
        if self._rules_matter(u, v + (right.start or 0)):
            costs += self._penalties()
            u, v = divmod(int(costs.argmin()), costs.shape[1])
        if costs[u, v] >= -least_gain:
            return False
        v += right.start or 0
        self.steps += 1
        for candidate, seat in ((u, seats[v]), (v, seats[u])):
            if self.units[candidate] != NOTHING:
                standing.move(self.units[candidate], self.members[seat])
                seats[candidate] = seat
        return True

    def _rules_matter(self, u: int, v: int) -> bool:
        """Say whether some rule is broken now, or this swap might break one."""
        standing, members = self.standing, self.members
        sizes = standing.excess[members, 0]
        if (np.abs(sizes) > standing.slack[members]).any():
            return True
        sent = self.rows[u, 0] - self.rows[v, 0]
        for seat, change in ((self.seats[u], -sent), (self.seats[v], sent)):
            if abs(sizes[seat] + change) > standing.slack[members[seat]]:
                return True
        return bool(((standing.holders[self.block] <= 1) & (standing.absence[self.features] > 0)).any())

    @cached_property
    def _owed(self) -> tuple[IntArray, FloatArray, IntArray]:
        """The labels owed to every cell, which of them each candidate holds, and those that two candidates hold."""
        owed = (self.standing.absence[self.features] == ABSENT).nonzero()[0]
        holds = (self.rows[:, owed] > 0).astype(float)
        return owed, holds, (holds.sum(axis=0) > 1).nonzero()[0]

    def _penalties(self) -> FloatArray:
        """Return each swap's change in the price of broken rules."""
        standing, seats, left, right = self.standing, self.seats, self.left, self.right
        cells, sizes, (owed, holds, shared) = self.members[seats], self.rows[:, :1], self._owed
        holders = standing.holders[self.block][:, owed]
        # By candidate and cell: the labels that the cell has just once, and those that it lacks.
        last, lacked = holds @ (holders == 1).T.astype(float), holds @ (holders == 0).T.astype(float)
        common, last_common = holds[:, shared], holders[:, shared] == 1

        def for_cell_of(ours: slice, theirs: slice) -> tuple[FloatArray, FloatArray, FloatArray]:
            now, slack = standing.excess[cells[ours], :1], standing.slack[cells[ours], None]
            astray = standing.astray(now - sizes[ours] + sizes[theirs].T, slack) - standing.astray(now, slack)
            units = standing.holders[cells[ours], :1]
            empty = (units == (sizes[ours] > 0)) * (sizes[theirs].T == 0) - (units == 0).astype(float)
            replaced = (common[ours] * last_common[seats[ours]]) @ common[theirs].T
            return astray, empty, last[self.index[ours], seats[ours], None] - replaced - lacked[theirs].T[seats[ours]]

        both = zip(for_cell_of(left, right), for_cell_of(right, left), strict=True)
        astray, empty, absent = (ours + theirs.T for ours, theirs in both)
        return (ASTRAY * astray + EMPTY * empty + ABSENT * absent) * (cells[left, None] != cells[right])
