"""A cell for each unit: within quotas where rows are free, and by a search where they are not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import IntArray, cross_tally, look_up, positions_of
from evenfold.core.balance import balance
from evenfold.core.cuts import cut
from evenfold.core.goal import Goal
from evenfold.core.quotas import quotas
from evenfold.core.sizes import Layout
from evenfold.core.units import Holdings, Labels
from evenfold.errors import SplitError
from evenfold.ties.units import Units
from evenfold.values.numbers import FINE

MAX_COUNTS, MAX_SEARCHED_FOLDS = 100_000_000, 1000


@dataclass(frozen=True)
class Placement:
    cells: IntArray
    counts: IntArray  # Features by cells. Feature 0 is the number of rows, and the columns' labels follow.
    goal: Goal | None = None  # These two are set if it took a search.
    holdings: Holdings | None = None


def fineness(columns: int, rows: int, units: int, layout: Layout) -> int:
    """Return how many strata a numeric column gets: fewer where a search must balance them with few units."""
    if columns == 1 and units == rows:
        return FINE
    return max(2, min(64, units * min(layout.sizes) // rows // (2 if units < rows else 1 + columns // 2)))


def needs_search(columns: Sequence[Labels], layout: Layout, grouped: bool) -> bool:
    """Say whether quotas alone are not enough, and refuse a table of counts too large to hold."""
    labels = sum(len(column.totals) for column in columns)
    if labels * len(layout.sizes) > MAX_COUNTS:
        raise SplitError(
            f"{labels:,} labels in {len(layout.sizes):,} parts and folds are more than {MAX_COUNTS:,} counts",
            "use fewer folds, or balance a coarser column",
        )
    searched = grouped or len(columns) > 1 or any(column.rows is not None for column in columns)
    if searched and layout.folds > MAX_SEARCHED_FOLDS:
        raise SplitError(
            f"groups, tags and several columns are balanced in at most {MAX_SEARCHED_FOLDS:,} folds",
            "use fewer, or model_selection.LeaveOneGroupOut",
        )
    return searched


def place(
    units: Units, columns: Sequence[Labels], layout: Layout, seed: int, tolerance: float, kept: IntArray | None = None
) -> Placement:
    """Give each row a cell. `kept` has the cells that a lock dictates, and -1 for the other rows."""
    grouped = units.of_row is not None
    if not needs_search(columns, layout, grouped):
        return _place_by_quota(units.row_ranks, columns[0] if columns else None, layout, seed, kept)
    of_row, ranks = units.numbered()
    holdings = Holdings.of(of_row, len(ranks), columns)
    goal = Goal.of(columns, layout, seed, tolerance, grouped)
    if kept is None:
        cells, counts = balance(holdings, ranks, goal, seed)
    else:
        cells = np.empty(len(ranks), kept.dtype)
        cells[of_row] = kept
        new = cells < 0
        before = holdings.select(~new).by_cell(cells[~new], len(layout.sizes))
        cells[new], counts = balance(holdings.select(new), ranks[new], goal, seed, before)
    return Placement(look_up(cells, of_row), counts.T, goal, holdings)


def _place_by_quota(
    ranks: IntArray, column: Labels | None, layout: Layout, seed: int, kept: IntArray | None
) -> Placement:
    codes, totals = (column.codes, column.totals) if column else (None, np.array([len(ranks)]))
    ordered = bool(column and column.ordered)
    if kept is None:
        quota = quotas(totals, layout, seed, ordered=ordered)
        cells = cut(ranks, codes, quota)
    else:
        codes = np.zeros(len(ranks), np.int8) if codes is None else codes
        before = cross_tally(codes, kept + 1, (len(totals), len(layout.sizes) + 1))[:, 1:]
        quota = quotas(totals, layout, seed, ordered=ordered, kept=before)
        cells, new = kept.copy(), positions_of(kept < 0)
        cells[new] = cut(ranks[new], codes[new], quota - before)
    return Placement(cells, np.concatenate([quota.sum(axis=0, keepdims=True), quota]) if column else quota)
