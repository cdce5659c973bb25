"""A cell for each unit: within quotas where rows are free, and by a search where they are not.

`deal` decides, from counts alone. A `Crowd` supplies the counts and applies the decisions, in memory or on Spark.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.core.balance import Improve
from evenfold.core.fair import needs_fairness
from evenfold.core.goal import Goal
from evenfold.core.quotas import quotas
from evenfold.core.room import make_room
from evenfold.core.sizes import Layout
from evenfold.core.units import Labels
from evenfold.errors import SplitError
from evenfold.values.numbers import FINE

MAX_COUNTS, MAX_SEARCHED_FOLDS = 15_000_000, 1000  # A count takes about 25 bytes while it is worked out.
_COARSE = 64  # The most strata of a numeric column that a search balances.
_FEW_SINGLES = 0.1  # With a smaller share of single rows, copies are balanced like groups.


class Crowd(Protocol):
    """Rows in units, with labels. Some may have a cell already; each method gives cells only to the others."""

    labels: Sequence[Labels]  # Only their totals and kinds are read.

    @property
    def grouped(self) -> bool:
        """Whether any unit has several rows, copies aside."""

    @property
    def has_copies(self) -> bool: ...

    @property
    def unit_count(self) -> int: ...

    @property
    def is_fresh(self) -> bool:
        """Whether no row has a cell."""

    def kept_by_class(self, cell_count: int) -> IntArray:
        """Return the rows that have a cell, by the class of the one column (or as one class) and by cell."""

    def cut(self, quota: IntArray) -> None:
        """Fill these quotas, classes by cells, in order of rank."""

    def balance(self, goal: Goal, seed: int, fairly: bool) -> IntArray:
        """Take the steps of `core.balance` or `core.fair`. Return the rows of each feature in each cell."""

    def place_copies(self, goal: Goal, seed: int, improve: Improve) -> None:
        """Take the steps of `core.balance` for the sets of copies alone."""


@dataclass(frozen=True)
class Dealt:
    counts: IntArray  # Features by cells. Feature 0 is the number of rows, and the columns' labels follow.
    goal: Goal | None = None  # Set if it took a search.


def deal(crowd: Crowd, layout: Layout, seed: int, tolerance: float) -> Dealt:
    """Give each row a cell. Copies go first, so that single rows can then make every count exact."""
    labels = crowd.labels
    searched = _needs_search(labels, layout, crowd.grouped)
    goal = Goal.of(labels, layout, seed, tolerance, crowd.grouped) if searched or crowd.has_copies else None
    if goal and crowd.has_copies:
        crowd.place_copies(goal, seed, make_room)
    if goal and searched:
        fairly = crowd.is_fresh and needs_fairness(goal, crowd.unit_count)
        return Dealt(crowd.balance(goal, seed, fairly).T, goal)
    totals = labels[0].totals if labels else np.array([sum(layout.sizes)])
    kept = None if crowd.is_fresh else crowd.kept_by_class(len(layout.sizes))
    quota = quotas(totals, layout, seed, ordered=bool(labels and labels[0].ordered), kept=kept)
    crowd.cut(quota if kept is None else quota - kept)
    return Dealt(np.concatenate([quota.sum(axis=0, keepdims=True), quota]) if labels else quota)


def singles_suffice(rows: int, copies: int, cells: int) -> bool:
    """Say whether, beside this many rows in sets of copies, there are single rows enough to fill every cell."""
    return rows - copies >= max(_FEW_SINGLES * rows, cells)


def fineness(columns: int, rows: int, units: int, layout: Layout) -> int:
    """Return how many strata a numeric column gets: fewer where a search must balance them with few units."""
    if columns == 1 and units == rows:
        return FINE
    units_in_smallest_cell = units * min(layout.sizes) // rows
    return max(2, min(_COARSE, units_in_smallest_cell // (2 if units < rows else 1 + columns // 2)))


def _needs_search(columns: Sequence[Labels], layout: Layout, grouped: bool) -> bool:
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
