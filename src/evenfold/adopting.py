"""Parts on disk and their lock: make a lock from the parts, or see whether the two belong together."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenfold.core.sizes import TEST, TRAIN, UNUSED, VAL
from evenfold.disk import checksum
from evenfold.errors import SplitError, option
from evenfold.options import ColumnsLike, check_options
from evenfold.output.staging import Manifest
from evenfold.parts import Parts, open_parts
from evenfold.tables.files.source import Reading
from evenfold.tables.opening import PathLike

if TYPE_CHECKING:
    from evenfold.lock.turn import Turn


def adopt_files(
    parts: PathLike | Sequence[PathLike],
    *,
    lock: PathLike,
    key: ColumnsLike | None = None,
    group: ColumnsLike | None = None,
    link: ColumnsLike | None = None,
    exact: bool | None = None,
    seed: int | None = None,
    **reading: Any,
) -> dict[str, int]:
    """Make a lock from parts on disk, as `evenfold adopt` does, and return the rows of each part.

    Args:
        parts: A split's folder, or a file for each part, named after it or given as `NAME=FILE`.
        lock: The lock to write. A damaged one is replaced, and kept under another name.
        key: The columns that identify a row. This and the next four default to what `split.json` says.
        group: The columns whose rows stay together.
        link: More columns whose rows stay together.
        exact: Compare groups and links as typed.
        seed: The seed that later splits will use.
        **reading: How to read the files, as in `split_file`.

    >>> import pathlib, tempfile
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> _ = (folder / "train.csv").write_text("id,x\\n1,5\\n2,6\\n"), (folder / "test.csv").write_text("id,x\\n3,7\\n")
    >>> adopt_files(folder, key="id", lock=folder / "split.lock")
    {'train': 2, 'test': 1}
    """
    from evenfold.lock.adoption import adopt_tables, folds_by_ids

    opened = open_parts(list(map(str, parts if isinstance(parts, list | tuple) else [parts])), Reading(**reading))
    given = {"key": key, "group": group, "link": link, "exact": exact, "seed": seed}
    chosen: dict[str, Any] = {name: opened.implied[name] for name in given if opened.implied.get(name) is not None}
    chosen |= {name: value for name, value in given.items() if value is not None}
    options = check_options(lock=lock, **chosen, **_sizes(opened.options))
    tables = {**opened.tables, **({} if opened.unused is None else {UNUSED: opened.unused})}
    if "fold_by" in opened.options:  # The column tells these folds, so the lock holds none.
        return adopt_tables(tables, replace(options, fold_by=opened.options["fold_by"]))
    if opened.fold_files and "time" not in opened.options:
        by_name = {name: table for fold in opened.fold_files for name, table in fold.items()}
        first_repeat = [by_name[f"fold{number}/{VAL}"] for number in range(opened.options["folds"])]
        return adopt_tables(tables, options, folds_by_ids(tables[TRAIN], first_repeat, options))
    return adopt_tables(tables, options, opened.folds)


def _sizes(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the sizes that made a split as arguments, unless they were times or pins."""
    sizes = dict(options.get("sizes", {}))
    if "time" in options or not all(sizes.values()):
        return {}
    return {name: sizes.pop(name, None) for name in (TEST, VAL, TRAIN)} | {"parts": sizes}


class EarlierSplit:
    """The split that an output folder holds, which a new one may replace only if it moves none of its rows."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest

    @cached_property
    def parts(self) -> Parts | None:
        """None if they cannot be opened, as when one was deleted."""
        try:
            return open_parts([str(self.folder)], Reading())
        except SplitError:
            return None

    @property
    def columns(self) -> list[str]:
        """The columns of the table that was split, as far as they can be told."""
        table = self.parts and next(iter(self.parts.tables.values()))
        if self.parts is None or not table or table.compared:
            return []
        return [str(name) for name in table.all_names() if name not in self.parts.added]

    def complete_lock(self, turn: "Turn") -> None:
        """Let a lock of format 1 learn its rows from these parts, so that even the run that upgrades it knows them."""
        if turn.header is not None and turn.header.format == 1 and turn.lock and self.parts:
            from evenfold.lock.adoption import completed

            with suppress(SplitError):  # Parts that are not this lock's teach it nothing, and are refused later.
                turn.learn(completed(turn.lock, self.parts.tables, self.parts.folds))

    def check_continued_by(self, lock: Path, is_own: bool) -> None:
        """Refuse a lock that does not hold the rows of these parts where they are."""
        from evenfold.lock.adoption import strangers
        from evenfold.lock.store import Lock

        recorded = self.manifest.get("lock_checksum")
        if recorded == checksum(lock):
            return
        try:
            found = strangers(Lock.load(lock), self.parts.tables) if self.parts else None
        except SplitError:  # The parts lack the lock's ids.
            found = None
        if found == [] or (found is None and "lock" in self.manifest and not (recorded and is_own)):
            return
        raise SplitError(
            f"the lock `{lock}` is older than the parts in `{self.folder}`, or is not theirs"
            + (f": it does not hold {found[0]}" if found else ""),
            f"restore their lock; or move this one away and {self.remake(lock)}; or choose another {option('out')}",
        )

    def remake(self, lock: Path) -> str:
        """Word the step that makes a lock from these parts."""
        return f"make one from the parts with `evenfold adopt {self.folder} --lock {lock}`"
