"""A short cut for the commonest column: one that holds nothing but plainly written numbers."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from evenfold.values.column import Column, is_text, plain_type

_FIRST_CELLS = 8  # Arrow is slow to fail on many cells, so a few are tried first.
_EXACT_FLOATS = 2**53


def unwrapped(column: Column) -> Column:
    """Return a column of plain numbers, none of them missing, as a NumPy array; and any other as it is.

    Each cell keeps its digest. Every later step then costs microseconds, where text costs a millisecond a column.
    """
    values = column.values
    if not isinstance(values, pa.ChunkedArray) or values.null_count or not len(values):
        return column
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return replace(column, values=values.to_numpy())
    if column.separator is None or not is_text(plain_type(values.type)):
        return column
    first = values[:_FIRST_CELLS].to_pylist()
    if not all(cell.lstrip("-").replace(".", "", 1).isdigit() and not _is_padded(cell) for cell in first):
        return column
    try:
        numbers = values.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return column
    if not max(numbers.max(), -numbers.min()) < _EXACT_FLOATS:
        return column
    whole = not any("." in cell for cell in first) and (numbers == np.floor(numbers)).all()
    return replace(column, values=numbers.astype(np.int64) if whole else numbers, separator=None)


def _is_padded(cell: str) -> bool:
    return cell.startswith("0") and cell[1:2].isdigit()
