"""Cut delimited text into records and cells. The rules are those of Python's `csv` module.

PyArrow's reader is no faster, and neither tells where a record lies nor takes one that is short of cells.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray, IntArray, run_starts
from evenfold.errors import on_command_line
from evenfold.tables.files.records import CR, LF, QUOTE, BadRecord, Block, bounds_after, byte_set, stretches

BLANKS = b""  # In place of a separator: any run of spaces and tabs.
_SPACE, _TAB = 32, 9
_LINE_ENDS = byte_set(b"\r\n")


@dataclass(frozen=True)
class Syntax:
    """What separates cells, and whether they may be quoted."""

    separator: bytes = b","
    quotes: bool = True
    padded: bool = False  # A space may stand between a separator and an opening quote.

    def cut(self, data: bytes, offset: int, last: bool) -> Block:
        """Find the records: they end at any line end outside quotes."""
        array, quotes = np.frombuffer(data, np.uint8), self.find_quotes(data, offset)
        if last and len(quotes) % 2:
            raise _unclosed(offset + int(quotes[-1]))
        ends = (array == LF).nonzero()[0]
        if b"\r" in data:
            returns = (array[:-1] == CR).nonzero()[0]  # A CR at the very end may yet be followed by LF.
            if len(lone := returns[array[returns + 1] != LF]):
                ends = np.sort(np.concatenate([ends, lone]))
        if len(quotes):
            ends = ends[quotes.searchsorted(ends) & 1 == 0]
        bounds = bounds_after(ends, len(data) if last else None)
        return Block(data, bounds, offset, quotes[: quotes.searchsorted(bounds[-1])])

    def with_quotes(self, block: Block) -> Block:
        """Find the quotes of a block that was put together from records."""
        return replace(block, quotes=self.find_quotes(block.data))

    def find_quotes(self, data: bytes, offset: int = 0) -> IntArray:
        """Return where quoted stretches open and close.

        An even run of quotes changes nothing. An odd run at the start of a cell switches between inside and outside.
        Any other odd run leaves us outside: it closes a stretch, or it is a plain character, as in `5" disk`.
        """
        if not self.quotes or b'"' not in data:
            return np.empty(0, np.intp)
        array = np.frombuffer(data, np.uint8)
        starts = (array == QUOTE).nonzero()[0]
        after = starts + 1
        if (after[:-1] == starts[1:]).any():
            first = run_starts(starts - np.arange(len(starts))).nonzero()[0]
            lengths = np.diff(first, append=len(starts))
            odd = (lengths & 1).astype(bool)
            starts = starts[first[odd]]
            after = starts + lengths[odd]
        if not self._starts_cell(array, starts[::2]).all():
            switches = self._starts_cell(array, starts)
            count = switches.cumsum()
            inside = (count - np.maximum.accumulate(count * ~switches)) & 1
            changes = np.diff(inside, prepend=0) != 0
            starts, after = starts[changes], after[changes]
        # A stretch over several lines that ends in the middle of a cell is two stray quotes, swallowing rows.
        may_follow = byte_set(b" \r\n" + (self.separator[:1] or b"\t"))
        for stretch in (~may_follow[array.take(after[1::2], mode="clip")]).nonzero()[0].tolist():
            opened, closed = starts[2 * stretch : 2 * stretch + 2]
            spans_lines = data.find(b"\n", opened, closed) >= 0 or data.find(b"\r", opened, closed) >= 0
            if spans_lines and after[2 * stretch + 1] < len(data):
                raise _unclosed(offset + int(opened))
        return starts

    def _starts_cell(self, array: IntArray, places: IntArray) -> BoolArray:
        found = self._follows_separator(array, places)
        if self.padded:
            found |= (array[places - 1] == _SPACE) & self._follows_separator(array, places - 1)
        return found

    def _follows_separator(self, array: IntArray, places: IntArray) -> BoolArray:
        before = array[places - 1]
        found = byte_set(self.separator[-1:] or b" \t")[before]
        for back, byte in enumerate(reversed(self.separator[:-1]), 2):
            found &= array.take(places - back, mode="clip") == byte
        return found | _LINE_ENDS[before] | (places == 0)

    def find_separators(self, block: Block) -> tuple[IntArray, IntArray | int]:
        """Return where the separators outside quotes start, and how long they are."""
        if self.separator == BLANKS:
            return _runs_of_blanks(block)
        found = (block.bytes == self.separator[0]).nonzero()[0]
        if len(block.quotes):
            found = _outside(found, block.quotes)
        length = len(self.separator)
        if length > 1:
            found = found[found + length <= block.size]
            for step in range(1, length):
                found = found[block.bytes[found + step] == self.separator[step]]
            if (np.diff(found) < length).any():  # Matches overlap in `:::`, and the first of them counts.
                found = _apart(found, length)
        return found, length


def _apart(found: IntArray, length: int) -> IntArray:
    kept = [-length]
    for place in found.tolist():
        if place >= kept[-1] + length:
            kept.append(place)
    return np.array(kept[1:])


def _outside(found: IntArray, quotes: IntArray) -> IntArray:
    edges = found.searchsorted(quotes)
    if (edges[::2] == edges[1::2]).all():
        return found
    is_outside = np.zeros(len(edges) + 1, bool)
    is_outside[::2] = True
    return found[is_outside.repeat(np.diff(edges, prepend=0, append=len(found)))]


def _runs_of_blanks(block: Block) -> tuple[IntArray, IntArray]:
    """Blanks at the start or the end of a line separate nothing."""
    array = block.bytes
    edges = np.diff((array == _SPACE) | (array == _TAB), prepend=False, append=False).nonzero()[0]
    starts, ends = edges[::2], edges[1::2]
    inner = (starts > 0) & (ends < block.size) & (block.quotes.searchsorted(starts) & 1 == 0)
    inner &= ~_LINE_ENDS[array[starts - 1]] & ~_LINE_ENDS[array.take(ends, mode="clip")]
    return starts[inner], (ends - starts)[inner]


def _unclosed(offset: int) -> BadRecord:
    plain = "--no-quotes" if on_command_line.get() else "quotes=False"
    return BadRecord(offset, "opens a quote that is never closed", f"close it; if quotes are plain text, use {plain}")


class Cells:
    """Where the cells of a block's records lie, for a table of `width` columns."""

    def __init__(self, block: Block, syntax: Syntax, width: int, filled: BoolArray | None = None) -> None:
        self.block, self.syntax, self.width = block, syntax, width
        rows = slice(None) if filled is None else filled
        self.starts, self.ends = block.bounds[:-1][rows], block.ends[rows]
        self.marks, self.lengths = syntax.find_separators(block)
        self.has_quotes = syntax.quotes and b'"' in block.data
        step = width - 1
        self.is_grid = len(self.marks) == len(self.starts) * step and (
            not step or bool(((self.marks[::step] >= self.starts) & (self.marks[step - 1 :: step] < self.ends)).all())
        )
        if not self.is_grid:
            self.first = self.marks.searchsorted(self.starts)
            self.marks = np.append(self.marks, block.size)

    def end(self, place: int) -> IntArray:
        """Return where a column's cells end. A record that is too short ends them itself."""
        if self.is_grid and place == self.width - 1:
            return self.ends
        return self._of(self.marks, place) if self.is_grid else np.minimum(self._of(self.marks, place), self.ends)

    def lacking(self) -> IntArray:
        """Return how many cells each record is short of."""
        if self.is_grid:
            return np.zeros(len(self.starts), np.intp)
        return np.maximum(self.first + self.width - 1 - self.marks.searchsorted(self.ends), 0)

    def typed(self, place: int) -> pa.Array:
        """Return a column's cells with their quotes."""
        start, stop = self.starts, self.end(place)
        if place:
            length = self.lengths if isinstance(self.lengths, int) else self._of(np.append(self.lengths, 0), place - 1)
            start = np.minimum(self.end(place - 1) + length, stop)
        if self.syntax.padded:
            start = start + ((self.block.bytes.take(start, mode="clip") == _SPACE) & (start < stop))
        cells = stretches(self.block.data, start, stop)
        if self.syntax.separator == BLANKS and place in (0, self.width - 1):
            return pc.ascii_trim(cells.view(pa.string()), " \t").view(pa.binary())
        return cells

    def column(self, place: int) -> pa.Array:
        """Return what a column's cells say, as bytes."""
        cells = self.typed(place)
        return _unquoted(cells) if self.has_quotes else cells

    def _of(self, values: IntArray, place: int) -> IntArray:
        """Pick, from a value for each separator, those of the separators that follow a column."""
        if self.is_grid:
            return values[place : len(self.marks) : self.width - 1]
        return values.take(self.first + place, mode="clip")


def _unquoted(cells: pa.Array) -> pa.Array:
    _, offsets, buffer = cells.buffers()
    data, bounds = buffer.to_pybytes() if buffer else b"", np.frombuffer(offsets, np.int32, len(cells) + 1)
    if b'"' not in data:
        return cells
    array, starts, ends = np.frombuffer(data, np.uint8, bounds[-1]), bounds[:-1], bounds[1:]
    quoted = (array.take(starts, mode="clip") == QUOTE) & (starts < ends)
    is_plain = np.count_nonzero(array == QUOTE) == 2 * np.count_nonzero(quoted)
    if is_plain and (array[ends[quoted] - 1] == QUOTE).all():
        return stretches(data, starts + quoted, ends - quoted)
    inside, after = pc.extract_regex(cells, r'(?s)^"(?P<inside>(?:[^"]|"")*)"(?P<after>.*)').flatten()
    return pc.if_else(quoted, pc.binary_join_element_wise(pc.replace_substring(inside, '""', '"'), after, b""), cells)
