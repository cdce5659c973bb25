"""The split by time. The periods and windows are those of schemes/, held against Spark's columns."""

from dataclasses import replace
from functools import partial

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenfold.core.sizes import TRAIN, UNUSED
from evenfold.core.timeline import Period, Time, Timeline, Window
from evenfold.schemes.notes import time_notes
from evenfold.schemes.periods import backward_label_error, part_periods, time_layout
from evenfold.schemes.summary import Summary
from evenfold.schemes.windows import Lengths, emptied_error, fold_windows
from evenfold.spark.by_entity import split_each_entity
from evenfold.spark.expressions import CELL, PART, SOMEWHERE, TIME, UNTIL, Pair, constant
from evenfold.spark.folds import measure_folds
from evenfold.spark.result import SparkSplit
from evenfold.spark.table import SparkTable
from evenfold.spark.timed import Timed, label_ends
from evenfold.spark.times import with_times
from evenfold.spark.unseen import UnseenGroups
from evenfold.spark.values import Counted, timeline
from evenfold.values.times import Clock


def split_by_time(table: SparkTable) -> SparkSplit:
    options, rows = table.options, table.counts["rows"]
    frame, clock = _read_record(table)
    line = timeline(frame, F.col(TIME))
    if isinstance(line, Counted):
        clock = replace(clock, times=line.times)
    elif clock.kind is None:  # The range of plain numbers shows whether they are Unix times.
        clock = replace(clock, times=np.array([line.at(0), line.at(line.rows - 1)]))
    lengths = Lengths(clock, options)
    timed = split_each_entity(table, frame, lengths) if table.roles["per"] else _split_line(table, frame, line, lengths)

    measured = timed.frame.groupBy(PART).agg(F.count("*"), F.min(TIME), F.max(TIME)).collect()
    sizes = {name: count for name, count, _, _ in measured}
    layout = time_layout({name: sizes.get(name, 0) for name in timed.parts}, rows)
    spans = {name: (clock.show(first), clock.show(last)) for name, _, first, last in measured}
    frame = timed.frame.withColumn(CELL, F.array_position(constant(layout.cell_parts, "string"), F.col(PART)) - 1)
    if "key" in table.ids and (len(table.ids) > 1 or table.counts["units"] < rows):
        table.check_keys_whole(frame, f"its rows differ in `{clock.name}`")
    summary = Summary(
        layout,
        "time",
        lambda: [*timed.notes(frame), *time_notes(options, layout)],
        per=" + ".join(table.roles["per"]),
        measure_spans=lambda: {name: spans[name] for name in layout.parts if name != UNUSED},
        measure_folds=partial(measure_folds, timed.folds, clock.show) if timed.folds else list,
    )
    return SparkSplit(table.source, frame, summary, timed.folds, numbers_suffice=not timed.folds)


def _read_record(table: SparkTable) -> tuple[DataFrame, Clock]:
    spelling = table.options.time_format
    frame, clock = with_times(table.frame, TIME, table.roles["time"][0], spelling)
    if until := table.roles["until"]:
        frame = with_times(frame, UNTIL, until[0], spelling, like=clock)[0]
        if not frame.where(F.col(UNTIL) < F.col(TIME)).isEmpty():
            raise backward_label_error(until[0], clock.name, SOMEWHERE)
    return frame, clock


def _split_line(table: SparkTable, frame: DataFrame, line: Timeline, lengths: Lengths) -> Timed:
    periods = part_periods(line, lengths)
    tests = (F.when(period.holds(F.col(TIME), label_ends(frame)), name) for name, period in periods.items())
    frame, parts = frame.withColumn(PART, F.coalesce(*tests, F.lit(UNUSED))), list(periods)
    groups = UnseenGroups(table, frame) if table.roles["group"] else None
    if groups:
        frame = groups.restrict_parts(parts)
    train = frame.where(F.col(PART) == TRAIN)
    windows = _windows(train, lengths) if lengths.options.folds else []
    if groups:
        return Timed(frame, parts, groups.restrict_folds(train, windows), groups.notes)
    return Timed(frame, parts, [partial(_pair, train, window) for window in windows])


def _windows(train: DataFrame, lengths: Lengths) -> list[Window]:
    line, ends = timeline(train, F.col(TIME)), label_ends(train)
    if not line.rows:
        return []
    windows = fold_windows(line, lengths, None if ends is None else partial(_last_label, train))
    for number, window in enumerate(windows):
        if not (window.fits_any(line) if ends is None else not _pair(train, window)[0].isEmpty()):
            raise emptied_error(f"the training window of fold {number}")
    return windows


def _last_label(train: DataFrame, span: Period) -> Time:
    return train.where(span.holds(F.col(TIME), None)).agg(F.max(UNTIL)).collect()[0][0]


def _pair(train: DataFrame, window: Window) -> Pair:
    fit, validate = window.holds(F.col(TIME), label_ends(train))
    return train.where(fit), train.where(validate)
