"""Columns in which a row has any number of labels: lists, delimited text, and matrices of 0/1 or of counts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import IntArray, look_up, renumber, run_starts
from evenfold.core.units import Labels
from evenfold.errors import SplitError
from evenfold.values.arrow_types import is_list
from evenfold.values.classes import sort_classes
from evenfold.values.column import Column, as_large_text, factorize, is_text, plain_type
from evenfold.values.missing import NO_NUMBER, without_missing
from evenfold.values.nested import parsed
from evenfold.values.objects import as_text

Tags = tuple[list[Any], Labels]

_FLAGS = {spelling: bool(flag) for flag in (0, 1) for spelling in (flag, f"{flag}", f"{flag}.0")}
_HEAD = 32  # Cells enough to rule out most text before all of it is read.
_MOST_OBJECTS = 50_000_000  # Each takes some 40 bytes while the split is made.
_LARGEST_DENSE_COUNT = 1000  # Larger whole numbers are more likely prices or years than objects in one row.


def is_plain_text(column: Column) -> bool:
    kind = getattr(column.values, "type", None)
    return kind is not None and is_text(plain_type(kind))


def read_tags(column: Column, separator: str | None, alone: bool, json_lists: bool) -> Tags | None:
    """Return the names and labels of a column of tags, or None for any other column."""
    if column.is_matrix:
        return _from_matrix(column)
    values = column.values
    if separator and is_plain_text(column):
        values = pc.split_pattern(as_large_text(values), separator)
        if not alone and (pc.max(pc.list_value_length(values)).as_py() or 0) < 2:
            return None
    elif is_plain_text(column):
        if not json_lists or (values := _json_lists(values)) is None:
            return None
    elif isinstance(values, np.ndarray) or not is_list(values.type):
        return None
    lengths = pc.list_value_length(values).fill_null(0).to_numpy()
    rows = np.arange(len(values)).repeat(lengths)
    if pa.types.is_nested(inner := values.type.value_type):
        raise SplitError(f"`{column.name}` holds lists of {inner}", "tags must be text or numbers")
    codes, distinct = factorize(pc.list_flatten(values))
    classes, names = sort_classes(distinct)
    codes = look_up(classes, codes)
    if lengths.min() == lengths.max() > 2 and set(names) <= set(_FLAGS):  # Rows of a 0/1 matrix, written as lists.
        flags = np.array([_FLAGS[name] for name in names])
        return _from_matrix(column.with_values(flags[codes].reshape(len(values), -1)))
    pairs = (rows * len(names) + codes)[codes != (len(names) - 1 if names and names[-1] is None else -1)]
    pairs.sort()
    rows, codes = np.divmod(pairs[run_starts(pairs)], max(len(names), 1))
    return _from_entries(rows, codes, names)


def from_flags(flags: Mapping[str, IntArray]) -> Tags:
    """Join 0/1 columns, each given as the rows in which it is set."""
    codes = np.arange(len(flags)).repeat([len(rows) for rows in flags.values()])
    return _from_entries(np.concatenate(list(flags.values())), codes, list(flags))


def holds_counts(matrix: np.ndarray) -> bool:
    """Say whether a dense matrix holds 0/1 labels or counts. If not, each of its columns is a column of its own."""
    if matrix.dtype.kind not in "iuf":
        return matrix.dtype.kind == "b"
    if not (matrix.min(initial=0) >= 0 and matrix.max(initial=0) <= _LARGEST_DENSE_COUNT):
        return False
    return matrix.dtype.kind != "f" or bool((matrix == np.floor(matrix)).all())


def _from_matrix(column: Column) -> Tags:
    """A count of three is the same tag three times, so that the totals count objects."""
    matrix = column.values
    if isinstance(matrix, np.ndarray):
        rows, codes = np.divmod(np.flatnonzero(matrix != 0), matrix.shape[1])
        counts = matrix[rows, codes]
    else:
        entries = matrix.tocsr(copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        rows, codes, counts = np.arange(len(column)).repeat(np.diff(entries.indptr)), entries.indices, entries.data
    if (counts != 1).any():
        _check_counts(column, rows, counts)
        rows, codes = rows.repeat(counts.astype(np.intp)), codes.repeat(counts.astype(np.intp))
    return _from_entries(rows, codes, range(matrix.shape[1]) if column.labels is None else column.labels)


def _check_counts(column: Column, rows: IntArray, counts: np.ndarray) -> None:
    if (wrong := ~((counts > 0) & (counts == np.floor(counts)))).any():
        raise SplitError(
            f"`{column.name}` is a matrix with `{counts[wrong][0]}` in {column.locate(int(rows[wrong][0]))}",
            "a sparse matrix holds 0/1 labels or counts; give other columns as a dense array",
        )
    if (total := counts.sum(dtype=np.float64)) > _MOST_OBJECTS:
        raise SplitError(
            f"`{column.name}` counts {total:,.0f} objects, and the limit is {_MOST_OBJECTS:,}",
            "divide the counts by one number, rounding up",
        )


def _json_lists(values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return text as lists, if each cell that is not missing is a JSON array of plain values."""
    if any(text and text.lower() not in NO_NUMBER and "[" not in text for text in values[:_HEAD].to_pylist()):
        return None
    codes, distinct = factorize(values)
    lists = []
    for text in without_missing(distinct.cast(pa.large_string())).to_pylist():
        items = [] if text is None else parsed(text)
        if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
            return None
        lists.append(list(map(as_text, items)))
    if not any(lists):
        return None
    return pa.chunked_array([pa.array(lists, pa.large_list(pa.large_string())).take(codes)])


def _from_entries(rows: IntArray, codes: IntArray, names: Sequence[Any]) -> Tags:
    if not len(codes):
        return [], Labels(codes, np.empty(0, np.int64), rows=rows)
    codes, used, totals = renumber(codes)
    return [names[code] for code in used.tolist()], Labels(codes, totals, rows=rows)
