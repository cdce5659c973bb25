"""One COCO JSON file. Its records are kept as spans of its text, so they are written back as they came."""

import json
import mmap
import re
from array import array
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

from evenfold.errors import SplitError, shortened

_SNIFFED = 1 << 16
_SIGNS = re.compile(rb'"(images|annotations|categories|licenses)"\s*:\s*\[\s*[{\]]')
_NEXT_RECORD = re.compile(rb"\}\s*\n\{")  # JSON Lines.
_SPACE = re.compile(r"\s*")
_AFTER_ITEM = re.compile(r"\s*(?:,\s*|(?=[\]}]))")
_AFTER_KEY = re.compile(r"\s*:\s*")
_decode = json.JSONDecoder().raw_decode


def looks_like_coco(path: Path) -> bool:
    """Tell from a JSON file's start, and a search for its keys, whether to read it as COCO."""
    with path.open("rb") as file:
        start = file.read(_SNIFFED)
        if not start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") or _NEXT_RECORD.search(start):
            return False
        if not _SIGNS.search(start):
            return False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
            wanted = ([b'"images"'], [b'"file_name"'], [b'"annotations"', b'"categories"'])
            return all(any(whole.find(key, 0) >= 0 for key in keys) for keys in wanted)


class Records:
    """The items of one list: where each starts and ends in the text, and its id."""

    def __init__(self) -> None:
        self.starts, self.ends = array("q"), array("q")
        self.ids: list[Any] = []


class CocoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.text = path.read_bytes().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise SplitError(f"`{path}`, line {line}, is not UTF-8", "save the file as UTF-8") from None
        self.members: dict[str, str] = {}  # The text of each top-level value, in order; empty for the two long lists.
        self.images, self.annotations = Records(), Records()
        self.file_names: list[str] = []
        self.categories: dict[Hashable, dict[str, Any]] = {}
        self._owners: list[Any] = []  # For each annotation, the id of its image.
        self._kinds: list[Any] = []  # For each annotation, its category; or a list, for a panoptic one.
        try:
            self._read_members()
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise SplitError(f"`{path}`, {where}, is not valid JSON: {error.msg}", "export it again") from None
        except RecursionError:
            raise SplitError(f"`{path}` is nested too deeply", "export it again") from None
        self.image_of = self._match_images()  # For each annotation, the place of its image.
        self.objects = self._list_objects()  # For each image, the class of each object.

    def _read_members(self) -> None:
        text = self.text
        at = self._skip(_SPACE, self._skip(_SPACE, 0) + 1)
        readers = {"images": (self.images, self._add_image), "annotations": (self.annotations, self._add_annotation)}
        while not text.startswith("}", at):
            key, at = _decode(text, at)
            start = self._skip(_AFTER_KEY, at)
            if not isinstance(key, str) or key in self.members:
                raise self._error(at, f"repeats or misspells the key `{shortened(key)}`")
            if key in readers and text.startswith("[", start):
                self.members[key], at = "", self._read_list(start, *readers[key])
            else:
                value, at = _decode(text, start)
                self.members[key] = text[start:at]
                if key == "categories":
                    self._add_categories(value, start)
            at = self._skip(_AFTER_ITEM, at)
        if text[at + 1 :].strip():
            raise json.JSONDecodeError("more follows its end", text, at + 1)

    def _skip(self, pattern: re.Pattern[str], at: int) -> int:
        if match := pattern.match(self.text, at):
            return match.end()
        raise json.JSONDecodeError("a comma, colon or bracket is missing", self.text, at)

    def _read_list(self, at: int, records: Records, add: Callable[[dict[str, Any]], None]) -> int:
        """Read items one at a time, since a million of them as dicts take gigabytes."""
        text, at = self.text, self._skip(_SPACE, at + 1)
        while not text.startswith("]", at):
            item, end = _decode(text, at)
            try:
                add(item)
            except KeyError as error:
                raise self._error(at, f"has a record without `{error.args[0]}`") from None
            except (TypeError, ValueError, AttributeError, OverflowError):
                raise self._error(at, f"has a record that is not COCO's: `{shortened(text[at:end])}`") from None
            records.starts.append(at)
            records.ends.append(end)
            records.ids.append(item.get("id"))
            at = end + 2 if text.startswith(", {", end) else self._skip(_AFTER_ITEM, end)
        return at + 1

    def _add_image(self, image: dict[str, Any]) -> None:
        hash(image["id"])
        self.file_names.append(image["file_name"].replace("\\", "/"))

    def _add_annotation(self, annotation: dict[str, Any]) -> None:
        owner, kind, box = annotation["image_id"], annotation.get("category_id"), annotation.get("bbox")
        hash((owner, kind))  # An id that is a list or an object raises here, where its place is known.
        if box and len([*map(float, box)]) < 4:
            raise ValueError(box)
        if kind is None and "caption" not in annotation:
            if "segments_info" not in annotation:
                raise KeyError("category_id")
            kind = tuple(segment["category_id"] for segment in annotation["segments_info"])
            hash(kind)
        self._owners.append(owner)
        self._kinds.append(kind)

    def _add_categories(self, categories: Any, at: int) -> None:
        try:
            self.categories = {category["id"]: category for category in categories}
        except (KeyError, TypeError):
            raise self._error(at, "has a category without an `id`") from None

    def _match_images(self) -> list[int]:
        places: dict[Hashable, int] = {}
        for place, number in enumerate(self.images.ids):
            if places.setdefault(number, place) != place:
                raise self._error(self.images.starts[place], f"has a second image with the id {number!r}")
        try:
            return [places[owner] for owner in self._owners]
        except KeyError as error:
            at = self.annotations.starts[self._owners.index(error.args[0])]
            raise self._error(
                at, f"has an annotation for the image {error.args[0]!r}, which it does not list"
            ) from None

    def _list_objects(self) -> list[list[str]]:
        names = {number: str(category.get("name", number)) for number, category in self.categories.items()}
        objects: list[list[str]] = [[] for _ in self.file_names]
        for place, (image, kind) in enumerate(zip(self.image_of, self._kinds, strict=True)):
            try:
                if isinstance(kind, tuple):
                    objects[image] += [names[each] for each in kind]
                elif kind is not None:
                    objects[image].append(names[kind])
            except KeyError as error:
                fault = f"has an annotation of the category {error.args[0]!r}, which it does not list"
                raise self._error(self.annotations.starts[place], fault) from None
        return objects

    def _error(self, at: int, fault: str) -> SplitError:
        line, column = self.text.count("\n", 0, at) + 1, at - self.text.rfind("\n", 0, at)
        return SplitError(f"`{self.path}`, line {line}, column {column}, {fault}", "correct or remove that record")
