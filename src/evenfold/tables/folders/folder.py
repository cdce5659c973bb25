"""A data set of images or other files, as a table with a row for each sample."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, counted, listed, option
from evenfold.tables.files.source import Progress, Reading, Source
from evenfold.tables.folders.classes import Classes, find_classes
from evenfold.tables.folders.contents import Contents
from evenfold.tables.folders.groups import leaders, own_groups, pattern_groups, photos
from evenfold.tables.folders.label_table import LabelTable, count_matrix
from evenfold.tables.folders.names import IMAGES, portable
from evenfold.tables.folders.samples import Dataset
from evenfold.tables.table import find
from evenfold.values.column import Column

MODES = ("copy", "hardlink", "symlink", "list")
OF_LABELS = ("format", "aligned", "separator", "encoding", "header", "sheet", "title_lines", "quotes")
NO_OBJECT = "(no object)"
_ONE_VALUE = ("key", "group", "link", "time", "until", "per", "place")  # Roles in which a sample has one value.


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
        self.is_stable = False
        self.wants_copies_joined = self.wants_kin_joined = True
        self._name_columns()
        self._describe()

    def complete(self, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("column") is not None:
            raise SplitError(f"{option('column')} does not apply to {self.kind}", f"try {option('files', 'list')}")
        if given.get("group") is not None and self.reading.group_pattern:
            raise SplitError(f"{option('group')} and {option('group_pattern')} both give the group", "choose one")
        self._read_roles(given)
        self.is_stable = bool(given.get("stable") or given.get("hash"))
        by_time = given.get("time") is not None
        self.wants_copies_joined = given.get("duplicates") != "apart"
        self.wants_kin_joined = given.get("group") is None and not self.reading.group_pattern and not self.labels
        implied: dict[str, Any] = {"key": self.own["path"]}
        if self.reading.group_pattern or not (by_time or given.get("key")):
            implied["group"] = self.own["group"]
        if not (self.is_stable or by_time):
            if self.dataset.has_objects:
                asked = given.get("stratify") or []
                given = {**given, "stratify": [self.own["objects"], *(asked if isinstance(asked, list) else [asked])]}
            elif self.classes.can_balance:
                implied["stratify"] = self.own["class"]
        if not by_time:
            self._describe_ties()
        return {**given, **{role: name for role, name in implied.items() if given.get(role) is None}}

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        return len(self.samples), [replace(self._column(place), locate=self._locate) for place in places]

    def digests(self, skipped: Sequence[int] = ()) -> IntArray:
        return self.contents.digests

    def kin(self) -> IntArray | None:
        """Return one code for samples that their names suggest are one, or are copies of one photo."""
        marks: list[Sequence[Any]] = [[sample.family for sample in self.samples]]
        if self.wants_kin_joined:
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
        return "image" if all(sample.files[0].name.extension in IMAGES for sample in self.samples) else "file"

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
            return self._objects(name) if role == "objects" else Column(name, self.makers[role]())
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
            asked = given.get(role)
            for name in (
                each for each in (asked if isinstance(asked, list | tuple) else [asked]) if isinstance(each, str)
            ):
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

    def _describe(self) -> None:
        """Note what a sample looks like, and what is in none."""
        sizes = Counter(len(sample.files) for sample in self.samples)
        if max(sizes) > 1:
            usual = max(sizes.keys() - {0, 1}, key=sizes.__getitem__)
            files = next(sample.files for sample in self.samples if len(sample.files) == usual)
            self.notes["samples"] = (
                f"Sizes count {self.noun}s. One has {usual} files, such as {listed(file.source for file in files)}."
            )
            if sizes[1]:
                example = next(sample for sample in self.samples if len(sample.files) == 1)
                self.notes["unpaired"] = (
                    f"Unpaired, and dealt alone: {counted(sizes[1], 'file')}, such as `{example.shown}`."
                )
        if asides := [file.source for file in self.dataset.asides]:
            self.notes["asides"] = f"In no sample, and so in no part: {counted(len(asides), 'file')}, {listed(asides)}."
            if not self.labels and (table := next((name for name in asides if name.endswith((".csv", ".tsv"))), None)):
                self.notes["asides"] += (
                    f" {option('labels', str(self.dataset.root / table))} would split that table too."
                )
        if self.noun == "file" and all(
            sample.files[0].name.extension in ("csv", "tsv", "jsonl") for sample in self.samples
        ):
            pattern = f"{self.dataset.root}/*.{self.samples[0].files[0].name.extension}"
            self.notes["tables"] = f"Whole files were split, not their rows; for rows, give '{pattern}'."

    def _describe_ties(self) -> None:
        if self.wants_copies_joined and (copies := [n for n in Counter(filter(None, self.photos)).values() if n > 1]):
            self.notes["photos"] = (
                f"Kept together: Roboflow's {sum(copies):,} copies of {counted(len(copies), 'photo')}."
            )
        marks = Counter(sample.kin for sample in self.samples if sample.kin is not None)
        if self.wants_kin_joined and (mark := next((mark for mark, count in marks.items() if count > 1), None)):
            names = listed((sample.shown for sample in self.samples if sample.kin == mark), 3)
            self.notes["kin"] = (
                f"Files such as {names} are dealt apart; if they are pairs, add {option('group_pattern', '[^/]*$')}."
                if self.is_stable
                else f"Files such as {names} may be pairs, so they stay together; each counts as one {self.noun}."
            )


def _texts(texts: Sequence[str | None]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(texts, pa.string())])


def _ids(paths: Sequence[str]) -> pa.ChunkedArray:
    # The `./` keeps a file called `null` or `1.10` from being read as a missing value or a number.
    return _texts(["./" + portable(path) for path in paths])
