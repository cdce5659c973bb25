"""Dates as people write them. The order of day and month is decided from the whole column."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow as pa

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, option, shortened
from evenfold.values.column import Column, factorize
from evenfold.values.missing import SPACES
from evenfold.values.spellings import FULL_DATE, MONTHS, WEEKDAYS

_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, 4, 9)}
_FIELD = r"(?:[0-9]{1,4}|[a-z]{3,9})"
_ORDINAL = "(?:st|nd|rd|th)?"
_WEEKDAY = f"^(?:{'|'.join(WEEKDAYS)})[a-z]*,? "
_DAY = rf"^(?<a>{_FIELD}){_ORDINAL}[-/. 年]+(?<b>{_FIELD})(?:{_ORDINAL}[-/., 月]+(?<c>[0-9]{{1,4}}))?[日月]?$"
_CLOCK = (
    r"[t ,]+(?<hour>[0-9][0-9]?)[:.](?<minute>[0-9]{2})(?:[:.](?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?"
    r" ?(?<half>[ap]m)? ?(?<zone>z|utc|gmt|[+-][0-9]{2}(?::?[0-9]{2})?)?$"
)
_LAST_SHORT_YEAR = 68  # As in C and Python, `68` is 2068 and `69` is 1969.
_ONLY_IN_POLARS = r"%[-.:#+\dDFTRsekl]"
_ISO = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f")


def parse_dates(
    column: Column, texts: pl.Series, codes: IntArray, time_format: str | None
) -> tuple[pl.Series, pl.Series | None]:
    """Read the distinct `texts` of a column. Return their local times, and their UTC offsets if they have any."""
    texts = texts.str.strip_chars(SPACES)

    def refuse(marks: pl.Series, problem: str, hint: str) -> SplitError:
        row = int(np.argmax(marks.fill_null(True).to_numpy()[codes]))
        value = shortened(column.value_at(row) or "").strip()
        found = f"`{value}` in {column.locate(row)}, {problem}" if value else f"no time in {column.locate(row)}"
        return SplitError(f"`{column.name}` has {found}", hint if value else "fill it in, or drop that row")

    formats = f"correct it, or give the spelling, as in {option('time_format', '%d/%m/%Y')}"
    if time_format:
        times, offsets = _by_format(texts, time_format)
        if times.null_count():
            raise refuse(times.is_null(), f"which does not fit `{time_format}`", formats)
        return times, offsets
    for spelling in _ISO if texts.str.contains(r"^\d{4}-").all() else ():  # The usual case, several times as fast.
        if texts[:1].str.to_datetime(spelling, strict=False).null_count() == 0:
            times = texts.str.to_datetime(spelling, time_unit="us", strict=False)
            if not times.null_count():
                return times, None

    readings = _readings(texts)
    day_first, month_first, year_first, offsets = readings.select("day_first", "month_first", "year_first", "offset")
    times = min(day_first, month_first, key=lambda reading: reading.null_count())
    if times.null_count():
        raise refuse(times.is_null(), "which is not a date like the others", formats)
    if not day_first.null_count() and not month_first.null_count() and (day_first != month_first).any():
        hint = f"say which, as in {option('time_format', '%d/%m/%Y')} or {option('time_format', '%m/%d/%Y')}"
        raise refuse(day_first != month_first, "where the day or the month may come first", hint)
    if not year_first.null_count() and (year_first != times).any():
        hint = f"say which, as in {option('time_format', '%d/%m/%y')} or {option('time_format', '%y/%m/%d')}"
        raise refuse(year_first != times, "where the year may come first or last", hint)
    if offsets.null_count() == len(offsets):
        return times, None
    if offsets.null_count():
        raise refuse(offsets.is_null(), "which has no time zone though others do", "give all times a zone, or none")
    return times, offsets


def _by_format(texts: pl.Series, time_format: str) -> tuple[pl.Series, pl.Series | None]:
    """A format means what it does to Python. Polars is far quicker, but refuses some and reads others loosely."""
    spelling = time_format.replace(".%f", "%.f")
    with suppress(pl.exceptions.PolarsError):
        times = texts.str.to_datetime(spelling, time_unit="us", strict=False)
        zoned = times.dtype.time_zone  # type: ignore[attr-defined]
        local = times
        if zoned:  # Polars keeps only the time in UTC.
            bare = texts.str.replace(r"(?i)(z|[+-]\d\d(:?\d\d)?)$", "")
            local = bare.str.to_datetime(re.sub("%[:#]?z$", "", spelling), time_unit="us", strict=False)
        short_year = "%Y" in spelling and (local.dt.year() < 1000).any()
        if not (short_year or local.null_count() or times.null_count() or local.dtype != pl.Datetime("us")):
            return local, local - times.dt.replace_time_zone(None) if zoned else None
        if re.search(_ONLY_IN_POLARS, time_format) and not short_year:
            return times.dt.replace_time_zone(None), times - times if zoned else None
    found = [_strptime(text, time_format) for text in texts]
    local = pl.Series([time and time.replace(tzinfo=None) for time in found], dtype=pl.Datetime("us"))
    offsets = pl.Series([time and time.utcoffset() for time in found], dtype=pl.Duration("us"))
    return local, offsets if offsets.null_count() < len(offsets) else None


def _strptime(text: str | None, time_format: str) -> dt.datetime | None:
    try:
        return dt.datetime.strptime(text or "", time_format)
    except (ValueError, re.error):
        return None


def read_alone(texts: pl.Series) -> pl.DataFrame:
    """Read each text without regard to the others. It must have a day, a month and a year of four digits.

    Returns the columns `time` (in UTC if it has a zone, and null if it is no date), `nanoseconds` (beyond the
    microsecond), and `ambiguous`. Where that is true the day or the month may come first, and `time` is the reading
    with the month first. The lock stores ids that were read here, so what this accepts must not change.
    """
    day_first, month_first = pl.col("day_first"), pl.col("month_first")
    return _readings(texts.set(~texts.str.contains(FULL_DATE), None)).select(
        time=month_first.fill_null(day_first) - pl.col("offset").fill_null(pl.duration(time_unit="us")),
        nanoseconds="nanoseconds",
        ambiguous=(day_first != month_first).fill_null(False),
    )


def _readings(texts: pl.Series) -> pl.DataFrame:
    """Return the local time under each order of the fields, null where that makes none, and the offset from UTC.

    Days and clock times are read apart, each distinct one once, as there are far fewer of either than of their pairs.
    """
    texts = texts.str.to_lowercase().str.replace(_WEEKDAY, "")
    days = texts.str.replace(_CLOCK, "")
    found = _each_once(days, _read_days).hstack(_each_once(texts.str.strip_prefix(days), _read_clocks))
    return found.with_columns(pl.col("day_first", "month_first", "year_first") + pl.col("clock"))


def _each_once(texts: pl.Series, read: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    codes, distinct = factorize(pa.chunked_array([texts.to_arrow()]))
    return read(pl.Series(distinct, dtype=pl.String))[codes]


def _read_days(texts: pl.Series) -> pl.DataFrame:
    fields = texts.str.extract_groups(_DAY).struct.unnest()
    short = fields.with_columns(a=pl.when(pl.col("c").str.len_chars() <= 2).then("20" + pl.col("a")))
    return pl.DataFrame(
        {
            "day_first": _day(fields, day_first=True),
            "month_first": _day(fields, day_first=False),
            "year_first": _day(short, day_first=True).set(short["a"].is_null(), None),
        }
    )


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int64, strict=False)


def _named_month(name: str) -> pl.Expr:
    return pl.col(name).replace_strict(_MONTH_NUMBERS, default=None, return_dtype=pl.Int64)


def _day(fields: pl.DataFrame, day_first: bool) -> pl.Series:
    """Build a date from three fields. `day_first` settles what the text leaves open."""
    a, b, c = map(_number, "abc")
    year_first = (pl.col("a").str.len_chars() == 4) & a.is_not_null()
    no_day = c.is_null() & (pl.col("b").str.len_chars() == 4)
    century = pl.when(c <= _LAST_SHORT_YEAR).then(2000).when(c < 100).then(1900)
    last_year = pl.when(pl.col("c").str.len_chars() == 4).then(c).otherwise(c + century)
    year = pl.when(year_first).then(a).when(no_day).then(b).otherwise(last_year)
    month_second = year_first | _named_month("b").is_not_null() | (a.is_not_null() & ~no_day & day_first)
    month = pl.when(month_second).then(b.fill_null(_named_month("b"))).otherwise(a.fill_null(_named_month("a")))
    day = pl.when(year_first).then(c.fill_null(1)).when(no_day).then(1).when(month_second).then(a).otherwise(b)
    text = pl.concat_str(year, month, day, separator=" ")
    return fields.select(text.str.to_date("%Y %m %d", strict=False).cast(pl.Datetime("us"))).to_series()


def _read_clocks(texts: pl.Series) -> pl.DataFrame:
    hour, minute, second = (_number(name).fill_null(0) for name in ("hour", "minute", "second"))
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "pm"))
    nanoseconds = pl.col("fraction").str.pad_end(9, "0").str.head(9).cast(pl.Int64).fill_null(0)
    clock = pl.duration(hours=hour, minutes=minute, seconds=second, microseconds=nanoseconds // 1000, time_unit="us")
    zone = pl.col("zone").str.replace("^[a-z]+$", "+00").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64)
    fields = texts.str.extract_groups(_CLOCK).struct.unnest()
    return fields.select(
        clock=pl.when(hour < 24, minute < 60, second <= 60).then(clock),
        nanoseconds=nanoseconds % 1000,
        offset=pl.duration(minutes=zone.sign() * (zone.abs() // 100 * 60 + zone.abs() % 100), time_unit="us"),
    )
