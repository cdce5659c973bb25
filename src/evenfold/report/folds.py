"""Which rows each fold fits and validates on, at a size that can be drawn."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.engine.assignment import Assignment

_COLUMNS, _MOST_FOLDS = 160, 20


@dataclass(frozen=True)
class FoldMap:
    """For each fold and each run of train's rows, the share that is fitted on and the share that is validated on."""

    fit: FloatArray
    validate: FloatArray
    by_time: bool
    count: int


def fold_map(assignment: Assignment) -> FoldMap | None:
    count = assignment.layout.folds or len(assignment.windows)
    if not count:
        return None

    time_order = assignment.windows[0].times.argsort(kind="stable") if assignment.windows else None

    def runs(mask: IntArray) -> FloatArray:
        mask = mask if time_order is None else mask[time_order]
        return np.array([run.mean() for run in np.array_split(mask, min(_COLUMNS, len(mask)))])

    shares = np.array([list(map(runs, pair)) for pair in islice(assignment.fold_masks(), _MOST_FOLDS)])
    return FoldMap(shares[:, 0], shares[:, 1], time_order is not None, count)
