"""The files of a folder."""

import os
from pathlib import Path

MANIFEST = "split.json"
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}


def list_files(root: Path, skip: Path | None = None) -> list[str]:
    """Return sorted relative paths with `/`, leaving out hidden files, `skip` and other splits' output."""
    found: list[str] = []

    def walk(folder: Path, prefix: str, above: set[Path]) -> None:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FILES:
                    continue
                if not entry.is_dir():
                    found.append(prefix + entry.name)
                elif (real := Path(entry).resolve()) not in above and not (real / MANIFEST).exists():
                    walk(real, f"{prefix}{entry.name}/", above | {real})

    walk(root, "", {root.resolve(), *([skip.resolve()] if skip else [])})
    return sorted(found)
