"""A time column as numbers on one line, and the durations and starts that go with it."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from evenfold.core.arrays import IntArray, NumberArray
from evenfold.errors import SplitError, option
from evenfold.values.arrow_types import has_fixed_offset
from evenfold.values.column import Column, as_column, factorize
from evenfold.values.dates import parse_dates
from evenfold.values.periods import Periods, compact_format, may_be_compact_dates, periods_of
from evenfold.values.spellings import read_numbers

_UNITS = {
    "us": "us", "ms": "ms", "s": "s", "sec": "s", "second": "s", "min": "m", "minute": "m", "h": "h", "hour": "h",
    "d": "d", "day": "d", "w": "w", "week": "w", "mo": "mo", "month": "mo", "q": "q", "y": "y", "year": "y",
}  # fmt: skip
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 9e4, "w": 7e5, "mo": 3e6, "q": 8e6, "y": 3.2e7}
_TICKS = {"ms": 1e3, "us": 1e6, "ns": 1e9}  # In one second.
_MICROSECONDS = 10**6
_EARLIEST = -(2**63) + 1
_LONGEST = 9e9  # Seconds. Polars holds no longer duration.
_SAMPLE = 1000  # Rows that rule out a reading before the whole column is tried.
_COMPACT = "%Y%m%d%H%M%S"
_TERM = r"(\d+) ?([a-z]+) ?"


@dataclass(frozen=True)
class Clock:
    """How the numbers of a time column are read: as Polars' datetimes, or (`kind` is None) as plain numbers."""

    name: str
    kind: pl.Datetime | None
    time_format: str | None = None
    offsets: pl.DataFrame | None = None  # For text with UTC offsets: each distinct `local` time and its `offset`.
    periods: Periods | None = None  # For plain numbers such as 202401.
    times: NumberArray | None = field(default=None, repr=False, compare=False)  # The column, if it is at hand.

    def span(self, name: str, text: str) -> Callable[[Any], Any]:
        """Return a function that goes back from a time, or from each of an array, by the duration of an option."""
        if self.periods is not None:
            return partial(_one_or_many, partial(self.periods.back, count=self._period_count(self.periods, name, text)))
        if self.kind is None and is_duration(text) and (ticks := self._unix_ticks):
            in_dates = Clock(self.name, pl.Datetime("us")).span(name, text)
            return lambda time: _as_unix(in_dates, time, ticks)
        if self.kind is None:
            length = self._number(name, text)
            if length < 0:
                raise SplitError(f"{option(name, text)} is negative", "give a length of time")
            return lambda time: time - length
        # A month before the last day of June is the last day of May, but a gap or a window must not shrink by that.
        back = partial(self._back, terms=_terms(name, text), keep_month_ends=name not in ("gap", "window"))
        return partial(_one_or_many, back)

    @cached_property
    def _unix_ticks(self) -> int | None:
        """The ticks in a second, if the numbers can be Unix times from 1973 to 2286. Only a duration or a date asks."""
        if self.times is None or self.times.dtype.kind not in "iu":
            return None
        least, most = int(self.times.min()), int(self.times.max())
        return next(
            (ticks for ticks in (1, 1000, _MICROSECONDS) if 10**8 * ticks <= least and most < 10**10 * ticks), None
        )

    def _period_count(self, periods: Periods, name: str, text: str) -> int:
        if text.isdigit():
            return int(text)
        terms = _terms(name, text) if is_duration(text) else []
        if not terms or not all(periods.count_in(unit) for _, unit in terms):
            raise SplitError(
                f"`{self.name}` counts {periods.noun}s, so {option(name, text)} has no meaning",
                f"give a whole number of {periods.noun}s",
            )
        return sum(count * (periods.count_in(unit) or 0) for count, unit in terms)

    def _back(self, times: IntArray, terms: list[tuple[int, str]], keep_month_ends: bool) -> IntArray:
        """Days and months follow the calendar of the column's zone, so a day may have 23 or 25 hours."""
        assert self.kind is not None
        roughly = sum(count * _SECONDS[unit] for count, unit in terms)
        found = np.full(len(times), _EARLIEST)
        # Polars wraps round past the range of its times. Such a span reaches before every row anyway.
        if roughly > _LONGEST:
            return found
        fits = times - float(roughly * _TICKS[self.kind.time_unit]) > _EARLIEST
        given = pl.Series(times[fits]).cast(self.kind)
        earlier = given.dt.offset_by("-" + "".join(f"{count}{unit}" for count, unit in terms))
        if all(unit in ("mo", "q", "y") for _, unit in terms):
            earlier = self._in_whole_months(given, earlier, keep_month_ends)
        found[fits] = earlier.to_physical().to_numpy()
        return found

    def _in_whole_months(self, given: pl.Series, earlier: pl.Series, keep_month_ends: bool) -> pl.Series:
        """With one time in each month, whatever its day, a month is one step. A part's edge may be a tick later."""
        if keep_month_ends:
            short = (earlier.dt.days_in_month() - earlier.dt.day()) * (given.dt.day() == given.dt.days_in_month())
            earlier = earlier.dt.offset_by(short.cast(pl.String) + "d")
        if not self._one_a_month:
            return earlier
        this, that = (
            _month_numbers(each).replace_strict(self._one_a_month, default=None, return_dtype=pl.Int64)
            for each in (given, earlier)
        )
        late = given.to_physical() - this
        return (that + late).set(~late.is_between(0, 1), None).fill_null(earlier.to_physical())

    @cached_property
    def _one_a_month(self) -> dict[int, int]:
        """The time of each month, if no month has two; else nothing."""
        if self.times is None or self.kind is None:
            return {}
        for times in (self.times[:_SAMPLE], self.times):
            distinct = pl.Series(times).unique().cast(pl.Int64)
            months = _month_numbers(distinct.cast(self.kind))
            if not months.is_unique().all():
                return {}
        return dict(zip(months, distinct, strict=True))

    def start(self, name: str, text: str) -> Any:
        """Return the time that a start stands for; without an offset it is in the column's own zone."""
        text = text.removeprefix(">=").strip()
        if self.kind is None and re.match(r"\d{4}-", text) and (ticks := self._unix_ticks):
            return Clock(self.name, pl.Datetime("us")).start(name, text) * ticks // _MICROSECONDS
        if self.kind is None:
            return self._number(name, text)
        local, offset = self._date(name, text)
        if offset is None and self.offsets is not None:
            offset = self.offsets["offset"].gather([(self.offsets["local"] - local[0]).abs().arg_min()])
        if offset is not None:
            local = local - offset
        elif self.kind.time_zone:
            zone = self._series(0)[0].tzinfo
            local = pl.Series([local[0].replace(tzinfo=zone).astimezone(dt.UTC)])
        return int(local.dt.cast_time_unit(self.kind.time_unit).to_physical()[0])

    def _date(self, name: str, text: str) -> tuple[pl.Series, pl.Series | None]:
        """A start may be spelled as the column is, or in any clear way."""
        given = as_column(name, [text])
        for spelling in [None] if re.match(r"\d{4}-", text) else [self.time_format, None]:
            with suppress(SplitError):
                return parse_dates(given, given.series(), np.zeros(1, int), spelling)
        raise SplitError(
            f"{option(name, text)} is not a size, a duration or a clear date", "write 0.2, 30d or 2012-10-01"
        )

    def show(self, time: Any) -> str:
        if self.kind is None:
            return f"{time:.15g}" if isinstance(time, float) else str(time)
        plain = not self.kind.time_zone and np.datetime64(time, self.kind.time_unit).astype("M8[us]").item()
        return str(plain or self._series(time)[0]).removesuffix(" 00:00:00")

    def _series(self, time: int) -> pl.Series:
        assert self.kind is not None
        return pl.Series([int(time)], dtype=pl.Int64).cast(self.kind)

    def _number(self, name: str, text: str) -> float:
        try:
            return int(text) if text.isdigit() else float(text)
        except ValueError:
            raise SplitError(
                f"`{self.name}` holds plain numbers, so {option(name, text)} has no meaning",
                f"give a number (a start is written >=2012), or read the column as dates with {option('time_format')}",
            ) from None


