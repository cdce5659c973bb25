"""Times written as whole numbers: 20240131 for a day, 202401 for a month or week, 20241 for a quarter."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import IntArray

_FIRST_YEAR, _LAST_YEAR = 1900, 2199
_COMPACT_FORMATS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_QUARTER_DIGITS, _MONTH_DIGITS = 5, 6


def _digits_after_a_year(least: int | None, most: int | None) -> int | None:
    """Return how many digits the numbers have, if all have as many and begin with a likely year."""
    if least is None or most is None or least < 0 or len(str(least)) != len(str(most)):
        return None
    return len(str(least)) if _FIRST_YEAR <= int(str(least)[:4]) <= int(str(most)[:4]) <= _LAST_YEAR else None


def may_be_compact_dates(least: int | None, most: int | None) -> bool:
    """Say whether whole numbers in this range may be any of these spellings."""
    return _digits_after_a_year(least, most) in (_QUARTER_DIGITS, _MONTH_DIGITS, *_COMPACT_FORMATS)


def compact_format(least: int | None, most: int | None) -> str | None:
    """Return the format of the dates that whole numbers in this range may spell."""
    return _COMPACT_FORMATS.get(_digits_after_a_year(least, most) or 0)


@dataclass(frozen=True)
class Periods:
    """A year followed by the number of a period. Such numbers are in order, but jump at each new year."""

    noun: str
    in_year: int
    base: int  # The year is the number divided by this.

    def back(self, codes: IntArray, count: int) -> IntArray:
        """Return the period that lies `count` before each of these."""
        count = min(count, _LAST_YEAR * self.in_year)
        if self == WEEKS:
            distinct, places = np.unique(codes, return_inverse=True)
            return np.array([_weeks_back(code, count) for code in distinct.tolist()], np.int64)[places]
        years, periods = np.divmod(codes, self.base)
        years, before = np.divmod(years * self.in_year + periods - 1 - count, self.in_year)
        return years * self.base + before + 1

    def count_in(self, unit: str) -> int | None:
        """Return how many periods make one unit of a duration, if a whole number do."""
        if self == WEEKS:
            return 1 if unit == "w" else None
        return {"mo": 1, "q": 3, "y": 12}.get(unit, 0) * self.in_year // 12 or None


QUARTERS, MONTHS, WEEKS = Periods("quarter", 4, 10), Periods("month", 12, 100), Periods("week", 53, 100)


def _weeks_back(code: int, count: int) -> int:
    year, week = divmod(code, WEEKS.base)
    first_monday = dt.date.fromisocalendar(min(max(year, 1), _LAST_YEAR), 1, 1).toordinal()
    year, week, _ = dt.date.fromordinal(max(first_monday + 7 * (week - 1 - count), 1)).isocalendar()
    return year * WEEKS.base + week


def periods_of(numbers: IntArray) -> Periods | None:
    """Return what whole numbers count, if each is a year followed by a quarter, a month or a week."""
    digits = _digits_after_a_year(int(numbers.min()), int(numbers.max())) if len(numbers) else None
    for periods in {_QUARTER_DIGITS: [QUARTERS], _MONTH_DIGITS: [MONTHS, WEEKS]}.get(digits or 0, []):
        last = np.remainder(numbers, periods.base)
        if last.min() >= 1 and last.max() <= periods.in_year:
            return periods
    return None
