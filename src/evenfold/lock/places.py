"""A place is a part, or a fold of train. Unlike a cell, it has the same number in every run under a lock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, code_type
from evenfold.core.sizes import ANY_FOLD, IN_UNUSED, NEW, TRAIN, UNUSED, Layout
from evenfold.errors import SplitError
from evenfold.options import MAX_LOCKED_FOLDS

# Held-out parts are numbered from 1, and fold f is TRAINING + 1 + f. The highest of several places cannot leak.
ASIDE, TRAINING = 0, 120
PLACE = np.int16
PLACE_COUNT = TRAINING + 1 + MAX_LOCKED_FOLDS


@dataclass(frozen=True)
class Places:
    """The parts other than train, in the order of their numbers."""

    held: tuple[str, ...] = (UNUSED,)

    def including(self, parts: Iterable[str]) -> "Places":
        return Places(tuple(dict.fromkeys([*self.held, *(part for part in parts if part != TRAIN)])))

    def number(self, part: str, fold: int = -1) -> int:
        return TRAINING + 1 + fold if part == TRAIN else self.held.index(part)

    def part(self, place: int) -> str:
        return TRAIN if place >= TRAINING else self.held[place]

    def name(self, place: int) -> str:
        return f"fold {fold_of(place)}" if place > TRAINING else self.part(place)

    def of_cells(self, layout: Layout, with_folds: bool) -> IntArray:
        """Return the place of each cell."""
        cells = zip(layout.cell_parts, layout.cell_folds, strict=True)
        return np.array([self.number(part, fold if with_folds else -1) for part, fold in cells], PLACE)

    def to_cells(self, layout: Layout, used: Sequence[int]) -> IntArray:
        """Return the cell of each place, with NEW last. Refuse a layout that lacks one of the `used` places."""
        cells = np.full(PLACE_COUNT + 1, NEW, code_type(len(layout.sizes)))
        cells[[ASIDE, TRAINING]] = IN_UNUSED, ANY_FOLD
        places = self.including(layout.held).of_cells(layout, with_folds=True)
        cells[places[places < PLACE_COUNT]] = np.flatnonzero(places < PLACE_COUNT)
        if lacking := [self.name(place) for place in used if cells[place] == NEW]:
            raise SplitError(f"the lock has rows in `{lacking[0]}`, and this split has no such part", "pass all rows")
        return cells


def fold_of(place: int) -> int:
    return max(place - TRAINING - 1, -1)


def agree(claimed: IntArray, settled: IntArray) -> BoolArray:
    """Mark the claims that are met: by that very place, or by any fold where only train is claimed."""
    return (claimed == settled) | ((claimed == TRAINING) & (settled > TRAINING))
