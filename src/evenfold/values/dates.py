"""Dates as people write them. The order of day and month is decided from the whole column."""

import datetime as dt
import re
from contextlib import suppress

import numpy as np
import polars as pl

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, option, shortened
from evenfold.values.column import Column
from evenfold.values.missing import SPACES
from evenfold.values.spellings import FULL_DATE, MONTHS

_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, 4, 9)}
_FIELD = r"(?:\d{1,4}|[a-z]{3,9})"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?<a>{_FIELD})(?:st|nd|rd|th)?[-/. 年]+(?<b>{_FIELD})(?:(?:st|nd|rd|th)?[-/., 月]+(?<c>\d{{1,4}}))?[日月]?"
    r"(?:[t ,]+(?<hour>\d\d?)[:.](?<minute>\d\d)(?:[:.](?<second>\d\d)(?:[.,](?<fraction>[0-9]+))?)? ?(?<half>[ap]m)?"
    r" ?(?<zone>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?$"
)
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

    fields = _fields(texts)
    day_first, month_first = _compose(fields, day_first=True), _compose(fields, day_first=False)
    times = min(day_first, month_first, key=lambda reading: reading.null_count())
    if times.null_count():
        raise refuse(times.is_null(), "which is not a date like the others", formats)
    if not day_first.null_count() and not month_first.null_count() and (day_first != month_first).any():
        hint = f"say which, as in {option('time_format', '%d/%m/%Y')} or {option('time_format', '%m/%d/%Y')}"
        raise refuse(day_first != month_first, "where the day or the month may come first", hint)
    year_first = _compose(fields.with_columns(a="20" + pl.col("a")), day_first=True)
    if (fields["c"].str.len_chars() <= 2).all() and not year_first.null_count() and (year_first != times).any():
        hint = f"say which, as in {option('time_format', '%d/%m/%y')} or {option('time_format', '%y/%m/%d')}"
        raise refuse(year_first != times, "where the year may come first or last", hint)
    zone = fields["zone"]
    if zone.null_count() == len(zone):
        return times, None
    if zone.null_count():
        raise refuse(zone.is_null(), "which has no time zone though others do", "give all times a zone, or none")
    return times, _offsets(zone)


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
    fields = _fields(texts.set(~texts.str.contains(FULL_DATE), None))
    day_first, month_first = _compose(fields, day_first=True), _compose(fields, day_first=False)
    return pl.DataFrame(
        {
            "time": month_first.fill_null(day_first) - _offsets(fields["zone"]),
            "nanoseconds": fields["fraction"].str.pad_end(9, "0").str.slice(6, 3).cast(pl.Int64).fill_null(0),
            "ambiguous": (day_first != month_first).fill_null(False),
        }
    )


def _fields(texts: pl.Series) -> pl.DataFrame:
    return texts.str.to_lowercase().str.extract_groups(_DATE).struct.unnest()


def _offsets(zone: pl.Series) -> pl.Series:
    digits = zone.str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64, strict=False).fill_null(0)
    minutes = digits.sign() * (digits.abs() // 100 * 60 + digits.abs() % 100)
    return (minutes * 60_000_000).cast(pl.Duration("us"))


def _compose(fields: pl.DataFrame, day_first: bool) -> pl.Series:
    """Build times from matched fields, null where they make no date. `day_first` settles what the text leaves open."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    def named(name: str) -> pl.Expr:
        return pl.col(name).replace_strict(_MONTH_NUMBERS, default=None, return_dtype=pl.Int64)

    a, b, c = number("a"), number("b"), number("c")
    year_first = (pl.col("a").str.len_chars() == 4) & a.is_not_null()
    no_day = c.is_null() & (pl.col("b").str.len_chars() == 4)
    full_year = (
        pl.when(pl.col("c").str.len_chars() == 4).then(c).when(c < 100).then(c + 1900 + 100 * (c < 69).cast(pl.Int64))
    )
    year = pl.when(year_first).then(a).when(no_day).then(b).otherwise(full_year)
    month_second = year_first | named("b").is_not_null() | (a.is_not_null() & ~no_day & day_first)
    month = pl.when(month_second).then(pl.coalesce(b, named("b"))).otherwise(pl.coalesce(a, named("a")))
    day = (
        pl.when(year_first)
        .then(c.fill_null(1))
        .when(no_day)
        .then(pl.lit(1, pl.Int64))
        .when(month_second)
        .then(a)
        .otherwise(b)
    )
    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (pl.col("half") == "pm").cast(pl.Int64))
    )
    clock = [part.fill_null(0) for part in (hour, number("minute"), number("second"))]
    text = pl.concat_str(year, month, day, *clock, separator=" ") + "." + pl.col("fraction").fill_null("0")
    return fields.select(text.str.to_datetime("%Y %m %d %H %M %S%.f", time_unit="us", strict=False)).to_series()
