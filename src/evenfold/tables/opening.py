"""From paths and patterns to the source that reads them. A new format is added to `_FORMATS`."""

import glob
import os
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from evenfold.errors import SplitError
from evenfold.tables.files.source import Progress, Reading, Source, no_progress
from evenfold.tables.files.streams import COMPRESSIONS
from evenfold.tables.files.walk import list_files

_DELIMITED, _JSON_LINES, _PARQUET = ("delimited", "Delimited"), ("json_lines", "JsonLines"), ("parquet", "Parquet")
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".data", ".dat"), _DELIMITED),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _JSON_LINES),
    **dict.fromkeys((".parquet", ".pq"), _PARQUET),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), ("feather", "Feather")),
    ".xlsx": ("excel", "Excel"),
}
_BESIDE_TABLES = re.compile(r"(^|/)(_|readme|licen[cs]e)|\.md$", re.IGNORECASE)  # Such as Spark's `_SUCCESS`.

PathLike = str | os.PathLike[str]


def open_source(
    given: Sequence[PathLike],
    reading: Reading | None = None,
    progress: Progress = no_progress,
    skip: Path | None = None,
) -> Source:
    """Open files as one table, or a folder. `skip` is the output folder, which is never input."""
    reading = reading or Reading()
    paths = list(dict.fromkeys(path for each in given for path in _expand(each, skip)))
    if len(paths) == 1 and paths[0].is_dir():
        root, names = paths[0], list_files(paths[0], skip)
        tables = [name for name in names if not _BESIDE_TABLES.search(name)]
        if tables and all(name.lower().endswith((".parquet", ".pq")) for name in tables) and not reading.files:
            return _load(_PARQUET)([root / name for name in tables], ".parquet", reading, progress, root)
        from evenfold.tables.folders.opening import open_folder

        return open_folder(root, names, reading, progress, skip)
    if len(paths) == 1 and paths[0].suffix.lower() in (".json", ".yaml", ".yml") and not reading.format:
        from evenfold.tables.folders.opening import describes_images, open_folder

        if describes_images(paths[0]):
            return open_folder(paths[0], None, reading, progress, skip)
    for path in (path for path in paths if not path.is_file()):
        raise SplitError(f"`{path}` is not a plain file", "give files, or one folder; a pipe cannot be read twice")
    suffixes = [suffix_of(path) for path in paths]
    kinds = [_FORMATS.get("." + suffix.lower().split(".")[1]) if suffix else None for suffix in suffixes]
    for path, suffix, kind in zip(paths, suffixes, kinds, strict=True):
        if kind is None or (suffix.count(".") > 1 and kind not in (_DELIMITED, _JSON_LINES)):
            raise SplitError(f"the format of `{path}` is not known", f"the extensions read are {' '.join(_FORMATS)}")
        if kind != kinds[0]:
            raise SplitError(f"`{path}` and `{paths[0]}` are in different formats", "convert one of them")
    return _load(kinds[0])(paths, suffixes[0], reading, progress)  # type: ignore[arg-type]


def suffix_of(path: Path) -> str:
    """Return `.csv`, or `.csv.gz`."""
    return Path(path.stem).suffix + path.suffix if path.suffix.lower() in COMPRESSIONS else path.suffix


def stem_of(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.name.removesuffix(suffix_of(path))


def _load(kind: tuple[str, str]) -> type:
    return getattr(import_module(f"evenfold.tables.files.{kind[0]}"), kind[1])


def _expand(given: PathLike, skip: Path | None) -> list[Path]:
    path = Path(given).expanduser()
    if path.exists():
        return [path]
    matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207  (the pattern may be absolute)
    matches = [match for match in matches if skip is None or match.resolve().parent != skip.resolve()] or matches
    if not matches:
        raise SplitError(f"there is no file `{path}`", "check the path")
    return matches
