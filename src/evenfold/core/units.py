"""Units, the rows that must stay together, and how many rows of each label they hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenfold.core.arrays import (
    BoolArray,
    IntArray,
    code_type,
    cross_tally,
    renumber,
    run_starts,
    sort_in_place,
    spans,
    tally,
)
from evenfold.core.ranks import order


@dataclass(frozen=True)
class Labels:
    """One column to balance, as codes from 0. A row has one class; with `rows` it has any number of tags."""

    codes: IntArray
    totals: IntArray
    ordered: bool = False
    rows: IntArray | None = None

    def among(self, chosen: BoolArray) -> "Labels":
        """Return the labels of some rows, under the same codes."""
        if self.rows is None:
            return Labels(codes := self.codes[chosen], tally(codes, len(self.totals)), self.ordered)
        entries = chosen[self.rows]
        codes, rows = self.codes[entries], (chosen.cumsum() - 1)[self.rows[entries]]
        return Labels(codes, tally(codes, len(self.totals)), self.ordered, rows)


def count_labels(columns: Sequence[Labels], cells: IntArray, cell_count: int) -> IntArray:
    """Return a table of features by cells: the rows in each cell, and then those of each label."""
    tables = [tally(cells, cell_count)[None]]
    for column in columns:
        theirs = cells if column.rows is None else cells[column.rows]
        tables.append(cross_tally(column.codes, theirs, (len(column.totals), cell_count)))
    return np.concatenate(tables)


def number_units(ranks: IntArray) -> tuple[IntArray, IntArray]:
    """Make one unit of each distinct rank. Return each row's unit and the units' ranks, which ascend."""
    positions = order(ranks)
    ascending = ranks[positions]
    starts = run_starts(ascending)
    units = np.empty(len(ranks), code_type(len(ranks)))
    units[positions] = starts.cumsum(dtype=units.dtype) - 1
    return units, ascending[starts]


@dataclass(frozen=True)
class Holdings:
    """A sparse table of units by features. Feature 0 is the unit's size, so that every unit has an entry."""

    starts: IntArray
    features: IntArray
    counts: IntArray
    width: int

    @classmethod
    def of(cls, units: IntArray, unit_count: int, columns: Sequence[Labels]) -> "Holdings":
        """Count the labels of each unit's rows; the columns' features follow each other from 1."""
        width = 1 + sum(len(column.totals) for column in columns)
        base = units.astype(np.int64) * width
        pieces, offset = [], 1
        for column in columns:
            pieces.append((base if column.rows is None else base[column.rows]) + offset + column.codes)
            offset += len(column.totals)
        sizes = np.bincount(units, minlength=unit_count)
        keys = np.concatenate([np.arange(unit_count) * width, *pieces])
        if unit_count * width <= 2 * len(keys):
            counts = np.bincount(keys)
            keys = counts.nonzero()[0]
            counts = counts[keys]
        else:
            sort_in_place(keys)
            first = run_starts(keys).nonzero()[0]
            keys, counts = keys[first], np.diff(first, append=len(keys))
        features = keys % width
        starts = (features == 0).nonzero()[0]
        counts[starts] = sizes
        return cls(np.append(starts, len(keys)), features, counts, width)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> IntArray:
        return self.counts[self.starts[:-1]]

    @cached_property
    def lengths(self) -> IntArray:
        return self.starts[1:] - self.starts[:-1]

    def select(self, chosen: BoolArray) -> "Holdings":
        """Return the chosen units alone."""
        if chosen.all():
            return self
        lengths = self.lengths[chosen]
        entries = spans(self.starts[:-1][chosen], lengths)
        return Holdings(np.append(0, lengths.cumsum()), self.features[entries], self.counts[entries], self.width)

    def merged(self, into: IntArray, count: int) -> "Holdings":
        """Add up the units that `into` gives one number."""
        codes, keys, _ = renumber((into.astype(np.int64) * self.width).repeat(self.lengths) + self.features)
        starts = keys.searchsorted(np.arange(count + 1) * self.width)
        return Holdings(starts, keys % self.width, np.bincount(codes, self.counts).astype(np.int64), self.width)

    def by_cell(self, cells: IntArray, cell_count: int) -> IntArray:
        """Return two cells-by-features tables: the rows held, and the units that hold any."""
        keys = (cells.astype(np.int64) * self.width).repeat(self.lengths) + self.features
        size = cell_count * self.width
        both = [np.bincount(keys, self.counts, size).astype(np.int64), np.bincount(keys, minlength=size)]
        return np.stack(both).reshape(2, cell_count, self.width)
