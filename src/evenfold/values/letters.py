"""Text as its bare letters and digits, so that case, accents, spacing and punctuation make no difference.

A letter outside ASCII becomes one byte, and a Chinese or Japanese character two. Letters may share a byte, which
cannot make two runs of twenty of them equal by chance. These bytes are compared within one run and never stored.
"""

import unicodedata
from functools import cache

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.values.column import is_text

END = 0xFF  # Follows each text. UTF-8 has no such byte.
_FIRST_WIDE = 0x2E80  # From here on, a character says about as much as a syllable or a word.


def holds_text(kind: pa.DataType) -> bool:
    """Say whether a type is text, or nests some as a list of chat messages does."""
    if pa.types.is_struct(kind):
        return any(holds_text(field.type) for field in kind)
    return holds_text(kind.value_type) if hasattr(kind, "value_type") else is_text(kind)


def all_text(values: pa.Array) -> pa.Array:
    """Return all the text that each value holds, however deeply, joined by spaces."""
    kind, space = values.type, pa.scalar(" ", pa.large_string())
    if pa.types.is_dictionary(kind):
        return all_text(values.dictionary).take(values.indices).fill_null("")
    if pa.types.is_struct(kind):
        return pc.binary_join_element_wise(
            *(all_text(each) for each in values.flatten() if holds_text(each.type)), space
        )
    if pa.types.is_nested(kind):
        offsets = np.append(0, pc.list_value_length(values).fill_null(0).to_numpy().cumsum())
        return pc.binary_join(pa.LargeListArray.from_arrays(offsets, all_text(values.flatten())), space)
    return values.cast(pa.large_string()).fill_null("")


def letters_of(texts: pa.Array) -> tuple[IntArray, BoolArray]:
    """Return the letters of all texts as one run of bytes, and which bytes of the spelled-out texts were kept."""
    empty, end = (pa.scalar(each, pa.large_binary()) for each in (b"", bytes([END])))
    joined = pc.binary_join_element_wise(texts.cast(pa.large_binary()), empty, end)
    raw = np.frombuffer(joined.buffers()[2], np.uint8, joined.total_values_length)
    folded = raw | 0x20  # This lowers ASCII letters, and leaves digits as they are.
    kept = (folded - ord("a") < 26) | (raw - ord("0") < 10)
    starts = (raw >= 0xC0).nonzero()[0]
    kept[starts[raw[starts] == END]] = True
    starts = starts[raw[starts] != END]
    if len(starts):
        points, codes = np.unique(_code_points(raw, starts), return_inverse=True)
        spellings = np.frombuffer(b"".join(map(_spelling, points.tolist())), np.uint8).reshape(-1, 4)
        for place, column in enumerate(spellings.T):
            spelled = column[codes]
            at = starts[spelled > 0] + place
            folded[at], kept[at] = spelled[spelled > 0], True
    # Polars filters without a branch for each byte, several times as fast as NumPy.
    mask = pa.Array.from_buffers(pa.bool_(), len(kept), [None, pa.py_buffer(np.packbits(kept, bitorder="little"))])
    return pl.Series(folded).filter(pl.Series(mask)).to_numpy(), kept


def _code_points(raw: IntArray, starts: IntArray) -> IntArray:
    """Decode the characters of two to four bytes that begin at `starts`."""
    lead = raw[starts].astype(np.int32)
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    points = lead & (0x7F >> length)
    for place in (1, 2, 3):
        points = np.where(place < length, points << 6 | raw.take(starts + place, mode="clip") & 0x3F, points)
    return points


@cache
def _spelling(point: int) -> bytes:
    """Return the bytes that stand for a character: no more than it had, and padded to four with zeros."""
    spelled = []
    for letter in filter(
        str.isalnum, unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(point)).casefold())
    ):
        code = ord(letter)
        if code < 0x80:
            spelled.append(code)
        else:
            spelled += [0x80 + code % 127] if code < _FIRST_WIDE else [0x80 + code // 127 % 127, 0x80 + code % 127]
    return bytes(spelled[: len(chr(point).encode())]).ljust(4, b"\0")
