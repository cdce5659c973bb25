"""The splits of one evaluation, drawn once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError
from evenfold.tables.frames import as_frame

MAX_FITS = 100_000

Pair = tuple[IntArray, IntArray]


def check_count(splits: int) -> None:
    if splits > MAX_FITS:
        raise SplitError(
            f"this would fit the model {splits} times, and the limit is {MAX_FITS:,}",
            "use folds, or draw some of these splits at random with ShuffleSplit",
        )


@dataclass(frozen=True)
class Plan:
    rows: int
    tests: list[IntArray] | None  # None for leave-one-out, which is never spelled out.
    trains: list[IntArray | None]  # None where train is simply the rest, as holding that costs rows times splits.

    @classmethod
    def of(cls, cv: Any, X: Any, y: Any, groups: Any, one_by_one: bool = False) -> "Plan":
        rows = as_frame(X).rows
        if one_by_one and rows > 1:
            return cls(rows, None, [])
        if hasattr(cv, "get_n_splits"):
            check_count(cv.get_n_splits(X, y, groups))
        tests, trains = [], []
        for train, test in cv.split(X, y, groups):
            train, test = (
                np.flatnonzero(each) if each.dtype == bool else each for each in map(np.asarray, (train, test))
            )
            is_rest = len(train) + len(test) == rows and len(test) and np.array_equal(train, _rest(rows, test))
            tests.append(test)
            trains.append(None if is_rest else train)
            check_count(len(tests))
        return cls(rows, tests, trains)

    def __len__(self) -> int:
        return self.rows if self.tests is None else len(self.tests)

    def __iter__(self) -> Iterator[Pair]:
        return map(self.pair, range(len(self)))

    def pair(self, split: int) -> Pair:
        train, test = self.train(split), self.test(split)
        return _rest(self.rows, test) if train is None else train, test

    def test(self, split: int) -> IntArray:
        return np.array([split]) if self.tests is None else self.tests[split]

    def train(self, split: int) -> IntArray | None:
        return None if self.tests is None else self.trains[split]

    @cached_property
    def tested(self) -> IntArray:
        """The test rows of all splits, end to end."""
        return np.arange(self.rows) if self.tests is None else np.concatenate(self.tests)

    @property
    def single_rows(self) -> bool:
        return len(self.tested) == len(self)

    @cached_property
    def sizes(self) -> IntArray:
        """How many rows each split tests."""
        return np.ones(self.rows, np.intp) if self.tests is None else np.array([len(test) for test in self.tests])

    @property
    def covers_once(self) -> bool:
        """Whether every row is tested exactly once."""
        return bool((np.bincount(self.tested, minlength=self.rows) == 1).all())

    @property
    def looks_forward(self) -> bool:
        """Whether every split tests rows that come after all of its training rows, as splits in time do."""
        return all(len(train) and train.max() < test.min() for train, test in self)

    def only(self, splits: Sequence[int]) -> "Plan":
        return Plan(self.rows, list(map(self.test, splits)), list(map(self.train, splits)))

    # A plan is a splitter too, so that scikit-learn can be handed the very same splits.
    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        return iter(self)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self)


def _rest(rows: int, test: IntArray) -> IntArray:
    mask = np.ones(rows, bool)
    mask[test] = False
    return mask.nonzero()[0]
