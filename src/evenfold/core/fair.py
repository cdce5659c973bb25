"""Hold-outs in which every group has the same chance.

A search for one balanced test set never picks the extreme groups, and so flatters every score. Here the groups are
dealt into as many cells of the test's size as fit, all of those are balanced, and the seed picks one.
"""

from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, code_type
from evenfold.core.balance import ALWAYS_MOVABLE, balance
from evenfold.core.goal import Goal
from evenfold.core.ranks import Stream, subseed
from evenfold.core.search import mend, search
from evenfold.core.sizes import even_sizes
from evenfold.core.units import Holdings

_MOST_CELLS = 20  # A smaller part is drawn in two steps, since a search among many cells is slow.
_MANY_GROUPS = 30  # In a cell with this many, a search can meet any size or share by changing just a few.
_NEARLY_EXACT = 2  # Rows. Each draw rounds by itself, so their sum may be off by this much.
_ALIKE = 0.01  # Cells whose sizes differ by less than this share attract the same groups.
_ROOM = 1.25  # A group fits a part if it has no more than this many times the part's rows, or its share of a class.
_MORE_ROOM, _USUAL = 2, 4  # Of a class it may have this much, if that is at most so many times the mean group's.


def needs_fairness(goal: Goal, unit_count: int) -> bool:
    """Among very many groups a search moves too few to favour any, and `tolerance=0` asks for balance alone."""
    return goal.grouped and bool(goal.layout.held) and goal.tolerance > 0 and unit_count <= ALWAYS_MOVABLE


def balance_fairly(holdings: Holdings, ranks: IntArray, goal: Goal, seed: int) -> tuple[IntArray, IntArray]:
    """Return what `balance` does. Each held-out part is drawn in turn from the units that are left."""
    layout = goal.layout
    cells = np.full(len(holdings), layout.first_train, code_type(len(layout.sizes)))
    skewed = np.zeros(holdings.width, bool)
    for cell in range(layout.first_train):
        left = cells == layout.first_train
        pool = left & _fits(holdings, goal, cell)
        if holdings.sizes[pool].sum() <= layout.sizes[cell] or np.count_nonzero(left) < len(layout.sizes) - cell:
            return balance(holdings, ranks, goal, seed)  # There is nothing to choose from.
        skewed |= _skewed(holdings, goal, pool, left)
        draw = _Draw(holdings, ranks, goal, subseed(subseed(seed, Stream.FAIR), cell))
        cells[draw.pick(pool, layout.sizes[cell])] = cell
    train = cells == layout.first_train
    if layout.folds and np.count_nonzero(train) >= layout.folds:
        folds = even_sizes(int(holdings.sizes[train].sum()), layout.folds)
        cells[train] += _Draw(holdings, ranks, goal, seed).deal(train, folds)
    state = holdings.by_cell(cells, len(layout.sizes))
    return (search if _may_search(goal, state, skewed) else mend)(holdings, cells, state, goal, seed)


def _may_search(goal: Goal, state: IntArray, skewed: BoolArray) -> bool:
    """Say whether the drawn parts should be improved, which costs little fairness only if they have many groups.

    It is worth that if a swap or two would make every class exact, or if groups that do not fit have skewed one.
    """
    held = slice(goal.layout.first_train)
    roomy = state[1, held, :1] >= _MANY_GROUPS
    nearly_exact = roomy.all() and goal.classes.all() and np.abs(state[0] - goal.targets).max() <= _NEARLY_EXACT
    return bool(nearly_exact or (goal.missed(state[0])[held] & roomy & skewed & goal.classes).any())


def _fits(holdings: Holdings, goal: Goal, cell: int) -> BoolArray:
    """Mark the units that a cell has room for. A unit fits by a count if it holds no more than the smallest does."""
    least, holders = np.full(holdings.width, np.inf), np.bincount(holdings.features, minlength=holdings.width)
    np.minimum.at(least, holdings.features, holdings.counts)
    least[holders < 2] = 0  # A label's only holder stays in train.
    share, usual = np.maximum(goal.shares[cell], least), _USUAL * goal.totals / np.maximum(holders, 1)
    room = np.where(goal.classes, np.clip(usual, _ROOM * share, _MORE_ROOM * share), np.inf)
    by_size = holdings.sizes <= _ROOM * max(goal.layout.sizes[cell], least[0])
    by_all = by_size & np.logical_and.reduceat(holdings.counts <= room[holdings.features], holdings.starts[:-1])
    return by_all if 2 * holdings.sizes[by_all].sum() > holdings.sizes[by_size].sum() else by_size


def _skewed(holdings: Holdings, goal: Goal, pool: BoolArray, left: BoolArray) -> BoolArray:
    """Mark the features whose share of the pool is not their share of all that is left."""
    in_pool, in_all = _totals(holdings, pool), _totals(holdings, left)
    expected = in_all * (in_pool[0] / in_all[0])
    return (in_pool > 0) & (np.abs(in_pool - expected) > goal.tolerance * expected)


def _totals(holdings: Holdings, chosen: BoolArray) -> IntArray:
    return holdings.by_cell(chosen, 2)[0, 1]


@dataclass(frozen=True)
class _Draw:
    holdings: Holdings
    ranks: IntArray
    goal: Goal
    seed: int

    def deal(self, pool: BoolArray, sizes: tuple[int, ...]) -> IntArray:
        """Return a cell for each unit of the pool, so that all cells are like the pool."""
        goal = self.goal.of_cells(sizes, _totals(self.holdings, pool), self.seed)
        return balance(self.holdings.select(pool), self.ranks[pool], goal, self.seed)[0]

    def pick(self, pool: BoolArray, size: int) -> BoolArray:
        """Mark units of the pool with about `size` rows in all, each with a chance of `size` over the pool's rows."""
        rows, units = int(self.holdings.sizes[pool].sum()), int(np.count_nonzero(pool))
        again = _Draw(self.holdings, self.ranks, self.goal, subseed(self.seed, Stream.FAIR))
        if size <= 0 or size >= rows or units < 2:
            return pool & (2 * size >= rows)
        if 2 * size > rows:
            return pool & ~again.pick(pool, rows - size)
        count = min(round(rows / size), units)
        if count > _MOST_CELLS:
            return again.pick(self.pick(pool, size * (count // (_MOST_CELLS // 2))), size)

        picked = np.zeros(len(pool), bool)
        if count == units or abs((rows - size) / (count - 1) - size) <= _ALIKE * size:
            sizes, seat = list(even_sizes(rows, count)), again.seed % count
            # Among few groups, a cell that is larger by a single row would always get the largest.
            if units >= _MANY_GROUPS * count:
                sizes = list(even_sizes(rows - size, count - 1))
                sizes.insert(seat, size)
            picked[pool] = self.deal(pool, tuple(sizes)) == seat
            return picked

        # The rows left over make a smaller cell. It is picked as often as any, and then topped up from the others.
        count, spare = divmod(rows, size)
        cells = self.deal(pool, (size,) * count + (spare,))
        takes_spare = again.seed % rows < size
        picked[pool] = cells == (count if takes_spare else again.seed // rows % count)
        if takes_spare:
            picked |= again.pick(pool & ~picked, size - int(self.holdings.sizes[picked].sum()))
        return picked
