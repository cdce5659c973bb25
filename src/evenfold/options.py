"""The options of a split, checked once for every interface."""

import math
import numbers
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

from evenfold.asked import SizeLike, asked_sizes, parse_share, time_text
from evenfold.core.sizes import TEST, VAL, Size
from evenfold.errors import SplitError, option

MAX_FOLDS, MAX_LOCKED_FOLDS, MAX_BINS = 10_000, 200, 100_000
TOLERANCE = 0.1
DEFAULT_SHARE = Fraction(1, 5)  # Of the rows for test, and with `time`, of the groups for each later part.
HASHES = ("xxh64", "md5", "crc32")

Bins = int | tuple[float, ...] | str | None
ColumnsLike = object  # A column's name, a pattern, one value for each row in any kind of array, or a list of these.
Pins = Mapping[str, Mapping[str, Sequence[object]]]  # For each part, the values of some columns that must go there.

_CHOICES = {
    "hash": HASHES,
    "duplicates": ("together", "apart"),
    "on_conflict": ("train",),
    **dict.fromkeys(("stable", "exact", "frozen", "forward"), (True, False)),
}
_DURATIONS = ("gap", "window", "horizon", "step")
_TIES = ("similar", "pairs", "place")
_EXCLUDES = {
    "stable": (
        ("stratify", "link", "duplicates", "lock", "pin", "repeats", *_TIES),
        "it decides each row from its own id alone",
    ),
    "time": (
        ("duplicates", "stable", "lock", "repeats", "fold_by", *_TIES),
        "it places each row by its time",
    ),
    "per": (("group", "pin"), "it puts rows of every entity in each part"),
    "window": (("forward",), "it keeps only the span before each fold"),
    "fold_by": (("repeats",), "folds by a column come out the same each time"),
}
_NEEDS = {  # Each option needs any one of these.
    **dict.fromkeys(("bins", "tag_separator"), ("stratify",)),
    **dict.fromkeys(("stable", "lock"), ("key", "group")),
    **dict.fromkeys(("frozen", "on_conflict"), ("lock",)),
    **dict.fromkeys(("time_format", "until", "gap", "window", "horizon", "forward", "per", "group_share"), ("time",)),
    **dict.fromkeys(("block", "buffer"), ("place",)),
    "threshold": ("similar",),
    "step": ("horizon",),
}
_NEED_FOLDS = ("window", "horizon", "forward", "repeats")
_NEED_GROUP_BESIDE_TIME = ("stratify", "link", "pin", "group_share")


@dataclass(frozen=True, eq=False)
class Options:
    """Checked options. Columns are still as the user gave them, since only a table can tell names from values."""

    # Held-out parts in rank order, then train. Text is a duration or a start, and 0 means pinned rows alone.
    asked: Mapping[str, Size | str]
    folds: int = 0
    fold_by: ColumnsLike | None = None  # What `folds` was, if it named a column.
    repeats: int = 1
    pin: Pins | None = None
    stratify: ColumnsLike | None = None
    bins: Bins = None
    tag_separator: str | None = None
    key: ColumnsLike | None = None
    group: ColumnsLike | None = None
    link: ColumnsLike | None = None
    duplicates: str | None = None
    exact: bool = False
    similar: ColumnsLike | None = None
    threshold: float | None = None
    pairs: object = None  # A table, or the path of one.
    place: ColumnsLike | None = None
    block: float | str | None = None
    buffer: float | str | None = None
    tolerance: float = TOLERANCE
    stable: str | None = None  # The name of the hash.
    lock: Path | None = None
    frozen: bool = False
    on_conflict: str | None = None
    time: ColumnsLike | None = None
    time_format: str | None = None
    until: ColumnsLike | None = None
    gap: str | None = None
    window: str | None = None
    horizon: str | None = None
    step: str | None = None
    forward: bool = True
    per: ColumnsLike | None = None
    group_share: Fraction | None = None
    seed: int = 0

    @property
    def sizes(self) -> Mapping[str, Any]:
        """The sizes asked for, or the default."""
        return self.asked or ({} if self.folds or self.given("fold_by") else {TEST: DEFAULT_SHARE})

    def given(self, name: str) -> bool:
        """Say whether an option differs from its default."""
        value, default = getattr(self, name), getattr(Options, name)
        return value is not None if default is None else value != default

    def to_dict(self) -> dict[str, Any]:
        """Return the options that were set, as JSON values."""

        def plain(value: object) -> object:
            return float(value) if isinstance(value, Fraction) else str(value) if isinstance(value, Path) else value

        names = [field.name for field in fields(self)[1:] if field.name == "seed" or self.given(field.name)]
        sizes = {name: plain(size) for name, size in self.sizes.items()}
        return {"sizes": sizes} | {name: plain(getattr(self, name)) for name in names}