def _as_unix(back: Callable[[Any], Any], time: int | IntArray, ticks: int) -> int | IntArray:
    """Apply a function of microseconds to times with this many ticks in a second."""
    scale = _MICROSECONDS // ticks
    return back(time * scale) // scale


def _one_or_many(back: Callable[[IntArray], IntArray], times: int | IntArray) -> int | IntArray:
    found = back(np.atleast_1d(times).astype(np.int64, copy=False))
    return found if np.ndim(times) else int(found[0])


def _month_numbers(times: pl.Series) -> pl.Series:
    return times.dt.year() * 12 + times.dt.month()


def is_duration(text: str) -> bool:
    return re.fullmatch(f"({_TERM})+", text.lower()) is not None and not re.search(r"\d{4}$", text)


def _terms(name: str, text: str) -> list[tuple[int, str]]:
    """Return the counts of a duration, each with its unit as Polars spells it."""
    found = re.findall(_TERM, text.lower()) if is_duration(text) else []
    terms = [(int(count), _UNITS.get(unit) or _UNITS.get(unit.removesuffix("s"), "")) for count, unit in found]
    if not terms or not all(unit for _, unit in terms):
        raise SplitError(f"{option(name, text)} is not a duration", "write it as 30s, 15min, 12h, 30d, 2w, 6mo or 1y")
    return terms


