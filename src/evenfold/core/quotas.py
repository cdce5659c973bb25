"""How many rows of each class go to each cell: a table with exact margins, rounded cell by cell."""

from dataclasses import dataclass

import numpy as np

from evenfold.core import rounding
from evenfold.core.arrays import IntArray
from evenfold.core.flow import WALL, settle
from evenfold.core.ranks import Stream, draws, subseed
from evenfold.core.sizes import Layout

FEW_CLASSES = 50

# What one more row in a cell is worth. Each preference outweighs any sum of those below it.
_IN_TRAIN, _IN_PART, _IN_FOLD, _ONE_ROW = 1 << 42, 1 << 34, 1 << 26, 1 << 17
_HALF = rounding.ONE // 2


def quotas(
    class_sizes: IntArray, layout: Layout, seed: int, *, ordered: bool = False, kept: IntArray | None = None
) -> IntArray:
    """Return a classes-by-cells table in which each count is its share rounded down or up.

    `ordered` classes are steps along a number line, so their rounding is carried from one to the next. `kept` counts
    rows that a lock has placed: no entry falls below it, and the rest come as near to their shares as they can.
    """
    if len(class_sizes) == 1 and kept is None:
        return np.array([layout.sizes])
    few = not ordered and len(class_sizes) <= FEW_CLASSES
    if few and kept is None and len(layout.held) == 1 and not layout.folds:
        return _two_parts(class_sizes.tolist(), layout, seed)
    noise = draws(seed, Stream.QUOTAS, 3 * len(class_sizes)).reshape(3, -1)
    shuffled = noise[0].argsort(kind="stable")  # Ties go to the first class, so which is first must be random.
    columns = _Columns.of(layout, merge=kept is None)
    floor = np.zeros((len(class_sizes), len(columns.goals)), np.int64) if kept is None else kept
    walk = slice(None) if ordered else shuffled

    table = class_sizes[:, None]
    if len(columns.goals) > 1:
        need = rounding.fixed_shares(class_sizes, columns.goals, noise[1])
        if kept is not None:
            need = rounding.water_fill(need - (kept << rounding.BITS))
        table = floor.copy()  # Few classes start from the nearest rounding, with halves going either way.
        table[walk] += (
            rounding.round_rows(need[walk], _HALF - (noise[2] & 1)) if few else rounding.round_carried(need[walk], seed)
        )
        free = shuffled if kept is None else shuffled[(class_sizes > kept.sum(axis=1))[shuffled]]
        prices = _Prices(class_sizes[free], columns, None if few else table[free], keep_in_train=not ordered)
        goals = columns.goals - table.sum(axis=0) + table[free].sum(axis=0)
        table[free] = settle(table[free], floor[free], goals, columns.in_train, prices, stop_at_walls=few)

    result = np.empty((len(class_sizes), len(layout.sizes)), np.int64)
    for column, cells in enumerate(columns.cells):
        if len(cells) == 1:
            result[:, cells[0]] = table[:, column]
        else:
            spread = np.empty((len(class_sizes), len(cells)), np.int64)
            spread[walk] = _deal_at_random(table[walk, column], len(cells), subseed(seed, column))
            result[:, cells] = spread
    return result


def _two_parts(class_sizes: list[int], layout: Layout, seed: int) -> IntArray:
    """The commonest request needs no flow: the held-out part rounds up the classes that gain most by it."""
    held, rows, ties = layout.sizes[0], sum(layout.sizes), subseed(seed, Stream.QUOTAS)
    counts, claims = [], []
    for place, size in enumerate(class_sizes):
        down, rest = divmod(size * held, rows)
        counts.append([down, size - down])
        claims.append((rest > 0, size - down > 1, down == 0, rest, subseed(ties, place), place))
    for *_, place in sorted(claims, reverse=True)[: held - sum(down for down, _ in counts)]:
        counts[place] = [counts[place][0] + 1, counts[place][1] - 1]
    return np.array(counts)


@dataclass(frozen=True)
class _Columns:
    """Cells of one size on one side of train are alike, so they are solved as one column and dealt out after."""

    cells: list[list[int]]
    goals: IntArray
    in_train: IntArray

    @classmethod
    def of(cls, layout: Layout, merge: bool) -> "_Columns":
        alike: dict[tuple[int, bool], list[int]] = {}
        for cell, size in enumerate(layout.sizes):
            alike.setdefault((size if merge else cell, cell >= layout.first_train), []).append(cell)
        goals = [layout.sizes[cells[0]] * len(cells) for cells in alike.values()]
        return cls(list(alike.values()), np.array(goals), np.array([int(in_train) for _, in_train in alike]))


class _Prices:
    """The cost of one more row of each class in each column, and (last) in train as a whole. It never falls."""

    def __init__(self, class_sizes: IntArray, columns: _Columns, drawn: IntArray | None, keep_in_train: bool) -> None:
        widths = [len(cells) for cells in columns.cells]
        self.widths = np.array([*widths, 1])
        rows = int(columns.goals.sum())
        sizes = np.array([*columns.goals, columns.goals @ columns.in_train]) // self.widths
        self.down, rest = np.divmod(class_sizes[:, None] * sizes, rows)
        self.up = self.down + (rest > 0)
        self.counted = np.array([1] * len(widths) + [0])
        self.drawn = None if drawn is None else np.column_stack([drawn, drawn[:, 0]])
        self.offset = (self.down * _ONE_ROW + rest * _ONE_ROW // rows) if drawn is None else self.down
        presence = [(_IN_FOLD if in_train else _IN_PART) * (drawn is None) for in_train in columns.in_train]
        self.first_row = np.array([*presence, _IN_TRAIN * keep_in_train])

    def __call__(self, counts: IntArray) -> IntArray:
        each = counts // self.widths
        # Either the growth of the squared error, or the step toward or away from what was drawn.
        price = each * _ONE_ROW - self.offset + _ONE_ROW // 2 if self.drawn is None else 2 * (counts - self.drawn) + 1
        walls = (each >= self.up).view(np.int8) - (each < self.down).view(np.int8)
        return price * self.counted - (each <= 0) * self.first_row + walls * np.int64(WALL)


def deal_round(counts: IntArray, width: int) -> IntArray:
    """Deal each class's rows round `width` cells, going on where the class before stopped."""
    first = (counts.cumsum() - counts)[:, None]
    return (counts[:, None] + (width - 1) - (np.arange(width) - first) % width) // width


def _deal_at_random(counts: IntArray, width: int, seed: int) -> IntArray:
    """The seats are shuffled whenever a class starts a new round, or neighbours would always share cells in one way."""
    seating = ((counts.cumsum() - counts) % width == 0).cumsum() - 1
    seats = draws(seed, Stream.SPREAD, (int(seating[-1]) + 1) * width).reshape(-1, width).argsort(kind="stable")
    return deal_round(counts, width)[np.arange(len(counts))[:, None], seats[seating]]
