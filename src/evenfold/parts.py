"""The parts of a split that is already on disk."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evenfold.core.sizes import TEST, TRAIN, UNUSED, VAL
from evenfold.disk import os_errors_refused
from evenfold.errors import SplitError, listed
from evenfold.output.staging import read_manifest
from evenfold.tables.files.source import Reading
from evenfold.tables.files.walk import MANIFEST
from evenfold.tables.opening import open_source, stem_of
from evenfold.tables.table import SomeRows, Table, find

_SPELLINGS = {TRAIN: "train|training", VAL: "val|valid|validation|dev", TEST: "test|testing|holdout"}


@dataclass(frozen=True)
class Parts:
    tables: Mapping[str, Table]
    paths: Sequence[Path]
    options: Mapping[str, Any] = field(default_factory=dict)  # From split.json.

    @property
    def roles(self) -> dict[str, Any]:
        """The columns that the split was made with, as options of `check`."""
        known = {name: self.options.get(name) for name in ("key", "group", "time", "time_format")}
        stratify = self.options.get("stratify", [])
        one_target = len(stratify) == 1 and not set("*?") & set(stratify[0]) and "tag_separator" not in self.options
        return known | {"target": stratify[0] if one_target else None}

    @property
    def notes(self) -> list[str]:
        """What the split promised that a check of these parts does not see."""
        unseen = ["its links"] * ("link" in self.options) + ["its folds"] * (
            "folds" in self.options and TRAIN in self.tables
        )
        return [f"Not checked: {' and '.join(unseen)}."] if unseen else []


def open_parts(given: Sequence[str], reading: Reading) -> Parts:
    """Open `FILE`s and `NAME=FILE`s, or one folder that holds the parts."""
    with os_errors_refused():
        if len(given) == 1 and Path(given[0]).is_dir():
            return _open_folder(Path(given[0]), reading)
        paths: dict[str, Path] = {}
        for place, each in enumerate(given):
            name, _, path = each.partition("=") if "=" in each and not Path(each).exists() else ("", "", each)
            name = name or _part_name(Path(path)) or stem_of(Path(path))
            paths[name if name not in paths else f"{name} {place + 1}"] = Path(path)
        return Parts({name: open_source([path], reading) for name, path in paths.items()}, list(paths.values()))


def _part_name(path: Path) -> str | None:
    words = re.split(r"[^a-z]+", stem_of(path).lower())
    names = [name for name, spellings in _SPELLINGS.items() if any(re.fullmatch(spellings, word) for word in words)]
    return names[0] if len(names) == 1 else None


def _open_folder(folder: Path, reading: Reading) -> Parts:
    manifest = read_manifest(folder / MANIFEST)
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    if manifest is None:
        named = [path for path in entries if _part_name(path)]
        if len(named) < 2 or len(set(map(_part_name, named))) < len(named):
            found = listed(path.name for path in entries) or "nothing"
            raise SplitError(f"`{folder}` does not hold one train and one test: it has {found}", "name the files")
        return open_parts([str(path) for path in named], reading)
    options = manifest["options"]
    if options.get("files") == "list":
        raise SplitError(f"`{folder}` holds lists of files, not the files", "use --report when splitting")
    reading = Reading(
        **{
            name: options.get(name)
            for name in ("separator", "encoding", "header", "title_lines", "quotes", "group_pattern")
        }
        | reading.given()
    )
    tops = {name.partition("/")[0] for name in manifest["files"]}
    paths = {stem_of(path): path for path in entries if path.name in tops}
    names = [name for name in manifest["sizes"] if name != UNUSED]
    if missing := [name for name in (["data"] if "column" in options else names) if name not in paths]:
        raise SplitError(f"`{folder}` lacks its part {listed(missing)}", "run the split again")
    if len(names) == 1 and "folds" in options and "time" not in options and "files" not in options:
        source = open_source([paths["data" if "column" in options else TRAIN]], reading)
        folds = _divide_by_column(source, "fold", list(map(str, range(options["folds"]))), options)
        return Parts({f"fold {fold}": table for fold, table in folds.items()}, list(paths.values()), options)
    if "column" in options:
        tables = _divide_by_column(open_source([paths["data"]], reading), options["column"], names, options)
    else:
        tables = {name: open_source([paths[name]], reading) for name in names}
    return Parts(tables, list(paths.values()), options)


def _divide_by_column(table: Table, by: str, values: Sequence[str], options: Mapping[str, Any]) -> dict[str, Table]:
    """Divide a file by one of the columns that the split added, and leave those out."""
    columns, added = table.everything(), [options.get("column"), "fold" if "folds" in options else None]
    found = columns[find(table.names, by, "column")[0]].series().cast(str)
    rest = [column for column in columns if column.name not in added]
    return {value: SomeRows(rest, (found == value).arg_true().to_numpy()) for value in values}
