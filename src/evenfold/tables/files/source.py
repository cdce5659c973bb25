"""What every kind of input on disk provides."""

import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import xxhash

from evenfold.errors import SplitError, listed, option
from evenfold.tables.table import Table

MAX_COLUMNS = 100_000

Progress = Callable[[str, float], None]  # What is being done, and the share of it that is done.


def no_progress(stage: str, done: float) -> None:
    """Show nothing."""


@dataclass(frozen=True)
class Reading:
    """The options about the input itself. None means that it is detected, or the default."""

    format: str | None = None
    aligned: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    title_lines: int | None = None
    quotes: bool | None = None
    group_pattern: str | None = None
    files: str | None = None
    labels: str | None = None
    resplit: bool | None = None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> "Reading":
        """Remove these options from a dict of all."""
        return cls(**{name: options.pop(name, None) for name in vars(cls())})

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


class Source(Table):
    """Files that make one table. A source only reads; `output/writers.py` finds the writer for its `format`."""

    kind: str  # As messages call it.
    format: str
    takes: tuple[str, ...] = ()  # The fields of `Reading` that apply.
    any_order = False  # Its files may have their columns in different orders.
    gains_columns = True  # A column, such as `fold`, can be added to what is written.
    header_doubt: SplitError | None = None  # Nothing shows that the first line holds names.

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        self.paths, self.suffix, self.reading, self.progress = paths, suffix, reading, progress
        if foreign := [name for name in reading.given() if name not in (*self.takes, "format")]:
            raise SplitError(f"{option(foreign[0])} does not apply to {self.kind}", "leave it out")
        self.notes: dict[str, str] = {}  # By subject, so that a second pass repeats none.
        self.stamps = self._stamps()

    def complete(self, given: dict[str, Any]) -> dict[str, Any]:
        """Return the user's options, with any that this input implies."""
        if self.header_doubt and not self._is_named_in(given):
            raise self.header_doubt
        return given

    @property
    def encoding(self) -> str | None:
        """The encoding of a text format; None as long as only ASCII has been read."""
        return None

    @property
    def encoding_guessed(self) -> bool:
        """Whether text was read that is not UTF-8, with no byte-order mark and no encoding given."""
        return False

    def detected(self) -> Reading:
        """Return the options that open the written parts in the same way, with nothing left to detect."""
        return self.reading

    def fingerprint(self) -> str:
        digest = xxhash.xxh3_128()
        for path in self.paths:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return f"xxh3-128:{digest.hexdigest()}"

    def check_unchanged(self) -> None:
        if self._stamps() != self.stamps:
            raise changed_error()

    def set_names(self, names: Sequence[str], path: Path) -> None:
        """Take the first file's column names, and require them of the others."""
        if len(names) > MAX_COLUMNS:
            raise SplitError(f"`{path}` has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}", "drop some")
        if path == self.paths[0]:
            self.names = names
        elif list(names) != list(self.names) and not (self.any_order and _reorders(names, self.names)):
            odd = set(names).symmetric_difference(self.names)
            raise SplitError(
                f"`{path}` and `{self.paths[0]}` have different columns: "
                + (listed(sorted(odd, key=str)) or "their order differs"),
                "files that make one table need the same columns",
            )

    def _is_named_in(self, given: dict[str, Any]) -> bool:
        """Say whether an option names one of the columns, which shows that the first line does hold names."""
        values = [each for value in given.values() for each in (value if isinstance(value, list | tuple) else [value])]
        patterns = [value.strip().casefold().replace("[", "[[]") for value in values if isinstance(value, str)]
        return any(fnmatchcase(str(name).casefold(), pattern) for pattern in patterns for name in self.names)

    def _stamps(self) -> list[tuple[int, ...]]:
        return [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in map(Path.stat, self.paths)]


def _reorders(names: Sequence[str], others: Sequence[Hashable]) -> bool:
    return len(names) == len(others) == len(set(names)) and set(names) == set(others)


def changed_error() -> SplitError:
    return SplitError("the input changed while it was being split", "run again when nothing is writing to it")


def empty_error(path: Path) -> SplitError:
    return SplitError(f"`{path}` is empty", "check that this is the right file")
