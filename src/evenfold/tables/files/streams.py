"""Bytes in and out, through any compression or wide encoding."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from evenfold.errors import SplitError, option

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}


@contextmanager
def open_text(path: Path, recode: str | None) -> Iterator[tuple[Any, Any]]:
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
                raise SplitError(f"`{path}` cannot be unpacked: {error}", "check that the file is whole") from None
            raise
        except UnicodeError as error:
            raise SplitError(f"`{path}` is not valid text: {error}", f"give the right {option('encoding')}") from None


def wide_encoding(start: bytes) -> str | None:
    """Return the encoding that a UTF-16 or UTF-32 byte-order mark announces."""
    marks = {codecs.BOM_UTF32_LE: "utf-32-le", codecs.BOM_UTF32_BE: "utf-32-be"}
    marks |= {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    return next((name for mark, name in marks.items() if start.startswith(mark)), None)
