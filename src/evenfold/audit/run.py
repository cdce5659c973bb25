"""`check`: pool the parts and run every check."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from evenfold.api import as_table
from evenfold.audit import leaks, near, statistics
from evenfold.audit.findings import KINDS, Finding, NotRun, Report
from evenfold.audit.id_columns import compared_columns
from evenfold.audit.pool import Pool, stacked, typed
from evenfold.audit.views import Views, pool_views
from evenfold.columns.column import Column, row_position
from evenfold.columns.ids import hash_ids
from evenfold.columns.table import Table, find
from evenfold.columns.times import read_times
from evenfold.core.arrays import threaded
from evenfold.core.sizes import TEST, TRAIN, VAL, Size
from evenfold.errors import SplitError, listed, option
from evenfold.options import parse_size


def check(
    parts: Mapping[str, Any],
    *,
    key: Any = None,
    group: Any = None,
    time: Any = None,
    time_format: str | None = None,
    target: Any = None,
    allow_duplicates: float | int | str | None = None,
) -> Report:
    """Audit a split, whoever made it.

    Args:
        parts: Each part's name and its table or path. Train comes first and test last; others keep their order.
        key, group: Columns whose values must not be in two parts.
        time: A column in which each part must start after the one before it ends.
        target: The column to predict. Later parts may lack it.
        allow_duplicates: The share (0.001, "0.1%") or number of a part's rows that may be duplicates.

    >>> check({"train": [{"text": "a cat"}], "test": [{"text": "A  Cat"}]}).ok
    False
    """
    if not isinstance(parts, Mapping) or len(parts) < 2:
        raise SplitError("a check needs two or more parts", "give a train and a test")
    if time_format and time is None:
        raise SplitError(f"{option('time_format')} needs {option('time')}", f"add {option('time')}")
    none_allowed = str(allow_duplicates).rstrip("%").strip("0.") in ("None", "")
    allowed = 0 if none_allowed else parse_size("allow_duplicates", allow_duplicates)
    assert not isinstance(allowed, str)
    places = {TRAIN: 0, VAL: 1, TEST: 3} if TRAIN in parts else {}
    tables = {str(name): as_table(parts[name]) for name in sorted(parts, key=lambda name: places.get(name, 2))}
    pool, notes = _pool(tables, {"key": key, "group": group, "time": time, "target": target}, time_format)
    return audit(pool, allowed, notes)


def audit(pool: Pool, allowed: Size, notes: Sequence[str], views: Callable[[Report], Views] | None = None) -> Report:
    names, ids = compared_columns(pool)
    twins = leaks.exact_twins(pool, names)
    checks: Sequence[Callable[[], Iterator[Finding]]] = (
        partial(leaks.duplicates, pool, names, ids, twins, allowed),
        partial(leaks.shared_ids, pool, "key"),
        partial(leaks.shared_ids, pool, "group"),
        partial(leaks.time_order, pool),
        partial(near.near_duplicates, pool, names, twins),
        partial(statistics.missing_classes, pool),
        partial(statistics.drift, pool, [*ids, *pool.named("key", "group", "time")]),
        partial(statistics.target_proxies, pool),
    )
    findings, not_run = [], {}
    for kind, each in zip(KINDS, checks, strict=True):
        try:
            findings += each()
        except NotRun as reason:
            not_run[kind] = str(reason)
    notes = [*notes, *([f"Recognised as ids, and left out when rows were compared: {listed(ids, 12)}."] if ids else [])]
    report: Report = Report(
        pool.sizes, findings, not_run, ids, notes, lambda: (views or partial(pool_views, pool))(report)
    )
    return report


def by_name(columns: Sequence[Column]) -> dict[str, Column]:
    """Key columns by name, whatever its letter case; a repeated name gets a number."""
    found: dict[str, Column] = {}
    for column in columns:
        name = column.name.strip().casefold()
        found[name if name not in found else f"{name} {len(found) + 1}"] = column
    return found


def pool_roles(
    sizes: Mapping[str, int],
    columns: Any,
    locate: Any,
    roles: Mapping[str, Sequence[Sequence[Column]]],
    time_format: str | None,
) -> Pool:
    """Build a pool. `roles` has, for each role that was given, its columns in each piece of the table."""
    ids, times = {}, None
    for role in (role for role in ("key", "group") if role in roles):
        hashed = [hash_ids(each, 0, fold_case=role == "group") for each in roles[role]]
        present = np.concatenate([np.ones(len(hashes), bool) if mask is None else mask for hashes, mask, _ in hashed])
        ids[role] = np.concatenate([hashes for hashes, _, _ in hashed]), present
    if "time" in roles:
        pieces = [each[0] for each in roles["time"]]
        values, clock = read_times(_joined(pieces), time_format)
        times = values, clock.show
    target = stacked([typed(each[0]) for each in roles["target"]]) if "target" in roles else None
    names = {role: [column.name for column in pieces[0]] for role, pieces in roles.items()}
    return Pool(sizes, columns, locate, names, ids, times, target)


def _joined(pieces: Sequence[Column]) -> Column:
    """Times are read as one column, so that the order of day and month is decided once."""
    starts = np.cumsum([0, *map(len, pieces)])

    def locate(row: int) -> str:
        index = int(starts.searchsorted(row, "right")) - 1
        return pieces[index].locate(row - int(starts[index]))

    return Column(
        pieces[0].name, pa.chunked_array(stacked([piece.series() for piece in pieces])), pieces[0].separator, locate
    )


def _pool(tables: Mapping[str, Table], wanted: Mapping[str, Any], time_format: str | None) -> tuple[Pool, list[str]]:
    loaded = {name: by_name(table.everything()) for name, table in tables.items()}
    for name in (name for name, columns in loaded.items() if not len(next(iter(columns.values()), ()))):
        raise SplitError(f"the part `{name}` has no rows", "check that this is the right input")
    first = next(iter(loaded.values()))
    roles = {}
    for role, given in ((role, given) for role, given in wanted.items() if given is not None):
        listing = list(given) if isinstance(given, list | tuple) else [given]
        if not all(isinstance(name, str | int) for name in listing) or (
            len(listing) > 1 and role in ("time", "target")
        ):
            raise SplitError(f"{option(role)} takes the name of a column", "the parts must all have it")
        keys = [
            list(first)[place]
            for name in listing
            for place in find([each.name for each in first.values()], str(name), role)
        ]
        having = list(takewhile(lambda columns: all(key in columns for key in keys), loaded.values()))  # noqa: B023
        if len(having) < len(loaded) and role != "target":
            raise SplitError(f"`{list(loaded)[len(having)]}` lacks the column {listed(listing)}", "every part needs it")
        roles[role] = [[columns[key] for key in keys] for columns in having]
    shared = [key for key in first if all(key in columns for columns in loaded.values())]
    if not shared:
        raise SplitError("the parts have no column in common", "check the files and their headers")
    compared = next(iter(tables.values())).compared or shared
    values = threaded(lambda key: stacked([typed(columns[key]) for columns in loaded.values()]), compared)
    columns = {
        first[key].name if first[key].name.strip().casefold() == key else key: each
        for key, each in zip(compared, values, strict=True)
    }
    locators = {name: next(iter(each.values())).locate for name, each in loaded.items()}

    def locate(part: str, row: int) -> str:
        return f"{part} row {row:,}" if locators[part] is row_position else locators[part](row)

    sizes = {name: len(next(iter(each.values()))) for name, each in loaded.items()}
    odd = dict.fromkeys(column.name for each in loaded.values() for key, column in each.items() if key not in shared)
    notes = [f"Not in every part, and so not compared: {listed(odd, 12)}."] if odd else []
    return pool_roles(sizes, columns, locate, roles, time_format), notes
