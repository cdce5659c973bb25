"""Folds in time: the span that each validates on, and the spans that it may fit on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from evenfold.core.timeline import Period, Time, Timeline, Window, fold_starts, just_after
from evenfold.errors import SplitError, option
from evenfold.options import Options
from evenfold.values.times import Clock

T = TypeVar("T")  # One time, or an array with one for each entity.


@dataclass(frozen=True)
class Lengths:
    """The durations among a split's options, read in the terms of its time column."""

    clock: Clock
    options: Options

    def back(self, name: str, time: T) -> T:
        """Go back from a time by the length of an option, if it is given."""
        duration = getattr(self.options, name)
        return time if duration is None else self.clock.span(name, duration)(time)

    def horizons(self, end: T) -> Iterator[tuple[T, T]]:
        """Yield the first time and the end of each fold's span, from the last fold back."""
        for _ in range(self.options.folds):
            yield self.back("horizon", end), end
            end = self.back("step" if self.options.step else "horizon", end)


def fold_windows(line: Timeline, lengths: Lengths, last_label: Callable[[Period], Time] | None) -> list[Window]:
    """Return the folds of train. With `until`, `last_label` says when the last label of a span is known."""
    options, earliest = lengths.options, line.at(0)
    windows = []
    for number, span in enumerate(_spans(line, lengths)):
        start = line.count_before(span.first)
        stop = line.rows if span.stop is None else line.count_before(span.stop)
        if start >= stop:
            raise empty_span_error(number, options)
        first = line.at(start)
        gap_starts = lengths.back("gap", first)
        before = Period(lengths.back("window", gap_starts) if options.window else earliest, gap_starts, first)
        resumes = None
        if not options.forward:
            last = line.at(stop - 1) if last_label is None else last_label(span)
            resumes = _first_past(last, line.at(line.rows - 1), lengths)
        windows.append(Window(Period(first, span.stop), before, resumes))
    return windows


def _spans(line: Timeline, lengths: Lengths) -> list[Period]:
    options = lengths.options
    if options.horizon is not None:
        spans = lengths.horizons(just_after(line.at(line.rows - 1)))
        return [Period(first, stop) for first, stop in spans][::-1]
    # Going forward, the first span is only fitted on.
    starts = fold_starts(line, options.folds, spare_first=options.forward)
    return [Period(first, stop) for first, stop in zip(starts, [*starts[1:], None], strict=True)]


def _first_past(time: Time, latest: Time, lengths: Lengths) -> Time:
    """Return the first time that is more than a gap after `time`. Durations only go back, so this bisects."""
    if lengths.options.gap is None:
        return just_after(time)
    low, high = time, just_after(latest)
    while just_after(low) < high:
        middle = (low + high) // 2 if isinstance(low + high, int) else low / 2 + high / 2
        low, high = (low, middle) if lengths.back("gap", middle) > time else (middle, high)
    return high


def empty_span_error(number: int, options: Options) -> SplitError:
    return SplitError(
        f"fold {number} has no row to validate on: its span of {options.horizon} is empty, or lies before all rows",
        f"use fewer folds, or change {option('horizon')} or {option('step')}",
    )


def emptied_error(what: str) -> SplitError:
    return SplitError(
        f"no row is left in {what} after the gap and the purge",
        f"shorten {option('gap')}, lengthen {option('window')} or the part, or use fewer folds",
    )
