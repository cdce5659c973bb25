"""A data set that is in parts already, as a table for each part."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.core.sizes import TRAIN, UNUSED
from evenfold.tables.files.source import Reading, no_progress
from evenfold.tables.files.walk import list_files
from evenfold.tables.folders.folder import Folder
from evenfold.tables.folders.groups import leaders
from evenfold.tables.folders.lists import read_lines, rows_listed
from evenfold.tables.folders.names import Name, joined
from evenfold.tables.folders.opening import common_root, describes_images, read_dataset, read_labels, read_layout
from evenfold.tables.folders.samples import Dataset, File, Finder
from evenfold.tables.table import Table
from evenfold.values.column import Column

_FOLD = "fold"
_TABLES = {"csv", "tsv", "jsonl", "ndjson", "parquet", "pq", "arrow", "feather"}


class Part(Table):
    """The samples that have a file in one part. A sample that is torn between parts has its key in each."""

    def __init__(self, whole: Folder, name: str, content: IntArray, folds: IntArray | None) -> None:
        self.whole, self.name = whole, name
        self.members = np.array([row for row, sample in enumerate(whole.samples) if name in sample.parts], np.intp)
        # A label that was torn from its image is no copy of that image.
        torn = [
            bool(each.files) and each.files[0].part not in (name, "") and len(each.parts) > 1 for each in whole.samples
        ]
        self.content = np.where(torn, ~content, content)[self.members]
        self.folds = None if folds is None else folds[self.members]
        self.names = [*whole.names, *([] if folds is None or _FOLD in whole.names else [_FOLD])]
        self.compared, self.noun = whole.compared, whole.noun
        # The options that a check or a lock needs, and that a split of the same files would imply.
        self.implied = {"key": [whole.own["path"]], "group": [whole.own["group"]]}
        if whole.classes.can_balance and whole.classes.folders and not whole.dataset.has_objects:
            self.implied["stratify"] = [whole.own["class"]]

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        return len(self.members), [replace(self._column(place), locate=self._locate) for place in places]

    def digests(self, skipped: Sequence[int] = ()) -> IntArray:
        return self.content

    def _column(self, place: int) -> Column:
        if self.folds is not None and self.names[place] == _FOLD:
            return Column(_FOLD, self.folds)
        if self.names[place] in self.compared:
            return Column(self.compared[0], self.digests())
        return self.whole.read([place])[1][0].take(self.members)

    def _locate(self, row: int) -> str:
        sample = self.whole.samples[self.members[row]]
        return f"`{next((file.source for file in sample.files if file.part == self.name), sample.shown)}`"


def open_parts_of(
    given: Path | Mapping[str, Path], reading: Reading, manifest: Mapping[str, Any] | None = None
) -> dict[str, Part] | None:
    """Open a root, or a folder or COCO file for each part. Return None if that is not a split of files.

    `manifest` is the root's `split.json`, if evenfold made the split.
    """
    names = [name for name in manifest["sizes"] if name != UNUSED] if manifest else []
    dataset = _read_root(given, reading, names) if isinstance(given, Path) else _read_named(given, reading)
    if dataset is None:
        return None
    found = {part for sample in dataset.samples for part in sample.parts}
    names = [name for name in names or (sorted(found) if isinstance(given, Path) else given) if name in found]
    holds_tables = all(sample.files and sample.files[0].name.extension in _TABLES for sample in dataset.samples)
    if not names or (manifest is None and (len(names) < 2 or holds_tables)):
        return None
    dataset.samples = [sample for sample in dataset.samples if sample.parts]
    tables = [Path(reading.labels)] if reading.labels else []
    if isinstance(given, Path) and manifest and tables and reading.labels == manifest["options"].get("labels"):
        written = (given / f"{name}{mark}{tables[0].name}" for name in names for mark in "/_")
        tables = [path for path in written if path.exists()] or tables
    whole = Folder(dataset, read_labels(dataset, tables, reading), replace(reading, files="list"), no_progress)
    copies = leaders(len(whole.samples), [whole.digests().tolist(), whole.photos])
    content = whole.digests() if copies is None else whole.digests()[copies]
    folds = _read_folds(given, whole) if isinstance(given, Path) and manifest else None
    return {name: Part(whole, name, content, folds if name == TRAIN else None) for name in names}


def _read_root(root: Path, reading: Reading, names: Sequence[str]) -> Dataset | None:
    if not root.is_dir():
        return read_dataset(root, None, reading, None) if describes_images(root) else None
    for suffix in ("", ".json"):
        if names and all((root / f"{name}{suffix}").exists() for name in names):
            return _read_named({name: root / f"{name}{suffix}" for name in names}, reading)
    dataset = read_dataset(root, None, reading, None, names)
    if not any(sample.parts for sample in dataset.samples) and describes_images(root / "data.yaml"):
        return read_dataset(root / "data.yaml", None, reading, None, names)  # It may list images that lie elsewhere.
    return dataset


def _read_named(given: Mapping[str, Path], reading: Reading) -> Dataset | None:
    if not all(path.is_dir() or (path.suffix.lower() == ".json" and describes_images(path)) for path in given.values()):
        return None
    paths = {part: Path(os.path.abspath(path)) for part, path in given.items()}  # noqa: PTH100  (links stay as they are)
    root, files = common_root(path.parent for path in paths.values()), []
    for part, path in paths.items():
        top = path.relative_to(root.absolute()).as_posix()
        if path.is_dir():
            files += [File(joined(top, name), Name.of(name), part) for name in list_files(path)]
        else:
            files.append(File(top, Name.of("annotations.json"), part))
    if (root / "data.yaml").is_file():
        files.append(File("data.yaml", Name.of("data.yaml"), ""))
    return read_layout(root, files, reading)


def _read_folds(root: Path, whole: Folder) -> IntArray | None:
    """Return each sample's fold from the lists that a split wrote, if it wrote any."""
    if not (root / "fold0.txt").exists():
        return None
    folds, finder, fold = np.full(len(whole.samples), -1), Finder(whole.samples), 0
    while (path := root / f"fold{fold}.txt").exists():
        folds[rows_listed(finder, (joined(TRAIN, line) for line in read_lines(path)))] = fold
        fold += 1
    return folds
