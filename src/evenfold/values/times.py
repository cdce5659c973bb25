"""A time column as numbers on one line, and the durations and starts that go with it."""

import datetime as dt
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evenfold.errors import SplitError, option
from evenfold.values.arrow_types import has_fixed_offset
from evenfold.values.column import Column, as_column, factorize
from evenfold.values.dates import parse_dates
from evenfold.values.spellings import read_numbers

_UNITS = {
    "us": "us", "ms": "ms", "s": "s", "sec": "s", "second": "s", "min": "m", "minute": "m", "h": "h", "hour": "h",
    "d": "d", "day": "d", "w": "w", "week": "w", "mo": "mo", "month": "mo", "q": "q", "y": "y", "year": "y",
}  # fmt: skip
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 9e4, "w": 7e5, "mo": 3e6, "q": 8e6, "y": 3.2e7}
_EARLIEST = -(2**63) + 1
_TERM = r"(\d+) ?([a-z]+) ?"


@dataclass(frozen=True)
class Clock:
    """How the numbers of a time column are read: as Polars' datetimes, or (`kind` is None) as plain numbers."""

    name: str
    kind: pl.Datetime | None
    time_format: str | None = None
    offsets: pl.DataFrame | None = None  # For text with UTC offsets: each distinct `local` time and its `offset`.

    def span(self, name: str, text: str) -> Any:
        """Return a function that goes back from a time by this duration."""
        if self.kind is None:
            length = self._number(name, text)
            if length < 0:
                raise SplitError(f"{option(name, text)} is negative", "give a length of time")
            return lambda time: time - length
        terms = re.findall(_TERM, text.lower()) if is_duration(text) else []
        units = [_UNITS.get(unit) or _UNITS.get(unit.removesuffix("s")) for _, unit in terms]
        if not units or not all(units):
            raise SplitError(
                f"{option(name, text)} is not a duration", "write it as 30s, 15min, 12h, 30d, 2w, 6mo or 1y"
            )
        back = "-" + "".join(f"{count}{unit}" for (count, _), unit in zip(terms, units, strict=True))
        roughly = sum(int(count) * _SECONDS[unit or ""] for (count, _), unit in zip(terms, units, strict=True))
        reach = roughly * {"ms": 1e3, "us": 1e6, "ns": 1e9}[self.kind.time_unit]
        # Polars wraps round past the range of its times. Such a span reaches before every row anyway.
        return lambda time: _EARLIEST if roughly > 9e9 or time - reach <= _EARLIEST else self._shift(time, back)

    def _shift(self, time: int, by: str) -> int:
        """Days and months follow the calendar of the column's zone, so a day may have 23 or 25 hours."""
        return int(self._series(time).dt.offset_by(by).to_physical()[0])

    def start(self, name: str, text: str) -> Any:
        """Return the time that a start stands for; without an offset it is in the column's own zone."""
        text = text.removeprefix(">=").strip()
        if self.kind is None:
            return self._number(name, text)
        given = as_column(name, [text])
        iso = re.match(r"\d{4}-", text)
        try:
            local, offset = parse_dates(given, given.series(), np.zeros(1, int), None if iso else self.time_format)
        except SplitError:
            raise SplitError(
                f"{option(name, text)} is not a size, a duration or a clear date", "write 0.2, 30d or 2012-10-01"
            ) from None
        if offset is None and self.offsets is not None:
            offset = self.offsets["offset"].gather([(self.offsets["local"] - local[0]).abs().arg_min()])
        if offset is not None:
            local = local - offset
        elif self.kind.time_zone:
            zone = self._series(0)[0].tzinfo
            local = pl.Series([local[0].replace(tzinfo=zone).astimezone(dt.UTC)])
        return int(local.dt.cast_time_unit(self.kind.time_unit).to_physical()[0])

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


def is_duration(text: str) -> bool:
    return re.fullmatch(f"({_TERM})+", text.lower()) is not None and not re.search(r"\d{4}$", text)


def read_times(column: Column, time_format: str | None, like: Clock | None = None) -> tuple[NDArray[Any], Clock]:
    """Return each row's time as a number. `like` is the clock of another column that this one is compared with."""
    values, offsets = column.series(), None
    if has_fixed_offset(column.arrow.type) and values.null_count() < len(values):
        offset = column.arrow.drop_null()[0].as_py().utcoffset()
        offsets = pl.DataFrame({"local": [dt.datetime(2000, 1, 1)], "offset": [offset]})
    if values.dtype == pl.String or (time_format and values.dtype.is_integer()):
        values, offsets = _from_text(column, time_format)
    elif time_format and like is None:
        raise SplitError(f"`{column.name}` is not text, so it needs no format", f"leave out {option('time_format')}")
    if values.dtype.is_integer() and may_be_compact_dates(values.min(), values.max()):
        dates = values.cast(pl.String).str.to_date("%Y%m%d", strict=False)
        values = dates if dates.null_count() == values.null_count() else values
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
    clock = Clock(column.name, kind, time_format, offsets)
    if like is not None:
        check_comparable(clock, like)
        values = values.dt.cast_time_unit(like.kind.time_unit) if like.kind else values
    return values.to_physical().to_numpy(), clock


def may_be_compact_dates(least: Any, most: Any) -> bool:
    """Say whether whole numbers are in the range of dates written as 20240131."""
    return least is not None and least >= 1900_01_01 and most <= 2199_12_31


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
    texts = pl.Series(distinct).cast(pl.String)
    if time_format is None and not texts.str.contains(r"[/:]|\d-|\..*\.|[a-df-zA-DF-Z]{3}|年").any():
        if (whole := texts.str.strip_chars().cast(pl.Int64, strict=False)).null_count() == 0:
            return whole.gather(codes), None
        if (numbers := read_numbers(column, distinct, codes)) is not None:
            return pl.Series(numbers).gather(codes), None
    local, offset = parse_dates(column, texts, codes, time_format)
    if offset is None:
        return local.gather(codes), None
    return (local - offset).dt.replace_time_zone("UTC").gather(codes), pl.DataFrame({"local": local, "offset": offset})
