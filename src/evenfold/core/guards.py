"""What the search may not trade for a lower error. In order: no cell is empty, sizes stay near, labels reach all."""

from collections.abc import Callable

import numpy as np

from evenfold.core.arrays import BoolArray, FloatArray, IntArray
from evenfold.core.sizes import Layout

# Each outweighs all below it, and the least outweighs any change in squared error.
_ABSENT, _ROW_ASTRAY, _EMPTY = 2.0**56, 2.0**76, 2.0**116

Guard = Callable[[FloatArray, FloatArray, IntArray], None]


class Guards:
    def __init__(self, layout: Layout, classes: BoolArray, state: IntArray, sizes: IntArray, grouped: bool) -> None:
        rows, units = state[:, :, 0].sum(axis=1)
        # Many rare labels would otherwise pull every unit into the largest cell, where they do the least harm.
        self.slack = np.maximum(np.array(layout.sizes) // 200, -(-rows // units))
        self.grouped = grouped
        self.owed = classes & (state[1].sum(axis=0) >= len(layout.sizes))
        self.owed[0] = False

    def _astray(self, excess: FloatArray, cell: int | slice) -> FloatArray:
        return np.maximum(np.abs(excess) - self.slack[cell], 0)

    def in_trouble(self, row_excess: FloatArray, holders: IntArray) -> BoolArray:
        """Mark the cells that break a guard."""
        return (self._astray(row_excess, slice(None)) > 0) | (holders[:, 0] == 0) | ((holders == 0) & self.owed).any(1)

    def penalty(self, row_excess: FloatArray, holders: IntArray) -> float:
        absent = holders == 0
        astray = self._astray(row_excess, slice(None)).sum()
        return float(_EMPTY * absent[:, 0].sum() + _ROW_ASTRAY * astray + _ABSENT * (absent & self.owed).sum())

    def needs(self, a: int, b: int, holders: IntArray) -> BoolArray | None:
        """Mark the features that one cell lacks and the other can spare, if there are any."""
        needy = (holders[a] * holders[b] == 0) & (holders[a] + holders[b] > 1)
        needy[1:] &= self.owed[1:]
        return needy if needy.any() else None

    def between(
        self, a: int, b: int, rows_a: FloatArray, rows_b: FloatArray, features: IntArray | slice, row_scale: float
    ) -> Guard:
        """Return a function that adds, to the cost of swapping each pair of candidates, its change in penalty."""
        sent = (rows_a[:, :1] - rows_b[:, 0]) / row_scale if self.grouped else np.zeros(1)
        most = np.abs(sent).max()
        owed = self.owed[features]

        def guard(costs: FloatArray, excess: FloatArray, holders: IntArray) -> None:
            change: FloatArray | float = 0.0
            for cell, leaving, arriving, sign in ((a, rows_a, rows_b, -1), (b, rows_b, rows_a, 1)):
                now = excess[cell, 0] / row_scale
                if abs(now) + most > self.slack[cell]:
                    change += _ROW_ASTRAY * (self._astray(now + sign * sent, cell) - self._astray(now, cell))
                held = holders[cell, features]
                for weight, scarce in (
                    (_EMPTY, np.arange(int(held[0] <= 1))),
                    (_ABSENT, (owed & (held <= 1)).nonzero()[0]),
                ):
                    if len(scarce):
                        gone = (held[scarce] == (leaving[:, scarce] > 0)).astype(float)
                        absent = gone @ (arriving[:, scarce] == 0).T - np.count_nonzero(held[scarce] == 0)
                        change += weight * (absent if cell == a else absent.T)
            costs += change

        return guard
