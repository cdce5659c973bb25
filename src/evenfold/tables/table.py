"""What a split needs from a table, and how a column is found in it."""

import difflib
import fnmatch
import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, listed, option, shortened
from evenfold.values.column import Column, as_column
from evenfold.values.content import cell_digests, combine
from evenfold.values.missing import SPACES
from evenfold.values.nested import field_of, fields, parse_path

Digest = Callable[[list[Column]], IntArray]

_MOST_ARRAYS = 16  # A longer list of the wrong length was meant to have a value for each row.
UNNAMED = "value"  # The one column of a plain list or array.


class Table:
    """A frame or a file. Only the columns asked for are held in memory."""

    names: Sequence[Hashable] = ()
    compared: Sequence[str] = ()  # If set, an audit compares rows by these columns alone.
    is_large_text = False  # Such a table is slow to read whole.
    noun = "row"  # What messages call one of its rows.

    def head(self, count: int) -> list[Column]:
        """Return the first rows of all columns."""
        return [column.head(count) for column in self.everything()]

    def take_rows(self, places: Sequence[int], rows: IntArray) -> list[Column]:
        """Return some rows, given in ascending order, of the columns at `places`."""
        return [column.take(rows) for column in self.read(places)[1]]

    def read_and_digest(
        self, places: Sequence[int], probed: Sequence[int], digest: Digest
    ) -> tuple[int, list[Column], IntArray]:
        """Return what `read` does, and `digest` of the `probed` columns, which may be applied a block at a time."""
        needed = list(dict.fromkeys([*places, *probed]))
        rows, columns = self.read(needed)
        at = dict(zip(needed, columns, strict=True))
        return rows, [at[place] for place in places], digest([at[place] for place in probed])

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        """Return the number of rows, and the columns at these places in `names`."""
        raise NotImplementedError

    def all_names(self) -> Sequence[Hashable]:
        """Return `names`, after looking for any that the start of a file did not show."""
        return self.names

    def everything(self) -> list[Column]:
        """Return all columns."""
        return self.read(range(len(self.all_names())))[1]

    def batches(self, places: Sequence[int] | None = None) -> Iterator[list[Column]]:
        """Yield the columns at `places`, or else all, some rows at a time."""
        yield self.everything() if places is None else self.read(places)[1]

    def derived(self, name: Hashable) -> Column | None:
        """Return a column that is not among `names` but lies inside one of them, such as `meta.source`."""
        if not isinstance(name, str):
            return None
        names = self.all_names()
        for cut in reversed([at for at, mark in enumerate(name) if mark in ".["]):  # A name may have a dot of its own.
            if (steps := parse_path(name[cut:])) and len(places := _places_called(names, name[:cut])) == 1:
                return field_of(self.read(places)[1][0], steps)
        return None

    def digests(self, skipped: Sequence[int]) -> IntArray:
        """Return a hash of each row's content, leaving out the columns at `skipped`."""
        kept = [column for place, column in enumerate(self.everything()) if place not in skipped]
        return combine(list(map(cell_digests, kept)))

    def kin(self) -> IntArray | None:
        """Return a code for each row, if the table itself knows that some rows belong together."""
        return None

    def adopt(self, role: str, values: Any) -> list[Column]:
        """Wrap values that the user gave in place of a column name."""
        if hasattr(values, "column_names"):
            return [as_column(name, values[name]) for name in values.column_names]
        if hasattr(values, "columns"):
            return [as_column(str(name), values[name]) for name in values.columns]
        name = getattr(values, "name", None) or getattr(values, "column_name", None)
        column = as_column(role if name is None else str(name), values)
        if names := getattr(getattr(values, "dtype", None), "names", None):  # A structured array is a table.
            return [replace(field, name=name) for field, name in zip(fields(column) or (), names, strict=True)]
        return [column]


