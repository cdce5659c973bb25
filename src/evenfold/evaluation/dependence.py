"""Which tested rows are alike, and what that does to the error of a score.

A score's error is nearly a sum with one term for each tested row: that row's *influence*. Rows of one group err
together, and so do neighbours in time, so their terms are added up before their spread is measured.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenfold.core.arrays import FloatArray, IntArray, renumber
from evenfold.core.ranks import permutation

_BLOCKS = 40  # For the jackknife. More would cost a scoring each, and narrow Student's t by at most 3%.
_BATCHES = 10  # Stretches of time. They are few and long, to catch errors that drift slowly.
_MOST_CORRELATION = 0.99


@dataclass(frozen=True)
class Spread:
    """The error of a score, under one view of what is independent."""

    variance: float
    freedom: float  # The degrees of freedom of that variance.
    skew: float  # Near 1 or -1 when one term outweighs all others, and near 0 when they are many and even.


@dataclass(frozen=True)
class Dependence:
    """Each array has an entry for every test of a row, so a row that is tested twice has two."""

    rows: IntArray  # Numbered from 0, like `groups` and `times`.
    shares: FloatArray  # Of the score. They add up to 1.
    groups: IntArray | None = None
    times: IntArray | None = None  # In order.
    splits: IntArray | None = None
    by_block: bool = False  # Influence is known for whole blocks only, and `groups` holds those.

    @classmethod
    def of(
        cls,
        tested: IntArray,
        shares: FloatArray,
        groups: IntArray | None,
        times: IntArray | None,
        splits: IntArray | None = None,
    ) -> "Dependence":
        """`groups` and `times` have a code for each row of the data, and `tested` picks from them."""
        groups, times = (None if codes is None else _dense(codes[tested]) for codes in (groups, times))
        return cls(_dense(tested), shares, groups, times, splits)

    @property
    def row_count(self) -> int:
        return int(self.rows.max()) + 1

    @property
    def group_count(self) -> int:
        return self.row_count if self.groups is None else int(self.groups.max()) + 1

    @cached_property
    def row_share(self) -> float:
        """The share of the score that one row has: 1/n, or more where weights are uneven."""
        return float(np.square(sums(self.rows, self.shares)).sum())

    @cached_property
    def blocks(self) -> IntArray:
        """Join the rows into a few blocks, which keep groups whole and lie within one split where they can."""
        if self.groups is not None and self.group_count > 1:
            units = self.groups
        elif self.times is not None and self.times.any():
            return _stretches(self.times, _BLOCKS)
        else:
            units = self.rows
        count = int(units.max()) + 1
        first_split = np.zeros(count, np.intp)
        if self.splits is not None:
            first_split[units[::-1]] = self.splits[::-1]
        place = np.lexsort((permutation(count, 0), first_split)).argsort()
        return _stretches(place, _BLOCKS)[units]

    def in_blocks(self) -> "Dependence":
        return replace(self, groups=self.blocks, times=None if self.times is None else self.blocks, by_block=True)

    def spreads(self, influence: FloatArray) -> list[Spread]:
        """Return the error under each view, the finest first. An interval must hold under all of them."""
        found = [] if self.by_block and self.group_count > 1 else [self._summed(influence, self.rows)]
        if self.groups is not None and self.group_count > 1:
            found.append(self._summed(influence, self.groups))
        if self.times is not None and self.times.max() > 1:
            series = sums(self.times, influence)
            found += [_autoregressive(series), self._summed(influence, _stretches(self.times, _BATCHES))]
        repeats = self._undo_repeats(influence)
        return [replace(each, variance=each.variance * repeats) for each in found]

    def _summed(self, influence: FloatArray, units: IntArray) -> Spread:
        shares = sums(units, self.shares)
        # A large unit pulls the score towards itself, which hides part of its own error.
        terms = sums(units, influence) / np.sqrt(np.maximum(1 - shares, np.finfo(float).eps))
        return Spread(float(terms @ terms), max(1 / float(shares @ shares) - 1, 1), _skew(terms))

    def _undo_repeats(self, influence: FloatArray) -> float:
        """Testing the same rows again averages out the luck of the folds, but brings no new rows. So it may not
        narrow the interval, and this is the factor by which it would."""
        if len(self.rows) == self.row_count:
            return 1.0
        averaged = np.square(sums(self.rows, influence)).sum()
        single = np.square(influence) @ np.bincount(self.rows)[self.rows]
        return float(single / averaged) if averaged else 1.0


def sums(codes: IntArray, values: FloatArray) -> FloatArray:
    """Add up the values of each code."""
    return np.bincount(codes, values).astype(float, copy=False)


def _autoregressive(series: FloatArray) -> Spread:
    """Take each term to follow the one before it, and count how many independent terms the series is worth."""
    count, squares = len(series), float(series @ series)
    seen = float(series[1:] @ series[:-1]) / squares if squares else 0.0
    correlation = min(max(seen + (1 + 3 * seen) / count, 0), _MOST_CORRELATION)  # A short series shows too little.
    worth = max(count * (1 - correlation) / (1 + correlation), 2)
    return Spread(squares * count / (worth - 1), worth - 1, min(max(_skew(series) * (count / worth) ** 0.5, -1), 1))


def _skew(terms: FloatArray) -> float:
    size = np.sqrt(terms @ terms)
    if not size:
        return 0.0
    scaled = terms / size
    return float(np.square(scaled) @ scaled)


def _stretches(places: IntArray, most: int) -> IntArray:
    """Cut places, numbered from 0, into stretches of even length."""
    count = int(places.max()) + 1
    return places * min(most, count) // count


def _dense(codes: IntArray) -> IntArray:
    return renumber(codes)[0].astype(np.intp)
