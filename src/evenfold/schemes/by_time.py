"""The split by time: parts follow each other, with a gap and a purge before each."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from evenfold.core.arrays import IntArray, code_type, sort_in_place
from evenfold.core.sizes import TRAIN, UNUSED, Layout
from evenfold.core.timeline import Period, SortedTimes, Time, Window
from evenfold.schemes import notes
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.periods import part_periods, time_layout
from evenfold.schemes.record import Record, Timed, read_record
from evenfold.schemes.resamples import NO_FOLDS, Resample, Resamples
from evenfold.schemes.summary import FoldRows, Summary
from evenfold.schemes.windows import Lengths, emptied_error, fold_windows
from evenfold.tables.roles import Inputs
from evenfold.ties.ids import Identity, check_keys_whole


def assign_by_time(inputs: Inputs) -> Assignment:
    record, clock = read_record(inputs)
    timed = _scheme(inputs, record, Lengths(clock, inputs.options))
    layout = time_layout({name: int(np.count_nonzero(mask)) for name, mask in timed.parts.items()}, inputs.rows)
    cells = _cells(timed, layout, inputs.rows)
    if inputs.key:
        check_keys_whole(Identity.of("key", inputs.key, 0), cells, f"its rows differ in `{clock.name}`")

    resamples, train = NO_FOLDS, record
    if timed.folds:
        train, units = record.among(timed.parts[TRAIN]), timed.units
        units = None if units is None else units[timed.parts[TRAIN]]
        resamples = Resamples(timed.folds, axis=train.times, units=units, show_time=clock.show)

    def explain() -> list[str]:
        return [*timed.notes(), *notes.time_notes(inputs.options, layout)]

    def spans() -> dict[str, tuple[str, str]]:
        return {name: record.span(timed.parts[name], clock) for name in layout.parts if name != UNUSED}

    def folds() -> list[FoldRows]:
        return [
            FoldRows(int(fit.sum()), int(validate.sum()), train.span(fit, clock), train.span(validate, clock))
            for fit, validate in resamples
        ]

    per = " + ".join(column.name for column in inputs.per)
    summary = Summary(
        layout, "time", explain, noun=inputs.table.noun, per=per, measure_spans=spans, measure_folds=folds
    )
    return Assignment(cells, summary, resamples)


def _scheme(inputs: Inputs, record: Record, lengths: Lengths) -> Timed:
    if inputs.per:
        from evenfold.schemes.by_entity import split_each_entity

        return split_each_entity(inputs, record, lengths)
    line = _line(record)
    parts = {name: period.holds(record.times, record.ends) for name, period in part_periods(line, lengths).items()}
    if inputs.group:
        from evenfold.schemes.unseen import UnseenGroups

        groups = UnseenGroups(inputs)
        parts = groups.restrict_parts(parts)
    train = record.among(parts[TRAIN]) if lengths.options.folds and parts[TRAIN].any() else None
    folds = [] if train is None else _folds(train, line if train is record else _line(train), lengths)
    if inputs.group:
        return Timed(parts, groups.restrict_folds(folds, parts[TRAIN]), groups.notes, groups.of_row)
    return Timed(parts, folds)


def _line(record: Record) -> SortedTimes:
    return SortedTimes(sort_in_place(record.times.copy()), len(record.times))


def _folds(train: Record, line: SortedTimes, lengths: Lengths) -> Sequence[Callable[[], Resample]]:
    windows = fold_windows(line, lengths, None if train.ends is None else partial(_last_label, train))
    for number, window in enumerate(windows):
        if not (window.fits_any(line) if train.ends is None else _resample(train, window).fit.any()):
            raise emptied_error(f"the training window of fold {number}")
    return [partial(_resample, train, window) for window in windows]


def _last_label(train: Record, span: Period) -> Time:
    assert train.ends is not None
    return train.ends[span.holds(train.times, None)].max().item()


def _resample(train: Record, window: Window) -> Resample:
    return Resample(*window.holds(train.times, train.ends))


def _cells(timed: Timed, layout: Layout, rows: int) -> IntArray:
    rest = layout.cell_parts.index(UNUSED if UNUSED in layout.held else TRAIN)
    cells = np.full(rows, rest, code_type(len(layout.sizes)))
    for name, mask in timed.parts.items():
        if step := layout.cell_parts.index(name) - rest:
            cells += mask.view(np.int8) * cells.dtype.type(step)
    return cells
