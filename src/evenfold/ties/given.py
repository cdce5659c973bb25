"""Pairs of rows that another tool found."""

from collections.abc import Iterator, Sequence, Set, Sized
from dataclasses import replace
from os import PathLike

import numpy as np
import pyarrow as pa

from evenfold.core.arrays import IntArray, NumberArray
from evenfold.errors import SplitError, counted, option, shortened
from evenfold.tables.arrays import names_array, read_array
from evenfold.tables.frames import as_frame
from evenfold.ties.ids import Identity
from evenfold.ties.pairs import NONE, Likeness, distinct
from evenfold.values.column import Column, as_column
from evenfold.values.missing import without_missing
from evenfold.values.spellings import plain_numbers
from evenfold.values.typed import typed

_SHAPE_HINT = "give two columns and nothing else: the keys of each pair's rows, or their positions if there is no key"


def given_pairs(pairs: object, key: Sequence[Column], rows: int, partial: bool = False) -> Likeness:
    """Read pairs of keys, or of positions if there is no key. With `partial`, a pair may name a row that is absent."""
    if len(key) > 1:
        raise SplitError(f"{option('pairs')} needs a key of one column", "join the key's columns into one")
    columns, may_have_header = _read(pairs)
    if may_have_header and len(columns) > 2:  # A separator at the end of each line makes an empty column.
        columns = [column for column in columns if typed(column).count()]
    if len(columns) != 2 or len(columns[0]) != len(columns[1]):
        raise SplitError(f"{option('pairs')} has {counted(len(columns), 'column')}", _SHAPE_HINT)
    if any(column.is_matrix or pa.types.is_nested(column.arrow.type) for column in columns):
        raise SplitError(f"{option('pairs')} has lists in its cells", _SHAPE_HINT)
    identity = Identity.of("key", key, 0) if key else None
    nodes = identity.numbered[0] if identity else np.arange(rows)
    ends = [_by_key(column, identity) if identity else _by_position(column, rows) for column in columns]
    skipped = int(may_have_header and len(ends[0]) > 0 and ends[0][0] == ends[1][0] == NONE)
    for column, found in zip(columns, ends, strict=True):
        if (unknown := found[skipped:] == NONE).any() and not partial:
            raise _unknown_error(column, skipped + int(unknown.argmax()), identity, rows)
    known = (ends[0] != NONE) & (ends[1] != NONE)
    first, second = distinct(ends[0][known], ends[1][known])
    held = f"values of `{identity.name}`" if identity else "positions, counting from 0"
    reading = f"{option('pairs')} was read as {counted(len(first), 'pair')} of {held}."
    return Likeness("pairs", "pairs", reading, "paired with", nodes, first, second)


def _read(pairs: object) -> tuple[list[Column], bool]:
    """Return the columns, and whether their first row may be a header."""
    if names_array(pairs):
        return _halves(read_array(pairs)), False
    if isinstance(pairs, str | PathLike):
        from evenfold.tables.files.source import Reading
        from evenfold.tables.opening import open_source

        try:  # Two ids look like a header, so the keys must tell whether the first line is one.
            return open_source([pairs], Reading(header=False)).everything(), True
        except SplitError:  # The format names its columns itself. Any other error is raised again.
            return open_source([pairs]).everything(), False
    if isinstance(pairs, tuple) and len(pairs) == 2 and all(isinstance(each, np.ndarray) for each in pairs):
        return [as_column("pairs", each) for each in pairs], False  # As `numpy.nonzero` gives them.
    if not isinstance(pairs, Sized | Iterator):
        raise SplitError(f"{option('pairs')} is not a list of pairs", _SHAPE_HINT)
    if isinstance(pairs, dict):
        return [as_column(str(name), values) for name, values in pairs.items()], False
    if isinstance(pairs, list | tuple | Set | Iterator):
        pairs = np.array(list(pairs), object)
    return _halves(pairs) if isinstance(pairs, np.ndarray) else as_frame(pairs).everything(), False


def _halves(pairs: NumberArray) -> list[Column]:
    if pairs.size and pairs.shape[1:] != (2,):
        raise SplitError(f"{option('pairs')} is not a list of pairs", _SHAPE_HINT)
    return [as_column("pairs", half) for half in pairs.reshape(-1, 2).T]


def _by_key(column: Column, key: Identity) -> IntArray:
    if not len(column):
        return np.empty(0, int)
    named = replace(column, name="pairs")  # For the error about an empty cell.
    wanted, known = Identity.of("key", [named], 0).hashes, key.numbered[1]
    slots = known.searchsorted(wanted)
    return np.where(known.take(slots, mode="clip") == wanted, slots, NONE)


def _by_position(column: Column, rows: int) -> IntArray:
    texts = column.arrow.cast(pa.large_string()).combine_chunks()
    numbers = plain_numbers(without_missing(texts), styled=False).cast(pa.float64()).fill_null(NONE).to_numpy()
    return np.where((numbers >= 0) & (numbers < rows) & (numbers % 1 == 0), numbers, NONE).astype(np.int64)


def _unknown_error(column: Column, row: int, key: Identity | None, rows: int) -> SplitError:
    start = f"{option('pairs')} has `{shortened(column.value_at(row))}` in {column.locate(row)}, which is"
    if key:
        return SplitError(f"{start} no value of `{key.name}`", "give pairs of keys, and drop those of absent rows")
    return SplitError(
        f"{start} no position from 0 to {rows - 1:,}", f"if these are ids, name their column as {option('key')}"
    )
