"""Which columns only name a row. A copy under a fresh id is still a copy, so these are left out of comparisons."""

import math
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from evenfold.audit.columns import Columns
from evenfold.audit.pool import Pool

_ID_NAME = re.compile(
    r"(^|[\W_])(?i:id|uu?id|guid|idx|index|key|no|num|number|row|unnamed)([\W_]|\d*$)|[a-z]I[dD]$|^$|编号|序号"
)
_TIME_NAME = re.compile(r"time|date|epoch|(^|_)ts$", re.IGNORECASE)
LEADING = 3  # The most varied columns, by which rows are compared first.


def by_variety(columns: Columns, names: Sequence[str]) -> list[str]:
    """Sort columns by how well they tell rows apart; among those that do it well, fractional numbers come first."""

    def variety(name: str) -> tuple[float, bool]:
        head = columns.heads[name]
        return min(head.n_unique(), 0.8 * len(head)), head.dtype.is_float()

    return sorted(names, key=variety, reverse=True)


def first_needed(columns: Columns, named: Sequence[str]) -> list[str]:
    """Guess which columns will be read whole, so that one pass can fetch them."""
    names = [name for name, key in columns.keys.items() if key not in named]
    return by_variety(columns, [name for name in names if not _looks_like_id(name, columns.heads[name])])[:LEADING]


def compared_columns(pool: Pool, sure: bool) -> tuple[list[str], list[str]]:
    """Return the columns whose values make a row what it is, and the id columns that were recognised.

    Unless `sure` is set, ids are judged by their first rows.
    """
    heads = pool.columns.heads
    candidates = [name for name in heads if name not in pool.named("key", "target")]
    ids = [name for name in candidates if name not in pool.named("time") and _looks_like_id(name, heads[name])]
    if sure:
        ids = [
            name
            for name, values in zip(ids, pool.columns.whole(ids), strict=True)
            if _unique_in_each_part(values, pool)
        ]
    rest = [name for name in candidates if name not in ids]

    def too_few(columns: Sequence[pl.Series]) -> bool:
        return 5 * math.prod(values.n_unique() for values in columns) <= pool.rows

    # With few possible rows, equal ones are bound to meet, and only the ids can tell a copy from a coincidence.
    if (ids or pool.named("key")) and (
        not rest or (too_few([heads[name] for name in rest]) and too_few(pool.columns.whole(rest)))
    ):
        return [*candidates, *(name for name in pool.named("key") if name in heads)], []
    return by_variety(pool.columns, rest), ids


def _looks_like_id(name: str, head: pl.Series) -> bool:
    named = bool(_ID_NAME.search(name))
    if head.dtype.is_nested() or head.null_count() or head.n_unique() < (0.9 if named else 1) * len(head):
        return False
    if head.dtype == pl.String:
        is_date = head.str.contains(r"^\d{1,4}[-/.]\d\d?[-/.]\d").any()
        return named or (head.str.contains(r"^\S{0,128}\d\S{0,128}$").all() and not is_date)
    if head.dtype.is_float():
        return named and (head == head.floor()).all()
    if not head.dtype.is_integer():
        return False
    counts_up = len(head) > 2 and (head.diff().drop_nulls() == 1).all()
    return named or counts_up or (len(head) >= 100 and not _TIME_NAME.search(name))


def _unique_in_each_part(values: pl.Series, pool: Pool) -> bool:
    """Nearly unique will do, since a row copied twice repeats its id. For long parts, so will an estimate."""
    pieces = (values[rows.start : rows.stop] for rows in pool.ranges.values())
    count: Any = pl.Series.n_unique if len(values) < 100_000 else pl.Series.approx_n_unique
    return all(count(each) >= 0.9 * len(each) for each in pieces)
