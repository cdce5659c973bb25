"""From paths and patterns to the source that reads them. A file is passed over only on proof, and is then named."""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from evenfold.errors import SplitError, counted, listed, option
from evenfold.tables.files.formats import extension_of, format_of, require_supported, suffix_of, usual_format
from evenfold.tables.files.readers import open_table, reader_of, require_files
from evenfold.tables.files.shards import find_shards
from evenfold.tables.files.source import Progress, Reading, Source, no_progress
from evenfold.tables.files.walk import EarlierSplit, earlier_split, list_files

__all__ = ["PathLike", "open_source", "stem_of", "suffix_of"]

PathLike = str | os.PathLike[str]


def open_source(
    given: Sequence[PathLike],
    reading: Reading | None = None,
    progress: Progress = no_progress,
    skip: Path | None = None,
) -> Source:
    """Open files as one table, or a folder. `skip` is the output folder, whose parts are never input."""
    reading = replace(reading, aligned=reading.aligned or None) if reading else Reading()
    paths, outputs = _expand(given)
    if len(paths) == 1 and paths[0].is_dir():
        source = _open_folder(paths[0], list_files(paths[0], skip, outputs), reading, progress, skip)
    elif reading.aligned:
        source = _open_aligned(paths, reading, progress)
    else:
        source = _open_described(paths, reading, progress, skip) or open_table(paths, reading, progress)
    if others := [path for path in outputs if not (skip and path.resolve().is_relative_to(skip.resolve()))]:
        source.notes["outputs"] = f"Passed over what an earlier split wrote: {listed(others)}."
    return source


def stem_of(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.name.removesuffix(suffix_of(path))


def _open_folder(root: Path, names: list[str], reading: Reading, progress: Progress, skip: Path | None) -> Source:
    if found := find_shards(root, names, reading):
        shards, others = found
        source = open_table(shards, reading, progress, root)
        if others:
            source.notes["others"] = f"Passed over {counted(len(others), 'file')} beside the table: {listed(others)}."
        return source
    from evenfold.tables.folders.opening import open_folder

    if split := earlier_split(root):
        if split.is_lists:
            raise SplitError(f"`{root}` holds lists of files, not the files", "split the folder that they came from")
        names = [name for name in names if split.is_data(name)]
    return open_folder(root, names, reading, progress, skip)


def _open_described(paths: Sequence[Path], reading: Reading, progress: Progress, skip: Path | None) -> Source | None:
    """Open a data set of images by the file that describes it, if this is one."""
    if len(paths) > 1 or paths[0].suffix.lower() not in (".json", ".yaml", ".yml") or reading.format:
        return None
    from evenfold.tables.folders.opening import describes_images, open_folder

    return open_folder(paths[0], None, reading, progress, skip) if describes_images(paths[0]) else None


def _open_aligned(paths: Sequence[Path], reading: Reading, progress: Progress) -> Source:
    """A side is plain lines unless its extension says more. Each takes the options that apply to it."""
    from evenfold.tables.files.aligned import Aligned

    require_files(paths)
    sides, unused = [], reading.given().keys() - {"aligned", "format"}
    for path in paths:
        require_supported(path)
        is_plain = usual_format(path) is None or extension_of(path) == ".txt"
        name = format_of(path, reading.format or ("lines" if is_plain else None))
        own = {key: value for key, value in reading.given().items() if key in reader_of(name).takes}
        unused -= own.keys()
        sides.append(open_table([path], replace(Reading(**own), format=name), progress))
    if unused:
        raise SplitError(f"{option(min(unused))} does not apply to any of the aligned files", "leave it out")
    return Aligned(sides, reading, progress)


def _expand(given: Sequence[PathLike]) -> tuple[list[Path], list[Path]]:
    """Return each input once, and what the patterns matched of the output of earlier splits."""
    split_in = cache(earlier_split)

    def origin(path: Path) -> EarlierSplit | None:
        """Return the split that wrote a file. A part lies in its folder, or one below for a fold."""
        path = path.absolute()
        found = ((split_in(folder), path.relative_to(folder).as_posix()) for folder in path.parents[:2])
        return next((split for split, name in found if split and name in split.files), None)

    paths: dict[Path, Path] = {}
    outputs = []
    for path in (Path(each).expanduser() for each in given):
        matches = [path] if path.exists() else _matches(path)
        # A pattern that matches nothing but output was aimed at it.
        kept = [match for match in matches if not origin(match)] or matches
        outputs += sorted(set(matches).difference(kept))
        for match in kept:
            paths.setdefault(match.resolve(), match)

    originals = {path.name: path for path in paths.values() if not origin(path)}
    for path in paths.values():
        if (split := origin(path)) and (again := originals.keys() & split.inputs):
            raise SplitError(
                f"`{path}` was split from `{originals[min(again)]}`, so its rows would count twice",
                "leave it out; a pattern in quotes passes over the output of splits",
            )
    return list(paths.values()), outputs


def _matches(pattern: Path) -> list[Path]:
    matches = sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207  (it may be absolute)
    if "**" in pattern.parts:  # What the folders hold has been matched already.
        matches = [match for match in matches if not match.is_dir()] or matches
    if not matches:
        raise SplitError(f"there is no file `{pattern}`", "check the path")
    return matches
