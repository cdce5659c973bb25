"""Bytes in and out, through any compression."""

import gzip
from pathlib import Path
from typing import Any

import pyarrow as pa

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd"}


def open_input(path: Path) -> tuple[Any, Any]:
    """Return the decompressed stream, and the file under it, whose position tells the progress."""
    file = path.open("rb")
    compression = COMPRESSIONS.get(path.suffix.lower())
    return pa.CompressedInputStream(file, compression) if compression else file, file


def open_output(path: Path) -> Any:
    compression = COMPRESSIONS.get(path.suffix.lower())
    if compression == "gzip":  # Arrow's gzip is fixed at the slowest level.
        return gzip.GzipFile(path, "wb", compresslevel=4, mtime=0)
    return pa.CompressedOutputStream(path.open("wb"), compression) if compression else path.open("wb")
