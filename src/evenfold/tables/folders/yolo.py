"""YOLO: a text file of objects for each image, and a `data.yaml` that names the classes and the parts."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evenfold.core.sizes import TEST, TRAIN, VAL
from evenfold.errors import SplitError, shortened
from evenfold.tables.folders.lists import read_lines, rows_listed, set_parts
from evenfold.tables.folders.samples import Dataset, File, Finder

PLACES = (TRAIN, VAL, TEST, "valid", "validation", "minival", "path", "download")  # Keys that say where images are.
_MOST_CLASSES = 100_000
_SNIFFED = 50  # Label files that tell whether a folder without a `data.yaml` is YOLO's.
_SLACK = 0.01  # Ultralytics drops an image whose box lies further outside it than this.


@dataclass(frozen=True)
class Config:
    path: Path
    settings: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Config | None":
        """Return None for a YAML file that is about something else."""
        import yaml

        try:
            settings = yaml.safe_load(path.read_bytes())
        except (yaml.YAMLError, RecursionError) as error:
            if b"names" not in path.read_bytes():
                return None
            line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
            raise SplitError(f"`{path}`, line {line}, is not valid YAML", "correct it") from None
        is_ours = isinstance(settings, dict) and ("names" in settings or {"nc", TRAIN} <= settings.keys())
        return cls(path, settings) if is_ours else None

    @property
    def names(self) -> list[str]:
        names, count = self.settings.get("names"), self.settings.get("nc")
        if isinstance(names, dict) and set(map(str, names)) == set(map(str, range(len(names)))):
            names = [names[number] for number in sorted(names, key=int)]
        if isinstance(names, list) and names and not any(isinstance(name, list | dict) for name in names):
            return list(map(str, names))
        if names is None and isinstance(count, int) and count <= _MOST_CLASSES:
            return list(map(str, range(count)))
        raise SplitError(f"`names` in `{self.path}` does not number the classes from 0", "write names: [cat, dog]")

    def places(self, known_parts: Sequence[str] = ()) -> dict[str, list[Path]]:
        """Return the folders and lists of images that the file names for each part, as far as they exist."""
        lists = {part: self._locate(f"{part}.txt") for part in known_parts}
        if lists and all(lists.values()):  # With folds, the file names one fold's sides, and not the parts.
            return {part: [path] for part, path in lists.items() if path}
        found: dict[str, list[Path]] = {}
        for key in (TRAIN, VAL, "valid", "validation", TEST):
            given = self.settings.get(key) or []
            paths = map(self._locate, given if isinstance(given, list) else [given])
            found.setdefault(VAL if key in ("valid", "validation") else key, []).extend(filter(None, paths))
        return {part: paths for part, paths in found.items() if paths}

    def _locate(self, entry: object) -> Path | None:
        here, top = self.path.parent, self.settings.get("path")
        top, text = (each.replace("\\", "/") if isinstance(each, str) else "" for each in (top, entry))
        if not text:
            return None
        # Roboflow writes `../train` for a folder beside the file, and `path` is often another machine's.
        tries = (here / top / text, here / text.removeprefix("../"), here / text, Path(top, text))
        return next((Path(os.path.abspath(path)) for path in tries if path.exists()), None)  # noqa: PTH100


def images_listed(path: Path) -> list[str]:
    """Return the paths in a list of images. A relative one starts at the list."""
    return [os.path.normpath(path.parent / line.replace("\\", "/")) for line in read_lines(path)]


def label_place(image: str) -> str:
    """Return where Ultralytics looks for the labels of an image, or of a folder of them, but for the extension."""
    before, step, after = f"/{image}/".rpartition("/images/")
    return (f"{before}/labels/{after}" if step else after)[1:-1]


@dataclass
class Yolo(Dataset):
    config: Config | None = None
    names: Sequence[str] = ()

    format = "yolo"
    has_objects = True


def read_yolo(dataset: Dataset, config: Config | None) -> Yolo | None:
    """Read the labels, or return None if the data set is not YOLO's."""
    labels = dataset.first_labels("txt", 20 * _SNIFFED)  # Most may be empty.
    if not labels and config is None:
        return None
    config = config or _find_config(dataset)
    if config is None and not _look_like_labels(dataset.root, labels):
        return None
    yolo = Yolo(**vars(dataset), config=config)
    yolo.pair_with_labels("txt")
    names = config.names if config else _read_names(yolo)
    base = f"{yolo.root}{os.sep}"
    classes: dict[str, str] = {}
    for sample in yolo.samples:
        if sample.label:
            sample.objects = list(_read_objects(base + sample.label.source, names, classes))
    yolo.names = names or list(map(str, range(1 + max(map(int, classes.values()), default=0))))
    if names is None:
        yolo.notes["names"] = "No `data.yaml` or `classes.txt` names the classes, so they go by their numbers."
    return yolo


