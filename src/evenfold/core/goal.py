"""What a search aims at. Its tables are cells by features; feature 0 is the number of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenfold.core.arrays import BoolArray, FloatArray, IntArray
from evenfold.core.quotas import quotas
from evenfold.core.ranks import Stream, draws, subseed
from evenfold.core.sizes import Layout
from evenfold.core.units import Labels


@dataclass(frozen=True)
class Goal:
    columns: Sequence[Labels]
    layout: Layout
    totals: IntArray
    targets: FloatArray
    classes: BoolArray  # Features that are classes or tags, and so should reach every cell.
    tolerance: float
    grouped: bool  # Otherwise every unit is one row, and sizes stay exact.

    @classmethod
    def of(cls, columns: Sequence[Labels], layout: Layout, seed: int, tolerance: float, grouped: bool) -> "Goal":
        """Of each column, only the totals and the kind are read."""
        blocks = [np.array([layout.sizes], float)]
        for index, column in enumerate(columns):
            if column.rows is None:
                blocks.append(quotas(column.totals, layout, subseed(seed, index), ordered=column.ordered).astype(float))
            else:
                blocks.append(_tag_targets(column.totals, layout, subseed(seed, index)))
        totals = np.concatenate([[sum(layout.sizes)], *(column.totals for column in columns)])
        classes = np.concatenate([[True], *(np.full(len(column.totals), not column.ordered) for column in columns)])
        return cls(columns, layout, totals, np.vstack(blocks).T.copy(), classes, tolerance, grouped)

    def of_cells(self, sizes: tuple[int, ...], totals: IntArray, seed: int) -> "Goal":
        """Return the goal of dividing some of the rows, which hold `totals`, among other cells."""
        pieces = np.split(totals[1:], np.cumsum([len(column.totals) for column in self.columns]))
        columns = [replace(column, totals=piece) for column, piece in zip(self.columns, pieces, strict=False)]
        return Goal.of(columns, Layout((), sizes, len(sizes)), seed, self.tolerance, self.grouped)

    @cached_property
    def shares(self) -> FloatArray:
        return np.outer(self.layout.sizes, self.totals) / self.totals[0]

    def missed(self, counts: IntArray | FloatArray) -> BoolArray:
        """Mark the counts that are off their share by more than rounding and more than the tolerance."""
        error = np.abs(counts - self.shares)
        return (error >= 1) & (error > self.tolerance * self.shares)


def _tag_targets(totals: IntArray, layout: Layout, seed: int) -> FloatArray:
    """Round each tag alone among the parts; folds then share train's count, and the search picks who gets more."""
    sizes = np.array(layout.sizes)
    train = sizes[layout.first_train :]
    parts = np.append(sizes[: layout.first_train], train.sum())
    table, rest = np.divmod(totals[:, None] * parts, parts.sum())
    urgency = rest + (table == 0) * parts.sum() * (1 + (np.arange(len(parts)) == layout.first_train))
    ties = draws(seed, Stream.TAGS, table.size).reshape(table.shape)
    table += np.lexsort((ties, -urgency)).argsort(kind="stable") < (totals - table.sum(axis=1))[:, None]
    return np.hstack([table[:, :-1], table[:, -1:] * train / train.sum()])
