"""A file's bytes, through any compression or wide encoding."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from evenfold.errors import SplitError, option
from evenfold.tables.files.records import BLOCK_BYTES

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}


@contextmanager
def open_text(path: Path, recode: str | None = None) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Yield a file's bytes, as UTF-8 if `recode` names its encoding; and the file itself, to tell the progress."""
    with path.open("rb") as file:
        try:
            compression = COMPRESSIONS.get(path.suffix.lower())
            stream = pa.CompressedInputStream(file, compression) if compression else file
            if recode:
                stream = io.BufferedReader(pa.transcoding_input_stream(pa.input_stream(stream), recode, "utf-8"))
            yield stream, file
        except OSError as error:
            if error.errno is None:  # From the decompressor.
                hint = f"check that the file is whole; if it is unpacked already, rename it to `{path.stem}`"
                raise SplitError(f"`{path}` cannot be unpacked: {error}", hint) from None
            raise
        except UnicodeError as error:
            raise SplitError(f"`{path}` is not valid text: {error}", f"give the right {option('encoding')}") from None


def first_bytes(path: Path, count: int, recode: str | None = None) -> bytes:
    with open_text(path, recode) as (stream, _):
        return stream.read(count)


def skip(stream: BinaryIO, count: int) -> None:
    """Move forward in a stream, by reading where it cannot seek."""
    if stream.seekable():
        stream.seek(count, io.SEEK_CUR)
        return
    while count and (data := stream.read(min(count, BLOCK_BYTES))):
        count -= len(data)


class LineCounter:
    """Finds the line at an offset. Lines are counted only for messages, and no stretch of the file twice."""

    def __init__(self, path: Path, recode: str | None) -> None:
        self.path, self.recode = path, recode
        self.known = [(1, b"")]  # At each multiple of `BLOCK_BYTES`: the line, and the byte before.

    def line_at(self, offset: int) -> int:
        step = min(offset // BLOCK_BYTES, len(self.known) - 1)
        (line, before), left = self.known[step], offset - step * BLOCK_BYTES
        with open_text(self.path, self.recode) as (stream, _):
            skip(stream, offset - left)
            while left and (data := stream.read(min(left, BLOCK_BYTES))):
                line += data.count(b"\n")
                if before == b"\r" or b"\r" in data:
                    line += data.count(b"\r") - (before + data).count(b"\r\n")
                left, before = left - len(data), data[-1:]
                if len(data) == BLOCK_BYTES:
                    self.known.append((line, before))
        return line
