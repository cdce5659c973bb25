"""A time column as the numbers that values/times.py would give."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.errors import SplitError, option
from evenfold.spark.expressions import SOMEWHERE, named
from evenfold.spark.values import distinct_texts, with_translation
from evenfold.values.column import as_column
from evenfold.values.periods import may_be_compact_dates
from evenfold.values.times import Clock, check_comparable, missing_time_error, read_times

_PER_MICROSECOND = {"us": 1, "ns": 1000}


def with_times(
    frame: DataFrame, name: str, column: str, time_format: str | None, like: Clock | None = None
) -> tuple[DataFrame, Clock]:
    """Add a column's times. `like` is the clock of another column that this one is compared with."""
    value, kind, clock = named(column), frame.schema[column].dataType, Clock(column, None)
    compact = isinstance(kind, T.NumericType) and _may_be_compact(frame, column)
    if compact or isinstance(kind, T.StringType) or (time_format and isinstance(kind, T.IntegralType)):
        value = value.cast("long") if compact else value
        texts = distinct_texts(frame, value, column)[0]
        numbers, clock = read_times(replace(as_column(column, texts), locate=lambda row: SOMEWHERE), time_format, like)
        number_type = "double" if numbers.dtype.kind == "f" else "long"
        return with_translation(frame, name, value, texts, numbers, number_type), clock

    if time_format and like is None:
        raise SplitError(f"`{column}` is not text, so it needs no format", f"leave out {option('time_format')}")
    if isinstance(kind, T.TimestampType):
        value, clock = F.unix_micros(value), _session_clock(frame, column)
    elif isinstance(kind, T.DateType | T.TimestampNTZType):
        value = F.timestamp_diff("MICROSECOND", F.lit("1970-01-01").cast("timestamp_ntz"), value.cast("timestamp_ntz"))
        clock = Clock(column, pl.Datetime("us"))
    elif isinstance(kind, T.FractionalType):
        value = F.when(F.abs(value.cast("double")) < np.inf, value.cast("double"))
    elif isinstance(kind, T.IntegralType):
        value = value.cast("long")
    else:
        raise SplitError(f"`{column}` holds {kind.simpleString()}, not times", "use dates, timestamps or numbers")
    if like is not None:
        check_comparable(clock, like)
        value = value * _PER_MICROSECOND[like.kind.time_unit] if like.kind else value
    if not frame.where(value.isNull()).isEmpty():
        raise missing_time_error(column, SOMEWHERE)
    return frame.withColumn(name, value), clock


def _may_be_compact(frame: DataFrame, column: str) -> bool:
    """Say whether numbers may spell dates, as 20240131 does."""
    whole = named(column).try_cast("long")
    least, most, all_whole = frame.agg(
        F.min(whole), F.max(whole), F.bool_and(named(column).eqNullSafe(whole))
    ).collect()[0]
    return bool(all_whole) and may_be_compact_dates(least, most)


def _session_clock(frame: DataFrame, column: str) -> Clock:
    """Java has many spellings of a zone, such as `Z`, `PST` and `GMT+8`. Spark reduces them to a few."""
    zone = frame.sparkSession.range(1).select(F.date_format(F.current_timestamp(), "VV")).collect()[0][0]
    if fixed := re.fullmatch(r"Z|(?:GMT|UTC?)?([+-]\d\d:\d\d)?", zone):
        zone = fixed[1] or "UTC"
    return replace(read_times(as_column(column, pa.array([0], pa.timestamp("us", zone))), None)[1], times=None)
