"""The bytes of a data set's files: whether they have changed, and which are equal."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from stat import S_ISREG

import numpy as np
import xxhash

from evenfold.core.arrays import IntArray, threaded
from evenfold.errors import SplitError
from evenfold.tables.files.source import changed_error
from evenfold.tables.folders.names import portable
from evenfold.tables.folders.samples import Sample

BINARY = getattr(os, "O_BINARY", 0)
# Locks store these digests, so this size must not change. A larger file is told by its size and its two ends.
_WHOLE = 1 << 15
_MOST_KEPT = 1 << 27  # Bytes of small files that are kept for copying, which saves reading them again.


class Contents:
    def __init__(self, root: Path, samples: Sequence[Sample], others: Sequence[str], *, keep: bool) -> None:
        self.base, self.samples, self.keep = f"{root.resolve()}{os.sep}", samples, keep
        self.sources = [*(file.source for sample in samples for file in sample.files), *others]
        self.stamps = self._stamp()
        self.kept: dict[str, bytes] = {}

    def check_unchanged(self) -> None:
        if self._stamp() != self.stamps:
            raise changed_error()

    def _stamp(self) -> list[tuple[int, ...]]:
        # No change time here: making a hard link alters it.
        stamps: list[tuple[int, ...]] = []
        for source in self.sources:
            stat = os.stat(self.base + source)  # noqa: PTH116  (a Path for each file is slow)
            if not S_ISREG(stat.st_mode):  # Reading a pipe would wait for ever.
                raise SplitError(f"`{self.base + source}` is not a plain file", "move it out of the folder")
            stamps.append((stat.st_size, stat.st_mtime_ns))
        return stamps

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {source: stamp[0] for source, stamp in zip(self.sources, self.stamps, strict=True)}

    def read(self, source: str) -> bytes:
        """Return a small file, in the fewest system calls."""
        if (data := self.kept.get(source)) is not None:
            return data
        file = os.open(self.base + source, os.O_RDONLY | BINARY)
        try:
            data = os.read(file, self.sizes[source] + 1)
        finally:
            os.close(file)
        if len(data) != self.sizes[source]:
            raise changed_error()
        return data

    @cached_property
    def digests(self) -> IntArray:
        """A hash of each sample's main file. Label files are often equal, and say nothing."""
        keep = self.keep and sum(size for size in self.sizes.values() if size <= _WHOLE) <= _MOST_KEPT
        # One thread: for reads this short, handing Python's lock back and forth costs several times the work.
        digests = [self._digest(sample, keep) for sample in self.samples]
        suspects: dict[int, list[int]] = defaultdict(list)
        for row, sample in enumerate(self.samples):
            if sample.files and self.sizes[sample.files[0].source] > _WHOLE:
                suspects[digests[row]].append(row)
        rows = [row for each in suspects.values() if len(each) > 1 for row in each]
        whole = dict(zip(rows, threaded(self._hash_whole, rows), strict=True))
        for each in suspects.values():
            if len(each) > 1 and len({whole[row] for row in each}) > 1:
                for row in each:
                    digests[row] = whole[row]
        return np.array(digests, np.uint64)

    def _digest(self, sample: Sample, keep: bool) -> int:
        size = self.sizes[source := sample.files[0].source] if sample.files else 0
        if not size:  # Being empty or absent makes nothing a copy.
            return xxhash.xxh3_64_intdigest(portable(sample.key).encode(), seed=1)
        if size <= _WHOLE:
            data = self.read(source)
            if keep:
                self.kept[source] = data
            return xxhash.xxh3_64_intdigest(data)
        with open(self.base + source, "rb", buffering=0) as file:  # noqa: PTH123  (a Path for each file is slow)
            start = file.read(_WHOLE // 2)
            file.seek(size - _WHOLE // 2)
            return xxhash.xxh3_64_intdigest(start + file.read(_WHOLE // 2), seed=size)

    def _hash_whole(self, row: int) -> int:
        with Path(self.base + self.samples[row].files[0].source).open("rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_64).intdigest()
