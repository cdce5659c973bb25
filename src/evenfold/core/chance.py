"""Copy or coincidence? Equal rows are copies where chance cannot explain that they are equal."""

from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray, FloatArray

# The share of the copies found that may be coincidences, if columns are independent. Joining a coincidence costs
# little, so `split` doubts less than `check`, and what it leaves apart passes with room to spare.
DOUBT_TO_JOIN, DOUBT_TO_FAIL = 0.02, 0.005
# For each doubt, the share of the sets that near misses must explain to count against them.
EXPLAINED = {DOUBT_TO_JOIN: 0.4, DOUBT_TO_FAIL: 0.2}
_ALL_DIFFERENT = 1e-3  # Where no two rows share a value, even a few of them show that chance seldom repeats one.


def unseen_count(singletons: int, doubletons: int, all_different: bool) -> float:
    """Return in how many rows to expect a value that no other row has (Good and Turing's estimate)."""
    return _ALL_DIFFERENT / singletons if all_different else min(1.0, 2 * (doubletons + 1) / (singletons + 1))


@dataclass
class Evidence:
    """For each set of equal rows, how likely another row is to have all of its values."""

    product: FloatArray  # Of the values' shares.
    rarest: FloatArray

    @classmethod
    def none(cls, sets: int) -> "Evidence":
        return cls(np.ones(sets), np.ones(sets))

    def add(self, shares: FloatArray, decisive: BoolArray) -> None:
        """Take one more column into account: the share of each set's value, and which values settle the matter."""
        self.product *= np.where(decisive, 0, shares)
        np.minimum(self.rarest, shares, out=self.rarest)

    def discount(self, crowded: BoolArray) -> None:
        """Allow for columns that depend on each other: halve the evidence, and drop it where rows are `crowded`."""
        self.product = np.where(crowded & (self.product > 0), 1, np.sqrt(self.product))

    def chances(self, rows: int) -> FloatArray:
        """Return how many rows would equal each set by chance. One value, however rare, is never evidence alone."""
        return self.product * np.maximum(rows, 1 / self.rarest)


def beyond_chance(chances: FloatArray, distinct_rows: int, doubt: float, found: int = 0) -> BoolArray:
    """Mark the copies, by Benjamini and Hochberg's rule. The more there are, `found` included, the less each needs."""
    ascending = np.sort(chances)
    passes = (ascending * distinct_rows <= doubt * (found + np.arange(1, len(chances) + 1))).nonzero()[0]
    return chances <= ascending[passes[-1]] if len(passes) else np.zeros(len(chances), bool)
