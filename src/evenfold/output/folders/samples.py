"""Copy, link or list the files of a folder."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from evenfold.core.arrays import IntArray, threaded
from evenfold.errors import SplitError
from evenfold.output.base import Writer
from evenfold.output.plan import Output
from evenfold.tables.files.source import changed_error
from evenfold.tables.folders.folder import Folder

_SMALL_FILE = 1 << 20
_BINARY = getattr(os, "O_BINARY", 0)


class FolderWriter(Writer[Folder]):
    def file_names(self, outputs: Sequence[Output]) -> list[str]:
        return [name for output in outputs for name in self._targets(output)]

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        counts: list[int] = []
        for output in outputs:
            rows = output.select(slice(None)).nonzero()[0]
            for name, listed in self._lists(output, rows, cells):
                (folder / name).write_bytes(
                    b"".join(os.fsencode(self.source.files[row]) + b"\n" for row in listed.tolist())
                )
            if self.source.mode != "list":
                self._place(rows.tolist(), f"{folder / output.name}{os.sep}", sum(counts))
            counts.append(len(rows))
        return counts

    def _targets(self, output: Output) -> Iterator[str]:
        folds = sorted({fold for extra in output.extras for fold in extra.values} - {-1})
        yield from (f"fold{fold}.txt" for fold in folds)
        if self.source.mode == "list":
            yield f"{output.name}.txt"
        else:
            yield from (
                f"{output.name}/{self.source.files[row]}" for row in output.select(slice(None)).nonzero()[0].tolist()
            )

    def _lists(self, output: Output, rows: IntArray, cells: IntArray) -> Iterator[tuple[str, IntArray]]:
        if self.source.mode == "list" or output.extras:
            for name in (name for name in self.source.files if "\n" in name or "\r" in name):
                raise SplitError(f"`{name}` has a line break in its name, so it cannot be listed", "rename it")
        if self.source.mode == "list":
            yield f"{output.name}.txt", rows
        for cell, fold in enumerate(output.extras[0].values if output.extras else ()):
            if fold != -1:
                yield f"fold{fold}.txt", (cells == cell).nonzero()[0]

    def _place(self, rows: list[int], target: str, done: int) -> None:
        by_folder: dict[str, list[int]] = {}
        for row in rows:
            by_folder.setdefault(self.source.files[row].rpartition("/")[0], []).append(row)

        def place(item: tuple[str, list[int]]) -> int:
            Path(target, item[0]).mkdir(parents=True, exist_ok=True)
            for row in item[1]:
                source, copy = self.source.base + self.source.files[row], target + self.source.files[row]
                if self.source.mode != "copy":
                    (os.link if self.source.mode == "hardlink" else os.symlink)(source, copy)
                elif self.source.stamps[row][0] > _SMALL_FILE:
                    shutil.copyfile(source, copy)
                else:
                    _copy_small(source, copy, self.source.stamps[row][0])
            return len(item[1])

        for count in threaded(place, by_folder.items()):
            self.source.progress("writing", (done := done + count) / len(self.source.files))


def _copy_small(source: str, target: str, size: int) -> None:
    """Copy a file in the fewest system calls."""
    file = os.open(source, os.O_RDONLY | _BINARY)
    try:
        data = left = os.read(file, size + 1)
    finally:
        os.close(file)
    if len(data) != size:
        raise changed_error()
    file = os.open(target, os.O_WRONLY | os.O_CREAT | _BINARY, 0o666)
    try:
        while left:
            left = left[os.write(file, left) :]
    finally:
        os.close(file)
