"""The columns of a table that some arguments name."""

from collections.abc import Mapping

from evenfold.errors import SplitError, counted, option
from evenfold.tables.table import Table, resolve
from evenfold.values.column import Column


def read_named(table: Table, wanted: Mapping[str, object]) -> tuple[int, dict[str, list[Column]]]:
    """Return the number of rows and the columns of each argument that is not None, read in one pass."""
    items = {role: resolve(table, role, given) for role, given in wanted.items() if given is not None}
    places = list(dict.fromkeys(item for found in items.values() for item in found if isinstance(item, int)))
    rows, loaded = table.read(places)
    at = dict(zip(places, loaded, strict=True))
    columns = {role: [at[item] if isinstance(item, int) else item for item in found] for role, found in items.items()}
    for role, found in columns.items():
        for column in found:
            require_rows(option(role), len(column), rows)
    return rows, columns


def require_rows(name: str, count: int, rows: int) -> None:
    if count != rows:
        raise SplitError(f"{name} has {counted(count, 'value')} for {counted(rows, 'row')}", "give one for each row")
