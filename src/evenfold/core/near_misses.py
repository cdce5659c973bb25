"""Near misses: rows that agree in all columns but one.

Multiplying shares takes columns to be independent. Answers to a survey are not, nor are a city and its latitude. But
wherever rows meet by chance, many more nearly meet, and copies leave no such trace.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, repeated, run_starts
from evenfold.core.ranks import mix


@dataclass(frozen=True)
class NearMisses:
    coincidences: float  # How many pairs of equal rows they lead one to expect.
    rows: BoolArray  # The rows that have one.


def near_misses(columns: Sequence[IntArray]) -> NearMisses:
    """Take the digests of each column. Rows that are equal in all of them count as one."""

    def term(place: int) -> IntArray:
        return mix(mix(columns[place]) + place)

    total = np.zeros(len(columns[0]), np.uint64)
    for place in range(len(columns)):
        total += term(place)
    total, firsts, back = np.unique(total, return_index=True, return_inverse=True)
    columns = [column[firsts] for column in columns]
    expected, marks = 0.0, np.zeros(len(total), bool)
    for place, column in enumerate(columns):
        others = total - term(place)
        if len(columns) > 1 and len(rows := repeated(others)):
            agree = _equal_pairs(column) / (len(column) * (len(column) - 1) / 2)
            # A column that is nearly constant would make too much of one near miss.
            pairs = _equal_pairs(others[rows]) * min(agree / (1 - agree), 1)
            expected, marks[rows] = max(expected, pairs), marks[rows] | (pairs >= 1)
    return NearMisses(expected, marks[back])


def _equal_pairs(digests: IntArray) -> int:
    counts = np.diff(run_starts(np.sort(digests)).nonzero()[0], append=len(digests))
    return int(counts @ (counts - 1)) // 2
