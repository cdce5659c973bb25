"""The cells that are settled before any dealing: by a lock, by a pin, or by a tie to a row that has one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, code_type
from evenfold.core.sizes import ANY_FOLD, IN_UNUSED, NEW, TRAIN, UNUSED, Layout
from evenfold.errors import SplitError, option
from evenfold.tables.roles import Inputs
from evenfold.ties.base import Sets
from evenfold.ties.ids import pinned_rows


def pinned_cell(part: str, layout: Layout) -> int:
    return ANY_FOLD if part == TRAIN and layout.folds else layout.cells_of(part).start


def with_pins(kept: IntArray | None, inputs: Inputs, layout: Layout, units: Sets) -> IntArray:
    """Give each pinned row's cell to its whole unit."""
    kept = np.full(inputs.rows, NEW, code_type(len(layout.sizes))) if kept is None else kept.copy()
    owners = np.full(inputs.rows, -1)
    pinned = pinned_rows(inputs)
    parts = list(pinned)
    for number, (part, rows) in enumerate(pinned.items()):
        # A row that the lock has left out, to cut a tie, need not follow its unit.
        rows |= units.spread(rows) & (kept != (layout.held.index(UNUSED) if UNUSED in layout.held else IN_UNUSED))
        cell, here = pinned_cell(part, layout), np.isin(kept, layout.cells_of(part))
        here |= (kept == ANY_FOLD) & (part == TRAIN)
        if (elsewhere := rows & (kept != NEW) & ~here).any():
            row = int(elsewhere.argmax())
            raise pin_clash_error(part, inputs.pin[0].locate(row), parts[owners[row]] if owners[row] >= 0 else None)
        kept[rows & ~here], owners[rows] = cell, number
    return kept


def pin_clash_error(part: str, where: str, other: str | None) -> SplitError:
    if other is None:
        return SplitError(
            f"{option('pin')} sends {where} to {part}, but the lock has it elsewhere",
            "known rows never move: leave out that pin, or start another lock",
        )
    return SplitError(
        f"{option('pin')} sends {where} to both {other} and {part}, itself or through rows that it is tied to",
        "pin each group to one part only",
    )


@dataclass(frozen=True)
class Followed:
    kept: IntArray
    apart: BoolArray  # The rows of the sets that a lock holds in several cells. All of them have a cell.


def follow(kept: IntArray, ties: Sets, layout: Layout) -> Followed:
    """Give new rows the cell of the rows that they are tied to.

    Where those are in several cells, new rows take the last, which is train if any is.
    """
    theirs, first = kept[ties.rows], layout.first_train
    settled = (theirs >= 0) | (theirs == ANY_FOLD)
    # Twice the cell, so that "train, in any fold" has a place of its own just before the folds.
    order = np.where(theirs == ANY_FOLD, 2 * first - 1, 2 * theirs.astype(np.int32))[settled]
    sets, folded = ties.sets[settled], order != 2 * first - 1
    last, lowest = np.full(ties.count, 2 * NEW), np.full(ties.count, 2 * len(layout.sizes))
    np.maximum.at(last, sets, order)
    np.minimum.at(lowest, sets[folded], order[folded])
    torn = (lowest < last)[ties.sets]
    cell = np.where(last == 2 * first - 1, ANY_FOLD, last // 2)[ties.sets]
    follows = (theirs == NEW) | ((theirs == ANY_FOLD) & (cell >= first))
    kept, apart = kept.copy(), np.zeros(len(kept), bool)
    kept[ties.rows[follows]] = cell[follows]
    apart[ties.rows[torn]] = True
    return Followed(kept, apart)


def renumbered(cells: IntArray, old: Layout, new: Layout) -> IntArray:
    """Return the same places in another layout. Rows of a part that it lacks are IN_UNUSED."""
    return cell_map(old.cell_names, new)[cells]


def cell_map(names: Sequence[str], new: Layout) -> IntArray:
    """Return the new number of each named cell, and after those, what IN_UNUSED, ANY_FOLD and NEW become."""
    numbers = {name: cell for cell, name in enumerate(new.cell_names)}
    found = [numbers.get(name, IN_UNUSED) for name in (*names, UNUSED)]
    return np.array([*found, ANY_FOLD, NEW], code_type(len(new.sizes)))
