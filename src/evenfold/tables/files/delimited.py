"""CSV, TSV and their like."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.errors import SplitError, counted, listed, option
from evenfold.tables.files.dialect import guess_encoding, read_dialect
from evenfold.tables.files.records import CR, LF, QUOTE, BadRecord, Block, pieces, stretches, text_ends
from evenfold.tables.files.source import Progress, Reading
from evenfold.tables.files.text import TextSource
from evenfold.values.column import Column


class Delimited(TextSource):
    kind = "delimited text"
    format = "csv"
    takes = ("separator", "encoding", "header", "title_lines", "quotes")

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        dialects = [read_dialect(path, reading) for path in paths]
        self.heads, first = [dialect.head for dialect in dialects], dialects[0]
        self.encoding = next((dialect.encoding for dialect in dialects if dialect.encoding), None)
        for path, dialect in zip(paths, dialects, strict=True):
            self.set_names(dialect.names, path)
            same_bytes = dialect.encoding in (None, self.encoding) and dialect.head.recode == first.head.recode
            if not same_bytes or dialect.head.separator != first.head.separator:
                raise SplitError(f"`{path}` and `{paths[0]}` differ in separator or encoding", "save them alike")
        self.separator, self.quoting = first.head.separator or ",", first.head.quoting
        # Columns with few values are kept as codes, which takes a fraction of the memory.
        columns = zip(*(row for row in first.sample if len(row) >= len(self.names)), strict=False)
        self.repetitive = {place for place, cells in enumerate(columns) if 2 * len(set(cells)) <= len(cells)}
        self.blanks = f' \t"\x1a{self.separator}'.encode()
        if first.title_lines:
            self.notes["title"] = (
                f"Took {counted(first.title_lines, 'line')} for a title, above the header {listed(self.names)}."
            )

    def parse(self, block: Block, places: Sequence[int]) -> tuple[BoolArray | None, list[pa.Array]]:
        filled = self._filled(block)
        rows = slice(None) if filled is None else filled
        starts, ends = block.bounds[:-1][rows], text_ends(block.bytes, block.bounds)[rows]
        marks, width = block.find(ord(self.separator)), len(self.names)
        grid = marks.reshape(len(starts), width - 1) if len(marks) == len(starts) * (width - 1) else None
        if grid is not None and (width == 1 or ((grid[:, 0] >= starts) & (grid[:, -1] < ends)).all()):

            def cell_end(place: int) -> IntArray:
                return ends if place == width - 1 else grid[:, place]
        else:
            first, marks = marks.searchsorted(starts), np.append(marks, block.size)

            def cell_end(place: int) -> IntArray:
                return np.minimum(marks.take(first + place, mode="clip"), ends)

            self._check_widths(block, starts, cell_end(width - 1), ends)
        cells = []
        for place in places:
            stop = cell_end(place)
            start = np.minimum(cell_end(place - 1) + 1, stop) if place else starts
            if self.quoting and self.quoting.padded:
                start = start + ((block.bytes.take(start, mode="clip") == ord(" ")) & (start < stop))
            found = stretches(block.data, start, stop)
            if (
                self.quoting
                and b'"' in block.data
                and ((block.bytes.take(start, mode="clip") == QUOTE) & (start < stop)).any()
            ):
                found = _unquoted(found)
            cells.append(found.dictionary_encode() if place in self.repetitive else found)
        return filled, cells

    def column(self, place: int, chunks: list[pa.Array]) -> Column:
        if place in self.repetitive:
            chunks = [
                pa.DictionaryArray.from_arrays(each.indices, self._text(each.dictionary), safe=False) for each in chunks
            ]
        else:
            chunks = [self._text(each) for each in chunks]
        return Column(str(self.names[place]), pa.chunked_array(chunks), self.separator, self.locate)

    def _filled(self, block: Block) -> BoolArray | None:
        may_be_blank = np.zeros(256, bool)
        may_be_blank[[*self.blanks, LF, CR]] = True
        suspects = may_be_blank[block.bytes[block.bounds[:-1]]].nonzero()[0]
        if not len(suspects):
            return None
        filled = np.ones(len(block.bounds) - 1, bool)
        filled[suspects] = self._has_text(pieces(block.data, block.bounds).take(suspects))
        return None if filled.all() else filled

    def _has_text(self, texts: pa.Array) -> BoolArray:
        """Mark the stretches that hold more than separators, spaces and empty quotes."""
        blank = rf'^\x1a?(?:[ \t]*(?:" *")?[ \t]*(?:\x{ord(self.separator):02x}|\r?\n?$))*$'
        return ~pc.match_substring_regex(texts, blank).to_numpy(zero_copy_only=False)

    def _check_widths(self, block: Block, starts: IntArray, last_cell_ends: IntArray, ends: IntArray) -> None:
        long = (last_cell_ends < ends).nonzero()[0]
        long = long[self._has_text(stretches(block.data, last_cell_ends[long], ends[long]))]
        if len(long):
            raise BadRecord(
                block.offset + int(starts[long[0]]),
                f"has more cells than the {len(self.names):,} of the header",
                f"quote any cell that holds `{self.separator}`, or give the right {option('separator')}",
            )

    def _text(self, cells: pa.Array) -> pa.Array:
        if self.encoding in (None, "utf-8"):
            try:
                return cells.cast(pa.string())
            except pa.ArrowInvalid:
                self.encoding = self.encoding or guess_encoding(b"\n".join(cells.to_pylist()))
        # An undecodable byte stays distinct as its escape. Records are copied as bytes, so no output depends on this.
        return pa.array([cell.decode(self.encoding, "backslashreplace") for cell in cells.to_pylist()], pa.string())


def _unquoted(cells: pa.Array) -> pa.Array:
    quoted, inner = pc.starts_with(cells, '"'), pc.binary_slice(cells, 1, -1)
    if pc.any(pc.and_(quoted, pc.match_substring(inner, '"'))).as_py():
        inside, after = pc.extract_regex(cells, r'(?s)^"(?P<inside>(?:[^"]|"")*)"(?P<after>.*)').flatten()
        inner = pc.binary_join_element_wise(pc.replace_substring(inside, '""', '"'), after, b"")
    return pc.if_else(quoted, inner, cells)
