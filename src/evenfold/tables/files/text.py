"""What the text formats share: records are found once, and then read again by where they lie."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from evenfold.core.arrays import BoolArray, IntArray, threaded
from evenfold.errors import SplitError, counted, option
from evenfold.tables.files.encoding import Encoding
from evenfold.tables.files.records import BLOCK_BYTES, BadRecord, Block, block_of, cut_blocks, line_end
from evenfold.tables.files.source import Progress, Reading, Source, changed_error
from evenfold.tables.files.streams import LineCounter, open_text, skip
from evenfold.tables.table import Digest
from evenfold.values.column import Column

_LARGE_BYTES = 8 << 20  # A smaller input is quickly read whole.
_GLANCE_BYTES = 1 << 16  # Enough to tell how long the records are.

R = TypeVar("R")


@dataclass(frozen=True)
class _Cut:
    """What a pass keeps of a block."""

    file: int
    offset: int
    bounds: IntArray
    filled: BoolArray | None  # Which of its records are rows; None if all.

    @property
    def rows(self) -> int:
        return len(self.bounds) - 1 if self.filled is None else int(np.count_nonzero(self.filled))

    def records_of(self, rows: IntArray) -> IntArray:
        return rows if self.filled is None else self.filled.nonzero()[0][rows]


class TextSource(Source):
    """A format says how to `cut` records, which of them are `filled`, and how to `parse` them."""

    block_bytes = BLOCK_BYTES  # The same in every pass, since a footer is judged against the rest of its block.

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        self.encodings = [Encoding(path, reading.encoding) for path in paths]
        self.heads = [encoding.mark for encoding in self.encodings]  # What stands before each file's first record.
        self.left_out: dict[tuple[int, int], str] = {}  # Why a line is no row, by its file and offset.
        self._cuts: list[_Cut] | None = None
        self._counters: dict[int, LineCounter] = {}

    def cut(self, data: bytes, offset: int, last: bool) -> Block:
        raise NotImplementedError

    def filled(self, block: Block, file: int) -> BoolArray | None:
        """Mark the records that are rows, or return None if all are."""
        return block.filled()

    def parse(self, block: Block, file: int, filled: BoolArray | None, places: Sequence[int]) -> list[pa.Array]:
        """Return the rows' values in the columns at `places`."""
        raise NotImplementedError

    def column(self, place: int, chunks: list[pa.Array]) -> Column:
        return Column(str(self.names[place]), pa.chunked_array(chunks), locate=self.locate)

    def joinable(self, block: Block, file: int) -> Block:
        """Return rows in a form that can follow those of the first file, and be followed by more."""
        if block.data[block.size - 1] in b"\r\n" or file == len(self.paths) - 1:
            return block
        return extended(block, line_end(self.heads[0] + block.data))

    def reread(self, block: Block) -> Block:
        """Return a block of joinable rows, ready for `parse`."""
        return block

    @property
    def encoding(self) -> str | None:
        return next((encoding.name for encoding in self.encodings if encoding.name), None)

    @property
    def encoding_guessed(self) -> bool:
        return any(encoding.guessed for encoding in self.encodings)

    def detected(self) -> Reading:
        guess = self.encoding if self.encoding_guessed and "encoding" in self.takes else None
        return replace(self.reading, format=self.format, encoding=self.reading.encoding or guess)

    def require_one_encoding(self) -> None:
        """Refuse files whose records, copied into one part, would leave it in two encodings."""
        if len(self.paths) == 1:
            return
        found = {name: encoding.path for encoding in self.encodings if (name := encoding.settled())}
        if len(found) > 1 or len({encoding.recode for encoding in self.encodings}) > 1:
            raise SplitError(
                "the files differ in encoding: " + ", ".join(f"`{path}` is {name}" for name, path in found.items()),
                f"save them alike, or if they are alike, give their {option('encoding')}",
            )

    @property
    def is_large_text(self) -> bool:  # type: ignore[override]
        return sum(size for size, *_ in self.stamps) > _LARGE_BYTES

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
        chunks = list(self._scan(places, lambda values: values))
        return self.starts[-1], self._columns(places, chunks)

    def read_and_digest(
        self, places: Sequence[int], probed: Sequence[int], digest: Digest
    ) -> tuple[int, list[Column], IntArray]:
        needed = list(dict.fromkeys([*places, *probed]))

        def keep(values: list[pa.Array]) -> tuple[list[pa.Array], IntArray]:
            at = dict(zip(needed, values, strict=True))
            return [at[place] for place in places], digest([self.column(place, [at[place]]) for place in probed])

        found = list(self._scan(needed, keep))
        digests = np.concatenate([digests for _, digests in found] or [np.empty(0, np.uint64)])
        return self.starts[-1], self._columns(places, [chunks for chunks, _ in found]), digests

    def batches(self, places: Sequence[int] | None = None) -> Iterator[list[Column]]:
        wanted = range(len(self.all_names())) if places is None else places
        return self._scan(wanted, lambda values: self._columns(wanted, [values]))

    def head(self, count: int) -> list[Column]:
        """Very long rows are costly and fewer of them say enough, so this stops after `_LARGE_BYTES`."""
        glance = next((block.size // max(len(block), 1) for _, block in self.blocks(_GLANCE_BYTES)), 0)
        places, chunks, left = range(len(self.names)), [], count
        # Each column of a block has a cost, so all of the rows should come in one.
        for file, block in self.blocks(min(glance * count + _GLANCE_BYTES, _LARGE_BYTES)):
            with self.faults(file):
                filled = self.filled(block, file)
                chunks.append([values[:left] for values in self.parse(block, file, filled, places)])
            left -= len(chunks[-1][0])
            if not left or block.offset + len(block.data) >= _LARGE_BYTES:
                break
        return self._columns(places, chunks)

    def take_rows(self, places: Sequence[int], rows: IntArray) -> list[Column]:
        def parse(blocks: list[Block]) -> list[pa.Array]:
            block = block_of(pa.concat_arrays([each.records for each in blocks]))
            return self.parse(self.reread(block), 0, None, places)

        with self.faults(0):
            chunks = list(threaded(parse, _gathered(self.records(rows))))
        return [
            replace(column, locate=lambda row: self.locate(int(rows[row]))) for column in self._columns(places, chunks)
        ]

    def records(self, rows: IntArray | None = None) -> Iterator[Block]:
        """Yield all rows, or those given in ascending order, as they were typed."""
        for file, spans in groupby(self._spans(rows), lambda span: span[0].file):
            with open_text(self.paths[file], self.encodings[file].recode) as (stream, _):
                position = -len(self.heads[file])
                for cut, bounds, chosen in spans:
                    skip(stream, cut.offset + int(bounds[0]) - position)
                    position = cut.offset + int(bounds[-1])
                    block = Block(stream.read(int(bounds[-1] - bounds[0])), bounds - bounds[0])
                    if len(block.data) < block.size:
                        raise changed_error()
                    yield self.joinable(block if chosen is None else block.only(chosen), file)

    def _spans(self, rows: IntArray | None) -> Iterator[tuple[_Cut, IntArray, IntArray | None]]:
        """Yield, for each block with any of these rows, the bounds of the records to read and which of them to keep."""
        if rows is None:
            yield from ((cut, cut.bounds, cut.filled) for cut in self.cuts if cut.rows)
            return
        by_block = np.split(rows, rows.searchsorted(self.starts[1:]))
        for cut, start, some in zip(self.cuts, self.starts, by_block, strict=False):
            if len(some):
                wanted = cut.records_of(some - start)
                yield cut, cut.bounds[wanted[0] : wanted[-1] + 2], wanted - wanted[0]

    def locate(self, row: int) -> str:
        index = bisect_right(self.starts, row) - 1
        cut = self.cuts[index]
        record = cut.records_of(np.array([row - self.starts[index]]))[0]
        return self.line(cut.file, cut.offset + int(cut.bounds[record]))

    def line(self, file: int, offset: int) -> str:
        """Name the line at an offset from a file's first record."""
        counter = self._counters.setdefault(file, LineCounter(self.paths[file], self.encodings[file].recode))
        return f"line {counter.line_at(len(self.heads[file]) + offset)} of `{self.paths[file]}`"

    def blocks(self, block_bytes: int = BLOCK_BYTES, shown: bool = False) -> Generator[tuple[int, Block], None, None]:
        """Cut the files afresh, and yield each block with the number of its file."""
        for file, path in enumerate(self.paths):
            with self.faults(file), open_text(path, self.encodings[file].recode) as (stream, raw):
                skip(stream, len(self.heads[file]))
                for block in cut_blocks(stream, self.cut, block_bytes):
                    if shown:
                        self.progress("reading", (file + raw.tell() / max(self.stamps[file][0], 1)) / len(self.paths))
                    yield file, block

    @contextmanager
    def faults(self, file: int) -> Iterator[None]:
        """Refuse a bad record by its line."""
        try:
            yield
        except BadRecord as fault:
            self.check_unchanged()
            raise SplitError(f"{self.line(file, fault.offset)} {fault.problem}", fault.hint) from None

    def _scan(self, places: Sequence[int], keep: Callable[[list[pa.Array]], R]) -> Iterator[R]:
        """Parse every block on threads, and yield what `keep` makes of its values."""

        def scan(item: tuple[int, Block]) -> tuple[_Cut, list[R]]:
            file, block = item
            with self.faults(file):
                cut = _Cut(file, block.offset, block.bounds, self.filled(block, file))
                return cut, [keep(self.parse(block, file, cut.filled, places))] if cut.rows else []

        cuts = []
        self.left_out.clear()
        with closing(self.blocks(self.block_bytes, shown=True)) as blocks:
            for cut, kept in threaded(scan, blocks):
                cuts.append(cut)
                yield from kept
        if self._cuts is None:
            self._cuts = cuts
            self._note_what_was_skipped(sum(len(cut.bounds) - 1 - cut.rows for cut in cuts))

    def _note_what_was_skipped(self, count: int) -> None:
        if blank := count - len(self.left_out):
            self.notes["blank"] = f"Skipped {counted(blank, 'blank row')}."
        by_reason: dict[str, list[tuple[int, int]]] = {}
        for where, reason in sorted(self.left_out.items()):
            by_reason.setdefault(reason, []).append(where)
        for reason, (first, *others) in by_reason.items():
            more = f", and {counted(len(others), 'line')} like it" if others else ""
            self.notes[reason] = f"Left out {self.line(*first)}, which {reason}{more}."

    def _columns(self, places: Sequence[int], chunks: list[list[pa.Array]]) -> list[Column]:
        if not chunks:
            return [Column(str(self.names[place]), pa.chunked_array([], pa.string())) for place in places]
        return [self.column(place, [each[at] for each in chunks]) for at, place in enumerate(places)]


def extended(block: Block, ending: bytes) -> Block:
    """Add bytes to a block's last record."""
    return Block(block.data[: block.size] + ending, np.append(block.bounds[:-1], block.size + len(ending)))


def _gathered(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Gather small blocks until they are worth parsing."""
    gathered, size = [], 0
    for block in blocks:
        gathered.append(block)
        size += block.size
        if size >= BLOCK_BYTES:
            yield gathered
            gathered, size = [], 0
    if gathered:
        yield gathered