def check_options(
    *,
    test: SizeLike | None = None,
    val: SizeLike | None = None,
    train: SizeLike | None = None,
    parts: Mapping[str, SizeLike] | None = None,
    folds: int | ColumnsLike | None = None,
    repeats: int = 1,
    pin: object = None,
    bins: int | Sequence[float] | str | None = None,
    tolerance: float = TOLERANCE,
    stable: bool = False,
    hash: str | None = None,
    lock: str | os.PathLike[str] | None = None,
    group_share: float | str | None = None,
    seed: int = 0,
    **rest: Any,
) -> Options:
    """Check each option and every pair of them. `rest` holds the options that are kept much as they come."""
    _check_choices({**rest, "hash": hash, "stable": stable})
    if not isinstance(tolerance, numbers.Real) or not 0 <= tolerance < math.inf:
        raise SplitError(f"{option('tolerance', tolerance)} is not a number from 0 up", "0.1 allows an error of 10%")
    if not isinstance(lock, str | os.PathLike | None):
        raise SplitError("`lock` takes a path", 'write lock="split.lock"')
    if rest.get("tag_separator") == "":
        raise SplitError(f"{option('tag_separator')} is empty", "give the character that lies between two tags")
    durations = {name: time_text(rest[name]) for name in _DURATIONS if rest.get(name) is not None}
    by_column = not isinstance(folds, numbers.Number | None)
    pins = _pins(pin)
    options = Options(
        asked=asked_sizes(test, val, train, parts, pinned=list(pins or ()), timed=rest.get("time") is not None),
        folds=0 if folds is None or by_column else whole_number("folds", folds, 2, MAX_FOLDS),
        fold_by=folds if by_column else None,
        repeats=whole_number("repeats", repeats, 1, MAX_FOLDS),
        pin=pins,
        bins=_bins(bins),
        tolerance=float(tolerance),
        stable=hash or (HASHES[0] if stable else None),
        lock=None if lock is None else Path(lock),
        group_share=None if group_share is None else parse_share("group_share", group_share),
        seed=whole_number("seed", seed),
        **{name: value for name, value in (rest | durations).items() if value is not None},
    )
    if test is not None and not options.asked and TEST in options.sizes:
        raise SplitError(f"{option(TEST, test)} leaves nothing to hold out", f"add {option(VAL)} or {option('folds')}")
    _check_pairs(options)
    _check_limits(options)
    return options


def whole_number(name: str, value: object, least: float = -math.inf, most: float = math.inf) -> int:
    """Return `value` as an int, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        limits = f" from {least:,} to {most:,}" if most < math.inf else ""
        raise SplitError(f"{option(name)} cannot be {value!r}", f"give a whole number{limits}")
    return int(value)


def _check_choices(given: Mapping[str, object]) -> None:
    for name, choices in _CHOICES.items():
        value = given.get(name)
        if value is not None and not (isinstance(value, Hashable) and value in choices):
            ways = " or ".join(repr(choice) if isinstance(choice, bool) else f"`{choice}`" for choice in choices)
            raise SplitError(f"{option(name, value)} means nothing", f"use {ways}")


def _pins(pin: object) -> Pins | None:
    if pin is None or (isinstance(pin, Mapping) and not pin):
        return None
    if not isinstance(pin, Mapping) or not all(isinstance(each, Mapping) and each for each in pin.values()):
        raise SplitError("`pin` must map parts to columns and their values", 'write pin={"test": {"site": ["E"]}}')

    def as_list(values: object) -> list[object]:
        many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
        return list(values) if many else [values]  # type: ignore[call-overload]

    return {part: {name: as_list(values) for name, values in columns.items()} for part, columns in pin.items()}


def _bins(bins: Any) -> Bins:
    if bins is None or (isinstance(bins, str) and bins == "classes"):
        return bins
    if isinstance(bins, numbers.Integral):
        return whole_number("bins", bins, 2, MAX_BINS)
    try:
        edges = () if isinstance(bins, str) else tuple(float(edge) for edge in bins)
    except (TypeError, ValueError):
        edges = ()
    if not edges or any(map(math.isnan, edges)) or any(low >= high for low, high in pairwise(edges)):
        raise SplitError(f"{option('bins', bins)} is not understood", "give a count, rising edges, or `classes`")
    return edges


def _check_pairs(options: Options) -> None:
    def given(name: str) -> bool:
        return options.duplicates == "together" if name == "duplicates" else options.given(name)

    for name, (others, reason) in _EXCLUDES.items():
        if given(name) and (other := next(filter(given, others), None)):
            use_lock = name == "stable" and other != "lock"
            raise SplitError(
                f"{option(name)} cannot go with {option(other)}: {reason}",
                f"use {option('lock')} in place of {option('stable')}" if use_lock else "leave out one of them",
            )
    for name, needed in _NEEDS.items():
        if given(name) and not any(map(given, needed)):
            wanted = " or ".join(map(option, needed))
            raise SplitError(f"{option(name)} needs {wanted}", f"add {wanted}, or leave out {option(name)}")
    if not options.folds and (name := next(filter(given, _NEED_FOLDS), "")):
        hint = f"to shorten train itself, use {option('train')}" if name == "window" else f"add {option('folds', 5)}"
        raise SplitError(f"{option(name)} needs {option('folds')}", hint)
    if given("time") and not given("group") and (name := next(filter(given, _NEED_GROUP_BESIDE_TIME), "")):
        raise SplitError(
            f"{option('time')} cannot go with {option(name)}: it places each row by its time alone",
            f"leave out one of them, or add {option('group')} to hold out later rows of unseen groups",
        )


def _check_limits(options: Options) -> None:
    if options.lock and options.folds > MAX_LOCKED_FOLDS:
        raise SplitError(f"a lock holds at most {MAX_LOCKED_FOLDS} folds", f"use fewer, or {option('stable', True)}")
    if options.folds * options.repeats > MAX_FOLDS:
        raise SplitError(f"all repeats together may have at most {MAX_FOLDS:,} folds", "use fewer")
    if options.stable and any(isinstance(size, int) for size in options.asked.values()):
        raise SplitError(f"{option('stable')} cannot give an exact number of rows", "give shares, such as 0.2")
    if options.stable in HASHES[1:] and (set(options.sizes) != {TEST} or options.folds or options.seed):
        raise SplitError(
            f"{option('hash', options.stable)} takes {option('test')} only, and no seed",
            f"for more parts, folds or a seed, use {option('stable', True)}",
        )
