"""Cut text into records and cells without changing a byte. The rules are those of Python's `csv` module."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from evenfold.core.arrays import IntArray, run_starts
from evenfold.errors import on_command_line

LF, CR, QUOTE = 10, 13, 34
BLOCK_BYTES = 1 << 20
MAX_RECORD_BYTES = 64 << 20


class BadRecord(Exception):
    """A fault at a byte offset from the start of the records. The caller knows the file and finds the line."""

    def __init__(self, offset: int, problem: str, hint: str) -> None:
        self.offset, self.problem, self.hint = offset, problem, hint


@dataclass(frozen=True)
class Quoting:
    """A quote opens a cell after this separator; if `padded`, also after it and one space."""

    separator: int
    padded: bool = False


@dataclass(frozen=True)
class Block:
    """Whole records. `quotes` are the positions at which a quoted stretch opens and closes, in turn."""

    data: bytes
    size: int  # Bytes of `data` beyond this belong to the next block.
    offset: int
    quotes: IntArray

    @cached_property
    def bytes(self) -> IntArray:
        return np.frombuffer(self.data, np.uint8, self.size)

    def find(self, byte: int) -> IntArray:
        """Return the positions of a byte outside quotes."""
        found = (self.bytes == byte).nonzero()[0]
        if len(self.quotes):
            edges = found.searchsorted(self.quotes)
            if (edges[::2] != edges[1::2]).any():
                outside = np.arange(len(edges) + 1) % 2 == 0
                found = found[outside.repeat(np.diff(edges, prepend=0, append=len(found)))]
        return found

    @cached_property
    def bounds(self) -> IntArray:
        """Where each record starts, and where the last ends. A record includes its line end."""
        ends = self.find(LF)
        if self.data.find(b"\r", 0, self.size) >= 0:
            returns = self.find(CR)
            if len(lone := returns[self.bytes.take(returns + 1, mode="clip") != LF]):
                ends = np.sort(np.concatenate([ends, lone]))
        unended = [self.size - 1] * (not len(ends) or int(ends[-1]) != self.size - 1)
        return np.concatenate([[-1], ends, unended], dtype=np.int32, casting="unsafe") + 1


def text_ends(data: IntArray, bounds: IntArray) -> IntArray:
    """Return where each record's line end begins."""
    ends = bounds[1:] - (data[bounds[1:] - 1] == LF)
    return ends - ((data[ends - 1] == CR) & (ends > bounds[:-1]))


def pieces(data: Any, bounds: IntArray) -> pa.Array:
    """View bytes as an Arrow array, cut at `bounds`."""
    offsets = pa.py_buffer(np.ascontiguousarray(bounds, np.int32))
    return pa.Array.from_buffers(pa.binary(), len(bounds) - 1, [None, offsets, pa.py_buffer(data)])


def stretches(data: Any, starts: IntArray, ends: IntArray) -> pa.Array:
    """Copy out the bytes between each start and its end. They must not overlap."""
    if not len(starts):
        return pa.array([], pa.binary())
    return pieces(data, np.column_stack([starts, ends]).reshape(-1)).take(np.arange(0, 2 * len(starts), 2))


def joined(records: pa.Array) -> pa.Buffer:
    """Return the bytes of a freshly made array, end to end."""
    _, offsets, data = records.buffers()
    return data[: np.frombuffer(offsets, np.int32)[len(records)]] if len(records) else pa.py_buffer(b"")


def cut_blocks(stream: Any, quoting: Quoting | None, block_bytes: int = BLOCK_BYTES) -> Iterator[Block]:
    """Yield a stream as blocks of whole records. Without `quoting`, quotes mean nothing."""
    rest, offset = b"", 0
    while data := rest + (more := stream.read(max(block_bytes, len(rest)))):
        quotes = find_quotes(data, quoting, offset)
        size = _last_end(data, quotes) if more else len(data)
        if len(quotes) % 2 and (not more or len(data) - size > MAX_RECORD_BYTES):
            raise _unclosed(offset + int(quotes[-1]))
        if len(data) - size > MAX_RECORD_BYTES:
            limit = f"is longer than the limit of {MAX_RECORD_BYTES >> 20} MB"
            raise BadRecord(offset + size, limit, "check that this is a text table, or use Parquet")
        if size:
            yield Block(data, size, offset, quotes[: quotes.searchsorted(size)])
        rest, offset = data[size:], offset + size


def _unclosed(offset: int) -> BadRecord:
    plain = "--no-quotes" if on_command_line.get() else "quotes=False"
    return BadRecord(offset, "opens a quote that is never closed", f"close it; if quotes are plain text, use {plain}")


def _last_end(data: bytes, quotes: IntArray) -> int:
    """Return the position after the last line end outside quotes. A final CR may yet be followed by LF."""
    stop = len(data) - data.endswith(b"\r")
    while True:
        feed = data.rfind(b"\n", 0, stop)
        end = max(feed, data.rfind(b"\r", feed + 1, stop))
        if end < 0 or (before := int(quotes.searchsorted(end))) % 2 == 0:
            return end + 1
        stop = int(quotes[before - 1])


def find_quotes(data: bytes, quoting: Quoting | None, offset: int = 0) -> IntArray:
    """Return where quoted stretches open and close.

    An even run of quotes changes nothing. An odd run at the start of a cell switches between inside and outside. Any
    other odd run leaves us outside: it closes a stretch, or it is a plain character, as in `5" disk`.
    """
    if quoting is None or b'"' not in data:
        return np.empty(0, np.intp)
    array = np.frombuffer(data, np.uint8)
    is_boundary = np.zeros(256, bool)
    is_boundary[[quoting.separator, LF, CR]] = True
    marks = (array == QUOTE).nonzero()[0]
    first = run_starts(marks - np.arange(len(marks))).nonzero()[0]
    lengths = np.diff(first, append=len(marks))
    odd = (lengths & 1).astype(bool)
    starts, lengths = marks[first[odd]], lengths[odd]
    switches = is_boundary[array[starts - 1]] | (starts == 0)
    if quoting.padded:
        switches |= (array[starts - 1] == ord(" ")) & is_boundary[array.take(starts - 2, mode="clip")]
    if not switches[::2].all():
        count = switches.cumsum()
        inside = (count - np.maximum.accumulate(count * ~switches)) & 1
        changes = np.diff(inside, prepend=0) != 0
        starts, lengths = starts[changes], lengths[changes]
    # A stretch over several lines is two stray quotes, swallowing the rows between, if it ends in the middle of a cell.
    # So is one that holds tabs in a file of tabs, where quotes are often plain characters.
    after = starts[1::2] + lengths[1::2]
    follower = array.take(after, mode="clip")
    suspect = ~is_boundary[follower] & (follower != ord(" ")) & (after < len(data))
    if quoting.separator == ord("\t"):
        suspect |= np.diff((array == quoting.separator).nonzero()[0].searchsorted(starts))[::2] > 0
    for stretch in suspect.nonzero()[0].tolist():
        opened, closed = starts[2 * stretch : 2 * stretch + 2]
        if data.find(b"\n", opened, closed) >= 0 or data.find(b"\r", opened, closed) >= 0:
            raise _unclosed(offset + int(opened))
    return starts
