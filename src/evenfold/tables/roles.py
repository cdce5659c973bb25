"""The columns that a split's options name, by the role that each plays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, counted, option
from evenfold.options import Options
from evenfold.tables.arrays import with_arrays
from evenfold.tables.table import Table, resolve
from evenfold.values.column import Column
from evenfold.values.variety import HEAD, probe, telling_columns

ROLES = ("stratify", "key", "group", "link", "time", "until", "per", "similar", "place", "fold_by")
_ONE_COLUMN = ("time", "until", "fold_by")
_ROWS_OF_A_FILE = 1 << 22  # A guess, since they are not counted until it is read.


@dataclass(frozen=True)
class Inputs:
    """A table, the options of its split, and the columns that they name."""

    table: Table
    options: Options
    rows: int
    places: Mapping[str, Sequence[int]]  # For each role, the places in `table.names` of the columns given by name.
    stratify: list[Column] = field(default_factory=list)
    key: list[Column] = field(default_factory=list)
    group: list[Column] = field(default_factory=list)
    link: list[Column] = field(default_factory=list)
    time: list[Column] = field(default_factory=list)
    until: list[Column] = field(default_factory=list)
    per: list[Column] = field(default_factory=list)
    similar: list[Column] = field(default_factory=list)
    place: list[Column] = field(default_factory=list)
    fold_by: list[Column] = field(default_factory=list)
    pin: list[Column] = field(default_factory=list)  # For each part in turn, the columns that its pins name.
    probed: IntArray | None = None  # A hash of each row on which copies agree, if they are to be looked for.


def gather(table: Table, options: Options) -> Inputs:
    """Read, in one pass, every column that the options name, and enough of the others to rule out copies."""
    wanted = {role: getattr(options, role) for role in ROLES} | {"similar": with_arrays(options.similar)}
    items = {role: resolve(table, role, given) for role, given in wanted.items() if given is not None}
    items["pin"] = [resolve(table, "pin", name)[0] for columns in (options.pin or {}).values() for name in columns]
    places = {role: [at for item in found for at in _places_of(item, table)] for role, found in items.items()}
    if options.stratify is not None and options.stratify is getattr(table, "data", None):
        places["stratify"] = list(range(len(table.names)))  # The table holds nothing but labels.
    needed = list(dict.fromkeys(item for found in items.values() for item in found if isinstance(item, int)))
    if telling := _telling_columns(table, options, places):
        rows, loaded, probed = table.read_and_digest(needed, telling, probe)
    else:
        (rows, loaded), probed = table.read(needed), None
    if not rows:
        raise SplitError("the table has no rows", "check that this is the right input")
    at = dict(zip(needed, loaded, strict=True))
    columns = {role: [at[item] if isinstance(item, int) else item for item in found] for role, found in items.items()}
    for role, found in columns.items():
        _check_shape(role, found, rows)
    return Inputs(table, options, rows, places, probed=probed, **columns)


def _places_of(item: int | Column, table: Table) -> list[int]:
    """A series that is given in place of a name, as in `stratify=table["y"]`, still stands for its column."""
    return [item] if isinstance(item, int) else [at for at, name in enumerate(table.names) if name == item.name]


def _telling_columns(table: Table, options: Options, places: Mapping[str, Sequence[int]]) -> list[int]:
    if options.duplicates == "apart" or options.stable or options.given("time") or table.compared:
        return []
    heads, left_out = table.head(HEAD), {*places.get("key", ()), *places.get("stratify", ())}
    if not heads or not len(heads[0]):
        return []
    rows = getattr(table, "rows", None) or (len(heads[0]) if len(heads[0]) < HEAD else _ROWS_OF_A_FILE)
    return telling_columns(heads, [place for place in range(len(heads)) if place not in left_out], rows)


def _check_shape(role: str, columns: Sequence[Column], rows: int) -> None:
    if role in _ONE_COLUMN and len(columns) > 1:
        raise SplitError(f"{option(role)} takes one column", "join them into one column first")
    for column in columns:
        if len(column) != rows:
            raise SplitError(
                f"{option(role)} has {counted(len(column), 'value')}, but the table has {counted(rows, 'row')}",
                "give column names, or one value for each row",
            )
