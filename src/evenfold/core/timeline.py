"""Where parts and folds begin on a line of times. Equal times are never parted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol

import numpy as np

from evenfold.core.arrays import NumberArray
from evenfold.core.sizes import TRAIN, Size, rows_of, rows_of_train
from evenfold.errors import SplitError, counted, option

Time = int | float  # A date is a count of ticks.
Back = Callable[[Any], Any]  # Goes back from a time, or from each of an array, by some duration.


class Timeline(Protocol):
    """The times of a table in ascending order, seen through a few questions."""

    @property
    def rows(self) -> int: ...

    def at(self, position: int) -> Time: ...

    def count_before(self, time: Time) -> int: ...


@dataclass(frozen=True)
class SortedTimes:
    times: NumberArray
    rows: int

    def at(self, position: int) -> Time:
        return self.times[position].item()

    def count_before(self, time: Time) -> int:
        return int(self.times.searchsorted(time))


@dataclass(frozen=True)
class Start:
    time: Time


@dataclass(frozen=True)
class Period:
    """The rows from `first` and before `stop` whose label ends before `next_first`. None sets no limit."""

    first: Time
    stop: Time | None
    next_first: Time | None = None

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
    """One fold in time. It fits on the rows `before` its span, and on those from the time at which it `resumes`."""

    validate: Period
    before: Period
    resumes: Time | None = None

    def holds(self, times: Any, ends: Any) -> tuple[Any, Any]:
        """Mark the rows to fit on and those to validate on, as `Period.holds` does."""
        fit = self.before.holds(times, ends)
        return fit if self.resumes is None else fit | (times >= self.resumes), self.validate.holds(times, None)

    def fits_any(self, line: Timeline) -> bool:
        """Say whether any row is fitted on, if no label outlasts its row."""
        assert self.before.stop is not None
        resumed = self.resumes is not None and line.count_before(self.resumes) < line.rows
        return resumed or line.count_before(self.before.first) < line.count_before(self.before.stop)


def just_after(time: Time) -> Time:
    return time + 1 if isinstance(time, int) else float(np.nextafter(time, np.inf))


def first_times(
    line: Timeline, sizes: Mapping[str, Size | Start | Back], show: Callable[[Time], str]
) -> dict[str, Time]:
    """Return the first time of each part. `sizes` lists the parts from the latest back, and train last if at all."""
    end, edge = line.rows, just_after(line.at(line.rows - 1))
    firsts = {}
    for name, size in sizes.items():
        if isinstance(size, Fraction | int):
            wanted = (rows_of_train if name == TRAIN else rows_of)(size, line.rows)
            start = _nearest_boundary(line, end - max(wanted, 1), end, least=int(name != TRAIN))
        else:
            edge = size.time if isinstance(size, Start) else size(edge)
            start = line.count_before(edge)
        if start >= end or (start == 0 and name != TRAIN):
            outcome = "be empty" if start >= end else "leave no earlier time for train"
            rows = "the rows left for it" if end < line.rows else "the rows"
            raise SplitError(
                f"{name} would {outcome}: {rows} run from {show(line.at(0))} to {show(line.at(end - 1))}",
                "check the sizes: a plain number counts rows, and a start is written 2012-10-01 or >=2012",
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


def fold_starts(line: Timeline, folds: int, spare_first: bool) -> list[Time]:
    """Cut the line into spans of about equal rows, and return where the folds begin. One span may be spared."""
    spans = folds + spare_first
    cuts = [0]
    for left in range(spans - 1, 0, -1):
        nearest = _nearest_boundary(line, line.rows - max(left * line.rows // spans, 1), line.rows, least=1)
        # Where many rows share a time, two cuts may meet; each span must keep a time of its own.
        following = line.rows if cuts[-1] == line.rows else line.count_before(just_after(line.at(cuts[-1])))
        cuts.append(max(nearest, following))
    end = line.rows
    for place in range(spans - 1, 0, -1):
        if cuts[place] >= end:
            cuts[place] = line.count_before(line.at(end - 1))
        if not (end := cuts[place]):
            raise _too_few_times(folds, spans, spans - place)
    return [line.at(cut) for cut in cuts[spare_first:]]


def _too_few_times(folds: int, needed: int, times: int) -> SplitError:
    possible = times - (needed - folds)
    return SplitError(
        f"{folds:,} folds in time need {needed:,} different times in train, but it has {counted(times, 'time')}",
        f"use {option('folds', possible)}" if possible > 1 else f"leave out {option('folds')}",
    )
