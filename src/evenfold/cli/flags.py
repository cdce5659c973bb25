"""The parser, and the flags that several commands share."""

import argparse
from typing import Any, NoReturn

from evenfold.errors import SplitError


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise SplitError(message, f"see `{self.prog} --help`")


def text(value: str) -> str:
    """Undo an ASCII locale, under which Python keeps the bytes of a name such as 类别 undecoded."""
    return value.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def flag(parser: Any, names: str, metavar: str | None, about: str, *, many: bool = False, **more: Any) -> None:
    """Add a flag. Without a `metavar` it is a switch."""
    kind = (
        {"metavar": metavar, "type": text, "action": "append" if many else "store"}
        if metavar
        else {"action": "store_true"}
    )
    parser.add_argument(*names.split(), help=about.replace("%", "%%"), **kind | more)


def add_ids(parser: Any) -> None:
    flag(parser, "--key", "COLUMN", "identifies a row; repeat it for a compound key", many=True)
    flag(parser, "--group", "COLUMN", "its rows belong together, such as a patient's; repeatable", many=True)


def add_parts(parser: Any) -> None:
    about = "a file for each part, named after it or given as NAME=FILE; or a split's folder"
    parser.add_argument("parts", nargs="+", metavar="FILE", help=about)


def add_reading(parser: Any) -> Any:
    group = parser.add_argument_group("reading the input (detected by default)")
    flag(group, "--format", "NAME", "csv, jsonl, json, lines, blocks, parquet, arrow or xlsx, whatever the extension")
    flag(group, "--aligned", None, "the files are sides of one table, line for line")
    flag(group, "--separator", "TEXT", "what stands between cells, or `tab`, `space` or `blanks`")
    flag(group, "--encoding", "NAME", "such as utf-8, gbk or cp1252")
    flag(
        group,
        "--header",
        None,
        "without a header, columns are called 1, 2, 3...",
        action=argparse.BooleanOptionalAction,
    )
    flag(group, "--title-lines", "N", "the number of lines above the header", type=int)
    flag(group, "--quotes", None, "without them, a quote is a plain character", action=argparse.BooleanOptionalAction)
    flag(group, "--sheet", "NAME", "the Excel sheet")
    return group


def add_results(parser: Any) -> None:
    flag(parser, "--report", "FILE.html", "write the audit as one self-contained page", type=str)
    flag(parser, "--json", None, "print JSON instead of text", dest="as_json")
