"""Write text formats, by copying each record byte for byte."""

import gzip
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import IntArray, threaded
from evenfold.errors import SplitError, option
from evenfold.output.base import Writer
from evenfold.output.plan import Extra, Output
from evenfold.tables.files.cells import BLANKS, Cells
from evenfold.tables.files.delimited import Delimited
from evenfold.tables.files.records import Block, joined, stretches
from evenfold.tables.files.streams import COMPRESSIONS
from evenfold.tables.files.text import TextSource

T = TypeVar("T", bound=TextSource)


class TextWriter(Writer[T]):
    def opening(self, extras: Sequence[Extra]) -> bytes:
        return self.source.heads[0]

    def first(self, records: pa.Buffer) -> pa.Buffer:
        """Return records as they stand right after the opening."""
        return records

    def closing(self) -> bytes:
        return b""

    def spell(self, values: dict[str, str | int]) -> bytes:
        """Return the text that gives a record these extra values."""
        raise SplitError(
            f"{self.source.kind} cannot take a column `{next(iter(values))}`", f"use {option('assignments')} instead"
        )

    def gaps(self, block: Block) -> tuple[IntArray, pa.Array]:
        """Return where each record takes its extra values, and the text that must go before them."""
        raise NotImplementedError

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        spelled = [self._spelled(output.extras) for output in outputs]

        def divide(item: tuple[slice, Block]) -> tuple[int, list[pa.Array]]:
            rows, block = item
            return rows.stop, [
                (block.records if texts is None else self._extended(block, texts.take(cells[rows]))).filter(
                    output.select(rows)
                )
                for output, texts in zip(outputs, spelled, strict=True)
            ]

        counts, recode = [0] * len(outputs), self.source.encodings[0].recode
        with ExitStack() as stack:
            files = [stack.enter_context(_open(folder / name)) for name in self.file_names(outputs)]
            for file, output in zip(files, outputs, strict=True):
                file.write(_restored(self.opening(output.extras), recode))
            for done, shares in threaded(divide, self._numbered()):
                for place, records in enumerate(shares):
                    if len(records):
                        data = joined(records) if counts[place] else self.first(joined(records))
                        files[place].write(_restored(data, recode))
                        counts[place] += len(records)
                self.source.progress("writing", done / len(cells))
            for file in files:
                file.write(_restored(self.closing(), recode))
        return counts

    def _numbered(self) -> Iterator[tuple[slice, Block]]:
        start = 0
        for block in self.source.records():
            yield slice(start, start + len(block)), block
            start += len(block)

    def _spelled(self, extras: Sequence[Extra]) -> pa.Array | None:
        """Return the extra text for each cell of the split."""
        if not extras:
            return None
        names, rows = [extra.name for extra in extras], zip(*(extra.values for extra in extras), strict=True)
        return pa.array([self.spell(dict(zip(names, row, strict=True))) for row in rows], pa.binary())

    def _extended(self, block: Block, texts: pa.Array) -> pa.Array:
        at, lead = self.gaps(block)
        before, after = stretches(block.data, block.bounds[:-1], at), stretches(block.data, at, block.bounds[1:])
        return pc.binary_join_element_wise(before, lead, texts, after, b"")


class DelimitedWriter(TextWriter[Delimited]):
    def opening(self, extras: Sequence[Extra]) -> bytes:
        top = self.source.top
        if not extras or not self.source.has_header:
            return top
        end = len(top.removesuffix(self.source.dialect.rule).rstrip(b"\r\n"))
        return top[:end] + self.spell({extra.name: extra.name for extra in extras}) + top[end:]

    def spell(self, values: dict[str, str | int]) -> bytes:
        separator = self.source.syntax.separator or b" "
        cells = [self.source.encodings[0].encode(str(value)) for value in values.values()]
        return b"".join(
            separator + (b'"%s"' % cell.replace(b'"', b'""') if separator in cell or b'"' in cell else cell)
            for cell in cells
        )

    def gaps(self, block: Block) -> tuple[IntArray, pa.Array]:
        """Short records are padded, and the new cells go before any trailing separators, so all stay in line."""
        syntax, width = self.source.syntax, len(self.source.names)
        cells = Cells(self.source.reread(block), syntax, width)
        empty_cell = b' ""' if syntax.separator == BLANKS else syntax.separator
        return cells.end(width - 1), pc.binary_repeat(empty_cell, cells.lacking())


def _open(path: Path) -> Any:
    compression = COMPRESSIONS.get(path.suffix.lower())
    if compression == "gzip":  # Arrow's gzip is fixed at the slowest level.
        return gzip.GzipFile(path, "wb", compresslevel=4, mtime=0)
    return pa.CompressedOutputStream(path.open("wb"), compression) if compression else path.open("wb")


def _restored(data: bytes | pa.Buffer, recode: str | None) -> bytes | pa.Buffer:
    return str(data, "utf-8").encode(recode) if recode else data
