"""Which columns only name a row. A copy under a fresh id is still a copy, so these are left out of comparisons."""

import math
import re

import polars as pl

from evenfold.audit.pool import Pool

_ID_NAME = re.compile(
    r"(^|[\W_])(?i:id|uu?id|guid|idx|index|key|no|num|number|row|unnamed)([\W_]|\d*$)|[a-z]I[dD]$|^$|编号|序号"
)
_TIME_NAME = re.compile(r"time|date|epoch|(^|_)ts$", re.IGNORECASE)
_HEAD = 1000


def compared_columns(pool: Pool) -> tuple[list[str], list[str]]:
    """Return the columns whose values make a row what it is, and the id columns that were recognised."""
    candidates = [name for name in pool.columns if name not in pool.named("key", "target")]
    ids = [name for name in candidates if name not in pool.named("time") and _is_id(name, pool)]
    rest = [name for name in candidates if name not in ids]
    # With few possible rows, equal ones are bound to meet, and only the ids can tell a copy from a coincidence.
    possible = math.prod(pool.columns[name][:_HEAD].n_unique() for name in rest)
    if (ids or pool.named("key")) and 5 * possible <= pool.rows:
        if not rest or 5 * math.prod(pool.columns[name].n_unique() for name in rest) <= pool.rows:
            return [*candidates, *(name for name in pool.named("key") if name in pool.columns)], []
    return rest, ids


def _is_id(name: str, pool: Pool) -> bool:
    values, named = pool.columns[name], bool(_ID_NAME.search(name))
    head = values[: min(_HEAD, pool.sizes[pool.first])]
    if values.dtype.is_nested() or head.null_count() or head.n_unique() < (0.9 if named else 1) * len(head):
        return False
    if values.dtype == pl.String:
        token = head.str.contains(r"^\S*\d\S*$").all() and not head.str.contains(r"^\d{1,4}[-/.]\d\d?[-/.]\d").any()
        likely = named or (token and head.str.len_bytes().max() <= 128)  # type: ignore[operator]
    elif values.dtype.is_integer() or (named and values.dtype.is_float() and (head == head.floor()).all()):
        dense = len(head) > 2 and head.max() - head.min() < 10 * pool.rows  # type: ignore[operator]
        likely = named or (not _TIME_NAME.search(name) and (len(head) >= 100 or dense))
    else:
        return False
    return bool(likely) and all(_nearly_unique(values[rows.start : rows.stop]) for rows in pool.ranges.values())


def _nearly_unique(values: pl.Series) -> bool:
    """A row copied twice repeats its id. Past a hundred thousand rows, an estimate is close enough."""
    distinct = values.n_unique() if len(values) < 100_000 else values.approx_n_unique()
    return distinct >= 0.9 * len(values)  # type: ignore[operator]
