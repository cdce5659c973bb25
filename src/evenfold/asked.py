"""The parts that a user asks for: their names, and their sizes as typed."""

import datetime as dt
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction

from evenfold.core.sizes import TEST, TRAIN, UNUSED, VAL, Size, exact_share
from evenfold.errors import SplitError, option, shortened

MAX_PARTS = 100

SizeLike = float | int | str | Fraction | dt.date | dt.timedelta

# Part names become file names, on Windows too.
_PART_NAME = re.compile(r"\w(?:[\w .-]{0,98}\w)?")
_TAKEN = re.compile(rf"{TRAIN}|{VAL}|{TEST}|{UNUSED}|split|fold ?\d+|(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)


def asked_sizes(
    test: SizeLike | None,
    val: SizeLike | None,
    train: SizeLike | None,
    parts: Mapping[str, SizeLike] | None,
    pinned: Sequence[str],
    timed: bool,
) -> dict[str, Size | str]:
    """Return the held-out parts in rank order, and then train. A part with pins and no size has the size 0."""
    named: dict[str, SizeLike | None] = {TEST: test, VAL: val, **_named_parts(parts)}
    named |= {check_part_name(name): None for name in pinned if name not in (*named, TRAIN)}
    asked: dict[str, Size | str] = {}
    for name, size in named.items():
        if size is not None and not is_zero(size):
            asked[name] = parse_size(name, size, timed)
        elif name in pinned:
            asked[name] = 0
    if train is not None:
        asked[TRAIN] = parse_size(TRAIN, train, timed)
    _check_total(asked)
    return asked


def parse_size(name: str, given: object, timed: bool = False) -> Size | str:
    """Return a share or a row count; with `timed`, other text is left for the time column to read."""
    size = _number_or_text(given)
    if (isinstance(size, Fraction) and 0 < size < 1) or (isinstance(size, int) and size > 0):
        return size
    if timed and size is not None and not isinstance(size, numbers.Number):
        return time_text(size)
    is_part = name not in (TEST, VAL, TRAIN, "allow_duplicates")
    shown = f"`{shortened(given)}`, for part `{name}`," if is_part else option(name, given)
    hint = "give a share between 0 and 1 (0.2, 20%) or a number of rows"
    if name != "allow_duplicates":
        hint += f"; a duration or a date needs {option('time')}"
    raise SplitError(f"{shown} is not a size", hint)


def parse_share(name: str, given: object) -> Fraction:
    """Return a share between 0 and 1, or refuse it."""
    share = _number_or_text(given)
    if not isinstance(share, Fraction) or not 0 < share < 1:
        raise SplitError(f"{option(name, given)} is not a share", "give a number between 0 and 1, such as 0.2 or 20%")
    return share


def is_zero(given: object) -> bool:
    """Say whether a size is nothing, however that is spelled."""
    size = _number_or_text(given)
    return isinstance(size, int | Fraction) and size == 0


def _number_or_text(given: object) -> object:
    """Return an int or a Fraction if `given` spells one."""
    size: object = given
    if getattr(getattr(given, "dtype", None), "kind", "") == "m":  # NumPy counts its durations among the integers.
        size = time_text(given)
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
    return size


def time_text(value: object) -> str:
    """Return a duration or a start as text, which the time column will read."""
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


def _check_total(asked: Mapping[str, Size | str]) -> None:
    shares = {name: size for name, size in asked.items() if isinstance(size, Fraction)}
    total = sum(shares.values())
    if total > 1 or (total == 1 and (TRAIN not in shares or len(shares) < len(asked))):
        listing = ", ".join(f"{name} {float(share):g}" for name, share in shares.items())
        raise SplitError(f"the shares ({listing}) add up to {float(total):g}, which leaves no room", "ask for less")
