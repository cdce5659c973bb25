"""The parts of a split that is made already: files, a split's folder, or one table with a column of part names."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.core.sizes import TEST, TRAIN, UNUSED, VAL
from evenfold.disk import os_errors_refused
from evenfold.errors import SplitError, listed, option
from evenfold.output.staging import read_manifest
from evenfold.tables.files.formats import suffix_of
from evenfold.tables.files.source import Reading, Source
from evenfold.tables.files.walk import MANIFEST
from evenfold.tables.opening import open_source, stem_of
from evenfold.tables.table import SomeRows, Table, find
from evenfold.values.classes import sort_classes
from evenfold.values.column import Column, factorize

T = TypeVar("T")

_SPELLINGS = {TRAIN: "train|training", VAL: "val|valid|validation|dev", TEST: "test|testing|holdout"}
_RANKS = {TRAIN: 0, VAL: 1, None: 2, TEST: 3}
_REMEMBERED = (
    "format",
    "aligned",
    "separator",
    "encoding",
    "header",
    "title_lines",
    "quotes",
    "group_pattern",
    "labels",
)
_FLAGS = (["false", "true"], ["0", "1"], ["0.0", "1.0"], ["no", "yes"], ["n", "y"])
_FOLD = "fold"  # The column that a split adds to train.
_MOST_PARTS = 200  # A column with more values does not name parts.


@dataclass(frozen=True)
class Parts:
    tables: Mapping[str, Table]  # Train first and test last.
    paths: Sequence[Path] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # From split.json.
    of_files: Mapping[str, Any] = field(default_factory=dict)  # The key, group and class of a data set of files.
    unused: Table | None = None  # Rows that are in no part.
    fold_column: str | None = None  # The column of train that a split added to number its folds.
    fold_files: Sequence[
        Mapping[str, Table]
    ] = ()  # For folds that have files of their own, `fold0/train` and `fold0/val`.
    whole: Table | None = None  # The one table that holds all parts, if there is one,
    rows: Mapping[str, IntArray] = field(default_factory=dict)  # and each part's rows in it.

    @property
    def roles(self) -> dict[str, Any]:
        """The ids that the split was made with."""
        return {name: self.implied.get(name) for name in ("key", "group")}

    @property
    def implied(self) -> dict[str, Any]:
        """The options of a check that go without saying."""
        return {**self.of_files, **self.options}

    @property
    def sources(self) -> Mapping[str, Table]:
        """What the parts were read from, by the name that a copy would get."""
        return self.tables if self.whole is None else {"data": self.whole}

    @property
    def order(self) -> IntArray | None:
        """If the parts were one table, its rows as they come in the parts, with the unused ones last."""
        return np.concatenate(list(self.rows.values())) if self.rows else None

    @property
    def added(self) -> list[str]:
        """The columns that a split wrote beside the data."""
        return [self.fold_column] if self.fold_column else []

    @cached_property
    def folds(self) -> IntArray | None:
        """The fold of each row of train, if a column tells it."""
        if self.fold_column is None:
            return None
        train = self.tables[TRAIN]
        return _classes(train.read(find(train.names, self.fold_column, "folds"))[1][0])[0]


def in_order(parts: Mapping[str, T]) -> dict[str, T]:
    """Put train first, val second and test last, however they are spelled. Other parts keep their order."""
    if not any(_usual_name(name) in (TRAIN, TEST) for name in parts):
        return dict(parts)
    return {name: parts[name] for name in sorted(parts, key=lambda name: _RANKS[_usual_name(name)])}


def open_parts(given: Sequence[str | os.PathLike[str]], reading: Reading) -> Parts:
    """Open `FILE`s and `NAME=FILE`s, or one folder that holds the parts."""
    with os_errors_refused():
        if len(given) == 1 and (Path(given[0]).is_dir() or Path(given[0]).suffix in (".yaml", ".yml")):
            return _open_folder(Path(given[0]), reading)
        paths: dict[str, Path] = {}
        for place, each in enumerate(map(str, given)):
            name, _, path = each.partition("=") if "=" in each and not Path(each).exists() else ("", "", each)
            name = name or _usual_name(stem_of(Path(path))) or stem_of(Path(path))
            paths[name if name not in paths else f"{name} {place + 1}"] = Path(path)
        return open_named(paths, reading)


def open_named(paths: Mapping[str, Path], reading: Reading) -> Parts:
    """Open a file or a folder for each part."""
    with os_errors_refused():
        if not all(path.is_file() and path.suffix != ".json" for path in paths.values()) and (
            found := _of_files(paths, reading)
        ):
            return found
        tables = {name: open_source([path], reading) for name, path in in_order(paths).items()}
    return Parts(tables, list(paths.values()))


def divide(table: Table, by: str) -> Parts:
    """Take the parts out of one table, whose column `by` names the part of each row. That column is left out."""
    place = find(table.all_names(), by, "part")[0]
    columns = table.everything()
    codes, labels = _classes(columns[place])
    if len(labels) > _MOST_PARTS:
        raise SplitError(
            f"`{by}` has {len(labels):,} different values, too many to be parts",
            f"give {option('part')} the column that holds names such as train and test",
        )
    rest = [column for column in columns if column is not columns[place]]
    if not rest:
        raise SplitError(f"the table has no column beside `{by}`", "check that this is the right input")
    named = {str(label): code for code, label in enumerate(labels) if label not in (None, UNUSED)}
    rows = _train_first({name: (codes == code).nonzero()[0] for name, code in named.items()}, str(by))
    unused = np.isin(codes, list(named.values()), invert=True).nonzero()[0]
    tables = {name: SomeRows(rest, each) for name, each in rows.items()}
    return Parts(
        tables, unused=SomeRows(rest, unused) if len(unused) else None, whole=table, rows=rows | {UNUSED: unused}
    )


def _train_first(rows: Mapping[str, IntArray], column: str) -> dict[str, IntArray]:
    """Order the parts that a column names. Its values come sorted, which says nothing about which is fitted on."""
    names = list(rows)
    if [name.lower() for name in names] in _FLAGS:
        names = names[::-1] if _usual_name(column) == TRAIN else names
    elif TRAIN not in map(_usual_name, names) and not all(re.fullmatch(r"[-\d.]+", name) for name in names):
        others = [name for name in names if _usual_name(name) != TEST] or names
        largest = max(others, key=lambda name: len(rows[name]))
        return {largest: rows[largest]} | in_order(rows)
    return in_order({name: rows[name] for name in names})


def _classes(column: Column) -> tuple[IntArray, list[object]]:
    codes, distinct = factorize(column.arrow)
    of_value, labels = sort_classes(distinct)
    return of_value[codes], labels


def _usual_name(text: str) -> str | None:
    """Return train, val or test, if the text has a word for just one of them."""
    words = re.split(r"[^a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())
    names = [name for name, spellings in _SPELLINGS.items() if any(re.fullmatch(spellings, word) for word in words)]
    return names[0] if len(names) == 1 else None


def _open_folder(folder: Path, reading: Reading) -> Parts:
    if folder.is_dir() and (manifest := read_manifest(folder / MANIFEST)) is not None:
        return _open_own(folder, manifest, reading)
    if found := _of_files(folder, reading):
        return found
    if not folder.is_dir():
        raise SplitError(f"`{folder}` does not name a train and a val or test", "give the data set's folder")
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    named = [(name, path) for path in entries if (name := _usual_name(stem_of(path)))]
    if len(named) < 2 or len(dict(named)) < len(named):
        held = listed(path.name for path in entries) or "nothing"
        raise SplitError(f"`{folder}` does not hold one train and one test: it has {held}", "name the files")
    return open_named(dict(named), reading)


def _of_files(
    given: Path | Mapping[str, Path], reading: Reading, manifest: Mapping[str, Any] | None = None
) -> Parts | None:
    """Open the parts of a data set of images or other files, if this is one."""
    from evenfold.tables.folders.existing import open_parts_of

    if (tables := open_parts_of(given, reading, manifest)) is None:
        return None
    paths = [given] if isinstance(given, Path) else list(given.values())
    first, *_ = in_order(tables).values()
    options, fold_column = manifest["options"] if manifest else {}, None if first.folds is None else _FOLD
    return Parts(in_order(tables), paths, options, first.implied, fold_column=fold_column)


def _open_own(folder: Path, manifest: Mapping[str, Any], reading: Reading) -> Parts:
    """Open a folder that evenfold wrote, as its split.json describes it."""
    options, sizes = manifest.get("options"), manifest.get("sizes")
    if not isinstance(options, dict) or not isinstance(sizes, dict) or TRAIN not in sizes:
        raise SplitError(f"`{folder / MANIFEST}` is damaged", "run the split again, or name the parts' files")
    stored = options | (manifest.get("reading") or {})
    reading = Reading(**{name: stored.get(name) for name in _REMEMBERED} | reading.given())
    of_files = "files" in options or "path" in str(options.get("key"))
    if of_files and (found := _of_files(folder, reading, manifest)):
        return replace(found, fold_files=list(_folds_of_files(folder, reading)))
    if options.get("files") == "list":
        raise SplitError(f"`{folder}` holds lists of files, not the files", "use --report when splitting")

    def open_part(name: str) -> Source:
        """A part is one file, a folder of Parquet files, or a file for each side of aligned text."""
        files = [file for file in manifest["files"] if file.startswith(f"{name}/") or file == name]
        paths = (
            [folder / name] if files else [folder / file for file in manifest["files"] if _stem(file, reading) == name]
        )
        if not paths or not all(path.exists() for path in paths):
            raise SplitError(f"`{folder}` lacks its part `{name}`", "run the split again")
        return open_source(paths, reading)

    def fold_column(table: Table) -> str | None:
        """Without a header, the added columns are known by coming last."""
        name = str(table.names[-1]) if reading.header is False else _FOLD
        return name if (options.get("folds") or options.get("fold_by")) and not folds and name in table.names else None

    folds = dict.fromkeys(match[0] for name in manifest["files"] if (match := re.match(r"fold\d+/", name)))
    if "column" in options:
        whole = open_part("data")
        by = str(whole.names[-2 if fold_column(whole) else -1]) if reading.header is False else options["column"]
        return replace(divide(whole, by), paths=whole.paths, options=options, fold_column=fold_column(whole))
    tables = {name: open_part(name) for name, size in sizes.items() if size}
    return Parts(
        {name: table for name, table in tables.items() if name != UNUSED},
        [path for table in tables.values() for path in table.paths],
        options,
        unused=tables.get(UNUSED),
        fold_column=fold_column(tables[TRAIN]),
        fold_files=[{fold + side: open_part(fold + side) for side in (TRAIN, VAL)} for fold in folds],
    )


def _folds_of_files(folder: Path, reading: Reading) -> Iterator[Mapping[str, Table]]:
    """Open the folds of a data set of files, where each has folders of its own."""
    if reading.labels:  # The table of labels names the files by their place in the parts, not in the folds.
        return
    for fold in sorted(folder.glob("fold[0-9]*")):
        sides = {f"{fold.name}/{side}": fold / side for side in (TRAIN, VAL)}
        if all(path.is_dir() for path in sides.values()) and (found := _of_files(sides, reading)):
            yield found.tables


def _stem(file: str, reading: Reading) -> str:
    """Return `fold0/train` for `fold0/train.csv.gz`, and for aligned text also `train` for `train.de.gz`."""
    return file.partition(".")[0] if reading.aligned else file.removesuffix(suffix_of(Path(file)))
