"""What delimited text and JSON Lines share: records are found once, and then copied byte for byte."""

import io
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from evenfold.core.arrays import BoolArray, IntArray, threaded
from evenfold.errors import SplitError, counted
from evenfold.tables.files.records import BLOCK_BYTES, BadRecord, Block, Quoting, cut_blocks, joined, pieces
from evenfold.tables.files.source import Source, changed_error
from evenfold.tables.files.streams import open_text
from evenfold.values.column import Column

_FOOTER = re.compile(r'(?i)```|[\s",;]*(grand |sub)?(totals?\b|sum\b|合计|总计)'.encode())


@dataclass(frozen=True)
class Head:
    """The start of one file, up to its first record, and how the file is written."""

    raw: bytes
    separator: str | None = None
    recode: str | None = None  # An encoding, such as UTF-16, whose bytes can only be cut once they are UTF-8.
    quoting: Quoting | None = None


@dataclass(frozen=True)
class _Cut:
    """What the first pass keeps of a block."""

    file: int
    offset: int
    bounds: IntArray
    filled: BoolArray | None  # Which records are not blank; None if all.

    @property
    def rows(self) -> int:
        return len(self.bounds) - 1 if self.filled is None else int(np.count_nonzero(self.filled))


class TextSource(Source):
    heads: list[Head]
    _cuts: list[_Cut] | None = None

    def parse(self, block: Block, places: Sequence[int]) -> tuple[BoolArray | None, list[pa.Array]]:
        """Return which records are not blank (None if all), and their cells in the columns at `places`."""
        raise NotImplementedError

    def column(self, place: int, chunks: list[pa.Array]) -> Column:
        raise NotImplementedError

    @property
    def cuts(self) -> list[_Cut]:
        """Where the records are. Any whole pass finds that, and one is made here if there has been none."""
        if self._cuts is None:
            self.read([])
        return self._cuts or []

    @cached_property
    def starts(self) -> list[int]:
        """The first row of each block, and then the number of rows."""
        return [0, *accumulate(cut.rows for cut in self.cuts)]

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        scanned = list(self._scan(places))
        self._cuts, chunks = [cut for cut, _ in scanned], [cells for _, cells in scanned]
        if blank := sum(len(cut.bounds) - 1 for cut in self.cuts) - self.starts[-1]:
            self.notes["blank"] = f"Skipped {counted(blank, 'blank row')}."
        if not self.starts[-1]:
            return 0, [Column(str(self.names[place]), np.empty(0)) for place in places]
        return self.starts[-1], [self.column(place, [each[i] for each in chunks]) for i, place in enumerate(places)]

    def batches(self, block_bytes: int = 8 * BLOCK_BYTES) -> Iterator[list[Column]]:
        places = range(len(self.all_names()))
        for cut, cells in self._scan(places, block_bytes):
            if cut.rows:
                yield [self.column(place, [cells[place]]) for place in places]

    @property
    def is_large_text(self) -> bool:  # type: ignore[override]
        return sum(size for size, *_ in self.stamps) > 8 * BLOCK_BYTES

    def head(self, count: int) -> list[Column]:
        return [column.with_values(column.arrow[:count]) for column in next(self.batches(BLOCK_BYTES), [])]

    def take_rows(self, places: Sequence[int], rows: IntArray) -> list[Column]:
        chunks, edges = [], rows.searchsorted(self.starts)
        for index, data in self._blocks_again():
            cut, wanted = self.cuts[index], rows[edges[index] : edges[index + 1]] - self.starts[index]
            if len(wanted):
                records = pieces(data, cut.bounds).take(
                    wanted if cut.filled is None else cut.filled.nonzero()[0][wanted]
                )
                chunks.append(joined(records).to_pybytes().rstrip(b"\r\n") + b"\n")
        blocks = cut_blocks(io.BytesIO(b"".join(chunks)), self.heads[0].quoting)
        cells = [self.parse(block, places)[1] for block in blocks]
        return [self.column(place, [each[at] for each in cells]) for at, place in enumerate(places)]

    def locate(self, row: int) -> str:
        index = bisect_right(self.starts, row) - 1
        cut, record = self.cuts[index], row - self.starts[index]
        record = record if cut.filled is None else cut.filled.nonzero()[0][record]
        return self._line(cut.file, cut.offset + int(cut.bounds[record]))

    def records(self) -> Iterator[tuple[slice, bytes, IntArray]]:
        """Yield the records as they were typed, a block at a time: their rows, their bytes and their bounds."""
        for index, data in self._blocks_again():
            cut, rows = self.cuts[index], slice(self.starts[index], self.starts[index + 1])
            bounds = cut.bounds
            if not cut.rows:
                continue
            if cut.filled is not None:
                data = joined(pieces(data, bounds).filter(cut.filled)).to_pybytes()
                bounds = np.append(0, np.diff(bounds)[cut.filled].cumsum())
            if data[-1:] not in b"\r\n" and rows.stop < self.starts[-1]:  # A file's last record, with more to come.
                data += line_end(self.heads[0].raw or data)
                bounds = np.append(bounds[:-1], len(data))
            if rows.stop == self.starts[-1] and _FOOTER.match(data[bounds[-2] :]):
                self.notes["footer"] = (
                    f"The last record, {self.locate(rows.stop - 1)}, looks like a footer; it was split as a row."
                )
            yield rows, data, bounds

    def _scan(self, places: Sequence[int], block_bytes: int = BLOCK_BYTES) -> Iterator[tuple[_Cut, list[pa.Array]]]:
        for index, head in enumerate(self.heads):

            def scan(block: Block, index: int = index) -> tuple[_Cut, list[pa.Array]]:
                filled, cells = self.parse(block, places)
                return _Cut(index, block.offset, block.bounds, filled), cells

            with self._faults(index), self._records(index) as (stream, file):
                for result in threaded(scan, cut_blocks(stream, head.quoting, block_bytes)):
                    yield result
                    self.progress("reading", (index + file.tell() / max(self.stamps[index][0], 1)) / len(self.paths))

    @contextmanager
    def _faults(self, index: int) -> Iterator[None]:
        try:
            yield
        except BadRecord as fault:
            self.check_unchanged()
            raise SplitError(f"{self._line(index, fault.offset)} {fault.problem}", fault.hint) from None

    def _blocks_again(self) -> Iterator[tuple[int, bytes]]:
        done = 0
        for index in range(len(self.paths)):
            with self._records(index) as (stream, _):
                while done < len(self.cuts) and self.cuts[done].file == index:
                    data = stream.read(size := int(self.cuts[done].bounds[-1]))
                    if len(data) < size:
                        raise changed_error()
                    yield done, data
                    done += 1
                if stream.read(1):
                    raise changed_error()

    @contextmanager
    def _records(self, index: int) -> Iterator[tuple[Any, Any]]:
        with open_text(self.paths[index], self.heads[index].recode) as (stream, file):
            stream.read(len(self.heads[index].raw))
            yield stream, file

    def _line(self, index: int, offset: int) -> str:
        """Name the line at an offset. Lines are only counted for a message."""
        line, left, last = 1, len(self.heads[index].raw) + offset, b""
        with open_text(self.paths[index], self.heads[index].recode) as (stream, _):
            while left and (data := stream.read(min(left, BLOCK_BYTES))):
                line += data.count(b"\n") + data.count(b"\r") - (last + data).count(b"\r\n")
                left, last = left - len(data), data[-1:]
        return f"line {line} of `{self.paths[index]}`"


def line_end(text: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in text else b"\r" if b"\r" in text else b"\n"
