"""The options of a check, checked once."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from evenfold.asked import parse_size, time_text
from evenfold.audit.findings import KINDS
from evenfold.core.sizes import Size
from evenfold.errors import SplitError, listed, option
from evenfold.options import Options
from evenfold.tables.arrays import names_array

Names = str | int | Sequence[str | int]

OTHER_PARTS = "*"  # As a key of `on`, stands for the parts that it does not name.
COLUMN_OPTIONS = ("key", "group", "link", "stratify", "time", "until", "per", "similar", "place", "fold_by")
SETTINGS = (
    "tag_separator",
    "exact",
    "duplicates",
    "threshold",
    "pairs",
    "block",
    "buffer",
    "time_format",
    "gap",
    "forward",
)
_NEEDS = {
    **dict.fromkeys(("time_format", "until", "gap", "per", "forward"), "time"),
    **dict.fromkeys(("block", "buffer"), "place"),
    "threshold": "similar",
}
_NOT_KEPT = "(values)"  # What split.json has in place of an option that was given as an array.


def remembered(implied: Mapping[str, Any], given: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the options that the parts bring along, and a note on any that cannot be used."""
    names = (*COLUMN_OPTIONS, *SETTINGS, "stable", "pin")
    kept = {name: value for name, value in implied.items() if name in names and name not in given}
    lost = [name for name, value in kept.items() if name != "pairs" and _was_given_by_row(value)]
    if "pairs" in kept and not (isinstance(kept["pairs"], str) and Path(kept["pairs"]).is_file() and kept.get("key")):
        lost.append("pairs")  # Row numbers count the rows of the split's input, which is not here.
    usable = {name: value for name, value in kept.items() if name not in lost and _NEEDS.get(name) not in lost}
    note = f"Not checked, since the folder does not hold what it refers to: {listed(dict.fromkeys(lost))}."
    return usable, [note] if lost else []


def _was_given_by_row(value: object) -> bool:
    """An array, in memory or in a file, has the order of the split's input, which the parts do not keep."""
    if isinstance(value, Mapping):
        return any(map(_was_given_by_row, value.values()))
    return any(each == _NOT_KEPT or names_array(each) for each in (value if isinstance(value, list) else [value]))


def options_of(given: dict[str, Any]) -> Options:
    """Unlike a split, a check can ask for any options together."""
    for name, needed in _NEEDS.items():
        if name in given and needed not in given:
            raise SplitError(f"{option(name)} needs {option(needed)}", f"add {option(needed)}")
    if given.get("duplicates") not in (None, "together", "apart"):
        raise SplitError(f"{option('duplicates', given['duplicates'])} means nothing", "use `together` or `apart`")
    columns = {name: names_of(name, given[name]) for name in COLUMN_OPTIONS if name in given}
    for name in ("time", "until"):
        if len(columns.get(name, ())) > 1:
            raise SplitError(f"{option(name)} takes the name of a column", "join date and time into one column first")
    single = {name: names[0] if len(names) == 1 else names for name, names in columns.items()}
    checked: dict[str, Any] = given | single | {"gap": time_text(given["gap"]) if "gap" in given else None}
    return Options({}, **checked)


def names_of(name: str, given: object) -> list[str]:
    names = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    if not all(isinstance(each, str | int | np.integer) for each in names):
        shown = option("target" if name == "stratify" else name)
        raise SplitError(f"{shown} takes the name of a column", "the parts must all have it")
    return list(map(str, names))


def columns_by_part(on: Names | Mapping[str, Names] | None) -> dict[str, list[str]]:
    by_part: Mapping[str, Names] = on if isinstance(on, Mapping) else {} if on is None else {OTHER_PARTS: on}
    found = {str(part): names_of("on", names) for part, names in by_part.items()}
    if not all(found.values()):
        raise SplitError(f"{option('on')} is an empty list", "name a column, or leave the option out")
    return found


def allowance(given: float | int | str | None, duplicates: str | None) -> Size:
    if duplicates == "apart":
        return Fraction(1)
    if given is None or re.fullmatch(r"\s*0*\.?0*\s*%?\s*", str(given)):
        return 0
    size = parse_size("allow_duplicates", given)
    assert not isinstance(size, str)
    return size


def failing_kinds(fail_on: str | Sequence[str] | None) -> Sequence[str]:
    kinds = [kind.replace("-", "_") for kind in ",".join(names_of("fail_on", fail_on)).replace(",", " ").split()]
    if unknown := [kind for kind in kinds if kind not in (*KINDS, "all")]:
        raise SplitError(f"there is no check called {listed(unknown)}", f"use `all`, or any of {', '.join(KINDS)}")
    return KINDS if "all" in kinds else kinds
