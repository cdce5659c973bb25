"""Text with no cells: a record on each line, or a record in each run of lines. Its one column is `text`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray
from evenfold.tables.files.records import BLOCK_BYTES, CR, LF, Block, bounds_after, line_end, stretches
from evenfold.tables.files.source import Progress, Reading
from evenfold.tables.files.streams import first_bytes
from evenfold.tables.files.text import TextSource, extended


class Lines(TextSource):
    kind = "plain lines"
    format = "lines"
    takes = ("encoding",)
    names = ("text",)
    gains_columns = False
    keeps_blanks = False  # A blank line is a row too, as it must be to keep two files in step.

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        self.require_one_encoding()
        self.line_end = line_end(first_bytes(paths[0], BLOCK_BYTES, self.encodings[0].recode))

    def cut(self, data: bytes, offset: int, last: bool) -> Block:
        """Among lines that end in LF, a lone CR is part of its line, as `wc` and `paste` have it."""
        ends = (np.frombuffer(data, np.uint8) == (CR if self.line_end == b"\r" else LF)).nonzero()[0]
        return Block(data, bounds_after(ends, len(data) if last else None), offset)

    def filled(self, block: Block, file: int) -> BoolArray | None:
        return None if self.keeps_blanks else block.filled()

    def parse(self, block: Block, file: int, filled: BoolArray | None, places: Sequence[int]) -> list[pa.Array]:
        rows = slice(None) if filled is None else filled
        return [
            self.encodings[file].texts(stretches(block.data, block.bounds[:-1][rows], block.ends[rows])) for _ in places
        ]


class Blocks(Lines):
    """A record takes the blank lines that follow it."""

    kind = "blocks of lines"
    format = "blocks"

    def cut(self, data: bytes, offset: int, last: bool) -> Block:
        lines = super().cut(data, offset, last)
        filled = lines.filled()
        starts = np.empty(0, np.intp) if filled is None else lines.bounds[1:-1][filled[1:] & ~filled[:-1]]
        return Block(data, bounds_after(starts - 1, len(data) if last else None), offset)

    def parse(self, block: Block, file: int, filled: BoolArray | None, places: Sequence[int]) -> list[pa.Array]:
        return [pc.ascii_rtrim_whitespace(texts) for texts in super().parse(block, file, filled, places)]

    def joinable(self, block: Block, file: int) -> Block:
        block = super().joinable(block, file)
        if file < len(self.paths) - 1 and block.records[-1].as_py().splitlines()[-1].strip():
            return extended(block, self.line_end)
        return block
