"""A data set of images or other files, as a table with a row for each sample."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, counted, option
from evenfold.tables.files.source import Progress, Reading, Source
from evenfold.tables.folders.classes import Classes, find_classes
from evenfold.tables.folders.contents import Contents
from evenfold.tables.folders.groups import leaders, own_groups, pattern_groups, photos
from evenfold.tables.folders.label_table import LabelTable, count_matrix
from evenfold.tables.folders.names import portable
from evenfold.tables.folders.notes import aside_notes, kin_notes, photo_notes, sample_notes
from evenfold.tables.folders.samples import Dataset
from evenfold.tables.table import find
from evenfold.values.column import Column

MODES = ("copy", "hardlink", "symlink", "list")
OF_LABELS = ("format", "aligned", "separator", "encoding", "header", "sheet", "title_lines", "quotes")
NO_OBJECT = "(no object)"
_ONE_VALUE = ("key", "group", "link", "time", "until", "per", "place")  # Roles in which a sample has one value.


class _OwnColumn(Column):
    def value_at(self, row: int) -> Any:
        """Show a path or a group without the marks that its id starts with."""
        value = super().value_at(row)
        return value[2:].removeprefix("/") if isinstance(value, str) and value.startswith("./") else value


class Folder(Source):
    kind = "a folder of files"

    def __init__(self, dataset: Dataset, labels: LabelTable | None, reading: Reading, progress: Progress) -> None:
        self.dataset, self.samples, self.labels, self.format = dataset, dataset.samples, labels, dataset.format
        self.takes = ("group_pattern", "files", "labels", "resplit", *(OF_LABELS if labels else ()))
        self.mode = reading.files or MODES[0]
        if self.mode not in MODES:
            raise SplitError(f"{option('files', self.mode)} means nothing", f"use one of {', '.join(MODES)}")
        used = [file.source for file in dataset.used]
        self.contents = Contents(dataset.root, self.samples, used, keep=self.mode == "copy")
        has_files = len(self.contents.sources) > len(used)
        paths = [dataset.root] if has_files else [dataset.root / source for source in used]
        super().__init__([*paths, *(labels.source.paths if labels else ())], "", reading, progress)
        self.notes |= dataset.notes
        self.noun = self._noun()
        self.counted: set[int] = set()  # The places of label columns that are read as counts.
        self.is_stable = self.is_grouped = False  # These three follow from the options, in `complete`.
        self.wants_copies_joined = True
        self._name_columns()
        self.notes |= sample_notes(dataset, self.noun) | aside_notes(dataset, has_labels=labels is not None)

    def complete(self, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("column") is not None:
            raise SplitError(f"{option('column')} does not apply to {self.kind}", f"try {option('files', 'list')}")
        if given.get("group") is not None and self.reading.group_pattern:
            raise SplitError(f"{option('group')} and {option('group_pattern')} both give the group", "choose one")
        self._read_roles(given)
        self.is_stable = bool(given.get("stable") or given.get("hash"))
        by_time = given.get("time") is not None
        self.wants_copies_joined = given.get("duplicates") != "apart"
        self.is_grouped = given.get("group") is not None or bool(self.reading.group_pattern)
        implied: dict[str, Any] = {"key": self.own["path"]}
        if self.reading.group_pattern or not (by_time or given.get("key") is not None):
            implied["group"] = self.own["group"]
        if not (self.is_stable or by_time):
            if self.dataset.has_objects:
                given = {**given, "stratify": [self.own["objects"], *_names(given.get("stratify"))]}
            elif self.classes.can_balance:
                implied["stratify"] = self.own["class"]
        if self.wants_copies_joined and not by_time:
            self.notes |= photo_notes(self.photos)
        if not (self.is_grouped or by_time):
            self.notes |= kin_notes(self.samples, self.noun, are_joined=not self.is_stable)
        return {**given, **{role: name for role, name in implied.items() if given.get(role) is None}}

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        return len(self.samples), [replace(self._column(place), locate=self._locate) for place in places]

    def digests(self, skipped: Sequence[int] = ()) -> IntArray:
        return self.contents.digests

    def kin(self) -> IntArray | None:
        """Return one code for samples that their names suggest are one, or are copies of one photo."""
        marks: list[Sequence[Hashable]] = []
        if not self.is_grouped:  # The user's groups say more than names do, and names could chain them all.
            marks.append([sample.kin for sample in self.samples])
        if self.wants_copies_joined:
            marks.append(self.photos)
        return leaders(len(self.samples), marks)

    def fingerprint(self) -> str:
        labels = self.labels.source.fingerprint() if self.labels else ""
        text = "\0".join([*self.contents.sources, labels]).encode("utf-8", "surrogatepass")
        return "xxh3-128:" + xxhash.xxh3_128_hexdigest(text + np.array(self.stamps, "<i8").tobytes())

    def check_unchanged(self) -> None:
        self.contents.check_unchanged()
        if self.labels:
            self.labels.source.check_unchanged()

    @cached_property
    def classes(self) -> Classes:
        return find_classes(self.samples)

    @cached_property
    def photos(self) -> list[str | None]:
        return photos(self.samples)

    def _stamps(self) -> list[tuple[int, ...]]:
        return self.contents.stamps

    def _noun(self) -> str:
        if self.dataset.has_objects:
            return "image"
        if len(self.contents.sources) > len(self.samples) + len(self.dataset.used):
            return "sample"
        return "image" if all(sample.is_image for sample in self.samples) else "file"

    def _locate(self, row: int) -> str:
        return f"`{self.samples[row].shown}`"

    def _name_columns(self) -> None:
        """Put the folder's own columns before those of the labels, which keep their names where the two clash."""
        self.makers: dict[str, Callable[[], Any]] = {
            "path": lambda: _ids([sample.key for sample in self.samples]),
            "group": lambda: _ids(self._groups()),
            "image": lambda: _texts(self._main_paths()),
            "content": self.digests,
            "class": lambda: _texts([portable(name) for name in self.classes.names]),
        }
        self.label_columns = [
            column
            for column in (self.labels.columns if self.labels else ())
            if not (self.labels and column is self.labels.naming and column.name.casefold() in ("path", "image"))
        ]
        taken = {column.name.strip().casefold() for column in self.label_columns}
        roles = [*self.makers, "objects"] if self.dataset.has_objects else self.makers
        self.own = {role: f"{role} of the file" if role in taken else role for role in roles}
        self.names = [*self.own.values(), *(column.name for column in self.label_columns)]
        self.compared = (self.own["content"],)

    def _column(self, place: int) -> Column:
        if place < len(self.own):
            role, name = list(self.own.items())[place]
            return self._objects(name) if role == "objects" else _OwnColumn(name, self.makers[role]())
        assert self.labels is not None
        column = self.label_columns[place - len(self.own)]
        return self.labels.counts(column) if place in self.counted else column.take(self.labels.first_rows)

    def _main_paths(self) -> list[str | None]:
        paths = (os.fsencode(self.contents.base + each.files[0].source) if each.files else b"" for each in self.samples)
        return [path.decode("utf-8", "replace") or None for path in paths]

    def _objects(self, name: str) -> Column:
        objects = [sample.objects or (NO_OBJECT,) for sample in self.samples]
        flat = pa.array([each for some in objects for each in some], pa.string()).dictionary_encode()
        names = sorted(flat.dictionary.to_pylist())
        places = {each: place for place, each in enumerate(names)}
        codes = np.array([places[each] for each in flat.dictionary.to_pylist()])[flat.indices.to_numpy()]
        return count_matrix(name, np.arange(len(objects)).repeat(list(map(len, objects))), codes, len(objects), names)

    def _groups(self) -> list[str]:
        groups = own_groups(self.samples)
        if self.is_stable:  # No ties are followed there, so copies of one photo need one group.
            groups = [photo or group for photo, group in zip(self.photos, groups, strict=True)]
        if not self.reading.group_pattern:
            return groups
        found = pattern_groups(self.samples, self.reading.group_pattern)
        if unmatched := [sample for sample, group in zip(self.samples, found, strict=True) if group is None]:
            self.notes["groups"] = (
                f"{option('group_pattern', self.reading.group_pattern)} finds no group for "
                f"{counted(len(unmatched), self.noun)}, such as `{unmatched[0].shown}`."
            )
        return [each or group for each, group in zip(found, groups, strict=True)]

    def _read_roles(self, given: dict[str, Any]) -> None:
        """Settle what the columns named for each role mean, where a sample has several rows of labels."""
        for role in ("stratify", *_ONE_VALUE):
            for name in (each for each in _names(given.get(role)) if isinstance(each, str)):
                if not self.labels and name not in self.names:
                    raise SplitError(
                        f"{self.kind} has no column `{name}` for {option(role)}",
                        f"give a table with {option('labels')}, or read the paths with {option('group_pattern')}",
                    )
                for place in find(self.names, name, role):
                    self._read_role(role, place)

    def _read_role(self, role: str, place: int) -> None:
        if self.labels is None or place < len(self.own):
            return
        column = self.label_columns[place - len(self.own)]
        if (row := self.labels.disagreement(column)) is None:
            return
        if role != "stratify":
            raise SplitError(
                f"{self._locate(self.labels.owners[row])} has a second `{column.name}` in {column.locate(row)}",
                f"{option(role)} needs one for each {self.noun}",
            )
        self.counted.add(place)


def _names(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def _texts(texts: Sequence[str | None]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(texts, pa.string())])


def _ids(paths: Sequence[str]) -> pa.ChunkedArray:
    # The `./` keeps a file called `null` or `1.10` from being read as a missing value or a number.
    return _texts(["./" + portable(path) for path in paths])
