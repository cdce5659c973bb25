"""The output folder. New files are staged inside it and then swapped in by a few renames.

The old files are first moved aside. Once `split.json` is in the stage the swap is certain: if this run dies, the next
one finishes it. Until then, a failure or the next run puts the old files back.
"""

import json
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from evenfold.core.arrays import threaded
from evenfold.disk import checksum, guarded, is_same_file
from evenfold.errors import SplitError, listed, option
from evenfold.tables.files.walk import MANIFEST

FORMAT = 1
LOCK = "split.lock"

Manifest = dict[str, Any]  # What `split.json` holds.

_FIELDS = {"sizes": dict, "files": dict, "options": dict, "input": dict, "notes": list}


def read_manifest(path: Path) -> Manifest | None:
    """Return a `split.json`, or None if there is none that evenfold wrote."""
    try:
        manifest = json.loads(path.read_bytes())
        if "evenfold" not in manifest:
            return None
        is_newer = manifest["format"] > FORMAT
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return None
    if is_newer:
        raise SplitError(f"`{path}` was written by a later release", "upgrade evenfold")
    if broken := [name for name, kind in _FIELDS.items() if not isinstance(manifest.get(name), kind)]:
        raise SplitError(
            f"`{path}` is damaged: it lacks {listed(broken)}",
            f"restore it, or move it and the parts away and split again; leave any {LOCK} where it is",
        )
    return manifest if all(map(_stays_inside, manifest["files"])) else None


