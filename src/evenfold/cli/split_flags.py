"""A flag for each option of `evenfold.split`."""

from argparse import BooleanOptionalAction, _ArgumentGroup
from collections.abc import Sequence
from typing import Any

from evenfold.cli.flags import Parser, add_ids, flag
from evenfold.errors import SplitError


def add_split_options(parser: Parser) -> None:
    sizes = parser.add_argument_group("sizes (a share such as 0.2, a percentage, or a number of rows)")
    flag(sizes, "--test", "SIZE", "default 0.2")
    flag(sizes, "--val", "SIZE", "a validation part")
    flag(sizes, "--train", "SIZE", "default: the rest")
    flag(sizes, "--part", "NAME=SIZE", "another held-out part, such as calib=0.1", many=True)
    flag(sizes, "--folds", "K|COLUMN", "divide train into folds, or make one for each value of a column")
    flag(sizes, "--repeats", "N", "deal the folds this many times", type=int)
    flag(sizes, "--pin", "PART:COLUMN=VALUE", "send these rows to a part, as in test:site=E; repeatable", many=True)

    balance = parser.add_argument_group("balance")
    flag(balance, "--stratify", "COLUMN", "balance this column; repeatable, and 'TAG_*' names many", many=True)
    flag(balance, "--bins", "SPEC", "for numbers: a count, edges such as 1.5,3,6, or `classes`", many=True)
    flag(balance, "--tag-separator", "CHAR", "read a text column as tags")
    flag(balance, "--tolerance", "SHARE", "the relative error that ends a search; default 0.1", type=float)
    flag(balance, "--seed", "N", "a whole number; default 0", type=int)

    units = parser.add_argument_group("rows that stay together")
    add_ids(units)
    flag(units, "--link", "COLUMN", "rows that share a value stay together too; repeatable", many=True)
    flag(units, "--duplicates", "together|apart", "join all equal rows, or none; by default copies are joined")
    flag(units, "--exact", None, "compare groups, links and rows as typed, letter case and all")

    alike = parser.add_argument_group("look-alikes and neighbours")
    add_likeness(alike)

    growth = parser.add_argument_group("data that grows")
    flag(growth, "--lock", "FILE", "default with --key or --group: split.lock in the output", type=str)
    flag(growth, "--frozen", None, "refuse a lock that is missing, or a row that it does not know")
    flag(growth, "--on-conflict", "train", "when a row joins units that are locked apart, send all to train")
    flag(growth, "--stable", None, "decide each row from its group or key alone")
    flag(growth, "--hash", "md5|crc32", "reproduce a test set from Hands-On Machine Learning")

    time = parser.add_argument_group("time")
    flag(time, "--time", "COLUMN", "order the parts by it; a size may then be 30d or 2012-10-01")
    flag(time, "--time-format", "FORMAT", "how times are written, such as %d/%m/%Y")
    flag(time, "--until", "COLUMN", "when each row's label is known")
    flag(time, "--gap", "DURATION", "leave this span unused before each later part")
    flag(time, "--window", "DURATION", "make the folds slide, each of this length")
    flag(time, "--horizon", "DURATION", "validate each fold on a span of this length")
    flag(time, "--step", "DURATION", "the distance between those spans; default: the horizon")
    flag(time, "--forward", None, "with --no-forward, fit on both sides of each fold", action=BooleanOptionalAction)
    flag(time, "--per", "COLUMN", "apply sizes, gaps and folds inside each value of this column", many=True)
    flag(time, "--group-share", "SHARE", "with --group: the share of groups in each later part; default 0.2")


def add_likeness(group: _ArgumentGroup | Parser) -> None:
    """Add the flags that `check` takes too."""
    flag(group, "--similar", "COLUMN", "texts, vectors, fingerprints or images that must not cross", many=True)
    flag(group, "--threshold", "SHARE", "how alike they must be; the default suits the column", type=float)
    flag(group, "--pairs", "FILE", "ties from another tool: two columns of keys, or of row numbers", type=str)
    flag(group, "--place", "COLUMN", "give it twice: x or longitude, then y or latitude", many=True)
    flag(group, "--block", "LENGTH", "blocks of this side stay whole, such as 50km")
    flag(group, "--buffer", "LENGTH", "fit on no row this near a tested row")


def split_options(
    part: Sequence[str] = (), bins: Sequence[str] = (), pin: Sequence[str] = (), folds: str | None = None, **rest: Any
) -> dict[str, Any]:
    """Turn parsed flags into the arguments that Python callers give."""
    count = int(folds) if folds is not None and folds.removeprefix("-").isdecimal() else folds
    return {**rest, "parts": _parts(part), "bins": _bins(bins), "pin": _pins(pin), "folds": count}


def _pins(given: Sequence[str]) -> dict[str, dict[str, list[str]]]:
    pins: dict[str, dict[str, list[str]]] = {}
    for each in given:
        part, _, rest = each.partition(":")
        column, _, value = rest.partition("=")
        if not (part and column and value):
            raise SplitError(f"--pin {each} lacks a part, a column or a value", "write --pin test:site=E")
        pins.setdefault(part, {}).setdefault(column, []).append(value)
    return pins


def _parts(given: Sequence[str]) -> dict[str, str]:
    parts = dict(each.rpartition("=")[::2] for each in given)
    if "" in parts or len(parts) < len(given):
        raise SplitError("each --part needs a name of its own and a size", "write --part calib=0.1")
    return parts


def _bins(given: Sequence[str]) -> int | str | list[str] | None:
    texts = ",".join(given).replace(",", " ").split()
    if len(texts) == 1 and (texts[0].isdecimal() or texts[0].isalpha()):
        return int(texts[0]) if texts[0].isdecimal() else texts[0]
    return texts or None
