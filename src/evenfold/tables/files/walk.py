"""The files of a folder, and which files an earlier split wrote."""

import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from evenfold.errors import SplitError, option

MANIFEST = "split.json"
_BESIDE_PARTS = (MANIFEST, "split.lock")
_BOOKKEEPING = re.compile(r"split\.json|split\.lock(\.old\d+)?")
_OF_FOLDS = re.compile(r"fold\d+(\.txt|\.yaml|/.+)")  # These repeat what train holds.
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


@dataclass(frozen=True)
class EarlierSplit:
    files: Collection[str]  # Relative to its folder, with `/`.
    inputs: Collection[str]  # The names of what it was made from.
    is_lists: bool  # It names the files of each part, and holds none.

    def is_data(self, name: str) -> bool:
        """Say whether a file in its folder is more than a record of the split."""
        return not _BOOKKEEPING.fullmatch(name) and not (name in self.files and _OF_FOLDS.fullmatch(name))


def earlier_split(folder: Path) -> EarlierSplit | None:
    """Return what a folder's `split.json` tells, if evenfold wrote it. Other programs use that name too."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if "evenfold" in manifest:
            given = manifest.get("options", {}) | (manifest.get("reading") or {})
            inputs = manifest.get("input", {}).get("names", ())
            return EarlierSplit({*manifest["files"], *_BESIDE_PARTS}, inputs, given.get("files") == "list")
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    return None


def list_files(root: Path, skip: Path | None = None, outputs: list[Path] | None = None) -> list[str]:
    """Return sorted relative paths with `/`, leaving out hidden files, the output folder `skip`, and other splits.

    The folders of those other splits are added to `outputs`.
    """
    found: list[str] = []
    own_output = skip.resolve() if skip else None

    def walk(folder: Path, prefix: str, above: set[Path]) -> None:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FILES:
                    continue
                if not entry.is_dir():
                    found.append(prefix + entry.name)
                elif (real := Path(entry).resolve()) == own_output:
                    _require_no_input(root / prefix / entry.name)
                elif earlier_split(real):
                    if outputs is not None:
                        outputs.append(root / prefix / entry.name)
                elif real not in above:
                    walk(real, f"{prefix}{entry.name}/", above | {real})

    walk(root, "", {root.resolve()})
    return sorted(found)


def _require_no_input(out: Path) -> None:
    """Refuse an output folder inside the input that has files of its own, which would be passed over."""
    is_ours = earlier_split(out) or any((out / name).exists() for name in (".evenfold", "split.lock"))
    if not is_ours and list_files(out):
        raise SplitError(f"the output folder `{out}` holds part of the input", f"choose another {option('out')}")
