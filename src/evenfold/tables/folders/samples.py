"""Samples, and the data set that they make. Each reader of a layout refines one."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from evenfold.errors import counted
from evenfold.tables.folders.names import IMAGES, Name, has_label_word, joined, portable

_NO_PARTS: frozenset[str] = frozenset()


class File(NamedTuple):
    source: str  # Its path from the root.
    name: Name  # Its path within a part.
    part: str  # The part that it is in already, if any.

    @property
    def as_named(self) -> str:
        """Its path within a part, but without the prefix that keeps it from a namesake."""
        return joined(self.name.folder, self.source.rpartition("/")[2]) if self.part else self.name.path


@dataclass(slots=True)
class Sample:
    key: str  # The main file's path within a part.
    files: list[File]  # The main file comes first. An image that only a COCO file tells of has none.
    parts: frozenset[str] = _NO_PARTS  # The parts that it is in already. More than one is a leak.
    core: str = ""
    kin: Hashable = None  # The same among samples that, by their names, may be one.
    label: File | None = None
    objects: Sequence[str] = ()  # The class of each object.
    records: Sequence[tuple[int, int]] = ()  # Which COCO files have it, and as which of their images.

    @classmethod
    def of(cls, files: list[File], core: str, kin: Hashable = None) -> "Sample":
        parts = _NO_PARTS
        for file in files:
            if file.part:
                parts |= {file.part}
        return cls(files[0].name.path, files, parts, core, kin)

    @property
    def shown(self) -> str:
        """How a message names it."""
        return self.files[0].source if self.files else self.key

    @property
    def is_image(self) -> bool:
        return self.files[0].name.extension in IMAGES

    def divided(self, mains: Sequence[File]) -> list["Sample"]:
        """Make a sample for each of `mains`. Every other file follows the one whose name is nearest its own.

        Each main file has labels of its own, so it is no side of a file that is merely numbered alike.
        """
        if len(mains) <= 1:
            self.kin = None
            return [self]
        files = {main: [main] for main in mains}
        by_stem = defaultdict(list)
        for main in mains:
            by_stem[main.name.stem].append(main)
        for file in self.files:
            if file not in files:
                files[max(by_stem.get(file.name.stem, mains), key=lambda main: _nearness(main, file))].append(file)
        return [Sample.of(each, self.core, self.key) for each in files.values()]

    def by_image(self) -> list["Sample"]:
        """Make a sample for each image, since a detector is given each with a label file of its own."""
        main, *others = self.files
        if not any(file.name.extension in IMAGES for file in others):
            return self.divided([main])
        mains = {(main.name.folder, main.name.stem): main}
        for file in others:
            name = file.name
            beside = name.folder == main.name.folder or "images" in name.folder.lower().split("/")
            if name.extension in IMAGES and beside and not has_label_word(name.stem.replace(main.name.stem, "")):
                mains.setdefault((name.folder, name.stem), file)
        return self.divided(list(mains.values()))

    def file_of_kind(self, extension: str) -> File | None:
        """Return the file with this extension whose name is nearest the main file's."""
        found = [file for file in self.files[1:] if file.name.extension == extension]
        return (
            max(found, key=lambda file: _nearness(self.files[0], file)) if len(found) > 1 else next(iter(found), None)
        )


def _nearness(main: File, file: File) -> tuple[bool, bool, bool, int]:
    ours, theirs = main.name, file.name
    steps = len(set(ours.folder.split("/")) & set(theirs.folder.split("/")))
    return ours.stem == theirs.stem, ours.stem in theirs.stem, "labels" in theirs.folder, steps


@dataclass
class Dataset:
    root: Path
    samples: list[Sample]
    asides: list[File]  # Files that belong to no sample, such as a README or a list of classes.
    notes: dict[str, str] = field(default_factory=dict)
    used: list[File] = field(default_factory=list)  # Files of no sample that were read, such as a `data.yaml`.

    format = "folder"  # The writer's name for this layout.
    has_objects = False

    def take(self, files: Iterable[File]) -> None:
        """Mark some of `asides` as read."""
        taken = dict.fromkeys(files)
        self.used += taken
        self.asides = [file for file in self.asides if file not in taken]

    def first_labels(self, extension: str, count: int) -> list[File]:
        """Return the first few files with this extension that go with an image."""
        paired = (sample for sample in self.samples if len(sample.files) > 1 and sample.is_image)
        return list(islice(filter(None, (sample.file_of_kind(extension) for sample in paired)), count))

    def pair_with_labels(self, extension: str) -> None:
        """Make a sample of each image that a trainer would load, and give it its label file if it has one."""
        self.samples = [
            each for sample in self.samples for each in (sample.by_image() if sample.is_image else [sample])
        ]
        for sample in self.samples:
            sample.label = sample.file_of_kind(extension)
        # Where labelled images have a folder to themselves, a picture outside it is a preview or a plot.
        home = "images" if all("images" in each.key.lower() for each in self.samples if each.label) else ""
        images = [sample for sample in self.samples if sample.is_image and home in sample.key.lower()]
        self.keep(images, "others", "as they are not among the images")

    def keep(self, samples: list[Sample], subject: str, why: str) -> None:
        """Go on with these samples alone, and say what was left out."""
        kept = set(map(id, samples))
        if left := [sample for sample in self.samples if id(sample) not in kept]:
            noun = "image" if all(not sample.files or sample.is_image for sample in left) else "sample"
            self.notes[subject] = f"Left out, {why}: {counted(len(left), noun)}, such as `{left[0].shown}`."
        self.samples = samples


class Match(NamedTuple):
    row: int
    file: File | None


AMBIGUOUS = Match(-1, None)


class Finder:
    """Finds the file that a list or a table names, with or without its folders and its extension."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.matches: dict[str, Match] = {}
        vague: dict[str, Match] = {}  # These count only where no file has the very name.
        for row, sample in enumerate(samples):
            for file in sample.files:
                match, name = Match(row, file), file.name
                bare = file.source[: len(file.source) - len(name.path.rpartition("/")[2]) + len(name.stem)]
                _add(self.matches, (*_endings(file.source), *_endings(bare)), match)
                _add(vague, (name.path, name.stem, name.stem.lstrip("0"), sample.core), match)
            if not sample.files:
                _add(self.matches, (*_endings(sample.key), Name.of(sample.key).stem), Match(row, None))
        self.matches = vague | self.matches
        self.matches.pop("", None)

    def find(self, text: str) -> Match | None:
        """Return the match for the longest end of a path that has one."""
        for ending in _endings(text.strip().replace("\\", "/")):
            if match := self.matches.get(ending):
                return match
        return None


def _endings(path: str) -> Iterator[str]:
    path = portable(path)
    while path:
        yield path
        path = path.partition("/")[2] if "/" in path else ""


def _add(matches: dict[str, Match], texts: Iterable[str], match: Match) -> None:
    for text in texts:
        if matches.setdefault(text, match).row != match.row:
            matches[text] = AMBIGUOUS
