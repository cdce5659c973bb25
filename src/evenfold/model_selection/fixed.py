"""Splitters whose rows follow from their arguments alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evenfold.errors import SplitError, counted
from evenfold.model_selection.base import Pair, Splitter, against_rest, count_argument


class TimeSeriesSplit(Splitter):
    """Forward windows by row number. For a column of times, use `evenfold.split(time=...)`.

    Args:
        n_splits: The number of windows, at least 2.
        max_train_size: The most rows to train on. The default is all earlier rows.
        test_size: The rows in each window. The default divides the rows evenly among the windows and a first train.
        gap: The rows left out between train and its window.

    >>> [test.tolist() for _, test in TimeSeriesSplit(2).split(range(6))]
    [[2, 3], [4, 5]]
    """

    def __init__(
        self, n_splits: int = 5, *, max_train_size: int | None = None, test_size: int | None = None, gap: int = 0
    ) -> None:
        self.n_splits = count_argument("n_splits", n_splits, 2)
        self.max_train_size, self.test_size, self.gap = max_train_size, test_size, gap

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        size = rows // (self.n_splits + 1) if self.test_size is None else self.test_size
        first, positions = rows - self.n_splits * size, np.arange(rows)
        if size < 1 or first <= self.gap or rows <= self.n_splits:
            raise SplitError(
                f"{counted(rows, 'sample')} are too few for {self.n_splits} splits of {size} with gap={self.gap}",
                "use fewer splits, or a smaller test_size or gap",
            )
        for start in range(first, rows, size):
            stop = start - self.gap
            yield positions[max(stop - (self.max_train_size or stop), 0) : stop], positions[start : start + size]


class PredefinedSplit(Splitter):
    """Test the rows of each number in `test_fold` in turn. Rows marked -1 are never tested.

    Args:
        test_fold: The number of the fold of each row.

    >>> [test.tolist() for _, test in PredefinedSplit([0, 1, -1, 1]).split()]
    [[0], [1, 3]]
    """

    def __init__(self, test_fold: Any) -> None:
        self.test_fold = np.array(test_fold, dtype=int)
        if self.test_fold.shape[1:] not in ((), (1,)):
            raise SplitError(f"test_fold has the shape {self.test_fold.shape}", "give one number for each row")
        self.test_fold = self.test_fold.reshape(-1)
        self.unique_folds = np.unique(self.test_fold[self.test_fold != -1])
        self.n_splits = len(self.unique_folds)

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        """Yield the positions of the training rows and of the test rows of each split."""
        return super().split(self.test_fold, None, groups)

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        return (against_rest(self.test_fold == fold) for fold in self.unique_folds)
