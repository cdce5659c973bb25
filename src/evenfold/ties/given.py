"""Pairs of rows that another tool found."""

from collections.abc import Sequence, Set
from dataclasses import replace
from os import PathLike

import numpy as np

from evenfold.core.arrays import IntArray, NumberArray
from evenfold.errors import SplitError, counted, option, shortened
from evenfold.tables.arrays import names_array, read_array
from evenfold.tables.frames import as_frame
from evenfold.ties.ids import Identity
from evenfold.ties.pairs import NONE, Likeness, distinct
from evenfold.values.column import Column, as_column
from evenfold.values.typed import as_numbers, typed

_SHAPE_HINT = "give two columns and nothing else: the keys of each pair's rows, or their positions if there is no key"


def given_pairs(pairs: object, key: Sequence[Column], rows: int, partial: bool = False) -> Likeness:
    """Read pairs of keys, or of positions if there is no key. With `partial`, a pair may name a row that is absent."""
    if len(key) > 1:
        raise SplitError(f"{option('pairs')} needs a key of one column", "join the key's columns into one")
    columns, is_file = _read(pairs)
    identity = Identity.of("key", key, 0) if key else None
    nodes = identity.numbered[0] if identity else np.arange(rows)

    def find(column: Column) -> IntArray:
        return _by_key(column, identity) if identity else _by_position(column, rows)

    ends = [find(column) if len(column) else np.empty(0, int) for column in columns]
    for column, found in zip(columns, ends, strict=True):
        if (unknown := found == NONE).any() and not partial:
            raise _unknown_error(column, int(unknown.argmax()), identity, rows)
    if is_file:  # The first line of a file with no header may have been taken for one.
        ends = [
            np.append(found, find(as_column("", [column.name]))) for column, found in zip(columns, ends, strict=True)
        ]
    known = (ends[0] != NONE) & (ends[1] != NONE)
    first, second = distinct(ends[0][known], ends[1][known])
    held = f"values of `{identity.name}`" if identity else "positions, counting from 0"
    reading = f"{option('pairs')} was read as {counted(len(first), 'pair')} of {held}."
    return Likeness("pairs", "pairs", reading, "paired with", nodes, first, second)


def _read(pairs: object) -> tuple[list[Column], bool]:
    """Return the two columns, and whether their names come from a line of text."""
    if names_array(pairs):
        columns = _halves(read_array(pairs))
    elif isinstance(pairs, str | PathLike):
        from evenfold.tables.opening import open_source

        columns = open_source([pairs]).everything()
    elif isinstance(pairs, dict):
        columns = [as_column(str(name), values) for name, values in pairs.items()]
    elif isinstance(pairs, np.ndarray | list | tuple | Set):
        columns = _halves(pairs if isinstance(pairs, np.ndarray) else np.array(list(pairs), object))
    else:
        columns = as_frame(pairs).everything()
    if len(columns) != 2 or len(columns[0]) != len(columns[1]):
        raise SplitError(f"{option('pairs')} has {counted(len(columns), 'column')}", _SHAPE_HINT)
    return columns, isinstance(pairs, str | PathLike) and columns[0].separator is not None


def _halves(pairs: NumberArray) -> list[Column]:
    if pairs.size and pairs.shape[1:] != (2,):
        raise SplitError(f"{option('pairs')} is not a list of pairs", _SHAPE_HINT)
    return [as_column("pairs", half) for half in pairs.reshape(-1, 2).T]


def _by_key(column: Column, key: Identity) -> IntArray:
    wanted, known = Identity.of("key", [column], 0).hashes, key.numbered[1]
    slots = known.searchsorted(wanted)
    return np.where(known.take(slots, mode="clip") == wanted, slots, NONE)


def _by_position(column: Column, rows: int) -> IntArray:
    numbers = as_numbers(typed(replace(column, separator=column.separator or ",")))
    if numbers is None:
        return np.full(len(column), NONE)
    return np.where((numbers >= 0) & (numbers < rows) & (numbers % 1 == 0), numbers, NONE).astype(np.int64)


def _unknown_error(column: Column, row: int, key: Identity | None, rows: int) -> SplitError:
    start = f"{option('pairs')} has `{shortened(column.value_at(row))}` in {column.locate(row)}, which is"
    if key:
        return SplitError(f"{start} no value of `{key.name}`", "give pairs of keys, and drop those of absent rows")
    return SplitError(
        f"{start} no position from 0 to {rows - 1:,}", f"if these are ids, name their column as {option('key')}"
    )