def _stays_inside(name: str) -> bool:
    kinds = (PurePosixPath(name), Path(name))
    return not any(path.anchor or ".." in path.parts or not path.parts for path in kinds)


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.stage = path, path / ".evenfold"
        self.new, self.old = self.stage / "new", self.stage / "old"
        self.earlier: Manifest | None = None

    @contextmanager
    def opened(self) -> Iterator["OutputFolder"]:
        """Hold the folder against other runs. If this run fails, all is left as it was found."""
        if self.path.exists() and not self.path.is_dir():
            raise SplitError(f"`{self.path}` is a file", f"give a folder for {option('out')}")
        made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        try:
            with guarded(self.stage):
                try:
                    self._settle()
                    self.earlier = read_manifest(self.path / MANIFEST)
                    yield self
                finally:
                    self._settle()
        finally:
            with suppress(OSError):
                for folder in made:
                    folder.rmdir()

    @property
    def owned(self) -> Collection[str]:
        return [*self.earlier["files"], MANIFEST] if self.earlier else ()

    def survey(self) -> tuple[list[str], bool]:
        """Return the earlier split's files that were edited since, and whether all are there in full."""
        if self.earlier is None:
            return [], True
        sizes, checksums = self.earlier["files"], self.earlier.get("checksums", {})
        found, is_linked = _sizes(self.path, sizes), self.earlier["options"].get("files") == "hardlink"

        def is_edited(name: str) -> bool:
            if found[name] != sizes[name]:
                return not is_linked  # A hard link changes with the input, which keeps the edit.
            return name in checksums and checksum(self.path / name) != checksums[name]

        return list(filter(is_edited, found)), found == sizes

    def check_room(self, names: Sequence[str], inputs: Sequence[Path], force: bool) -> None:
        """Refuse to replace the input, or without `force` a file that is not from an earlier split."""
        tops = {name.partition("/")[0] for name in (*names, *self.owned, MANIFEST)}
        present = {top for top in tops if os.path.lexists(self.path / top)}
        self._check_inputs_safe(inputs, tops, present)
        ours = {name.partition("/")[0] for name in self.owned}
        folders = [top for top in sorted(present - ours) if any(map(Path.is_file, (self.path / top).rglob("*")))]
        files = self._in_the_way(names)
        if folders or (files and not force):
            may_force = not folders and not (self.path / LOCK).exists()
            raise SplitError(
                f"`{self.path}` already has {listed(folders or files)}, which evenfold did not write",
                f"move that away or choose another {option('out')}"
                + (f", or use {option('force')}" if may_force else ""),
            )

    def prepare(self, names: Sequence[str]) -> Path:
        """Return the empty folder to write these files in."""
        for parent in {"", *(name.rpartition("/")[0] for name in names)}:
            (self.new / parent).mkdir(parents=True, exist_ok=True)
        return self.new

    def commit(self, manifest: Manifest, names: Sequence[str], summed: bool, last_step: Callable[[], None]) -> None:
        """Add the staged files to the manifest, and make them the output.

        With `summed`, their checksums are recorded too. `last_step` runs once only its own failure could stop the swap.
        """
        manifest["files"] = _sizes(self.new, names)
        if summed:
            manifest["checksums"] = dict(zip(names, threaded(checksum, map(self.new.joinpath, names)), strict=True))
        leaving = [*self._wholly_owned(set(self.owned)), *self._in_the_way(names)]
        for name in sorted(leaving, key=lambda name: name != MANIFEST):
            (self.old / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                (self.path / name).replace(self.old / name)
            except PermissionError as error:
                raise SplitError(
                    f"`{self.path / name}` cannot be replaced: {error.strerror or error}",
                    "close any program that has it open, and run again; nothing was changed",
                ) from error
        last_step()
        draft = self.stage / "draft.json"
        draft.write_bytes(json.dumps(manifest, indent=2).encode() + b"\n")
        draft.replace(self.new / MANIFEST)
        self._settle()  # If Ctrl-C stops this, `opened` takes it up again.

    def _settle(self) -> None:
        """Complete a swap that is certain, or undo one that is not. Any step can be taken again after a kill."""
        is_certain = (self.new / MANIFEST).exists()
        if is_certain and self.old.exists():
            self.old.replace(self.stage / "retired")
        if (arriving := self.new if is_certain else self.old).exists():
            for entry in sorted(arriving.iterdir(), key=lambda entry: entry.name == MANIFEST):
                _move(entry, self.path / entry.name)
        if self.stage.exists():
            shutil.rmtree(self.stage)

    def _check_inputs_safe(self, inputs: Sequence[Path], tops: Collection[str], present: Collection[str]) -> None:
        """Names that differ in case alone are one file on many disks, so they count as one on all."""
        folded = {top.casefold() for top in tops}
        paths = {*map(Path.resolve, inputs)}
        for path in sorted({*paths, *(parent for each in paths for parent in each.parents)}):
            is_output = is_same_file(path.parent, self.path) and path.name.casefold() in folded
            is_linked = any(is_same_file(path, self.path / top) for top in present)
            if is_output or is_linked or (path in paths and is_same_file(path, self.path)):
                raise SplitError(f"the output would replace the input `{path}`", f"choose another {option('out')}")

    def _in_the_way(self, names: Sequence[str]) -> list[str]:
        """Return those of these files, and of `split.json`, that exist and that the earlier split does not own."""
        owned, base = set(self.owned), f"{self.path}{os.sep}"
        tops = {top for top in {name.partition("/")[0] for name in (*names, MANIFEST)} if os.path.lexists(base + top)}
        unowned = (name for name in (*names, MANIFEST) if name.partition("/")[0] in tops and name not in owned)
        return [name for name in unowned if os.path.lexists(base + name)]

    def _wholly_owned(self, names: set[str]) -> list[str]:
        """Return the fewest paths that cover these files, the empty folders among them, and nothing else."""
        tops = {name.partition("/")[0] for name in names}

        def cover(prefix: str) -> tuple[list[str], bool]:
            found, whole = [], True
            for entry in list(os.scandir(self.path / prefix)):
                name = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    inner, all_ours = cover(name + "/") if prefix or name in tops else ([], False)
                else:
                    inner, all_ours = [], name in names
                found += [name] if all_ours else inner
                whole &= all_ours
            return found, whole

        return cover("")[0]


def _sizes(folder: Path, names: Collection[str]) -> dict[str, int]:
    sizes, base = {}, f"{folder}{os.sep}"
    for name in names:
        with suppress(FileNotFoundError):
            sizes[name] = os.lstat(base + name).st_size
    return sizes


def _move(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink() and target.is_dir():
        for entry in source.iterdir():
            _move(entry, target / entry.name)
    else:
        source.replace(target)