def _find_config(dataset: Dataset) -> Config | None:
    files = [file for file in dataset.asides if file.name.extension in ("yaml", "yml")]
    for file in sorted(files, key=lambda file: (file.source.count("/"), file.name.stem != "data")):
        if config := Config.read(dataset.root / file.source):
            dataset.take([file])
            return config
    return None


def _read_names(dataset: Dataset) -> list[str] | None:
    files = [
        file
        for file in dataset.asides
        if file.name.extension in ("names", "labels") or file.source.lower().endswith("classes.txt")
    ]
    dataset.take(files)
    return (read_lines(dataset.root / files[0].source) or None) if files else None


def _look_like_labels(root: Path, files: Sequence[File]) -> bool:
    """Text beside an image may be a caption, or boxes in another format. Most files must be YOLO's."""
    verdicts: list[bool] = []
    for file in files:
        if lines := read_lines(root / file.source):
            fields = lines[0].split()
            verdicts.append(fields[0].partition(".")[0].isdecimal() and _fault(fields) is None)
        if len(verdicts) == _SNIFFED:
            break
    return 2 * sum(verdicts) > len(verdicts)


def _read_objects(path: str, names: Sequence[str] | None, classes: dict[str, str]) -> Iterator[str]:
    """Yield the class of each object. `classes` remembers what each first field has meant."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (a Path for each file is slow)
        text = file.read().decode("utf-8-sig", "replace")
    for number, line in enumerate(text.splitlines(), 1):
        if not (fields := line.split()):
            continue
        fault = _fault(fields)
        if fault is None and fields[0] not in classes:
            code, count = float(fields[0]), len(names) if names else _MOST_CLASSES
            if code.is_integer() and 0 <= code < count:
                classes[fields[0]] = names[int(code)] if names else str(int(code))
            else:
                fault = f"has the class {fields[0]}, and classes are numbered from 0 to {count - 1}"
        if fault:
            raise SplitError(
                f"`{path}`, line {number}, {fault}: `{shortened(line)}`",
                "a YOLO label is a class number, then a box or a polygon in shares of the image: 0 0.5 0.5 0.2 0.1",
            )
        yield classes[fields[0]]


def _fault(fields: Sequence[str]) -> str | None:
    if len(fields) < 5 or len(fields) == 6:
        return f"has {len(fields)} values, where a box has 5"
    try:
        _, x, y, width, height, *_ = map(float, fields)
    except ValueError:
        return "has a value that is no number"
    low, high = -_SLACK, 1 + _SLACK
    inside = low <= x <= high and low <= y <= high and low <= width <= high and low <= height <= high
    return None if inside else "has a coordinate outside 0 to 1"


def follow_config(yolo: Yolo, known_parts: Sequence[str]) -> None:
    """Take the samples' parts from the `data.yaml`. Its lists outrank the names of folders."""
    places = yolo.config.places(known_parts) if yolo.config else {}
    has_lists = any(path.is_file() for paths in places.values() for path in paths)
    if not has_lists and (len(set(map(tuple, places.values()))) < 2 or any(each.parts for each in yolo.samples)):
        return
    finder, top = Finder(yolo.samples), Path(os.path.abspath(yolo.root))  # noqa: PTH100

    def rows_in(place: Path) -> list[int]:
        if place.is_file():
            return rows_listed(finder, images_listed(place))
        start = place.relative_to(top).as_posix() + "/" if place.is_relative_to(top) else "/"
        return [row for row, sample in enumerate(yolo.samples) if sample.shown.startswith(start)]

    rows = {part: [row for place in paths for row in rows_in(place)] for part, paths in places.items()}
    set_parts(yolo, rows, known_parts)
