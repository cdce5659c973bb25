"""K-fold, several times over with other shuffles."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evenfold.core.ranks import subseed
from evenfold.model_selection.base import (
    GroupSplitter,
    Pair,
    RandomState,
    Splitter,
    count_argument,
    replayed_state,
    seed_of,
)
from evenfold.model_selection.folds import KFold, StratifiedGroupKFold, StratifiedKFold


class _Repeated(Splitter):
    cv: type[KFold | StratifiedKFold | StratifiedGroupKFold]

    def __init__(self, *, n_splits: int = 5, n_repeats: int = 10, random_state: RandomState = None) -> None:
        self.n_splits, self.random_state = n_splits, random_state
        self.n_repeats = count_argument("n_repeats", n_repeats, 1)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits, over all repeats."""
        return self.cv(self.n_splits).n_splits * self.n_repeats

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        for random_state in self._random_states():
            yield from self.cv(self.n_splits, shuffle=True, random_state=random_state)._pairs(rows, y, groups)

    def _random_states(self) -> list[RandomState]:
        """Return what each repeat draws from: one state, shared by all, as in scikit-learn."""
        shared = replayed_state(self.random_state) or np.random.default_rng(seed_of(self.random_state))
        return [shared for _ in range(self.n_repeats)]


class RepeatedKFold(_Repeated):
    """Shuffled `KFold`, several times over.

    Args:
        n_splits: The number of folds in each repeat.
        n_repeats: The number of repeats.
        random_state: The seed. An integer or a `RandomState` gives scikit-learn's rows.

    >>> [test.tolist() for _, test in RepeatedKFold(n_splits=2, n_repeats=2, random_state=0).split(range(4))]
    [[2, 3], [0, 1], [0, 2], [1, 3]]
    """

    cv = KFold


class RepeatedStratifiedKFold(_Repeated):
    """Shuffled `StratifiedKFold`, several times over.

    Args:
        n_splits: The number of folds in each repeat.
        n_repeats: The number of repeats.
        random_state: The seed. An integer or a `RandomState` gives scikit-learn's rows.

    >>> len(list(RepeatedStratifiedKFold(n_splits=2, n_repeats=3).split(range(4), [0, 0, 1, 1])))
    6
    """

    cv = StratifiedKFold


class RepeatedStratifiedGroupKFold(GroupSplitter, _Repeated):
    """Shuffled `StratifiedGroupKFold`, several times over.

    Args:
        n_splits: The number of folds in each repeat.
        n_repeats: The number of repeats.
        random_state: The seed.

    >>> cv = RepeatedStratifiedGroupKFold(n_splits=2, n_repeats=3)
    >>> len(list(cv.split(range(6), [0, 0, 1, 0, 0, 1], groups=list("aabccd"))))
    6
    """

    cv = StratifiedGroupKFold

    def _random_states(self) -> list[RandomState]:
        seed = seed_of(self.random_state)
        return [subseed(seed, repeat) for repeat in range(self.n_repeats)]
