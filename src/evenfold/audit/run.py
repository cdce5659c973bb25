"""`check`: pool the parts and run every check."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from evenfold.api import as_table
from evenfold.asked import parse_size
from evenfold.audit import leaks
from evenfold.audit.columns import Columns, Part
from evenfold.audit.findings import KINDS, Finding, NotRun, Report
from evenfold.audit.id_columns import compared_columns, first_needed
from evenfold.audit.pool import NONE, Pool
from evenfold.core.arrays import IntArray
from evenfold.core.sizes import TEST, TRAIN, VAL, Size
from evenfold.errors import SplitError, listed, option
from evenfold.tables.table import Table, find
from evenfold.values.column import Column, row_position

Check = Callable[[], Iterator[Finding]]


def check(
    parts: Mapping[str, Any],
    *,
    key: Any = None,
    group: Any = None,
    time: Any = None,
    time_format: str | None = None,
    target: Any = None,
    allow_duplicates: float | int | str | None = None,
    leaks_only: bool = False,
) -> Report:
    """Audit a split, whoever made it.

    Args:
        parts: Each part's name and its table or path. Train comes first and test last; others keep their order.
        key, group: Columns whose values must not be in two parts.
        time: A column in which each part must start after the one before it ends.
        target: The column to predict. Later parts may lack it.
        allow_duplicates: The share (0.001, "0.1%") or number of a part's rows that may be duplicates.
        leaks_only: Run only the checks that can fail.

    >>> check({"train": [{"text": "a cat"}], "test": [{"text": "A  Cat"}]}).ok
    False
    """
    if not isinstance(parts, Mapping) or len(parts) < 2:
        raise SplitError(
            "a check needs two or more named parts",
            "give a train and a test, in Python as a dict; or use Split.report()",
        )
    if time_format and time is None:
        raise SplitError(f"{option('time_format')} needs {option('time')}", f"add {option('time')}")
    none_allowed = str(allow_duplicates).rstrip("%").strip("0.") in ("None", "")
    allowed = 0 if none_allowed else parse_size("allow_duplicates", allow_duplicates)
    assert not isinstance(allowed, str)
    places = {TRAIN: 0, VAL: 1, TEST: 3} if TRAIN in parts else {}
    tables = {str(name): as_table(parts[name]) for name in sorted(parts, key=lambda name: places.get(name, 2))}
    pool, notes = _pool(tables, {"key": key, "group": group, "time": time, "target": target}, time_format)
    return audit(pool, notes, allowed, leaks_only)


def audit(pool: Pool, notes: Sequence[str], allowed: Size = 0, leaks_only: bool = False) -> Report:
    # Reading a large table's ids only matters if rows are equal without them.
    names, ids = compared_columns(pool, sure=pool.rows < 100_000)
    twins = leaks.exact_twins(pool, names)
    if any(found.max() != NONE for found in twins.values()) and (sure := compared_columns(pool, sure=True)) != (
        names,
        ids,
    ):
        (names, ids), twins = sure, leaks.exact_twins(pool, sure[0])
    checks: list[Check] = [
        partial(leaks.duplicates, pool, names, ids, twins, allowed),
        partial(leaks.shared_ids, pool, "key"),
        partial(leaks.shared_ids, pool, "group"),
        partial(leaks.time_order, pool),
        *([] if leaks_only else _warnings(pool, names, ids, twins)),
    ]
    findings: list[Finding] = []
    not_run = dict.fromkeys(KINDS[len(checks) :], f"{option('leaks_only', True)} was given")
    for kind, each in zip(KINDS, checks, strict=False):
        try:
            findings += each()
        except NotRun as reason:
            not_run[kind] = str(reason)
    notes = [*notes, *([f"Recognised as ids, and left out when rows were compared: {listed(ids, 12)}."] if ids else [])]
    return Report(pool.sizes, findings, not_run, ids, notes, pool)


def _warnings(pool: Pool, names: Sequence[str], ids: Sequence[str], twins: dict[str, IntArray]) -> list[Check]:
    from evenfold.audit import drift, near, target

    return [
        partial(near.near_duplicates, pool, names, twins),
        partial(target.missing_classes, pool),
        partial(drift.drift, pool, [*ids, *pool.named("key", "group", "time")]),
        partial(target.proxies, pool),
    ]


def _pool(tables: Mapping[str, Table], wanted: Mapping[str, Any], time_format: str | None) -> tuple[Pool, list[str]]:
    parts = {name: Part(table) for name, table in tables.items()}
    for name in (name for name, part in parts.items() if not part.head or not len(part.head[0])):
        raise SplitError(f"the part `{name}` has no rows", "check that this is the right input")
    first = next(iter(parts.values()))
    shared = [key for key in first.places if all(key in part.places for part in parts.values())]
    if not shared:
        raise SplitError("the parts have no column in common", "check the files and their headers")
    keys = {role: _role_keys(parts, role, given) for role, given in wanted.items() if given is not None}
    columns = Columns(list(parts.values()), next(iter(tables.values())).compared or shared)
    named = [key for each in keys.values() for key in each]
    columns.load(first_needed(columns, named), named)
    roles = {role: _role_columns(parts.values(), each, role) for role, each in keys.items()}

    def locate(name: str, row: int) -> str:
        locator = parts[name].first.locate
        return f"{name} row {row:,}" if locator is row_position else locator(row)

    odd = [part.head[place].name for part in parts.values() for key, place in part.places.items() if key not in shared]
    notes = [f"Not in every part, and so not compared: {listed(dict.fromkeys(odd), 12)}."] if odd else []
    return Pool({name: len(part.first) for name, part in parts.items()}, columns, locate, roles, time_format), notes


def _role_keys(parts: Mapping[str, Part], role: str, given: Any) -> list[str]:
    first, listing = next(iter(parts.values())), list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str | int) for name in listing) or (len(listing) > 1 and role in ("time", "target")):
        raise SplitError(f"{option(role)} takes the name of a column", "the parts must all have it")
    names = [column.name for column in first.head]
    keys = [list(first.places)[place] for name in listing for place in find(names, str(name), role)]
    for name in (name for name, part in parts.items() if role != "target" and not set(keys) <= set(part.places)):
        raise SplitError(f"`{name}` lacks the column {listed(listing)}", "every part needs it")
    return keys


def _role_columns(parts: Iterable[Part], keys: Sequence[str], role: str) -> list[list[Column]]:
    """Return these columns of each part, as far as the parts have them. A time is read later, in its own format."""
    having = takewhile(lambda part: keys[0] in part.places, parts)
    return [[(part.loaded if role == "time" else part.loaded | part.dates)[key] for key in keys] for part in having]
