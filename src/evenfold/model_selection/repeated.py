"""K-fold, several times over with other shuffles."""

from collections.abc import Iterator
from typing import Any

from evenfold.core.ranks import subseed
from evenfold.model_selection.base import GroupSplitter, Pair, RandomState, Splitter, count_argument, seed_of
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
        seed = seed_of(self.random_state)
        for repeat in range(self.n_repeats):
            yield from self.cv(self.n_splits, shuffle=True, random_state=subseed(seed, repeat))._pairs(rows, y, groups)


class RepeatedKFold(_Repeated):
    """Shuffled `KFold`, `n_repeats` times."""

    cv = KFold


class RepeatedStratifiedKFold(_Repeated):
    """Shuffled `StratifiedKFold`, `n_repeats` times."""

    cv = StratifiedKFold


class RepeatedStratifiedGroupKFold(GroupSplitter, _Repeated):
    """Shuffled `StratifiedGroupKFold`, `n_repeats` times."""

    cv = StratifiedGroupKFold
