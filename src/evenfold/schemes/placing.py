"""Deal rows that are in this process's memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import IntArray, code_type, cross_tally, look_up, positions_of, tally
from evenfold.core.balance import Improve, balance
from evenfold.core.cuts import cut
from evenfold.core.fair import balance_fairly
from evenfold.core.goal import Goal
from evenfold.core.sizes import ANY_FOLD, NEW, Layout, even_sizes
from evenfold.core.units import Holdings, Labels, count_labels, number_units
from evenfold.schemes.dealing import deal
from evenfold.ties.base import Sets
from evenfold.ties.units import Units, joint_ranks


@dataclass(frozen=True)
class Placement:
    cells: IntArray
    counts: IntArray  # Features by cells. Feature 0 is the number of rows, and the columns' labels follow.
    goal: Goal | None = None  # Set if it took one search.


def place(
    units: Units,
    columns: Sequence[Labels],
    layout: Layout,
    seed: int,
    tolerance: float,
    kept: IntArray | None = None,
    copies: Sets | None = None,
) -> Placement:
    """Give each row a cell.

    `kept` has the cells that are settled already, and NEW or ANY_FOLD for the other rows. `copies` may tie rows
    that `units` leaves single.
    """
    if kept is not None and (kept == ANY_FOLD).any():
        return _place_parts_then_folds(units, columns, layout, seed, tolerance, kept, copies)
    crowd = _Crowd(units, columns, kept, copies)
    dealt = deal(crowd, layout, seed, tolerance)
    assert crowd.cells is not None
    return Placement(crowd.cells, dealt.counts, dealt.goal)


def _place_parts_then_folds(
    units: Units,
    columns: Sequence[Labels],
    layout: Layout,
    seed: int,
    tolerance: float,
    kept: IntArray,
    copies: Sets | None,
) -> Placement:
    first = layout.first_train
    cells = np.where(kept == ANY_FOLD, first, np.minimum(kept, first)).astype(code_type(len(layout.sizes)))
    if (cells == NEW).any():
        cells[:] = place(units, columns, layout.unfolded, seed, tolerance, cells, copies).cells
    train = cells == first
    if layout.folds and (rows := int(np.count_nonzero(train))) >= layout.folds:
        folds = Layout((), even_sizes(rows, layout.folds), layout.folds)
        known = np.maximum(kept[train] - first, NEW)
        labels, ties = [column.among(train) for column in columns], copies and copies.among(train)
        cells[train] += place(units.among(train), labels, folds, seed, tolerance, known, ties).cells
    return Placement(cells, count_labels(columns, cells, len(layout.sizes)))


class _Crowd:
    """See `dealing.Crowd`. `cells` is None until some row has one."""

    def __init__(self, units: Units, labels: Sequence[Labels], kept: IntArray | None, copies: Sets | None) -> None:
        self.units, self.labels, self.copies = units, labels, copies
        self.cells = None if kept is None or (kept == NEW).all() else kept.copy()
        self.grouped, self.has_copies, self.unit_count = units.of_row is not None, copies is not None, len(units)

    @property
    def is_fresh(self) -> bool:
        return self.cells is None

    def kept_by_class(self, cell_count: int) -> IntArray:
        assert self.cells is not None
        if not self.labels:
            return tally(self.cells + 1, cell_count + 1)[None, 1:]
        return cross_tally(self.labels[0].codes, self.cells + 1, (len(self.labels[0].totals), cell_count + 1))[:, 1:]

    def cut(self, quota: IntArray) -> None:
        ranks, codes = self.units.row_ranks, self.labels[0].codes if self.labels else None
        if self.cells is None:
            self.cells = cut(ranks, codes, quota)
        elif len(new := positions_of(self.cells == NEW)):
            self.cells[new] = cut(ranks[new], None if codes is None else codes[new], quota)

    def balance(self, goal: Goal, seed: int, fairly: bool) -> IntArray:
        of_row, ranks = self.units.numbered()
        holdings = Holdings.of(of_row, len(ranks), self.labels)
        if self.cells is None:
            cells, counts = (balance_fairly if fairly else balance)(holdings, ranks, goal, seed)
        else:
            cells = np.empty(len(ranks), self.cells.dtype)
            cells[of_row] = self.cells
            new = cells == NEW
            kept = holdings.select(~new).by_cell(cells[~new], len(goal.targets))
            cells[new], counts = balance(holdings.select(new), ranks[new], goal, seed, kept)
        self.cells = look_up(cells, of_row)
        return counts

    def place_copies(self, goal: Goal, seed: int, improve: Improve) -> None:
        assert self.copies is not None
        cell_count, copies, kept = len(goal.targets), self.copies, None
        if self.cells is None:
            self.cells = np.full(len(self.units), NEW, code_type(cell_count))
        else:
            kept = np.stack([count_labels(self.labels, self.cells + 1, cell_count + 1).T[1:]] * 2)
        new, tied = self.cells[copies.rows] == NEW, np.zeros(len(self.cells), bool)
        tied[copies.rows[new]] = True
        if new.any():
            of_set, ranks = number_units(joint_ranks(self.units.row_ranks[copies.rows], copies.sets)[copies.sets[new]])
            holdings = Holdings.of(of_set, len(ranks), [column.among(tied) for column in self.labels])
            self.cells[tied] = balance(holdings, ranks, goal, seed, kept, improve)[0][of_set]
