"""What every writer provides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Generic, TypeVar

from evenfold.core.arrays import IntArray
from evenfold.output.plan import Output
from evenfold.tables.files.source import Source

S = TypeVar("S", bound=Source)


class Writer(Generic[S]):
    """Copies the rows of a source into files of the same format."""

    def __init__(self, source: S) -> None:
        self.source = source

    def file_names(self, outputs: Sequence[Output]) -> list[str]:
        """Return every file that `write` will make, relative to its folder and written with `/`."""
        return [output.name + self.source.suffix for output in outputs]

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        """Write the files into `folder`, and return the number of rows that went to each output."""
        raise NotImplementedError
