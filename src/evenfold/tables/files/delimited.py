"""CSV, TSV and their like."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray
from evenfold.errors import SplitError, counted, listed, on_command_line, option
from evenfold.tables.files.cells import Cells
from evenfold.tables.files.dialect import read_dialect
from evenfold.tables.files.header import header_option
from evenfold.tables.files.records import BLOCK_BYTES, BadRecord, Block, block_of, line_end, stretches
from evenfold.tables.files.source import Progress, Reading
from evenfold.tables.files.strays import FENCE, Strays
from evenfold.tables.files.text import TextSource
from evenfold.values.column import Column


class Delimited(TextSource):
    kind = "delimited text"
    format = "csv"
    takes = ("separator", "encoding", "header", "title_lines", "quotes")
    any_order = True
    block_bytes = 4 * BLOCK_BYTES  # Each column of a block takes dozens of calls, which hold up the other threads.

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        self.has_header = reading.header is not False
        self.dialect = first = read_dialect(paths[0], self.encodings[0], reading)
        # A later file shows that it has a header by having the same names.
        alike = replace(reading, header=self.has_header)
        dialects = [first, *(read_dialect(each.path, each, alike) for each in self.encodings[1:])]
        self.require_one_encoding()
        for path, dialect in zip(paths, dialects, strict=True):
            if first.doubt and set(dialect.names) != set(first.names):
                raise first.doubt
            if dialect.separator != first.separator:
                raise SplitError(f"`{path}` and `{paths[0]}` differ in separator", "save them alike")
            self.set_names(
                first.names if not dialect.sample and dialect.names == first.names[1:] else dialect.names, path
            )
        self.heads = [dialect.head for dialect in dialects]
        self.syntax = replace(first.syntax, padded=any(dialect.syntax.padded for dialect in dialects))
        self.header_doubt = first.doubt if len(paths) == 1 else None
        self.strays = [Strays(*each, self.has_header) for each in zip(dialects, self.encodings, strict=True)]
        # For each file with another order, where it has the first file's columns.
        self.orders = {
            file: [dialect.names.index(name) for name in first.names]
            for file, dialect in enumerate(dialects)
            if dialect.sample and dialect.names != first.names
        }
        # Columns with few values are kept as codes, which takes a fraction of the memory.
        columns = zip(*(row for row in first.sample if len(row) >= len(self.names)), strict=False)
        self.repetitive = {place for place, cells in enumerate(columns) if 2 * len(set(cells)) <= len(cells)}
        self._note_the_layout()

    def _note_the_layout(self) -> None:
        if self.dialect.titles:
            below = f"the header {listed(self.names)}" if self.has_header else "the records"
            self.notes["title"] = f"Took {counted(self.dialect.titles, 'line')} for a title, above {below}."
        if self.dialect.has_row_names:
            self.notes["names"] = "The header is one name short, so each record's first cell was taken as a row name."
        if self.orders:
            other = self.paths[min(self.orders)]
            self.notes["order"] = f"The columns of `{other}` were put in the order of `{self.paths[0]}`."

    @property
    def top(self) -> bytes:
        """What every part starts with: the first file's head, less any Markdown fence."""
        mark = self.encodings[0].mark
        lines = self.heads[0].removeprefix(mark).splitlines(keepends=True)
        return mark + b"".join(line for line in lines if not line.startswith(FENCE))

    def detected(self) -> Reading:
        above = self.dialect.header_index - self.strays[0].fences
        return replace(
            super().detected(), separator=self.dialect.separator, header=self.has_header, title_lines=above or None
        )

    def cut(self, data: bytes, offset: int, last: bool) -> Block:
        return self.syntax.cut(data, offset, last)

    def filled(self, block: Block, file: int) -> BoolArray | None:
        if self.syntax.separator == b"\t" and self.reading.quotes is None and len(block.quotes):
            self._check_quoted_tabs(block)
        filled, reasons = self.strays[file].find(block)
        self.left_out.update({(file, block.offset + int(block.bounds[row])): why for row, why in reasons.items()})
        return None if filled.all() else filled

    def parse(self, block: Block, file: int, filled: BoolArray | None, places: Sequence[int]) -> list[pa.Array]:
        cells = Cells(block, self.syntax, len(self.names), filled)
        if not cells.is_grid:
            self._check_widths(cells, file)
        order, decode = self.orders.get(file), self.encodings[file].texts
        found = []
        for place in places:
            values = cells.column(order[place] if order else place)
            if place in self.repetitive:
                coded = values.dictionary_encode()
                found.append(pa.DictionaryArray.from_arrays(coded.indices, decode(coded.dictionary), safe=False))
            else:
                found.append(decode(values))
        return found

    def column(self, place: int, chunks: list[pa.Array]) -> Column:
        return Column(str(self.names[place]), pa.chunked_array(chunks), self.dialect.separator, self.locate)

    def joinable(self, block: Block, file: int) -> Block:
        if file in self.orders:
            cells = Cells(self.reread(block), self.syntax, len(self.names))
            lines = pc.binary_join_element_wise(*map(cells.typed, self.orders[file]), self.syntax.separator or b" ")
            return block_of(pc.binary_join_element_wise(lines, line_end(self.heads[0]), b""))
        return super().joinable(block, file)

    def reread(self, block: Block) -> Block:
        return self.syntax.with_quotes(block)

    def _check_widths(self, cells: Cells, file: int) -> None:
        block, last_ends = cells.block, cells.end(len(self.names) - 1)
        long = (last_ends < cells.ends).nonzero()[0]
        long = long[self.strays[file].has_text(stretches(block.data, last_ends[long], cells.ends[long]))]
        if len(long):
            hint = f"quote any cell that holds `{self.dialect.separator}`, or give the right {option('separator')}"
            if self.has_header and all(len(row) > len(self.names) for row in self.dialect.sample):
                title = option("title_lines", self.dialect.header_index + 1)
                hint += f"; if the first line is a title and there is no header, use {title} {header_option(False)}"
            raise BadRecord(
                block.offset + int(cells.starts[long[0]]),
                f"has more cells than the {len(self.names):,} of the {'header' if self.has_header else 'first lines'}",
                f"{hint}; if this is no table, use {option('format', 'lines')}",
            )

    def _check_quoted_tabs(self, block: Block) -> None:
        """In a file of tabs quotes are often plain characters. Refuse a pair that encloses what look like rows."""
        tabs = (block.bytes == ord("\t")).nonzero()[0].searchsorted(block.quotes)
        opened = block.quotes[::2][tabs[1::2] > tabs[::2]]
        for record in np.unique(block.bounds.searchsorted(opened, "right") - 1).tolist():
            lines = [line for line in block.records[record].as_py().splitlines() if line]
            if len(lines) > 1 and 2 * sum(line.count(b"\t") == len(self.names) - 1 for line in lines) > len(lines):
                plain, real = ("--no-quotes", "--quotes") if on_command_line.get() else ("quotes=False", "quotes=True")
                raise BadRecord(
                    block.offset + int(block.bounds[record]),
                    "opens a quote that encloses what look like more rows",
                    f"use {plain} if quotes are plain text, or {real} if that is one cell",
                )
