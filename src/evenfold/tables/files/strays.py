"""Lines of a delimited file that are not rows: blank ones, a header met again, comments and footers."""

import codecs
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.errors import option
from evenfold.tables.files import totals
from evenfold.tables.files.cells import Cells
from evenfold.tables.files.dialect import Dialect
from evenfold.tables.files.encoding import Encoding
from evenfold.tables.files.header import is_number
from evenfold.tables.files.records import BadRecord, Block, block_of, byte_set, matches, stretches

FENCE = b"```"
_REMARK = r"^[(*]|: |\S \S+ \S"  # `(20 rows)`, `* provisional`, `Source: ...`, or three words.
_ROW_COUNT = r"^\(\d+ rows?( affected)?\)\s*$"  # As SQL shells close a table.


def _literal(data: bytes) -> str:
    """Return a pattern that matches these bytes."""
    return "".join(rf"\x{byte:02x}" for byte in data)


class Strays:
    def __init__(self, dialect: Dialect, encoding: Encoding, has_header: bool) -> None:
        self.encoding, self.separator = encoding, dialect.syntax.separator or b" "
        mark = _literal(self.separator)
        self.blank = rf'^\x1a?(?:[ \t]*(?:" *")?[ \t]*(?:{mark}|\r?\n?$))*$'
        self.blank_bytes = byte_set(b' \t"\x1a\r\n' + self.separator)
        self.syntax, self.width = dialect.syntax, len(dialect.names)
        self.is_table = len(dialect.names) > 1
        # In one column of words, any line at all may be a value.
        self.has_strays = self.is_table or all(is_number(row[0]) for row in dialect.sample if row != dialect.names)
        above = [line for line in dialect.head.removeprefix(encoding.mark).splitlines() if line.strip()]
        self.fences = sum(line.startswith(FENCE) for line in above)
        self.header = above[-1] if above and has_header else b""
        self.above = pa.array(above, pa.binary())
        self.above_lengths = [len(line) + extra for line in above for extra in (0, len(codecs.BOM_UTF8))]
        starts = [line[:1] for line in above] + [cell[:1] for cell in self.header.split(self.separator)]
        self.above_starts = byte_set(b"".join(starts) + codecs.BOM_UTF8[:1])

    def has_text(self, texts: pa.Array) -> BoolArray:
        """Mark the stretches that hold more than separators, spaces and empty quotes."""
        return ~matches(texts, self.blank)

    def find(self, block: Block) -> tuple[BoolArray, dict[int, str]]:
        """Mark the records that are rows, and say why each of the others that has text is not."""
        firsts = block.bytes[block.bounds[:-1]]
        filled = ~self.blank_bytes[firsts]
        if len(suspects := (~filled).nonzero()[0]):
            # The byte before a closing quote clears most records of a file that quotes everything.
            before_end = np.maximum(block.ends[suspects] - 2, block.bounds[suspects])
            filled[suspects] = ~self.blank_bytes[block.bytes[before_end]]
            suspects = suspects[~filled[suspects]]
            filled[suspects] = self.has_text(block.records.take(suspects))
        reasons: dict[int, str] = {}

        def leave_out(rows: list[int], reason: str) -> list[int]:
            reasons.update(dict.fromkeys(rows, reason))
            filled[rows] = False
            return rows

        if block.last and (self.fences or self.has_strays):
            leave_out(self._fences(block, filled), "closes a Markdown block")
        if self.has_strays:
            repeats = leave_out(self._repeats(block, firsts), "repeats the top of the file")
            leave_out(self._comments(block, firsts), "is a comment")
        if self.is_table:
            if block.last:
                leave_out(self._row_count(block, filled), "counts the rows")
                leave_out(self._footnotes(block, filled), "stands apart below the table")
            leave_out(self._totals(block, filled, [*repeats, len(block)] if block.last else repeats), "is a total")
        return filled, reasons

    def _repeats(self, block: Block, firsts: IntArray) -> list[int]:
        """Find what `cat` leaves where it joins two files."""
        suspects = self.above_starts[firsts].nonzero()[0]
        suspects = suspects[np.isin(block.ends[suspects] - block.bounds[suspects], self.above_lengths)]
        if not len(suspects):
            return []
        lines = stretches(block.data, block.bounds[suspects], block.ends[suspects])
        lines = pc.replace_substring(lines, codecs.BOM_UTF8, b"")
        repeated = pc.is_in(lines, self.above).to_numpy(zero_copy_only=False)
        names = sorted(self.header.split(self.separator))
        similar = pc.match_substring(lines, max(names, key=len)).to_numpy(zero_copy_only=False) & ~repeated
        for place in similar.nonzero()[0].tolist() if self.header else ():
            if sorted(lines[place].as_py().split(self.separator)) == names:
                raise BadRecord(
                    block.offset + int(block.bounds[suspects[place]]),
                    "is the header again, with its columns in another order",
                    "give the files that were joined as separate inputs",
                )
        return suspects[repeated].tolist()

    def _comments(self, block: Block, firsts: IntArray) -> list[int]:
        """Find the lines that start with `# ` and have no second cell."""
        suspects = (firsts == ord("#")).nonzero()[0]
        if not len(suspects):
            return []
        lines = block.records.take(suspects)
        comments = matches(lines, r"^#+ ")
        if self.separator != b" ":
            comments &= ~pc.match_substring(lines, self.separator).to_numpy(zero_copy_only=False)
        return suspects[comments].tolist()

    def _fences(self, block: Block, filled: BoolArray) -> list[int]:
        fences = matches(block.records, r"^```\s*$").nonzero()[0].tolist() if FENCE in block.data else []
        if fences and filled[fences[0] + 1 :].any():
            raise BadRecord(
                block.offset + int(block.bounds[fences[0]]),
                "closes a Markdown block, but more text follows",
                f"delete all but the table, or use {option('format', 'lines')}",
            )
        return fences

    def _row_count(self, block: Block, filled: BoolArray) -> list[int]:
        last = filled.nonzero()[0][-1:]
        return last[matches(block.records.take(last), _ROW_COUNT)].tolist() if len(last) else []

    def _footnotes(self, block: Block, filled: BoolArray) -> list[int]:
        """Find closing words with no second cell that follow a blank line, in a table that has no such rows."""
        rows = filled.nonzero()[0]
        if self.separator == b" " or not len(rows) or self.separator in block.records[rows[-1]].as_py():
            return []
        has_cells = pc.match_substring(block.records, self.separator).to_numpy(zero_copy_only=False)
        notes, table = rows[~has_cells[rows]], rows[has_cells[rows]]
        stands_apart = len(table) > 0 and notes[0] > table[-1] + 1
        return notes.tolist() if stands_apart and matches(block.records.take(notes), _REMARK).all() else []

    def _totals(self, block: Block, filled: BoolArray, table_ends: list[int]) -> list[int]:
        """Find rows that end a table, start with the word for a total, and prove to be one."""
        if not table_ends:
            return []
        rows = filled.nonzero()[0]
        named: dict[tuple[int, int], bytes] = {}  # By where the table starts and stops among `rows`.
        for start, stop in pairwise(sorted({0, *rows.searchsorted(table_ends).tolist()})):
            if word := totals.total_word(self.encoding.decode(block.records[rows[stop - 1]].as_py())):
                named[start, stop] = self.encoding.encode(word)
        # Where other rows start with the same word, it is a value like any other.
        starts = "|".join(map(_literal, set(named.values())))
        if not named or matches(block.records, f"^(?:{starts})(?:[^A-Za-z]|$)").sum() != len(named):
            return []
        return [int(rows[stop - 1]) for start, stop in named if self._is_total(block, rows[start:stop], start > 0)]

    def _is_total(self, block: Block, rows: IntArray, follows_header: bool) -> bool:
        """Judge the last of some rows by the others."""
        cells = Cells(self.syntax.with_quotes(block_of(block.records.take(rows))), self.syntax, self.width)
        columns = (self.encoding.texts(cells.column(place)) for place in range(self.width))
        verdict = totals.judge(columns, is_whole=follows_header or block.offset == 0)
        if verdict == "doubt":
            raise BadRecord(block.offset + int(block.bounds[rows[-1]]), totals.DOUBT, totals.DOUBT_HINT)
        return verdict == "total"
