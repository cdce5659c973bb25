"""A split's folds, in scikit-learn's splitter protocol."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evenfold.core.arrays import IntArray, positions_of
from evenfold.core.sizes import TRAIN
from evenfold.errors import SplitError
from evenfold.schemes.assignment import Assignment
from evenfold.tables.frames import as_frame, is_reordered
from evenfold.tables.roles import Inputs
from evenfold.ties.ids import Identity
from evenfold.values.column import Column


class Folds:
    """The same folds on every use. Positions count the rows of train."""

    def __init__(self, assignment: Assignment, index: Any, inputs: Inputs) -> None:
        self._assignment = assignment
        self.resamples = assignment.resamples
        self._rows = assignment.summary.sizes[TRAIN]
        self._index = index[assignment.mask(TRAIN)] if index is not None and assignment.layout.held else index
        self._ids = inputs.key or inputs.group or inputs.time

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        return len(self)

    def split(self, X: object = None, y: object = None, groups: object = None) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield the positions to fit on and to validate on. `X` must be train, or features made from it."""
        for name, data in (("X", X), ("y", y)):
            if data is not None:
                self._check(name, data)
        return iter(self)

    def __len__(self) -> int:
        return len(self.resamples)

    def __iter__(self) -> Iterator[tuple[IntArray, IntArray]]:
        return ((positions_of(fit), positions_of(validate)) for fit, validate in self.resamples)

    def __repr__(self) -> str:
        return f"Folds(n_splits={self.get_n_splits()}, rows={self._rows})"

    def _check(self, name: str, data: object) -> None:
        frame = as_frame(data)
        if frame.rows != self._rows:
            raise SplitError(
                f"these folds divide the {self._rows:,} rows of train, but {name} has {frame.rows:,}",
                "fit on the split's train part; a refit on more would see the held-out rows",
            )
        shared = [column for column in self._ids if column.name in frame.names]
        theirs = frame.read([frame.names.index(column.name) for column in shared])[1]
        # A renumbered index looks like a sorted one, so ids have the last word where there are any.
        ids = list(map(self._compare, shared, theirs))
        if "shuffled" in ids or (is_reordered(self._index, data) and "same" not in ids):
            raise SplitError(
                f"the rows of {name} are in another order than those of train, so the folds would not hold",
                "keep train's order, or split again after sorting; if only the index was reset, pass .to_numpy()",
            )

    def _compare(self, ours: Column, theirs: Column) -> str:
        """Say whether a column holds train's values in the "same" order, "shuffled", or "recoded"."""
        in_train = self._assignment.mask(TRAIN)
        if isinstance(ours.values, np.ndarray) and isinstance(theirs.values, np.ndarray):
            expected, found = ours.values[in_train], theirs.values
        else:
            expected, found = Identity.of("group", [ours], 0).hashes[in_train], Identity.of("group", [theirs], 0).hashes
        if np.array_equal(expected, found, equal_nan=True):
            return "same"
        return "shuffled" if np.array_equal(np.sort(expected), np.sort(found)) else "recoded"
