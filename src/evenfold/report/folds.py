"""Which rows each fold fits and validates on, at a size that can be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.core.sizes import TRAIN
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.resamples import Resamples

_COLUMNS, _MOST_FOLDS, _TICKS = 120, 20, 5


@dataclass(frozen=True)
class FoldMap:
    """Folds by columns: the share of each column's rows that is fitted on, and the share that is validated on.

    The columns are equal spans of time, or else evenly spaced rows of train.
    """

    fit: FloatArray
    validate: FloatArray
    names: Sequence[str]
    count: int  # Of all folds, drawn or not.
    ticks: Sequence[str] = ()  # Evenly spaced times, from the first to the last.

    @property
    def by_time(self) -> bool:
        return bool(self.ticks)


def fold_map(assignment: Assignment) -> FoldMap | None:
    resamples = assignment.resamples
    if not resamples:
        return None
    drawn = islice(resamples, _MOST_FOLDS)
    names = [f"fold {name}" for name in islice(resamples.names or range(len(resamples)), _MOST_FOLDS)]
    if resamples.axis is None:
        rows = assignment.summary.sizes[TRAIN]
        shown = np.linspace(0, rows - 1, min(_COLUMNS, rows)).astype(int)
        shares = np.array([[mask[shown] for mask in pair] for pair in drawn], float)
        return FoldMap(shares[:, 0], shares[:, 1], names, len(resamples))
    columns, ticks = _time_columns(resamples)
    totals = np.maximum(np.bincount(columns), 1)
    shares = np.array([[np.bincount(columns, mask) / totals for mask in pair] for pair in drawn])
    return FoldMap(shares[:, 0], shares[:, 1], names, len(resamples), ticks)


def _time_columns(resamples: Resamples) -> tuple[IntArray, list[str]]:
    """Return the column of each row of train, and the times to write below them."""
    assert resamples.axis is not None
    times = np.unique(resamples.axis)
    first, length = float(times[0]), float(times[-1]) - float(times[0])
    # No more columns than times, or a daily series would be drawn with holes.
    columns = np.rint((resamples.axis - first) / (length or 1) * (min(_COLUMNS, len(times)) - 1)).astype(np.intp)
    ticks = times.take(times.searchsorted(first + np.linspace(0, length, _TICKS)), mode="clip")
    return columns, [resamples.show_time(time) for time in ticks.tolist()]
