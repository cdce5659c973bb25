"""Put files in their places, by copy or by link."""

import errno
import os
import shutil
from collections import defaultdict
from collections.abc import Mapping

from evenfold.core.arrays import threaded
from evenfold.errors import SplitError, option
from evenfold.tables.folders.contents import BINARY
from evenfold.tables.folders.folder import Folder

_SMALL_FILE = 1 << 20  # Up to this size one read and one write beat `shutil`, which also looks at both paths.
_BATCH = 2000  # Files for one thread at a time. They share a folder, since threads in one folder wait for each other.


def place_files(sources: Mapping[str, str], base: str, folder: Folder) -> None:
    """Make each file under `base` from its source. The folders exist already."""
    contents, by_folder = folder.contents, defaultdict(list)
    for target, source in sources.items():
        by_folder[target.rpartition("/")[0]].append((source, base + target))

    def place(batch: list[tuple[str, str]]) -> int:
        for source, target in batch:
            if folder.mode == "hardlink":
                _link(contents.base + source, target)
            elif folder.mode == "symlink":
                os.symlink(contents.base + source, target)  # noqa: PTH211  (a Path for each file is slow)
            elif contents.sizes[source] > _SMALL_FILE:
                shutil.copyfile(contents.base + source, target)
            else:
                _write(target, contents.read(source))
        return len(batch)

    done = 0
    batches = (each[start : start + _BATCH] for each in by_folder.values() for start in range(0, len(each), _BATCH))
    for count in threaded(place, batches):
        done += count
        folder.progress("writing", done / len(sources))


def _link(source: str, target: str) -> None:
    try:
        os.link(os.path.realpath(source) if os.path.islink(source) else source, target)  # noqa: PTH114
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        hint = f"use {option('files', 'symlink')}, or an {option('out')} on the input's disk"
        raise SplitError("a hard link cannot cross from one disk to another", hint) from None


def _write(target: str, data: bytes) -> None:
    # Creating exclusively stops two names that differ only in case from becoming one file on macOS and Windows.
    file = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o666)
    try:
        while data:
            data = data[os.write(file, data) :]
    finally:
        os.close(file)
