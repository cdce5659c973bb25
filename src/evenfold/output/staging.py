"""The output folder. New files are staged inside it and then swapped in by a few renames.

Once `split.json` is in the stage the swap is certain: if this run dies, the next one finishes it.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from evenfold.disk import guarded
from evenfold.errors import SplitError, listed, option
from evenfold.tables.files.walk import MANIFEST

FORMAT = 1
LOCK = "split.lock"


def read_manifest(path: Path) -> dict[str, Any] | None:
    """Return a `split.json`, or None if there is none that evenfold wrote."""
    try:
        manifest = json.loads(path.read_bytes())
        newer = manifest["format"] > FORMAT and "evenfold" in manifest
        valid = newer or ("evenfold" in manifest and all(map(_stays_inside, manifest["files"].keys())))
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return None
    if newer:
        raise SplitError(f"`{path}` was written by a later release", "upgrade evenfold")
    return manifest if valid else None


def _stays_inside(name: str) -> bool:
    kinds = (PurePosixPath(name), Path(name))
    return not any(path.anchor or ".." in path.parts or not path.parts for path in kinds)


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.stage = path, path / ".evenfold"
        self.new = self.stage / "new"
        self.earlier: dict[str, Any] | None = None

    @contextmanager
    def opened(self) -> Iterator["OutputFolder"]:
        """Hold the folder against other runs. If this run fails, all is left as it was found."""
        if self.path.exists() and not self.path.is_dir():
            raise SplitError(f"`{self.path}` is a file", f"give a folder for {option('out')}")
        made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        try:
            with guarded(self.stage):
                try:
                    self._finish()
                    self.earlier = read_manifest(self.path / MANIFEST)
                    yield self
                finally:
                    self._finish()
        finally:
            with suppress(OSError):
                for folder in made:
                    folder.rmdir()

    @property
    def owned(self) -> Collection[str]:
        return [*self.earlier["files"], MANIFEST] if self.earlier else ()

    def state(self) -> str:
        """Say whether the earlier output is "whole", lacks a file ("partial") or was "edited"."""
        found = self._sizes(self.path, self.earlier["files"] if self.earlier else ())
        if self.earlier is None or found == self.earlier["files"]:
            return "whole"
        return "partial" if found.items() <= self.earlier["files"].items() else "edited"

    def check_room(self, names: Sequence[str], inputs: Sequence[Path], force: bool) -> None:
        """Refuse to replace the input, or without `force` a file that is not from an earlier split."""
        tops = {name.partition("/")[0] for name in (*names, *self.owned)}
        for path in map(Path.resolve, inputs):
            if path == self.path.resolve() or any(path.is_relative_to((self.path / top).resolve()) for top in tops):
                raise SplitError(f"the output would replace the input `{path}`", f"choose another {option('out')}")
        owned, ours = set(self.owned), {name.partition("/")[0] for name in self.owned}
        present = {top for top in (*tops, MANIFEST) if os.path.lexists(self.path / top)}
        folders = [
            top for top in sorted(present - ours) if (self.path / top).is_dir() and any((self.path / top).iterdir())
        ]
        files = [name for name in (*names, MANIFEST) if name.partition("/")[0] in present and name not in owned]
        files = [name for name in files if os.path.lexists(self.path / name)]
        if folders or (files and not force):
            raise SplitError(
                f"`{self.path}` already has {listed(folders or files)}, which evenfold did not write",
                f"move that away or choose another {option('out')}"
                + ("" if folders or (self.path / LOCK).exists() else f", or use {option('force')}"),
            )

    def prepare(self, names: Sequence[str]) -> Path:
        """Return the empty folder to write these files in."""
        for parent in {"", *(name.rpartition("/")[0] for name in names)}:
            (self.new / parent).mkdir(parents=True, exist_ok=True)
        return self.new

    @contextmanager
    def committing(self, manifest: dict[str, Any], names: Sequence[str]) -> Iterator[None]:
        """Add the files to the manifest; unless the body fails, the staged files then become the output."""
        manifest["files"] = self._sizes(self.new, names)
        draft = self.stage / "draft.json"
        draft.write_bytes(json.dumps(manifest, indent=2).encode() + b"\n")
        yield
        draft.replace(self.new / MANIFEST)
        self._finish()  # If Ctrl-C stops this, `opened` takes it up again.

    def _finish(self) -> None:
        """Complete a swap that is certain, and clear the stage. Any step can be taken again after a kill."""
        if (self.new / MANIFEST).exists():
            retired, current = self.stage / "retired.json", self.path / MANIFEST
            old = read_manifest(retired) or read_manifest(current)
            leaving = self._wholly_owned(set(old["files"])) if old else []
            if current.exists():
                current.replace(retired)
            for number, path in enumerate(leaving):
                path.replace(self.stage / f"old-{os.getpid()}-{number}")
            retired.unlink(missing_ok=True)
            for entry in sorted(self.new.iterdir(), key=lambda entry: entry.name == MANIFEST):
                _move(entry, self.path / entry.name)
        if self.stage.exists():
            shutil.rmtree(self.stage)

    def _wholly_owned(self, names: set[str]) -> list[Path]:
        """Return the fewest paths that cover these files and nothing else."""
        folders = {
            str(parent)
            for name in {name.rpartition("/")[0] for name in names}
            for parent in (Path(name).as_posix(), *PurePosixPath(name).parents)
        }

        def cover(folder: Path, prefix: str) -> tuple[list[Path], bool]:
            found, whole = [], True
            for entry in list(os.scandir(folder)):
                name = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    inner, all_ours = cover(Path(entry), name + "/") if name in folders else ([], False)
                else:
                    inner, all_ours = [], name in names
                found += [Path(entry)] if all_ours else inner
                whole &= all_ours
            return found, whole

        return cover(self.path, "")[0]

    @staticmethod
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
