"""A folder of images or other files, as a table with a row for each file."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from evenfold.core.arrays import IntArray, threaded
from evenfold.errors import SplitError, counted, option
from evenfold.tables.files.source import Progress, Reading, Source
from evenfold.values.column import Column

MODES = ("copy", "hardlink", "symlink", "list")
# Sub-folders with these names hold the sides of one sample, not classes.
_SIDES = re.compile(r"(jpeg)?images?|imgs?|labels?|masks?|ann(otations?)?|gt|ground_?truth|seg\w*", re.IGNORECASE)
_SIDE_SUFFIX = re.compile(r"[_-](mask|seg|segmentation|label|gt)$", re.IGNORECASE)


class Folder(Source):
    kind = "a folder of files"
    format = "folder"
    takes = ("group_pattern", "files")
    compared = ("content",)

    def __init__(self, root: Path, files: list[str], reading: Reading, progress: Progress) -> None:
        self.root, self.files, self.base = root, files, f"{root.resolve()}{os.sep}"
        super().__init__([root], "", reading, progress)
        self.mode = reading.files or MODES[0]
        if self.mode not in MODES:
            raise SplitError(f"{option('files', self.mode)} means nothing", f"use one of {', '.join(MODES)}")
        if not files:
            raise SplitError(f"`{root}` has no files", "check that this is the right folder")
        tops = {name.partition("/")[0] for name in files if "/" in name}
        sided = sum(bool(_SIDES.fullmatch(top)) for top in tops) > 1
        inner = [name.split("/", 1)[-1] for name in files] if sided else files
        self.stems = stems = [os.path.splitext(name)[0] for name in inner]  # noqa: PTH122  (a Path for each file is slow)
        if sided:
            self.stems = stems = [_SIDE_SUFFIX.sub("", stem) for stem in stems]
        if {"train", "test"} <= {top.lower() for top in tops} or {"train", "val"} <= {top.lower() for top in tops}:
            raise SplitError(f"`{root}` is a split already", "split one of its parts, or use `check` or `adopt` on it")
        if all(name.lower().endswith((".csv", ".tsv", ".jsonl")) for name in files):
            self.notes["tables"] = (
                f"Whole files were split, not their rows; for rows, give '{root}/*{Path(files[0]).suffix}'."
            )
        classes = [name.partition("/")[0] if "/" in name else "" for name in inner]
        self.has_classes = len(set(classes)) > 1
        self.table = {"path": files, "class": classes, "group": self._groups(stems) if reading.group_pattern else stems}
        self.names = list(self.table)

    def complete(self, given: dict[str, Any]) -> dict[str, Any]:
        for name in (name for name in ("key", "group", "link", "time", "hash", "column") if given.get(name)):
            hint = f"a file's path is its key; take a group from it with {option('group_pattern')}"
            raise SplitError(f"{option(name)} does not apply to {self.kind}", hint)
        stratify = given.get("stratify") or ("class" if self.has_classes and not given.get("stable") else None)
        return {**given, "key": "path", "group": "group", "stratify": stratify}

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        def column(name: str) -> Column:
            # The `./` keeps a file called `null` or `1.10` from being read as a missing value or a number.
            texts = (text if name == "class" else "./" + text for text in self.table[name])
            values = pa.array([_portable(text) for text in texts], pa.string())
            return Column(name, pa.chunked_array([values]), locate=lambda row: f"`{self.root / self.files[row]}`")

        return len(self.files), [column(str(self.names[place])) for place in places]

    def everything(self) -> list[Column]:
        columns = super().everything()
        return [
            *columns,
            Column("content", pa.chunked_array([self.digests().view("V8").tolist()]), locate=columns[0].locate),
        ]

    def digests(self, skipped: Sequence[int] = ()) -> IntArray:
        """Hash each file's bytes. Label files are often equal, so a stem's largest file speaks for all of it."""
        sizes = [size for size, _ in self.stamps]
        largest = {self.stems[row]: row for row in sorted(range(len(sizes)), key=sizes.__getitem__)}
        rows = list(largest.values())
        hashes = dict(zip(largest, threaded(lambda row: _hash_file(self.base + self.files[row]), rows), strict=True))
        return np.array([hashes[stem] for stem in self.stems], np.uint64)

    def fingerprint(self) -> str:
        return "xxh3-128:" + xxhash.xxh3_128_hexdigest(ascii([self.files, self.stamps]).encode())

    def _groups(self, stems: list[str]) -> list[str]:
        """Give the files of one stem the group that the pattern finds in any of their paths."""
        shown = option("group_pattern", self.reading.group_pattern)
        try:
            pattern = re.compile(self.reading.group_pattern or "")
        except re.error as error:
            raise SplitError(f"{shown} is not a regular expression: {error}", r"an example is 'patient(\d+)'") from None
        found: dict[str, str] = {}
        for stem, name in zip(stems, self.files, strict=True):
            if match := pattern.search(name):
                found.setdefault(stem, "/" + "/".join(match.groups("") or [match[0]]))
        if not found:
            raise SplitError(f"{shown} matches no path, such as `{self.files[0]}`", "paths are written with `/`")
        if unmatched := [name for stem, name in zip(stems, self.files, strict=True) if stem not in found]:
            self.notes["groups"] = (
                f"{shown} finds no group for {counted(len(unmatched), 'file')}, such as `{unmatched[0]}`."
            )
        return [found.get(stem, stem) for stem in stems]

    def _stamps(self) -> list[tuple[int, ...]]:
        # No change time here: making a hard link alters it.
        return [(stat.st_size, stat.st_mtime_ns) for stat in map(os.stat, (self.base + name for name in self.files))]


def _portable(name: str) -> str:
    """Spell a name alike under any locale, and on macOS, which may keep accents apart from their letters."""
    return (
        name if name.isascii() else unicodedata.normalize("NFC", os.fsencode(name).decode("utf-8", "backslashreplace"))
    )


def _hash_file(path: str) -> int:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).intdigest()
