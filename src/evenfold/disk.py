"""Writes that survive a kill, and a guard against two runs at once."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from filelock import FileLock

from evenfold.errors import SplitError


@contextmanager
def guarded(path: Path) -> Iterator[None]:
    """Wait until no other run is working on `path`. The system frees the guard if its holder dies."""
    path = path.resolve()
    guard = path.with_name(f".{path.name}.busy")
    with os_errors_refused(), FileLock(guard):
        try:
            yield
        finally:
            with suppress(OSError):  # A waiter notices that the file is gone. Windows removes it on release.
                guard.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write; it then takes the place of `path`, whole or not at all."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def arrow_file(path: Path, mode: str = "r") -> pa.NativeFile:
    """Open a file for PyArrow, which cannot encode a name itself under an ASCII locale."""
    return pa.OSFile(os.fsencode(path), mode)


@contextmanager
def os_errors_refused() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f"`{error.filename}`: " if error.filename else ""
        raise SplitError(
            f"{where}{error.strerror or error}", "check the path, its permissions and the free space"
        ) from error
