"""What a scheme returns: a cell for each row, and the folds."""

from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, look_up, positions_of
from evenfold.core.sizes import TRAIN, Layout
from evenfold.schemes.resamples import NO_FOLDS, Resamples
from evenfold.schemes.summary import Summary


@dataclass(frozen=True)
class Assignment:
    cells: IntArray
    summary: Summary
    resamples: Resamples = NO_FOLDS
    block: float | str | None = None  # As given, remembered by a lock, or chosen.

    @property
    def layout(self) -> Layout:
        return self.summary.layout

    def mask(self, part: str, rows: slice = slice(None)) -> BoolArray:
        first = self.layout.cells_of(part).start
        return self.cells[rows] >= first if part == TRAIN else self.cells[rows] == first

    def indices(self, part: str) -> IntArray:
        return positions_of(self.mask(part))

    def folds(self) -> IntArray:
        """Return each row's fold, -1 for none."""
        return look_up(np.array(self.layout.cell_folds), self.cells)
