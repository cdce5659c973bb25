"""Columns of vectors or bits as matrices, however a frame or a file holds them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import NumberArray
from evenfold.errors import SplitError, counted, shortened
from evenfold.values.arrow_types import is_list
from evenfold.values.column import Column, is_text, plain_type
from evenfold.values.missing import without_missing
from evenfold.values.spellings import cast_all, plain_numbers
from evenfold.values.typed import as_numbers, typed

_BITS = r"^[01]{16,}$"
_NUMBER_LIST = r'^[\[({]\s*"?([-+]?\.?\d|true|false)[-+\d.,;\s"etrufalsni]*[\])}]$'
_PROBE = 100  # Cells that tell what a column holds.


def as_matrix(column: Column, blank: float = 0) -> NumberArray | None:
    """Return a column of numbers, lists of numbers or strings of bits as a matrix; or None for anything else.

    A row that has no list is filled with `blank`.
    """
    if isinstance(column.values, np.ndarray) or column.is_matrix:
        if column.values.dtype.kind not in "biuf":
            return None
        return column.values if column.is_matrix else column.values[:, None]
    kind = plain_type(column.arrow.type)
    if is_list(kind):
        return _from_lists(column, column.series().rechunk().to_arrow(), blank)
    if is_text(kind) and (lists := _spelled_lists(column)) is not None:
        return _from_lists(column, lists, blank)
    values = typed(column)
    numbers = as_numbers(values.cast(int) if values.dtype.to_python() is bool else values)
    return None if numbers is None or values.dtype.is_temporal() else numbers[:, None]


def _spelled_lists(column: Column) -> pa.Array | None:
    """Divide text such as `0110...` or `[0.1, 0.2]` into its numbers."""
    probe = pc.utf8_lower(without_missing(column.arrow.drop_null()[:_PROBE].cast(pa.large_string())))

    def holds(pattern: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(probe, pattern)).as_py())

    if not holds(_BITS) and not holds(_NUMBER_LIST):
        return None
    texts = without_missing(column.arrow.cast(pa.large_string())).combine_chunks()
    if holds(_BITS):
        return column.with_values(pa.chunked_array([texts])).series().str.split("").rechunk().to_arrow()
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pc.replace_substring_regex(texts, r'[\[\](){},;"]', " ")))


def _from_lists(column: Column, lists: pa.Array, blank: float) -> NumberArray | None:
    items = lists.flatten()
    if is_text(items.type) and (items := _spelled_numbers(column, items)) is None:
        return None
    if not (pa.types.is_integer(items.type) or pa.types.is_floating(items.type) or pa.types.is_boolean(items.type)):
        return None
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    present, width = lengths > 0, max(int(lengths.max()), 1)
    if (short := present & (lengths != width)).any():
        row = int(short.argmax())
        raise SplitError(
            f"`{column.name}` has {counted(int(lengths[row]), 'number')} in {column.locate(row)}, "
            f"but {width:,} in other rows",
            "give vectors of one length; give words as text",
        )
    numbers = (items.cast(pa.float32()) if items.null_count else items).to_numpy(zero_copy_only=False)
    if present.all():
        return numbers.reshape(-1, width)
    matrix = np.full((len(lists), width), blank, np.result_type(numbers, blank))
    matrix[present] = numbers.reshape(-1, width)
    return matrix


def _spelled_numbers(column: Column, items: pa.Array) -> pa.Array | None:
    """Return text as numbers or booleans, or None if it is words."""
    items = items.cast(pa.large_string())
    for kind in (pa.bool_(), pa.float64()):
        if (found := cast_all(items, kind)) is not None:
            return found
    strays = items.filter(plain_numbers(items, styled=False).is_null())
    if 2 * len(strays) > len(items) or not len(strays):
        return None
    raise SplitError(
        f"`{column.name}` has `{shortened(strays[0])}` among its numbers",
        "save the vectors whole, in Parquet or in a .npy file; NumPy shortens a long one to `...` when it prints it",
    )
