"""Where the movable units are, and how far that is from the goal.

Counts are scaled by one over their total, so that errors are relative, to whole numbers small enough that their
matrix products are exact in floats. Rounded products would differ between processors, and so would the split.
"""

import math

import numpy as np

from evenfold.core.arrays import BoolArray, FloatArray, IntArray, spans
from evenfold.core.goal import Goal
from evenfold.core.units import Holdings

# What is never traded for a lower error. Each outweighs all before it, and the first any change in error.
ABSENT, ASTRAY, EMPTY = 2.0**72, 2.0**92, 2.0**150
_DENSE = 32  # Features up to which a dense table is faster.

Snapshot = tuple[IntArray, FloatArray, FloatArray]


class Standing:
    def __init__(self, holdings: Holdings, cells: IntArray, state: IntArray, goal: Goal) -> None:
        """`state` is `Holdings.by_cell` of all units, movable or not."""
        self.goal, self.holdings, self.cells = goal, holdings, cells.astype(np.intp)
        self.scale = np.maximum(2**25 // math.isqrt(holdings.width + 1) // np.maximum(goal.totals, 1), 1).astype(float)
        self.targets = np.rint(goal.targets * self.scale)
        self.excess = state[0] * self.scale - self.targets
        self.holders = state[1].astype(float)
        sizes = np.array(goal.layout.sizes)
        self.stretch = np.minimum(sizes.max() / sizes, 2.0**8)  # The same miss is a larger error in a smaller cell.
        self.weights = np.rint(self.stretch * self.stretch)

        # A label with enough holders is owed to every cell, and so is a row of any kind.
        owed = goal.classes & (state[1].sum(axis=0) >= len(sizes))
        self.absence = np.append(EMPTY, ABSENT * owed[1:])
        # Sizes may stray only so far, or many rare labels would pull every unit into the largest cell.
        units = holdings.sizes.astype(float)
        mean = math.fsum(units) / len(units)
        spread = math.sqrt(math.fsum((units - mean) * (units - mean)) / len(units))
        self.slack = np.maximum(sizes // 200, math.ceil(max(0.75 * mean, 1.5 * spread))) * self.scale[0]

        self._lengths = holdings.lengths
        self._values = holdings.counts * self.scale[holdings.features]
        self.norms = np.add.reduceat(self._values * self._values, holdings.starts[:-1])
        self._dense: FloatArray | None = None
        if holdings.width <= _DENSE:
            self._dense = self.rows(np.arange(len(holdings)))[0]

    def counts(self) -> FloatArray:
        return (self.excess + self.targets) / self.scale

    def astray(self, row_excess: FloatArray, slack: FloatArray) -> FloatArray:
        return np.maximum(np.abs(row_excess) - slack, 0) / self.scale[0]

    def penalties(self) -> FloatArray:
        """Return, for each cell, the price of the rules that it breaks."""
        absent = self.holders == 0
        labels = np.count_nonzero(absent & (self.absence == ABSENT), axis=1)
        return EMPTY * absent[:, 0] + ASTRAY * self.astray(self.excess[:, 0], self.slack) + ABSENT * labels

    def error(self) -> float:
        """Return a multiple of the mean relative error of the labels, or without any, of the sizes."""
        return float(self._errors(self.excess[:, :, None])[0])

    def _errors(self, excesses: FloatArray) -> FloatArray:
        counted = excesses[:, 1:] if excesses.shape[1] > 1 else excesses
        return (np.abs(counted).sum(axis=1) * self.stretch[:, None]).sum(axis=0)

    def best_of(self, excesses: FloatArray, features: IntArray | slice) -> int:
        """Return which of these versions of `excess` (cells by features by versions) has the least error."""
        absent = (excesses < (self.scale / 2 - self.targets)[:, features, None]) * self.absence[features, None]
        astray = ASTRAY * self.astray(excesses[:, 0], self.slack[:, None])
        return int(np.lexsort((self._errors(excesses), (absent.sum(axis=1) + astray).sum(axis=0)))[0])

    def snapshot(self) -> Snapshot:
        return self.cells.copy(), self.excess.copy(), self.holders.copy()

    def restore(self, saved: Snapshot) -> None:
        self.cells[:], self.excess[:], self.holders[:] = saved

    def move(self, unit: int, cell: int) -> None:
        entries = slice(*self.holdings.starts[unit : unit + 2])
        features, values = self.holdings.features[entries], self._values[entries]
        for place, sign in ((self.cells[unit], -1), (cell, 1)):
            self.excess[place][features] += sign * values
            self.holders[place][features] += sign
        self.cells[unit] = cell

    def move_all(self, units: IntArray, cells: IntArray) -> None:
        lengths = self._lengths[units]
        entries = spans(self.holdings.starts[units], lengths)
        for places, sign in ((self.cells[units], -1), (cells, 1)):
            at = places.repeat(lengths), self.holdings.features[entries]
            np.add.at(self.excess, at, sign * self._values[entries])
            np.add.at(self.holders, at, sign)
        self.cells[units] = cells

    def fill_empty_cells(self) -> None:
        """Give each empty cell the smallest unit that another can spare. The search then keeps it filled."""
        for cell in (self.holders[:, 0] == 0).nonzero()[0].tolist():
            if len(spare := (self.holders[self.cells, 0] > 1).nonzero()[0]):
                self.move(spare[self.holdings.sizes[spare].argmin()], cell)

    def spare(self, a: int, b: int) -> BoolArray:
        """Mark the owed features that one of two cells lacks and the other can spare."""
        first, second = self.holders[a], self.holders[b]
        return (first * second == 0) & (first + second > 1) & (self.absence > 0)

    def dot(self, units: IntArray, vector: FloatArray) -> FloatArray:
        """Return the product of each unit's scaled counts with a vector of whole numbers."""
        if self._dense is not None:
            return self._dense.take(units, axis=0) @ vector
        lengths = self._lengths[units]
        entries = spans(self.holdings.starts[units], lengths)
        terms = self._values[entries] * vector[self.holdings.features[entries]]
        return np.add.reduceat(terms, lengths.cumsum() - lengths)

    def rows(self, units: IntArray) -> tuple[FloatArray, IntArray | slice]:
        """Return the units' scaled counts as a dense table, and the features that its columns stand for."""
        if self._dense is not None:
            return self._dense.take(units, axis=0), slice(None)
        lengths = self._lengths[units]
        entries = spans(self.holdings.starts[units], lengths)
        features = self.holdings.features[entries]
        used = np.full(self.holdings.width, self.holdings.width <= _DENSE)
        used[0] = used[features] = True
        columns = used.cumsum() - 1
        rows = np.zeros((len(units), columns[-1] + 1))
        rows[np.arange(len(units)).repeat(lengths), columns[features]] = self._values[entries]
        return rows, used.nonzero()[0]
