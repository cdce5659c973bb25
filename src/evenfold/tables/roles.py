"""The columns that a split's options name, by the role that each plays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, counted, option
from evenfold.options import ColumnsLike, Options
from evenfold.tables.table import Table, resolve
from evenfold.values.column import Column

ROLES = ("stratify", "key", "group", "link", "time", "until", "per", "similar", "place", "fold_by")
_ONE_COLUMN = ("time", "until", "fold_by")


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
    content: IntArray | None = None


def gather(table: Table, options: Options) -> Inputs:
    """Read, in one pass, every column that the options name."""
    rows, columns, places = read_roles(table, {role: getattr(options, role) for role in ROLES})
    if not rows:
        raise SplitError("the table has no rows", "check that this is the right input")
    for role in _ONE_COLUMN:
        if len(columns.get(role, ())) > 1:
            raise SplitError(f"{option(role)} takes one column", "join them into one column first")
    content = table.digests(places.get("key", ())) if options.duplicates == "together" else None
    return Inputs(table, options, rows, places, content=content, **columns)


def read_roles(
    table: Table, wanted: Mapping[str, ColumnsLike | None]
) -> tuple[int, dict[str, list[Column]], dict[str, list[int]]]:
    """Return the row count, each role's columns, and the places of those that were given by name."""
    items = {role: resolve(table, role, given) for role, given in wanted.items() if given is not None}
    places = {role: [item for item in found if isinstance(item, int)] for role, found in items.items()}
    needed = list(dict.fromkeys(place for found in places.values() for place in found))
    rows, loaded = table.read(needed)
    at = dict(zip(needed, loaded, strict=True))
    columns = {role: [at[item] if isinstance(item, int) else item for item in found] for role, found in items.items()}
    for role, found in columns.items():
        for column in found:
            if len(column) != rows:
                raise SplitError(
                    f"{option(role)} has {counted(len(column), 'value')}, but the table has {counted(rows, 'row')}",
                    "give column names, or one value for each row",
                )
    return rows, columns, places