class SomeRows(Table):
    """Columns in memory: all of their rows, or those at `rows`."""

    def __init__(self, columns: Sequence[Column], rows: IntArray | None = None) -> None:
        self.columns = columns if rows is None else [column.take(rows) for column in columns]
        self.names = [column.name for column in columns]

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        return len(self.columns[0]), [self.columns[place] for place in places]

    def head(self, count: int) -> list[Column]:
        return [column.head(count) for column in self.columns]

    def take_rows(self, places: Sequence[int], rows: IntArray) -> list[Column]:
        return [self.columns[place].take(rows) for place in places]


def resolve(table: Table, role: str, given: Any) -> list[Any]:
    """Return places in `table.names` for names and patterns, and columns for values."""
    if isinstance(given, Column):
        return [given]
    if type(given).__name__ == "Expr":
        raise SplitError(f"{option(role)} cannot be an expression", "give a column's name, or its values")
    if _is_name(given, table.names):
        names = table.names if given in table.names else table.all_names()
        if not _places_called(names, given) and (column := table.derived(given)) is not None:
            return [column]
        return find(names, given, role)
    if isinstance(given, list | tuple):
        if not given:
            raise SplitError(f"{option(role)} is an empty list", "name a column, or leave the option out")
        if _lists_columns(given, table):
            return list({_identity(item): item for each in given for item in resolve(table, role, each)}.values())
    elif type(given).__name__ == "Index" and given.is_unique and given.isin(table.names).all():
        return resolve(table, role, list(given))
    return table.adopt(role, given)


def _identity(item: Any) -> Hashable:
    return item if isinstance(item, int) else (id(item),)


def _is_name(given: Any, names: Sequence[Hashable]) -> bool:
    if isinstance(given, tuple):
        return all(isinstance(level, Hashable) for level in given) and given in names
    return isinstance(given, str | bytes) or not (hasattr(given, "__len__") or hasattr(given, "tocsr"))


def _lists_columns(given: Sequence[Any], table: Table) -> bool:
    """Tell a list of names and arrays from a list with one value for each row."""
    rows = getattr(table, "rows", None)
    if isinstance(given[0], Column | pa.Array | pa.ChunkedArray):
        return True
    if len(given) != rows:
        plain = not any(isinstance(item, str | list | tuple) or hasattr(item, "shape") for item in given[:1])
        return len(given) <= len(table.names) or (not plain and len(given) <= _MOST_ARRAYS)
    if all(_is_name(item, table.names) for item in given):
        return all(item in table.names for item in given) and len(set(given)) == len(given)
    return all(isinstance(item, str) or hasattr(item, "name") for item in given)


def find(names: Sequence[Hashable], name: Any, role: str) -> list[int]:
    """Find a column by its name; failing that, whatever its spaces and letter case; failing that, as a pattern."""
    places = _places_called(names, name)
    if not places and isinstance(name, str) and ("*" in name or "?" in name):
        pattern = _folded(name).replace("[", "[[]")
        if matches := [place for place, each in enumerate(names) if fnmatch.fnmatchcase(_folded(each), pattern)]:
            return matches
    if len(places) == 1:
        return places
    if places:
        raise SplitError(f"{len(places)} columns are called `{name}`", "rename all but one of them")
    texts = {str(each).casefold(): each for each in names}
    near = difflib.get_close_matches(str(name).casefold(), texts, n=1)
    hint = f"did you mean `{texts[near[0]]}`?" if near else f"the columns are {listed(names, 12)}"
    if list(names[:2]) in ([], [UNNAMED]) and not near:
        hint = "this input has no named columns, so give one value for each row"
    raise SplitError(f"there is no column `{shortened(name)}` for {option(role)}", hint)


def _places_called(names: Sequence[Hashable], name: Hashable) -> list[int]:
    places = [place for place, each in enumerate(names) if each == name]
    if places or not isinstance(name, str):
        return places
    return [place for place, each in enumerate(names) if _folded(each) == _folded(name)]


def _folded(name: Hashable) -> str:
    return unicodedata.normalize("NFC", str(name).strip(SPACES)).casefold()
