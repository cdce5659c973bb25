"""Lines of a delimited file that are not rows: blank ones, a header met again, comments, a total and a fence."""

import codecs

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.errors import option
from evenfold.tables.files.dialect import Dialect
from evenfold.tables.files.encoding import Encoding
from evenfold.tables.files.header import total_word
from evenfold.tables.files.records import BadRecord, Block, byte_set, matches, stretches

FENCE = b"```"


class Strays:
    def __init__(self, dialect: Dialect, encoding: Encoding, has_header: bool) -> None:
        self.encoding, self.separator = encoding, dialect.syntax.separator or b" "
        mark = "".join(rf"\x{byte:02x}" for byte in self.separator)
        self.blank = rf'^\x1a?(?:[ \t]*(?:" *")?[ \t]*(?:{mark}|\r?\n?$))*$'
        self.blank_bytes = byte_set(b' \t"\x1a\r\n' + self.separator)
        self.is_table = len(dialect.names) > 1  # In one column, any line at all may be a value.
        above = [line for line in dialect.head.removeprefix(encoding.mark).splitlines() if line.strip()]
        self.fenced = bool(above) and above[0].startswith(FENCE)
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
        if self.is_table:
            repeats = self._repeats(block, firsts)
            reasons |= dict.fromkeys(repeats, "repeats the top of the file")
            reasons |= dict.fromkeys(self._comments(block, firsts), "is a comment")
        if block.last and self.fenced:
            reasons |= dict.fromkeys(self._fences(block, filled), "closes a Markdown block")
        filled[list(reasons)] = False
        if self.is_table:
            totals = self._totals(block, filled, [*repeats, len(block)] if block.last else repeats)
            reasons |= dict.fromkeys(totals, "is a total")
            filled[totals] = False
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
        fences = pc.starts_with(block.records, FENCE).to_numpy(zero_copy_only=False).nonzero()[0].tolist()
        if fences and filled[fences[0] + 1 :].any():
            raise BadRecord(
                block.offset + int(block.bounds[fences[0]]),
                "closes a Markdown block, but more text follows",
                f"delete all but the table, or use {option('format', 'lines')}",
            )
        return fences

    def _totals(self, block: Block, filled: BoolArray, table_ends: list[int]) -> list[int]:
        """Find rows that end a table, and hold the word for a total and nothing else but numbers."""
        if not table_ends:
            return []
        rows = filled.nonzero()[0]
        totals: dict[int, bytes] = {}
        for row in {int(rows[place - 1]) for place in rows.searchsorted(table_ends) if place}:
            if word := total_word(self.encoding.decode(block.records[row].as_py())):
                totals[row] = self.encoding.encode(word)
        # Where other rows start with the same word, it is a value like any other.
        alike = sum(pc.starts_with(block.records, word).true_count for word in set(totals.values()))
        return sorted(totals) if alike == len(totals) else []
