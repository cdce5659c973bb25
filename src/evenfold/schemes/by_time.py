"""The split by time: parts follow each other, with a gap and a purge before each."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenfold.core.arrays import code_type, sort_in_place
from evenfold.core.sizes import TEST, TRAIN, UNUSED, Layout
from evenfold.core.timeline import Period, SortedTimes, Start, Timeline, Window, first_times, fold_starts
from evenfold.errors import SplitError, option
from evenfold.options import Options
from evenfold.schemes import notes
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.resamples import Resamples
from evenfold.schemes.summary import FoldRows, Summary
from evenfold.tables.roles import Inputs
from evenfold.ties.ids import check_keys_whole, identities
from evenfold.values.times import Clock, is_duration, read_times


@dataclass(frozen=True)
class _Record:
    """Each row's time and label end, and the times again in order."""

    times: NDArray[Any]
    ends: NDArray[Any] | None
    ascending: NDArray[Any]

    def within(self, period: Period) -> NDArray[Any]:
        """Return a period's times in order. Without a purge, that is a slice."""
        if self.ends is not None:
            return np.sort(self.times[period.holds(self.times, self.ends)])
        stop = None if period.stop is None else self.ascending.searchsorted(period.stop)
        return self.ascending[self.ascending.searchsorted(period.first) : stop]


def assign_by_time(inputs: Inputs, options: Options) -> Assignment:
    times, clock = read_times(inputs.time[0], options.time_format)
    ends = read_times(inputs.until[0], options.time_format, like=clock)[0] if inputs.until else None
    if ends is not None and (backward := ends < times).any():
        raise backward_label_error(inputs.until[0].name, clock.name, inputs.until[0].locate(int(backward.argmax())))
    record = _Record(times, ends, sort_in_place(times.copy()))
    periods = part_periods(SortedTimes(record.ascending, inputs.rows), clock, options)
    ordered = {name: record.within(period) for name, period in periods.items()}
    layout = time_layout({name: len(each) for name, each in ordered.items()}, inputs.rows)

    rest = layout.cell_parts.index(UNUSED if UNUSED in layout.held else TRAIN)
    cells = np.full(inputs.rows, rest, code_type(len(layout.sizes)))
    for name, period in periods.items():
        cells += period.holds(times, ends) * cells.dtype.type(layout.cell_parts.index(name) - rest)
    if inputs.key:
        check_keys_whole(identities(inputs, 0)["key"], cells, f"its rows differ in `{clock.name}`")

    windows, folds = [], []
    if options.folds:
        rows = cells == layout.first_train if layout.held else slice(None)
        train = _Record(times[rows], None if ends is None else ends[rows], ordered[TRAIN])
        for number, (fit, validate) in enumerate(_fold_periods(train.ascending, clock, options)):
            fitted, validated = train.within(fit), train.within(validate)
            if not len(fitted):
                raise _emptied(f"the training window of fold {number}")
            windows.append(Window(train.times, train.ends, fit, validate))
            folds.append(FoldRows(len(fitted), len(validated), _span(fitted, clock), _span(validated, clock)))
    spans = {name: _span(ordered[name], clock) for name in layout.parts if name != UNUSED}
    found = notes.idle_option_notes(options, searched=False)
    resamples = Resamples([each.masks for each in windows], axis=windows[0].times if windows else None)
    return Assignment(cells, Summary(layout, "time", found.copy, spans=spans, time_folds=folds), resamples)


def _span(ascending: NDArray[Any], clock: Clock) -> tuple[str, str]:
    return clock.show(ascending[0].item()), clock.show(ascending[-1].item())


def part_periods(line: Timeline, clock: Clock, options: Options) -> dict[str, Period]:
    """Return the period of each part, the latest first."""
    asked = dict(options.sizes)
    if set(asked) == {TRAIN}:
        size = asked.pop(TRAIN)
        if isinstance(size, str):
            raise SplitError(f"{option(TRAIN, size)} does not say where test begins", f"add {option(TEST)}")
        asked[TEST] = 1 - size if isinstance(size, Fraction) else max(line.rows - size, 1)
    elif all(isinstance(size, Fraction) for size in asked.values()) and sum(asked.values()) == 1:
        del asked[TRAIN]
    sizes = {}
    for name in reversed(Layout(tuple(name for name in asked if name != TRAIN), ()).parts):
        if isinstance(size := asked.get(name), str):
            sizes[name] = clock.span(name, size) if is_duration(size) else Start(clock.start(name, size))
        elif size is not None:
            sizes[name] = size
    firsts = first_times(line, sizes, clock.show)
    firsts.setdefault(TRAIN, line.at(0))
    periods, later = {}, None
    for name, first in firsts.items():
        periods[name] = Period(first, None if later is None else _back(clock, "gap", options.gap, later), later)
        later = first
    return periods


def time_layout(sizes: Mapping[str, int], rows: int) -> Layout:
    """Return the layout that the parts came to; the rows of none of them are unused."""
    for name, size in sizes.items():
        if not size:
            raise _emptied(name)
    held = {name: sizes[name] for name in reversed(list(sizes)) if name != TRAIN}
    if unused := rows - sum(sizes.values()):
        held[UNUSED] = unused
    return Layout(tuple(held), (*held.values(), sizes[TRAIN]))


def backward_label_error(until: str, time: str, where: str) -> SplitError:
    return SplitError(f"`{until}` is before `{time}` in {where}", f"{option('until')} is when a row's label is known")


def _fold_periods(times: NDArray[Any], clock: Clock, options: Options) -> list[tuple[Period, Period]]:
    starts, pairs = fold_starts(times, options.folds), []
    for start, following in zip(starts, [*starts[1:], None], strict=True):
        stop = _back(clock, "gap", options.gap, start)
        first = _back(clock, "window", options.window, stop) if options.window else times[0].item()
        pairs.append((Period(first, stop, start), Period(start, following)))
    return pairs


def _back(clock: Clock, name: str, duration: str | None, time: Any) -> Any:
    return time if duration is None else clock.span(name, duration)(time)


def _emptied(what: str) -> SplitError:
    return SplitError(
        f"no row is left in {what} after the gap and the purge",
        f"shorten {option('gap')}, lengthen {option('window')} or the part, or use fewer folds",
    )
