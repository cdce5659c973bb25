"""Which rows each fold fits and validates on, at a size that can be drawn."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from evenfold.core.arrays import BoolArray
from evenfold.core.sizes import TRAIN
from evenfold.schemes.assignment import Assignment

_COLUMNS, _MOST_FOLDS = 120, 20


@dataclass(frozen=True)
class FoldMap:
    """For each fold and some evenly spaced rows of train: whether it is fitted on, and whether it is validated on."""

    fit: BoolArray
    validate: BoolArray
    by_time: bool
    count: int


def fold_map(assignment: Assignment) -> FoldMap | None:
    count = len(resamples := assignment.resamples)
    if not count:
        return None

    rows = assignment.summary.sizes[TRAIN]
    shown = np.linspace(0, rows - 1, min(_COLUMNS, rows)).astype(int)
    shown = shown if resamples.axis is None else resamples.axis.argsort(kind="stable")[shown]
    marks = np.array([[mask[shown] for mask in pair] for pair in islice(resamples, _MOST_FOLDS)])
    return FoldMap(marks[:, 0], marks[:, 1], resamples.axis is not None, count)
