"""A short cut for JSON Lines that is a table in all but name: the same keys on every line, and nothing nested.

A decoder makes a Python object of each value, on one thread. Such lines can be cut like CSV, at the colons after their
keys. Anything unexpected returns None, and the decoder reads that block.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import IntArray
from evenfold.tables.files.records import QUOTE, Block, joined, stretches

_LEAD = re.compile(rb'(?:^\{|, ?)"([^"\\]*)": ?')  # What stands between one value and the next.
_BYTES_FOR_A_VALUE = 48  # With longer values there are few objects to make, and the decoder is the quicker.
_EXACT_FLOATS = 2.0**53


def flat_columns(block: Block, keys: Sequence[str]) -> list[pa.Array] | None:
    """Return the values of these keys in a block that has no blank lines."""
    starts, ends, array = block.bounds[:-1], block.ends, block.bytes
    found = list(_LEAD.finditer(block.data[: ends[0]]))
    leads, places = [*(each[0] for each in found), b"}"], {each[1]: place for place, each in enumerate(found)}
    width, wanted = len(found), [places.get(key.encode("utf-8", "replace"), -1) for key in keys]
    if -1 in wanted or len(places) < width or block.size > _BYTES_FOR_A_VALUE * width * len(block):
        return None
    is_whole = (array[starts] == ord("{")) & (array[ends - 1] == ord("}"))
    if not is_whole.all() or np.count_nonzero(array == ord("{")) != len(block):
        return None
    colons = ((array[1:] == ord(":")) & (array[:-1] == QUOTE)).nonzero()[0]
    if len(colons) != width * len(block):
        return None
    if ((colons[::width] < starts) | (colons[width - 1 :: width] >= ends)).any():
        return None

    def lead_start(place: int) -> IntArray:
        return ends - 1 if place == width else colons[place::width] - leads[place].rindex(b'":')

    columns = []
    for place in wanted:
        before, after = leads[place], leads[place + 1]
        first, last = lead_start(place), lead_start(place + 1) + len(after)
        if ((first < starts) | (last > ends) | (last - first <= len(before) + len(after))).any():
            return None
        cells = stretches(block.data, first, last)
        if not _all_between(cells, before, after):
            return None
        if (values := _values(pc.binary_slice(cells, len(before), -len(after)))) is None:
            return None
        columns.append(values)
    return columns


def _all_between(cells: pa.Array, before: bytes, after: bytes) -> bool:
    return not (pc.starts_with(cells, before).false_count or pc.ends_with(cells, after).false_count)


def _values(cells: pa.Array) -> pa.Array | None:
    """Read cells that are all numbers, or all strings with no escape. Any may be null."""
    text = joined(cells).to_pybytes()
    if b"null" in text:
        cells = pc.if_else(pc.equal(cells, b"null"), None, cells)
    try:
        if b'"' in text:
            is_plain = b"\\" not in text and text.count(b'"') == 2 * (len(cells) - cells.null_count)
            is_plain = is_plain and _all_between(cells, b'"', b'"')
            return pc.binary_slice(cells, 1, -1).cast(pa.string()) if is_plain else None
        if b"." not in text:
            return cells.cast(pa.int64()) if cells.null_count < len(cells) else pa.nulls(len(cells))
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return numbers if pc.max(pc.abs(numbers)).as_py() < _EXACT_FLOATS else None
