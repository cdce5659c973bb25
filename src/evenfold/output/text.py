"""Write text formats, by copying each record byte for byte."""

import gzip
import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray, IntArray, threaded
from evenfold.errors import SplitError, listed
from evenfold.output.base import Writer
from evenfold.output.plan import Extra, Output
from evenfold.tables.files.delimited import Delimited
from evenfold.tables.files.json_lines import JsonLines
from evenfold.tables.files.records import Block, find_quotes, joined, pieces, text_ends
from evenfold.tables.files.streams import COMPRESSIONS
from evenfold.tables.files.text import TextSource

T = TypeVar("T", bound=TextSource)


class TextWriter(Writer[T]):
    def header(self, extras: Sequence[Extra]) -> bytes:
        return self.source.heads[0].raw

    def insertions(
        self, data: bytes, bounds: IntArray, extras: Sequence[Extra]
    ) -> tuple[IntArray, IntArray, list[bytes]]:
        """Return where each record takes the extra columns, what must come first, and their text for each cell.

        What must come first is an index into texts that follow those of the cells; 0 stands for nothing.
        """
        raise NotImplementedError

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        counts, recode = [0] * len(outputs), self.source.heads[0].recode

        def divide(item: tuple[slice, bytes, IntArray]) -> list[tuple[int, pa.Buffer]]:
            rows, data, bounds = item
            found = []
            for output in outputs:
                mask = output.select(rows)
                if output.extras:
                    taken = self._extended(data, bounds, mask, cells[rows], output.extras)
                else:
                    taken = pieces(data, bounds).filter(mask)
                found.append((int(np.count_nonzero(mask)), joined(taken)))
            self.source.progress("writing", rows.stop / len(cells))
            return found

        with ExitStack() as stack:
            files = [stack.enter_context(open_output(folder / name)) for name in self.file_names(outputs)]
            for file, output in zip(files, outputs, strict=True):
                file.write(_restored(self.header(output.extras), recode))
            for found in threaded(divide, self.source.records()):
                for place, (count, data) in enumerate(found):
                    files[place].write(_restored(data, recode))
                    counts[place] += count
        return counts

    def _extended(
        self, data: bytes, bounds: IntArray, mask: BoolArray, cells: IntArray, extras: Sequence[Extra]
    ) -> pa.Array:
        at, lead, texts = self.insertions(data, bounds, extras)
        halves = pieces(data, np.append(np.column_stack([bounds[:-1], at]), bounds[-1]))
        rows, first_text = mask.nonzero()[0], len(halves)
        order = [
            2 * rows,
            first_text + len(extras[0].values) + lead[rows],
            cells[rows] + np.intp(first_text),
            2 * rows + 1,
        ]
        return pa.concat_arrays([halves, pa.array(texts, pa.binary())]).take(np.column_stack(order).reshape(-1))


class DelimitedWriter(TextWriter[Delimited]):
    def header(self, extras: Sequence[Extra]) -> bytes:
        raw = self.source.heads[0].raw
        if not extras or self.source.reading.header is False:
            return raw
        names = raw.rstrip(b"\r\n")
        return names + self._cells([extra.name for extra in extras]) + raw[len(names) :]

    def insertions(
        self, data: bytes, bounds: IntArray, extras: Sequence[Extra]
    ) -> tuple[IntArray, IntArray, list[bytes]]:
        """Short records are padded, and the new cells go before any trailing separators, so all stay in line."""
        block = Block(data, len(data), 0, find_quotes(data, self.source.quoting))
        marks, ends = np.append(block.find(ord(self.source.separator)), len(data)), text_ends(block.bytes, bounds)
        wanted = marks.searchsorted(bounds[:-1]) + len(self.source.names) - 1
        lacking, lead = np.unique(np.append(0, np.maximum(wanted - marks.searchsorted(ends), 0)), return_inverse=True)
        texts = [self._cells(values) for values in zip(*(extra.values for extra in extras), strict=True)]
        pads = [self.source.separator.encode() * count for count in lacking.tolist()]
        return np.minimum(marks.take(wanted, mode="clip"), ends), lead[1:], texts + pads

    def _cells(self, values: Sequence[object]) -> bytes:
        texts = (str(value) for value in values)
        quoted = (
            '"' + text.replace('"', '""') + '"' if set(text) & set(f'"\r\n{self.source.separator}') else text
            for text in texts
        )
        try:
            return "".join(self.source.separator + text for text in quoted).encode(self.source.encoding or "utf-8")
        except UnicodeError:
            raise SplitError(
                f"{listed(values)} cannot be written in {self.source.encoding}", "choose another name"
            ) from None


class JsonWriter(TextWriter[JsonLines]):
    def insertions(
        self, data: bytes, bounds: IntArray, extras: Sequence[Extra]
    ) -> tuple[IntArray, IntArray, list[bytes]]:
        braces = (np.frombuffer(data, np.uint8) == ord("}")).nonzero()[0]
        has_keys = pc.match_substring(pieces(data, bounds), ":").to_numpy(zero_copy_only=False)
        names = [extra.name for extra in extras]
        rows = zip(*(extra.values for extra in extras), strict=True)
        texts = [json.dumps(dict(zip(names, row, strict=True)))[1:-1].encode() for row in rows]
        return braces[braces.searchsorted(bounds[1:]) - 1], has_keys.astype(np.intp), [*texts, b"", b", "]


def open_output(path: Path) -> Any:
    compression = COMPRESSIONS.get(path.suffix.lower())
    if compression == "gzip":  # Arrow's gzip is fixed at the slowest level.
        return gzip.GzipFile(path, "wb", compresslevel=4, mtime=0)
    return pa.CompressedOutputStream(path.open("wb"), compression) if compression else path.open("wb")


def _restored(data: Any, recode: str | None) -> Any:
    return str(data, "utf-8").encode(recode) if recode else data
