"""The split by time: parts follow each other, with a gap and a purge before each."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenfold.columns.table import Inputs
from evenfold.columns.times import Clock, is_duration, read_times
from evenfold.columns.units import identities
from evenfold.core.arrays import code_type, sort_in_place
from evenfold.core.sizes import TEST, TRAIN, UNUSED, Layout
from evenfold.core.timeline import Period, SortedTimes, Start, Timeline, Window, first_times, fold_starts
from evenfold.engine import notes
from evenfold.engine.assignment import Assignment
from evenfold.engine.by_hash import check_keys_whole
from evenfold.engine.summary import Summary, TimeFold
from evenfold.errors import SplitError, option
from evenfold.options import Options


def assign_by_time(inputs: Inputs, options: Options) -> Assignment:
    times, clock = read_times(inputs.time[0], options.time_format)
    ends = read_times(inputs.until[0], options.time_format, like=clock)[0] if inputs.until else None
    if ends is not None and (ends < times).any():
        raise backward_label_error(
            inputs.until[0].name, clock.name, inputs.until[0].locate(int((ends < times).argmax()))
        )
    ascending = sort_in_place(times.copy())
    periods = part_periods(SortedTimes(ascending, inputs.rows), clock, options)
    masks = {name: period.holds(times, ends) for name, period in periods.items()}
    sizes = {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}
    layout = time_layout(sizes, inputs.rows)
    cells = np.full(
        inputs.rows, layout.cell_parts.index(UNUSED) if UNUSED in layout.held else 0, code_type(len(layout.sizes))
    )
    blank = cells[0]
    for name, mask in masks.items():
        cells += mask * cells.dtype.type(layout.cell_parts.index(name) - blank)
    if inputs.key:
        check_keys_whole(identities(inputs, 0)["key"], cells, f"its rows differ in `{clock.name}`")

    def sorted_times(period: Period, within: NDArray[Any], purged: Any) -> NDArray[Any]:
        """Without a purge, a period is a slice of the sorted times."""
        if ends is not None:
            return np.sort(purged())
        return within[
            within.searchsorted(period.first) : None if period.stop is None else within.searchsorted(period.stop)
        ]

    def span(ordered: NDArray[Any]) -> tuple[str, str]:
        return clock.show(ordered[0].item()), clock.show(ordered[-1].item())

    ordered = {name: sorted_times(periods[name], ascending, lambda name=name: times[masks[name]]) for name in periods}
    windows, folds = [], []
    if options.folds:
        in_train = slice(None) if sizes[TRAIN] == inputs.rows else masks[TRAIN]
        train_times, train_ends = times[in_train], None if ends is None else ends[in_train]
        for number, (fit, validate) in enumerate(_fold_periods(ordered[TRAIN], clock, options)):
            windows.append(window := Window(train_times, train_ends, fit, validate))
            fitted = sorted_times(fit, ordered[TRAIN], lambda window=window: train_times[window.masks()[0]])
            validated = sorted_times(validate, ordered[TRAIN], lambda window=window: train_times[window.masks()[1]])
            if not len(fitted):
                raise _emptied(f"the training window of fold {number}")
            folds.append(TimeFold(len(fitted), len(validated), span(fitted), span(validated)))
    spans = {name: span(ordered[name]) for name in layout.parts if name != UNUSED}
    found = notes.idle_option_notes(options, searched=False)
    return Assignment(cells, Summary(layout, "time", found.copy, spans=spans, time_folds=folds), tuple(windows))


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