def read_times(column: Column, time_format: str | None, like: Clock | None = None) -> tuple[NumberArray, Clock]:
    """Return each row's time as a number. `like` is the clock of another column that this one is compared with."""
    values, offsets = column.series(), None
    if has_fixed_offset(column.arrow.type) and values.null_count() < len(values):
        offset = column.arrow.drop_null()[0].as_py().utcoffset()
        offsets = pl.DataFrame({"local": [dt.datetime(2000, 1, 1)], "offset": [offset]})
    if values.dtype == pl.String or (time_format and values.dtype.is_integer()):
        values, offsets = _from_text(column, time_format)
    elif time_format and like is None:
        raise SplitError(f"`{column.name}` is not text, so it needs no format", f"leave out {option('time_format')}")
    if values.dtype.is_float() and may_be_compact_dates(*_whole_range(values)):
        values = values.cast(pl.Int64) if (values == values.floor()).all() else values
    spelling = compact_format(*_whole_range(values)) if values.dtype.is_integer() else None
    if spelling and (dates := _from_compact(values)) is not None:
        values, time_format = dates, spelling
    if values.dtype == pl.Date:
        values = values.cast(pl.Datetime("us"))
    kind = values.dtype if isinstance(values.dtype, pl.Datetime) else None
    if kind is None and not values.dtype.is_numeric() and values.dtype != pl.Null:
        raise SplitError(f"`{column.name}` holds {values.dtype}, not times", "use dates, datetimes or numbers")
    if kind is None and not values.dtype.is_integer():
        values = values.cast(pl.Float64)
        values = values.set(~values.is_finite().fill_null(True), None)
    if values.null_count():
        raise missing_time_error(column.name, column.locate(values.is_null().arg_true()[0]))
    if like is not None:
        check_comparable(Clock(column.name, kind), like)
        values = values.dt.cast_time_unit(like.kind.time_unit) if like.kind else values
    times = values.to_physical().to_numpy()
    periods = periods_of(times) if values.dtype.is_integer() else None
    return times, Clock(column.name, kind, time_format, offsets, periods, times if like is None else None)


def _whole_range(numbers: pl.Series) -> tuple[int | None, int | None]:
    least, most = pl.Series([numbers.min(), numbers.max()], strict=False).cast(pl.Int64, strict=False)
    return least, most


def _from_compact(numbers: pl.Series) -> pl.Series | None:
    """Return numbers such as 20240131 as dates, if all of them are."""
    texts = numbers.cast(pl.String) + "0" * (len("20240131123000") - len(str(numbers.max())))
    if texts[:_SAMPLE].str.to_datetime(_COMPACT, strict=False).null_count() > texts[:_SAMPLE].null_count():
        return None
    dates = texts.str.to_datetime(_COMPACT, time_unit="us", strict=False)
    return dates if dates.null_count() == numbers.null_count() else None


def check_comparable(first: Clock, second: Clock) -> None:
    if len({clock.kind and bool(clock.kind.time_zone) for clock in (first, second)}) > 1:
        raise SplitError(
            f"`{first.name}` and `{second.name}` are different kinds of time",
            "give both as numbers, or both as dates, with a time zone on both or on neither",
        )


def missing_time_error(name: str, where: str) -> SplitError:
    return SplitError(f"`{name}` has no time in {where}", "fill it in, or drop that row")


def _from_text(column: Column, time_format: str | None) -> tuple[pl.Series, pl.DataFrame | None]:
    codes, distinct = factorize(column.arrow)
    distinct = distinct.cast(pa.large_string())
    texts = pl.Series(distinct)
    if time_format is None and not texts.str.contains(r"[/:]|\d-|\..*\.|[a-df-zA-DF-Z]{3}|年").any():
        if (whole := texts.str.strip_chars().cast(pl.Int64, strict=False)).null_count() == 0:
            return whole.gather(codes), None
        if (numbers := read_numbers(column, distinct, codes)) is not None:
            return pl.Series(numbers).gather(codes), None
    local, offset = parse_dates(column, texts, codes, time_format)
    if offset is None:
        return local.gather(codes), None
    return (local - offset).dt.replace_time_zone("UTC").gather(codes), pl.DataFrame({"local": local, "offset": offset})
