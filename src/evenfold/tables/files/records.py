"""Cut a stream of text into blocks of whole records, without changing a byte."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray, IntArray

LF, CR, QUOTE = 10, 13, 34
BLOCK_BYTES = 1 << 20  # A block and the arrays made from it stay in the processor's cache.
MAX_RECORD_BYTES = 64 << 20


class BadRecord(Exception):
    """A fault at a byte offset from the start of the records. The caller knows the file and finds the line."""

    def __init__(self, offset: int, problem: str, hint: str) -> None:
        self.offset, self.problem, self.hint = offset, problem, hint


@dataclass(frozen=True)
class Block:
    """Whole records, each with its line end. Any bytes of `data` after the last belong to the next block."""

    data: bytes
    bounds: IntArray  # Where each record starts, and where the last ends.
    offset: int = 0
    quotes: IntArray = field(default_factory=lambda: np.empty(0, np.intp))  # Where quotes open and close, in turn.
    last: bool = False  # The file ends here.

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def size(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def bytes(self) -> IntArray:
        return np.frombuffer(self.data, np.uint8, self.size)

    @cached_property
    def ends(self) -> IntArray:
        """Where each record's line end begins."""
        ends = self.bounds[1:] - (self.bytes[self.bounds[1:] - 1] == LF)
        return ends - ((self.bytes[ends - 1] == CR) & (ends > self.bounds[:-1]))

    @property
    def records(self) -> pa.Array:
        return pieces(self.data, self.bounds)

    def only(self, chosen: BoolArray | IntArray) -> "Block":
        """Return some of the records, chosen by a mask or by number."""
        return block_of(self.records.filter(chosen) if chosen.dtype == bool else self.records.take(chosen))

    def filled(self) -> BoolArray | None:
        """Mark the records that hold more than white space, or return None if all do."""
        filled = self.bytes[self.bounds[:-1]] > ord(" ")
        if len(suspects := (~filled).nonzero()[0]):
            filled[suspects] = matches(self.records.take(suspects), r"[^\s\x1a]")
        return None if filled.all() else filled


# Finds the whole records in some bytes, given their offset and whether the file ends with them.
Cutter = Callable[[bytes, int, bool], Block]


def cut_blocks(stream: BinaryIO, cut: Cutter, block_bytes: int = BLOCK_BYTES) -> Iterator[Block]:
    """Yield a stream as blocks. A short end joins the block before it, so that a footer is seen with its table."""
    data, offset = stream.read(block_bytes), 0
    while data:
        wanted = max(block_bytes, len(data) - block_bytes)  # The reads double while one record lasts.
        ahead = stream.read(wanted)
        if len(ahead) < wanted:
            yield replace(cut(data + ahead, offset, True), last=True)
            return
        block = cut(data, offset, False)
        if len(data) - block.size > MAX_RECORD_BYTES:
            raise BadRecord(
                offset + block.size,
                f"starts a record that is longer than the limit of {MAX_RECORD_BYTES >> 20} MB",
                "look there for a quote that is never closed; keep larger records in Parquet",
            )
        if len(block):
            yield block
        data, offset = data[block.size :] + ahead, offset + block.size


def bounds_after(ends: IntArray, size: int | None = None) -> IntArray:
    """Return the bounds of records with these last bytes. With `size`, what is left up to there is a record too."""
    bounds = np.zeros(len(ends) + 1, np.int32)
    bounds[1:] = ends + 1
    return bounds if size is None or size == bounds[-1] else np.append(bounds, np.int32(size))


def pieces(data: bytes, bounds: IntArray) -> pa.Array:
    """View bytes as an Arrow array, cut at `bounds`."""
    offsets = pa.py_buffer(np.ascontiguousarray(bounds, np.int32))
    return pa.Array.from_buffers(pa.binary(), len(bounds) - 1, [None, offsets, pa.py_buffer(data)])


def stretches(data: bytes, starts: IntArray, ends: IntArray) -> pa.Array:
    """Copy out the bytes between each start and its end. They must not overlap."""
    if not len(starts):
        return pa.array([], pa.binary())
    bounds = np.empty(2 * len(starts), np.int32)
    bounds[::2], bounds[1::2] = starts, ends
    return pc.take(pieces(data, bounds), np.arange(0, len(bounds), 2, dtype=np.int32), boundscheck=False)


def joined(records: pa.Array) -> pa.Buffer:
    """Return the bytes of a freshly made array, end to end."""
    _, offsets, data = records.buffers()
    return data[: np.frombuffer(offsets, np.int32)[len(records)]] if len(records) else pa.py_buffer(b"")


def block_of(records: pa.Array) -> Block:
    """Return a freshly made array of records as a block."""
    return Block(joined(records).to_pybytes(), np.frombuffer(records.buffers()[1], np.int32, len(records) + 1))


def matches(texts: pa.Array, pattern: str) -> BoolArray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def byte_set(members: bytes) -> BoolArray:
    """Return a table that says of each byte whether it is one of these."""
    table = np.zeros(256, bool)
    table[list(members)] = True
    return table


def line_end(text: bytes) -> bytes:
    """Return the line end that some text uses."""
    return b"\r\n" if b"\r\n" in text else b"\r" if b"\r" in text and b"\n" not in text else b"\n"
