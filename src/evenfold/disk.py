"""Writes that survive a kill, and a guard against two runs at once."""

import filecmp
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pyarrow as pa
import xxhash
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
    """Yield a path to write; it then takes the place of `path`, whole or not at all, and with its permissions."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.unlink(missing_ok=True)
        if path.exists():
            draft.touch(0o600)  # Private until it has the permissions of the file that it replaces.
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def spare_name(path: Path) -> Path:
    """Return a name beside `path` to keep it under: a free one, or one that already holds the same bytes."""
    names = (path.with_name(f"{path.name}.old{number}") for number in count(1))
    return next(name for name in names if not name.exists() or filecmp.cmp(path, name, shallow=False))


def keep_copy(path: Path, copy: Path) -> None:
    """Copy a file with its permissions, whole or not at all."""
    with replacing(copy) as draft:
        draft.touch(0o600)
        shutil.copyfile(path, draft)
    shutil.copymode(path, copy)


def is_same_file(first: Path, second: Path) -> bool:
    """Say whether two paths exist and lead to one file, whatever their spelling."""
    return first.exists() and second.exists() and first.samefile(second)


def checksum(path: Path) -> str:
    """Return XXH3-64 of a file's bytes."""
    digest = xxhash.xxh3_64()
    with path.open("rb") as file:
        hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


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
