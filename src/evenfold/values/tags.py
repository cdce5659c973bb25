"""Columns in which a row has any number of labels: lists, delimited text, and 0/1 matrices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import IntArray, look_up, renumber, run_starts
from evenfold.core.units import Labels
from evenfold.errors import SplitError
from evenfold.values.classes import sort_classes
from evenfold.values.column import Column, factorize, is_text, plain_type

Tags = tuple[list[Any], Labels]


def is_plain_text(column: Column) -> bool:
    kind = getattr(column.values, "type", None)
    return kind is not None and is_text(plain_type(kind))


def read_tags(column: Column, separator: str | None, alone: bool) -> Tags | None:
    """Return the names and labels of a column of tags, or None for any other column."""
    if column.is_matrix:
        return _from_matrix(column)
    values = column.values
    if separator and is_plain_text(column):
        values = pc.split_pattern(values.cast(pa.large_string()), separator)
        if not alone and (pc.max(pc.list_value_length(values)).as_py() or 0) < 2:
            return None
    elif isinstance(values, np.ndarray) or not (pa.types.is_nested(values.type) and hasattr(values.type, "value_type")):
        return None
    lengths = pc.list_value_length(values).fill_null(0).to_numpy()
    rows = np.arange(len(values)).repeat(lengths)
    codes, distinct = factorize(pc.list_flatten(values))
    if pa.types.is_nested(distinct.type):
        raise SplitError(f"`{column.name}` holds lists of {distinct.type}", "tags must be text or numbers")
    classes, names = sort_classes(distinct)
    codes = look_up(classes, codes)
    if lengths.min() == lengths.max() > 2 and set(names) <= {0, 1}:  # Rows of a 0/1 matrix, written as lists.
        return _from_matrix(column.with_values(np.array(names)[codes].reshape(len(values), -1)))
    pairs = (rows * len(names) + codes)[codes != (len(names) - 1 if names and names[-1] is None else -1)]
    pairs.sort()
    rows, codes = np.divmod(pairs[run_starts(pairs)], max(len(names), 1))
    return _from_entries(rows, codes, names)


def from_flags(flags: Mapping[str, IntArray]) -> Tags:
    """Join 0/1 columns, each given as the rows in which it is set."""
    codes = np.arange(len(flags)).repeat([len(rows) for rows in flags.values()])
    return _from_entries(np.concatenate(list(flags.values())), codes, list(flags))


def _from_matrix(column: Column) -> Tags:
    matrix = column.values
    if isinstance(matrix, np.ndarray):
        rows, codes = np.divmod(np.flatnonzero(matrix != 0), matrix.shape[1])
        values = matrix[rows, codes]
    else:
        entries = matrix.tocsr(copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        rows, codes, values = np.arange(len(column)).repeat(np.diff(entries.indptr)), entries.indices, entries.data
    if (wrong := values != 1).any():
        raise SplitError(
            f"`{column.name}` is a matrix with `{values[wrong][0]}` in {column.locate(int(rows[wrong][0]))}",
            "a matrix of labels holds only 0 and 1; give other columns as a list of arrays",
        )
    return _from_entries(rows, codes, range(matrix.shape[1]))


def _from_entries(rows: IntArray, codes: IntArray, names: Sequence[Any]) -> Tags:
    if not len(codes):
        return [], Labels(codes, np.empty(0, np.int64), rows=rows)
    codes, used, totals = renumber(codes)
    return [names[code] for code in used.tolist()], Labels(codes, totals, rows=rows)
