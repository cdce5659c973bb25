"""Hold-outs by time."""

import numpy as np
import polars as pl
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.core.sizes import UNUSED
from evenfold.errors import SplitError, option
from evenfold.options import Options
from evenfold.schemes.notes import time_notes
from evenfold.schemes.periods import backward_label_error, part_periods, time_layout
from evenfold.schemes.summary import Summary
from evenfold.schemes.windows import Lengths
from evenfold.spark.expressions import CELL, named
from evenfold.spark.table import SparkTable
from evenfold.spark.values import Ordered, distinct_texts, with_translation
from evenfold.values.column import Column, as_column
from evenfold.values.times import Clock, check_comparable, may_be_compact_dates, missing_time_error, read_times

_TIME, _UNTIL, _PERIOD = "_evenfold_time", "_evenfold_until", "_evenfold_period"
_SOMEWHERE = "some rows"


def assign(table: SparkTable, options: Options) -> tuple[DataFrame, Summary]:
    rows, times, ends = table.counts["rows"], F.col(_TIME), None
    frame, clock = _with_times(table.frame, _TIME, table.roles["time"], options.time_format)
    if table.roles["until"]:
        frame, other = _with_times(frame, _UNTIL, table.roles["until"], options.time_format)
        check_comparable(other, clock)
        if frame.where((ends := F.col(_UNTIL)) < times).first():
            raise backward_label_error(other.name, clock.name, _SOMEWHERE)
    periods = part_periods(Ordered(frame, times), Lengths(clock, options))
    frame = frame.withColumn(
        _PERIOD,
        F.coalesce(*(F.when(period.holds(times, ends), name) for name, period in periods.items()), F.lit(UNUSED)),
    )
    found = {row[0]: row[1:] for row in frame.groupBy(_PERIOD).agg(F.count("*"), F.min(times), F.max(times)).collect()}
    layout = time_layout({name: found.get(name, [0])[0] for name in periods}, rows)
    frame = frame.withColumn(CELL, F.array_position(F.lit(list(layout.cell_parts)), F.col(_PERIOD)) - 1)
    if table.ids:
        table.check_keys_whole(frame, f"its rows differ in `{clock.name}`")
    spans = {name: (clock.show(found[name][1]), clock.show(found[name][2])) for name in layout.parts if name != UNUSED}
    return frame, Summary(layout, "time", time_notes(options, layout).copy, measure_spans=spans.copy)


def _with_times(frame: DataFrame, name: str, columns: list[str], time_format: str | None) -> tuple[DataFrame, Clock]:
    """Add a column's times as the numbers that `read_times` would give."""
    if len(columns) > 1:
        raise SplitError(f"{option('time')} and {option('until')} take one column each", "join date and time first")
    value, kind, clock = named(columns[0]), frame.schema[columns[0]].dataType, Clock(columns[0], None)
    compact = isinstance(kind, T.IntegralType) and may_be_compact_dates(*frame.agg(F.min(value), F.max(value)).first())
    if isinstance(kind, T.StringType) or time_format or compact:
        texts = distinct_texts(frame, value, clock.name)[0]
        numbers, clock = read_times(
            Column(clock.name, as_column("", texts).values, locate=lambda row: _SOMEWHERE), time_format
        )
        return with_translation(
            frame, name, value, texts, numbers, "long" if numbers.dtype == np.int64 else "double"
        ), clock
    if isinstance(kind, T.TimestampType):
        zone = frame.sparkSession.conf.get("spark.sql.session.timeZone")
        value, clock = F.unix_micros(value), Clock(clock.name, pl.Datetime("us", zone))
    elif isinstance(kind, T.DateType | T.TimestampNTZType):
        value = F.timestamp_diff("MICROSECOND", F.lit("1970-01-01").cast("timestamp_ntz"), value.cast("timestamp_ntz"))
        clock = Clock(clock.name, pl.Datetime("us"))
    elif isinstance(kind, T.FractionalType):
        value = F.when(F.abs(value.cast("double")) < float("inf"), value.cast("double"))
    elif not isinstance(kind, T.IntegralType):
        raise SplitError(f"`{clock.name}` holds {kind.simpleString()}, not times", "use dates, timestamps or numbers")
    if frame.where(value.isNull()).first():
        raise missing_time_error(clock.name, _SOMEWHERE)
    return frame.withColumn(name, value), clock
