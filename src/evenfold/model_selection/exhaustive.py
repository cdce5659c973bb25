"""Splitters that leave out every combination in turn. Splits are made one at a time, as they are asked for."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from evenfold.core.arrays import IntArray, look_up
from evenfold.errors import SplitError, counted
from evenfold.model_selection.base import GroupSplitter, Pair, Splitter, against_rest, row_count
from evenfold.model_selection.encoding import Groups


def _leave_out(count: int, size: int, what: str, codes: IntArray | None = None) -> Iterator[Pair]:
    if not 0 < size < count:
        raise SplitError(
            f"cannot leave out {size} of {counted(count, what)}", f"leave out some, and fewer than {count}"
        )
    for chosen in combinations(range(count), size) if size > 1 else range(count):
        test = np.zeros(count, bool)
        test.put(chosen, True)
        yield against_rest(test if codes is None else look_up(test, codes))


class _Rows(Splitter):
    p: int

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the exact number of splits."""
        return math.comb(row_count(X), self.p)

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        return _leave_out(rows, self.p, "sample")


class LeaveOneOut(_Rows):
    """Test each row alone.

    >>> [test.tolist() for _, test in LeaveOneOut().split(range(3))]
    [[0], [1], [2]]
    """

    p = 1


class LeavePOut(_Rows):
    """Test each set of `p` rows.

    Args:
        p: The number of rows in each test set.

    >>> [test.tolist() for _, test in LeavePOut(2).split(range(3))]
    [[0, 1], [0, 2], [1, 2]]
    """

    def __init__(self, p: int) -> None:
        self.p = p


class _Groups(GroupSplitter):
    n_groups: int

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the exact number of splits."""
        return math.comb(len(Groups.of(groups)), self.n_groups)

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        found = Groups.of(groups)
        return _leave_out(len(found), self.n_groups, "group", found.codes)


class LeaveOneGroupOut(_Groups):
    """Test each group alone.

    >>> [test.tolist() for _, test in LeaveOneGroupOut().split(range(3), groups=list("aba"))]
    [[0, 2], [1]]
    """

    n_groups = 1


class LeavePGroupsOut(_Groups):
    """Test each set of `n_groups` groups.

    Args:
        n_groups: The number of groups in each test set.

    >>> [test.tolist() for _, test in LeavePGroupsOut(2).split(range(4), groups=list("abca"))]
    [[0, 1, 3], [0, 2, 3], [1, 2]]
    """

    def __init__(self, n_groups: int) -> None:
        self.n_groups = n_groups
