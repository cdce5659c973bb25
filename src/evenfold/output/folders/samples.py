"""Copy, link or list the samples of a folder. The writers of other layouts say where files go, and what is added."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from evenfold.core.arrays import IntArray
from evenfold.core.sizes import TRAIN, UNUSED, VAL
from evenfold.errors import SplitError, listed
from evenfold.output.base import Writer
from evenfold.output.folders.label_rows import LabelRows
from evenfold.output.folders.placing import place_files
from evenfold.output.plan import Output
from evenfold.tables.folders.folder import Folder
from evenfold.tables.folders.samples import File, Sample

Rows = dict[str, list[int]]  # The rows of each part or fold, by name.
Document = tuple[str, Callable[[], Iterable[str]]]  # A file's name, and what makes its text.


class FolderWriter(Writer[Folder]):
    def __init__(self, source: Folder) -> None:
        super().__init__(source)
        self.samples, self.is_listing = source.samples, source.mode == "list"
        self.has_part_folders = not self.is_listing and any(sample.files for sample in self.samples)
        self._placed: dict[str, str] | None = None

    def target(self, part: str, sample: Sample, file: File) -> str:
        """Return where a file goes in the output."""
        return f"{part}/{file.name.path}"

    def line(self, sample: Sample) -> str:
        """Return how a list names a sample."""
        return sample.shown if self.is_listing else sample.key

    def documents(self, parts: Rows, folds: Rows) -> Iterator[Document]:
        """Yield the files that are made and not copied."""
        for name, rows in ({**parts, **folds} if self.is_listing else folds).items():
            yield f"{name}.txt", partial(self.lines, self.line, rows)

    def folders(self, parts: Rows) -> list[str]:
        """Return the folders that must exist even if empty. Loaders number the classes by the folders they find."""
        classes = self.source.classes
        if not classes.can_balance:
            return []
        held = {part: {classes.names[row] for row in rows} for part, rows in parts.items() if part != UNUSED}
        empty = [f"{part}/{path}" for part in held for path, name in classes.folders.items() if name not in held[part]]
        if empty:
            self.source.notes["empty"] = (
                f"So that every part numbers its classes alike, some folders are empty: {listed(sorted(empty), 3)}. "
                "In torchvision, load them with ImageFolder(..., allow_empty=True)."
            )
        return empty

    def lines(self, spell: Callable[[Sample], str], rows: Sequence[int]) -> Iterator[str]:
        for row in rows:
            if "\n" in (line := spell(self.samples[row])) or "\r" in line:
                raise SplitError(f"`{line}` has a line break in its name, so it cannot be listed", "rename it")
            yield line + "\n"

    def file_names(self, outputs: Sequence[Output]) -> list[str]:
        parts = _rows(outputs)
        documents = [name for name, _ in self.documents(parts, {name: [] for name in _fold_cells(outputs)})]
        names = [*self._placements(parts), *documents, *self._label_rows().file_names(outputs)]
        if len(set(names)) < len(names):
            twice = next(name for name in names[len(self._placements(parts)) :] if names.count(name) > 1)
            raise SplitError(f"two files would be written to `{twice}`", "rename the one in the input")
        return names

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        parts = _rows(outputs)
        folds = {name: (cells == cell).nonzero()[0].tolist() for name, cell in _fold_cells(outputs).items()}
        for name, make in self.documents(parts, folds):
            with (folder / name).open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
                file.writelines(make())
        self._label_rows().write(outputs, cells, folder)
        for name in () if self.is_listing else self.folders(parts):
            (folder / name).mkdir(parents=True, exist_ok=True)
        place_files(self._placements(parts), f"{folder}{os.sep}", self.source)
        return [len(rows) for rows in parts.values()]

    def _label_rows(self) -> LabelRows:
        return LabelRows(self.source, in_folders=self.has_part_folders)

    def _placements(self, parts: Rows) -> dict[str, str]:
        """Return the source of each file that is copied or linked."""
        if self._placed is None:
            self._placed = {}
            for part, rows in () if self.is_listing else parts.items():
                for sample in map(self.samples.__getitem__, rows):
                    for file in sample.files:
                        target = self.target(part, sample, file)
                        if (other := self._placed.setdefault(target, file.source)) != file.source:
                            raise SplitError(f"`{other}` and `{file.source}` would both be `{target}`", "rename one")
        return self._placed


def _rows(outputs: Sequence[Output]) -> Rows:
    return {output.name: output.select(slice(None)).nonzero()[0].tolist() for output in outputs}


def _fold_cells(outputs: Sequence[Output]) -> dict[str, int]:
    extras = [extra for output in outputs for extra in output.extras]
    return {f"fold{fold}": cell for extra in extras for cell, fold in enumerate(extra.values) if fold != -1}


def fold_sides(folds: Rows) -> Rows:
    """Return what each fold fits on and validates on, for trainers that take one file for each."""
    sides = {}
    for fold, rows in folds.items():
        sides[f"{fold}/{TRAIN}"] = sorted(row for other in folds if other != fold for row in folds[other])
        sides[f"{fold}/{VAL}"] = rows
    return sides
