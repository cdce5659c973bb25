"""Where parts and folds begin on a line of times. Equal times are never parted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from evenfold.core.arrays import run_starts
from evenfold.core.sizes import TRAIN, Size, rows_of
from evenfold.errors import SplitError, counted, option

Back = Callable[[Any], Any]  # Goes back from a time by some duration.


class Timeline(Protocol):
    """The times of a table in ascending order, seen through a few questions."""

    @property
    def rows(self) -> int: ...

    def at(self, position: int) -> Any: ...

    def count_before(self, time: Any) -> int: ...


@dataclass(frozen=True)
class SortedTimes:
    times: NDArray[Any]
    rows: int

    def at(self, position: int) -> Any:
        return self.times[position].item()

    def count_before(self, time: Any) -> int:
        return int(self.times.searchsorted(time))


@dataclass(frozen=True)
class Start:
    time: Any


@dataclass(frozen=True)
class Period:
    """The rows from `first` and before `stop` whose label ends before `next_first`. None sets no limit."""

    first: Any
    stop: Any
    next_first: Any = None

    def holds(self, times: Any, ends: Any) -> Any:
        """Mark its rows. This uses operators only, so it serves NumPy arrays and Spark columns alike."""
        inside = times >= self.first
        if self.stop is not None:
            inside &= times < self.stop
        if ends is not None and self.next_first is not None:
            inside &= ends < self.next_first
        return inside


@dataclass(frozen=True)
class Window:
    """One fold in time, over the rows of train."""

    times: NDArray[Any]
    ends: NDArray[Any] | None
    fit: Period
    validate: Period

    def masks(self) -> Any:
        return self.fit.holds(self.times, self.ends), self.validate.holds(self.times, None)


def just_after(time: Any) -> Any:
    return time + 1 if isinstance(time, int) else float(np.nextafter(time, np.inf))


def first_times(line: Timeline, sizes: Mapping[str, Size | Start | Back], show: Callable[[Any], str]) -> dict[str, Any]:
    """Return the first time of each part. `sizes` lists the parts from the latest back, and train last if at all."""
    end, edge = line.rows, just_after(line.at(line.rows - 1))
    firsts = {}
    for name, size in sizes.items():
        if isinstance(size, Fraction | int):
            start = _nearest_boundary(line, end - rows_of(size, line.rows), end, least=int(name != TRAIN))
        else:
            edge = size.time if isinstance(size, Start) else size(edge)
            start = line.count_before(edge)
        if start >= end or (start == 0 and name != TRAIN):
            raise SplitError(
                f"{name} would {'be empty' if start >= end else 'leave no earlier time for train'}: the rows "
                f"{'left for it ' * (end < line.rows)}run from {show(line.at(0))} to {show(line.at(end - 1))}",
                "check the sizes; parts follow each other as train, val, named parts, test",
            )
        firsts[name], end = line.at(start), start
        if isinstance(size, Fraction | int):
            edge = firsts[name]
    return firsts


def _nearest_boundary(line: Timeline, wanted: int, end: int, least: int) -> int:
    """Return the position, from `least` and before `end`, where a new time begins nearest to `wanted`."""
    if wanted < least:
        return 0
    time = line.at(wanted)
    before, after = line.count_before(time), line.count_before(just_after(time))
    return after if after < end and (before < least or after - wanted < wanted - before) else before


def fold_starts(times: NDArray[Any], folds: int) -> list[Any]:
    """Cut ascending times into `folds + 1` spans of about equal rows; return where all but the first begin."""
    boundaries = run_starts(times).nonzero()[0][1:]
    if len(boundaries) < folds:
        raise SplitError(
            f"{folds:,} folds in time need {folds + 1:,} different times in train, but it has "
            f"{counted(len(boundaries) + 1, 'time')}",
            f"use {option('folds', len(boundaries))}" if len(boundaries) > 1 else f"leave out {option('folds')}",
        )
    steps = np.arange(folds)
    wanted = len(times) - (folds - steps) * len(times) // (folds + 1)
    after = np.minimum(boundaries.searchsorted(wanted), len(boundaries) - 1)
    nearest = after - ((after > 0) & (wanted - boundaries[after - 1] <= boundaries[after] - wanted))
    # Where many rows share a time, two cuts may meet; each span must keep a time of its own.
    distinct = np.minimum(np.maximum.accumulate(nearest - steps), len(boundaries) - folds) + steps
    return times[boundaries[distinct]].tolist()
