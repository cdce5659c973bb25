"""From a folder, a `data.yaml` or a COCO file to its table."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from evenfold.errors import SplitError, listed, option
from evenfold.tables.files.readers import open_table
from evenfold.tables.files.source import Progress, Reading, Source
from evenfold.tables.files.walk import list_files
from evenfold.tables.folders.coco import find_coco_files, read_coco
from evenfold.tables.folders.coco_file import looks_like_coco
from evenfold.tables.folders.folder import OF_LABELS, Folder
from evenfold.tables.folders.label_table import LabelTable, attach_labels
from evenfold.tables.folders.lists import follow_lists
from evenfold.tables.folders.names import Name, joined
from evenfold.tables.folders.pooling import files_in_parts, gather_samples
from evenfold.tables.folders.samples import Dataset, File
from evenfold.tables.folders.voc import read_voc
from evenfold.tables.folders.yolo import Config, Yolo, follow_config, images_listed, label_place, read_yolo


def describes_images(path: Path) -> bool:
    """Say whether a file is a YOLO `data.yaml` or a COCO JSON."""
    suffix = path.suffix.lower()
    if suffix not in (".json", ".yaml", ".yml") or not path.is_file():
        return False
    return looks_like_coco(path) if suffix == ".json" else Config.read(path) is not None


def open_folder(
    path: Path, names: Sequence[str] | None, reading: Reading, progress: Progress, skip: Path | None = None
) -> Folder:
    """Open a data set in order to split it. `names` are the files under `path`, if it is a folder."""
    dataset = read_dataset(path, names, reading, skip)
    if not dataset.samples:
        raise SplitError(f"`{path}` has no files to split", "check that this is the right folder")
    parts = sorted({part for sample in dataset.samples for part in sample.parts})
    if len(parts) > 1 and not reading.resplit:
        raise SplitError(
            f"`{path}` is a split already, into {listed(parts)}",
            f"pool it and split it anew with {option('resplit', True)}, or use `check` or `adopt` on it",
        )
    tables = [Path(reading.labels)] if reading.labels else []
    reading = replace(reading, labels=str(tables[0]) if tables else None)  # `split.json` records it as text.
    return Folder(dataset, read_labels(dataset, tables, reading), reading, progress)


def read_dataset(
    path: Path, names: Sequence[str] | None, reading: Reading, skip: Path | None, known_parts: Sequence[str] = ()
) -> Dataset:
    """Read a data set, and the parts that it is in. `known_parts` are those that its `split.json` tells of."""
    if path.is_dir():
        dataset = read_layout(path, files_in_parts(list_files(path, skip) if names is None else names), reading)
    elif path.suffix.lower() == ".json":
        dataset = read_layout(path.parent, [File(path.name, Name.of(path.name), "")], reading)
    else:
        config = Config.read(path)
        assert config is not None
        root, names = _files_of(config, skip, known_parts)
        dataset = read_layout(root, files_in_parts(names), reading, config)
    if isinstance(dataset, Yolo):
        follow_config(dataset, known_parts)
    follow_lists(dataset, known_parts)
    return dataset


def read_layout(root: Path, files: Sequence[File], reading: Reading, config: Config | None = None) -> Dataset:
    """Gather files into samples, and read their labels if they are in a known layout."""
    coco_files = find_coco_files(root, files)
    if taken := set(coco_files):
        files = [file for file in files if file not in taken]
    dataset = gather_samples(root, files, trust_names=not reading.group_pattern)
    dataset.asides += coco_files
    if config:
        dataset.used.append(File(os.path.relpath(config.path.resolve(), root.resolve()), Name.of(config.path.name), ""))
    return read_yolo(dataset, config) or read_coco(dataset, coco_files) or read_voc(dataset) or dataset


def read_labels(dataset: Dataset, paths: Sequence[Path], reading: Reading) -> LabelTable | None:
    sources: list[Source] = []
    for path in paths:
        path = path.expanduser()
        if not path.exists() and (dataset.root / path).exists():
            path = dataset.root / path
        if not path.exists():
            raise SplitError(f"there is no file `{path}` for {option('labels')}", "check the path")
        if not path.is_file() or describes_images(path):
            raise SplitError(f"{option('labels')} takes a table, and `{path}` is none", "split that path itself")
        sources.append(open_table([path], Reading(**{name: getattr(reading, name) for name in OF_LABELS})))
        dataset.asides = [file for file in dataset.asides if not _is_same(dataset.root / file.source, path)]
    return attach_labels(dataset, sources) if sources else None


def _is_same(first: Path, second: Path) -> bool:
    return first.name == second.name and first.samefile(second)


def common_root(paths: Iterable[Path]) -> Path:
    """Return the nearest folder above all of these absolute paths; from the current one, if it lies in that."""
    root = Path(os.path.commonpath(list(paths)))
    return root.relative_to(Path.cwd()) if root.is_relative_to(Path.cwd()) else root


def _files_of(config: Config, skip: Path | None, known_parts: Sequence[str]) -> tuple[Path, list[str]]:
    """Return the images that a `data.yaml` names, and their labels. Nothing else near it is data."""
    places = [place for each in config.places(known_parts).values() for place in each]
    if not places:
        raise SplitError(
            f"`{config.path}` names no folder of images that exists", "correct `train`, or give the folder"
        )
    images = {Path(image).as_posix() for place in places if place.is_file() for image in images_listed(place)}
    if missing := sorted(image for image in images if not Path(image).is_file()):
        raise SplitError(f"`{config.path}` lists images that do not exist: {listed(missing, 2)}", "give the folder")
    labels = {label_place(os.path.splitext(image)[0]) + ".txt" for image in images}  # noqa: PTH122
    found = images | set(filter(os.path.isfile, labels))
    folders = {each for place in places if place.is_dir() for each in (place.as_posix(), label_place(place.as_posix()))}
    found |= {
        joined(folder, name) for folder in folders if Path(folder).is_dir() for name in list_files(Path(folder), skip)
    }
    tops = {*folders, *(path.rpartition("/")[0] for path in (*images, *labels))}
    root = common_root(map(Path, tops))
    start = len(root.absolute().as_posix().rstrip("/")) + 1
    return root, sorted(path[start:] for path in found)
