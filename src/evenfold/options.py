"""The options of a split, checked once for every interface."""

import datetime as dt
import math
import numbers
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

from evenfold.core.sizes import TEST, TRAIN, UNUSED, VAL, Size, exact_share
from evenfold.errors import SplitError, option, shortened

MAX_FOLDS, MAX_LOCKED_FOLDS, MAX_PARTS, MAX_BINS = 10_000, 200, 100, 100_000
TOLERANCE = 0.1
HASHES = ("xxh64", "md5", "crc32")

SizeLike = float | int | str | Fraction | dt.date | dt.timedelta
Bins = int | tuple[float, ...] | str | None

# Part names become file names, on Windows too.
_PART_NAME = re.compile(r"\w(?:[\w .-]{0,98}\w)?")
_TAKEN = re.compile(rf"{TRAIN}|{VAL}|{TEST}|{UNUSED}|split|fold ?\d+|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)

_EXCLUDES = {
    "stable": (("stratify", "link", "duplicates", "lock"), "decides each row from its own id"),
    "time": (("stratify", "group", "link", "duplicates", "stable", "lock"), "places each row by its time"),
}
_NEEDS = {
    "bins": ("stratify",),
    "tag_separator": ("stratify",),
    "stable": ("key", "group"),
    "lock": ("key", "group"),
    "time_format": ("time",),
    "until": ("time",),
    "gap": ("time",),
    "window": ("time",),
}


@dataclass(frozen=True, eq=False)
class Options:
    """Checked options. Columns are still as the user gave them, since only a table can tell names from values."""

    asked: Mapping[str, Size | str]  # Held-out parts in rank order, then train. Text is a duration or a start.
    folds: int = 0
    stratify: Any = None
    bins: Bins = None
    tag_separator: str | None = None
    key: Any = None
    group: Any = None
    link: Any = None
    duplicates: str | None = None
    tolerance: float = TOLERANCE
    stable: str | None = None  # The name of the hash.
    lock: Path | None = None
    time: Any = None
    time_format: str | None = None
    until: Any = None
    gap: str | None = None
    window: str | None = None
    seed: int = 0

    @property
    def sizes(self) -> Mapping[str, Any]:
        """The sizes asked for, or the default."""
        return self.asked or ({} if self.folds else {TEST: Fraction(1, 5)})

    def to_dict(self) -> dict[str, Any]:
        """Return the options that were set, as JSON values."""
        chosen: dict[str, Any] = {
            "sizes": {name: float(size) if isinstance(size, Fraction) else size for name, size in self.sizes.items()}
        }
        for field in fields(self)[1:]:
            value = getattr(self, field.name)
            if field.name == "seed" or (value is not None and value != field.default):
                chosen[field.name] = str(value) if isinstance(value, Path) else value
        return chosen


def check_options(
    *,
    test: SizeLike | None = None,
    val: SizeLike | None = None,
    train: SizeLike | None = None,
    parts: Mapping[str, SizeLike] | None = None,
    folds: int | None = None,
    bins: int | Sequence[float] | str | None = None,
    tolerance: float = TOLERANCE,
    stable: bool = False,
    hash: str | None = None,
    lock: str | os.PathLike[str] | None = None,
    gap: SizeLike | None = None,
    window: SizeLike | None = None,
    seed: int = 0,
    **rest: Any,
) -> Options:
    """Check each option and every pair of them. `rest` holds the options that are kept as they come."""
    named = {TEST: test, VAL: val, **_named_parts(parts), TRAIN: train}
    timed = rest.get("time") is not None
    if hash is not None and hash not in HASHES:
        raise SplitError(f"there is no hash called `{hash}`", f"use one of {', '.join(HASHES)}")
    if rest.get("duplicates") not in (None, "together"):
        raise SplitError(
            f"{option('duplicates', rest['duplicates'])} means nothing", f"use {option('duplicates', 'together')}"
        )
    if not isinstance(tolerance, numbers.Real) or not 0 <= tolerance < math.inf:
        raise SplitError(f"{option('tolerance', tolerance)} is not a number from 0 up", "0.1 allows an error of 10%")
    if stable not in (True, False, None) or not isinstance(lock, str | os.PathLike | None):
        raise SplitError("`stable` takes True or False, and `lock` a path", 'write stable=True, or lock="split.lock"')
    if rest.get("tag_separator") == "":
        raise SplitError(f"{option('tag_separator')} is empty", "give the character that lies between two tags")
    options = Options(
        asked={name: parse_size(name, size, timed) for name, size in named.items() if size is not None},
        folds=0 if folds is None else whole_number("folds", folds, 2, MAX_FOLDS),
        bins=_bins(bins),
        tolerance=float(tolerance),
        stable=hash or (HASHES[0] if stable else None),
        lock=None if lock is None else Path(lock),
        gap=None if gap is None else _time_text(gap),
        window=None if window is None else _time_text(window),
        seed=whole_number("seed", seed),
        **rest,
    )
    _check_pairs(options)
    _check_total(options.asked)
    return options


def whole_number(name: str, value: object, least: float = -math.inf, most: float = math.inf) -> int:
    """Return `value` as an int, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        limits = f" from {least:,} to {most:,}" if most < math.inf else ""
        raise SplitError(f"{option(name)} cannot be {value!r}", f"give a whole number{limits}")
    return int(value)


def parse_size(name: str, given: object, timed: bool = False) -> Size | str:
    """Return a share or a row count; with `timed`, other text is left for the time column to read."""
    size: object = given
    if getattr(getattr(given, "dtype", None), "kind", "") == "m":  # NumPy counts its durations among the integers.
        size = _time_text(given)
    elif isinstance(given, str):
        text = given.strip()
        if re.fullmatch(r"[+-]?\d+", text):
            size = int(text)
        elif re.fullmatch(r"[+-]?\d*\.?\d+(e-\d\d?)? ?%?", text):
            size = Fraction(text.rstrip("% ")) / (100 if text.endswith("%") else 1)
    elif isinstance(given, numbers.Integral):
        size = None if isinstance(given, bool) else int(given)
    elif isinstance(given, numbers.Number) and not isinstance(given, Fraction) and math.isfinite(given):  # type: ignore[arg-type]
        size = exact_share(given)  # type: ignore[arg-type]
    if (isinstance(size, Fraction) and 0 < size < 1) or (isinstance(size, int) and size > 0):
        return size
    if timed and size is not None and not isinstance(size, numbers.Number):
        return _time_text(size)
    shown = (
        option(name, given)
        if name in (TEST, VAL, TRAIN, "allow_duplicates")
        else f"`{shortened(given)}`, for part `{name}`,"
    )
    raise SplitError(
        f"{shown} is not a size",
        "give a share between 0 and 1 (0.2, 20%) or a number of rows"
        + f"; a duration or a date needs {option('time')}" * (name != "allow_duplicates"),
    )


def _time_text(value: object) -> str:
    if getattr(getattr(value, "dtype", None), "kind", "") == "m":
        value = value.astype("m8[us]").item()  # type: ignore[attr-defined]
    if isinstance(value, dt.timedelta):
        return f"{value.days}d" + (f"{rest}us" if (rest := value.seconds * 10**6 + value.microseconds) else "")
    return str(value).strip()


def check_part_name(name: object) -> str:
    """Return the name of an extra part, or refuse it."""
    if not isinstance(name, str) or not _PART_NAME.fullmatch(name):
        raise SplitError(f"`{shortened(name)}` cannot name a part", "use letters, digits, `_` and `-`")
    if _TAKEN.fullmatch(name):
        raise SplitError(f"the part name `{name}` is reserved", "train, val and test have options of their own")
    return name


def _named_parts(parts: Mapping[str, SizeLike] | None) -> Mapping[str, SizeLike]:
    if parts is None:
        return {}
    if not isinstance(parts, Mapping):
        raise SplitError("`parts` must map names to sizes", "for example parts={'calib': 0.1}")
    if len(parts) > MAX_PARTS:
        raise SplitError(f"{len(parts):,} parts are more than the limit of {MAX_PARTS}", f"use {option('folds')}")
    if len({check_part_name(name).casefold() for name in parts}) < len(parts):
        raise SplitError("two part names differ only in letter case", "rename one of them")
    return parts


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
        return getattr(options, name) is not None

    for name, (others, reason) in _EXCLUDES.items():
        for other in filter(given, others if given(name) else ()):
            hint = (
                f"use {option('lock')} in place of {option('stable')}" if name == "stable" and other != "lock" else ""
            )
            raise SplitError(
                f"{option(name)} cannot go with {option(other)}: it {reason} alone", hint or "leave out one of them"
            )
    for name, needed in _NEEDS.items():
        if given(name) and not any(map(given, needed)):
            wanted = " or ".join(map(option, needed))
            raise SplitError(f"{option(name)} needs {wanted}", f"add {wanted}, or leave out {option(name)}")
    if given("lock") and options.folds > MAX_LOCKED_FOLDS:
        raise SplitError(f"a lock holds at most {MAX_LOCKED_FOLDS} folds", f"use fewer, or {option('stable', True)}")
    if given("window") and not options.folds:
        raise SplitError(
            f"{option('window')} needs {option('folds')}", f"to shorten train itself, use {option('train')}"
        )
    if options.stable and any(isinstance(size, int) for size in options.asked.values()):
        raise SplitError(f"{option('stable')} cannot give an exact number of rows", "give shares, such as 0.2")
    if options.stable in HASHES[1:] and (set(options.sizes) != {TEST} or options.folds or options.seed):
        raise SplitError(
            f"{option('hash', options.stable)} takes {option('test')} only, and no seed",
            f"for more parts, folds or a seed, use {option('stable', True)}",
        )


def _check_total(asked: Mapping[str, Size | str]) -> None:
    shares = {name: size for name, size in asked.items() if isinstance(size, Fraction)}
    total = sum(shares.values())
    if total > 1 or (total == 1 and (TRAIN not in shares or len(shares) < len(asked))):
        listing = ", ".join(f"{name} {float(share):g}" for name, share in shares.items())
        raise SplitError(f"the shares ({listing}) add up to {float(total):g}, which leaves no room", "ask for less")
