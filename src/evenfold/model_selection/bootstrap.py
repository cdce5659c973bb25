"""The bootstrap: train on a sample drawn with replacement, and test on what it missed."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np

from evenfold.core.arrays import IntArray, look_up
from evenfold.core.ranks import Stream, draws, permutation, subseed
from evenfold.core.sizes import Layout
from evenfold.errors import SplitError
from evenfold.model_selection.base import GroupSplitter, Pair, RandomState, count_argument, seed_of
from evenfold.model_selection.encoding import Groups, Target, required


class Bootstrap(GroupSplitter):
    """Out-of-bag splits. Whole groups are drawn if `split` gets `groups`.

    Args:
        n_splits: The number of draws.
        stratify: Whether to draw within each class, so that train keeps the class counts.
        random_state: The seed.

    >>> [len(train) for train, _ in Bootstrap(3).split(range(10))]
    [10, 10, 10]
    """

    def __init__(self, n_splits: int = 100, *, stratify: bool = False, random_state: RandomState = None) -> None:
        self.n_splits = count_argument("n_splits", n_splits, 1)
        self.stratify, self.random_state = stratify, random_state

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        of_row = np.arange(rows) if groups is None else Groups.of(groups).codes
        classes = self._classes(rows, y, of_row)
        sizes, members = np.bincount(classes), classes.argsort(kind="stable")
        if sizes.max(initial=0) < 2:
            raise SplitError(
                "every draw would take all rows, and leave none to test", "it needs two rows or groups of a class"
            )
        firsts, choices, seed = (sizes.cumsum() - sizes).repeat(sizes), sizes.repeat(sizes), seed_of(self.random_state)

        def draw(seed: int) -> Pair:
            picked = members[firsts + draws(seed, Stream.REPEATS, len(members)) % choices]
            times = look_up(np.bincount(picked, minlength=len(members)), of_row)
            train = np.arange(rows).repeat(times)
            return train[permutation(len(train), seed)], (times == 0).nonzero()[0]

        pairs = (draw(subseed(seed, turn)) for turn in count())
        yield from islice(((train, test) for train, test in pairs if len(test)), self.n_splits)

    def _classes(self, rows: int, y: Any, of_row: IntArray) -> IntArray:
        """Return the class of each row or group."""
        classes = np.zeros(int(of_row.max(initial=-1)) + 1, np.intp)
        if self.stratify:
            strata = Target.of(required(y), Layout((), (rows,))).classes
            if strata is None:
                raise SplitError("a stratified bootstrap needs one column of classes", "bin y, or use stratify=False")
            classes[of_row] = strata.labels.codes
            if (classes[of_row] != strata.labels.codes).any():
                raise SplitError(
                    "a group holds several classes, so it cannot be drawn within one", "use stratify=False"
                )
        return classes
