"""Write a COCO JSON for each part, with every category and every top-level key."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from evenfold.output.folders.samples import Document, FolderWriter, Rows, fold_sides
from evenfold.tables.folders.coco import Coco
from evenfold.tables.folders.coco_file import CocoFile, Records
from evenfold.tables.folders.folder import Folder
from evenfold.tables.folders.names import Name, joined
from evenfold.tables.folders.samples import Sample

_PIECE = 1000

Namer = Callable[[Sample, str], str]  # From an image and its `file_name` to the one to write.


class CocoWriter(FolderWriter):
    def __init__(self, source: Folder) -> None:
        super().__init__(source)
        assert isinstance(source.dataset, Coco)
        self.coco = source.dataset
        numbers: dict[Name, list[int]] = defaultdict(list)
        for number, file in enumerate(self.coco.document_files):
            numbers[file.name].append(number)
        self.merged = {name: _Merged({n: self.coco.documents[n] for n in each}) for name, each in numbers.items()}

    def documents(self, parts: Rows, folds: Rows) -> Iterator[Document]:
        has_images = any(sample.files for sample in self.samples)
        yield from super().documents(parts if has_images else {}, folds)
        for part, rows in (parts | fold_sides(folds)).items():
            for name, merged in self.merged.items():
                if self.has_part_folders and part in parts:
                    path = joined(part, name.path)
                else:
                    path = f"{part}.json" if len(self.merged) == 1 else f"{part}_{name.path.replace('/', '_')}"
                yield path, partial(merged.text, [self.samples[row] for row in rows], self._file_name)

    def folders(self, parts: Rows) -> list[str]:
        return []

    def _file_name(self, sample: Sample, given: str) -> str:
        """Return an image's `file_name`, which changes only where pooling parts has made it untrue."""
        if not sample.files or not sample.files[0].part:
            return given
        main = sample.files[0]
        if self.is_listing:
            return main.source
        if f"/{main.as_named}".endswith(f"/{given}"):
            return joined(given.rpartition("/")[0], main.name.path.rpartition("/")[2])
        return main.name.path


class _Merged:
    """The files of one name, one from each earlier part. Ids that they share are changed in the later ones."""

    def __init__(self, documents: Mapping[int, CocoFile]) -> None:
        self.documents = documents
        self.image_ids = _new_ids({number: each.images for number, each in documents.items()})
        self.annotation_ids = _new_ids({number: each.annotations for number, each in documents.items()})
        self.members: dict[str, str] = {}
        for document in documents.values():
            for key, text in document.members.items():
                self.members[key] = text and self.members.get(key, text)  # A list of records outranks a `null`.
        self.category_ids: dict[int, dict[Hashable, Hashable]] = {number: {} for number in documents}
        first, *others = documents.values()
        if any(each.categories != first.categories for each in others):
            self._merge_categories()

    def _merge_categories(self) -> None:
        """Make one list of categories. A category is known by its name, since each file may number its own."""
        by_name: dict[str, dict[str, Any]] = {}
        used: set[Hashable] = set()
        for number, document in self.documents.items():
            for old, category in document.categories.items():
                name = str(category.get("name", old))
                if name not in by_name:
                    new = (
                        old if old not in used else 1 + max((each for each in used if isinstance(each, int)), default=0)
                    )
                    by_name[name] = category | {"id": new}
                    used.add(new)
                if by_name[name]["id"] != old:
                    self.category_ids[number][old] = by_name[name]["id"]
        self.members["categories"] = json.dumps(list(by_name.values()))

    def text(self, samples: Sequence[Sample], file_name: Namer) -> Iterator[str]:
        chosen: dict[int, dict[int, Sample]] = {number: {} for number in self.documents}
        for sample in samples:
            records = [(number, place) for number, place in sample.records if number in chosen]
            for number, place in records:
                if number == records[0][0]:  # An image that was in two parts is written once.
                    chosen[number][place] = sample
        lists = {"images": self._images(chosen, file_name), "annotations": self._annotations(chosen)}
        for place, (key, value) in enumerate(self.members.items()):
            yield f"{', ' if place else '{'}{json.dumps(key)}: "
            yield from [value] if value else _as_list(lists[key])
        yield "}\n"

    def _images(self, chosen: Mapping[int, Mapping[int, Sample]], file_name: Namer) -> Iterator[str]:
        for number, document in self.documents.items():
            for place in sorted(chosen[number]):
                changes: dict[str, Any] = {}
                if (name := file_name(chosen[number][place], document.file_names[place])) != document.file_names[place]:
                    changes["file_name"] = name
                if number in self.image_ids:
                    changes["id"] = self.image_ids[number] + place
                yield _changed(document.text[document.images.starts[place] : document.images.ends[place]], changes)

    def _annotations(self, chosen: Mapping[int, Mapping[int, Sample]]) -> Iterator[str]:
        for number, document in self.documents.items():
            wanted = np.zeros(len(document.file_names), bool)
            wanted[list(chosen[number])] = True
            places = wanted[np.array(document.image_of, np.intp)].nonzero()[0].tolist()
            text, starts, ends = document.text, document.annotations.starts, document.annotations.ends
            if number in self.image_ids or number in self.annotation_ids or self.category_ids[number]:
                yield from (self._renumbered(text[starts[place] : ends[place]], number, place) for place in places)
            else:
                yield from (text[starts[place] : ends[place]] for place in places)

    def _renumbered(self, text: str, number: int, place: int) -> str:
        annotation, categories = json.loads(text), self.category_ids[number]
        if number in self.image_ids:
            annotation["image_id"] = self.image_ids[number] + self.documents[number].image_of[place]
        if number in self.annotation_ids:
            annotation["id"] = self.annotation_ids[number] + place
        for each in (annotation, *annotation.get("segments_info", ())):
            if each.get("category_id") in categories:
                each["category_id"] = categories[each["category_id"]]
        return json.dumps(annotation)


def _as_list(items: Iterator[str]) -> Iterator[str]:
    """Yield a JSON list in pieces, so that a large one is never in memory twice."""
    yield "["
    yield ", ".join(islice(items, _PIECE))
    while piece := ", ".join(islice(items, _PIECE)):
        yield ", " + piece
    yield "]"


def _new_ids(lists: Mapping[int, Records]) -> dict[int, int]:
    """Return the first new id for each list that shares an id with an earlier one."""
    if len(lists) == 1:
        return {}
    free = 1 + max((each for records in lists.values() for each in records.ids if isinstance(each, int)), default=0)
    firsts, seen = {}, set[str]()
    for number, records in lists.items():
        ids = {str(each) for each in records.ids if each is not None}
        if seen.isdisjoint(ids):
            seen |= ids
        else:
            firsts[number], free = free, free + len(records.ids)
    return firsts


def _changed(text: str, changes: Mapping[str, Any]) -> str:
    return json.dumps(json.loads(text) | changes) if changes else text
