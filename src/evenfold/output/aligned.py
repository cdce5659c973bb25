"""Write aligned files: each side in its own format, as `PART.` and its own name."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, option
from evenfold.output.base import Writer
from evenfold.output.plan import Output
from evenfold.tables.files.aligned import Aligned
from evenfold.tables.files.source import Source


class AlignedWriter(Writer[Aligned]):
    def __init__(self, source: Aligned, writer_for: Callable[[Source], Writer[Any]]) -> None:
        super().__init__(source)
        self.writers = [writer_for(side) for side in source.sides]

    def file_names(self, outputs: Sequence[Output]) -> list[str]:
        return [name for writer in self.writers for name in writer.file_names(_renamed(outputs, writer.source))]

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        if any(output.extras for output in outputs):
            raise SplitError("aligned files cannot take another column", f"use {option('assignments')} instead")
        counts = [writer.write(_renamed(outputs, writer.source), cells, folder) for writer in self.writers]
        return [min(sides) for sides in zip(*counts, strict=True)]


def _renamed(outputs: Sequence[Output], side: Source) -> list[Output]:
    stem = side.paths[0].name.removesuffix(side.suffix)
    return [replace(output, name=f"{output.name}.{stem}") for output in outputs]
