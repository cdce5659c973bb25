"""Split a table, or a folder of files, into parts.

examples:
  evenfold split housing.csv --test 0.2 --stratify median_income --out splits/
  evenfold split scans.parquet --val 15% --test 15% --stratify dx --group patient
  evenfold split rides.csv --time day --test 30d --gap 7d --folds 4
  evenfold split photos/ --files hardlink
"""

import json
import sys
from collections.abc import Sequence
from typing import Any

from evenfold.cli.flags import Parser, add_ids, add_reading, add_results, flag
from evenfold.errors import SplitError, printable
from evenfold.progress import Bar


def add_flags(parser: Parser) -> None:
    parser.usage = "evenfold split INPUT... [options]"
    parser.add_argument(
        "path", nargs="+", metavar="INPUT", help="a file, files or a pattern that make one table, or a folder"
    )

    sizes = parser.add_argument_group("sizes (a share such as 0.2, a percentage, or a number of rows)")
    flag(sizes, "--test", "SIZE", "default 0.2")
    flag(sizes, "--val", "SIZE", "a validation part")
    flag(sizes, "--train", "SIZE", "default: the rest")
    flag(sizes, "--part", "NAME=SIZE", "another held-out part, such as calib=0.1", many=True)
    flag(sizes, "--folds", "K", "divide train into folds; it gains a `fold` column", type=int)

    balance = parser.add_argument_group("balance")
    flag(balance, "--stratify", "COLUMN", "balance this column; repeatable, and 'TAG_*' names many", many=True)
    flag(balance, "--bins", "SPEC", "for numbers: a count, edges such as 1.5,3,6, or `classes`", many=True)
    flag(balance, "--tag-separator", "CHAR", "read a text column as tags")
    flag(balance, "--tolerance", "SHARE", "the relative error that ends a search; default 0.1", type=float)
    flag(balance, "--seed", "N", "a whole number; default 0", type=int)

    units = parser.add_argument_group("rows that stay together")
    add_ids(units)
    flag(units, "--link", "COLUMN", "rows that share a value stay together too; repeatable", many=True)
    flag(units, "--duplicates", "together", "keep equal rows in one part")

    growth = parser.add_argument_group("data that grows")
    flag(growth, "--lock", "FILE", "default with --key or --group: split.lock in the output", type=str)
    flag(growth, "--stable", None, "decide each row from its group or key alone")
    flag(growth, "--hash", "md5|crc32", "reproduce a test set from Hands-On Machine Learning")

    time = parser.add_argument_group("time")
    flag(time, "--time", "COLUMN", "order the parts by it; a size may then be 30d or 2012-10-01")
    flag(time, "--time-format", "FORMAT", "how times are written, such as %d/%m/%Y")
    flag(time, "--until", "COLUMN", "when each row's label is known")
    flag(time, "--gap", "DURATION", "leave this span unused before each later part")
    flag(time, "--window", "DURATION", "make the folds slide, each of this length")

    flag(add_reading(parser), "--group-pattern", "REGEX", "for a folder: take the group from each path")

    output = parser.add_argument_group("output")
    flag(output, "--out -o", "FOLDER", "default: <input stem>_split", type=str)
    flag(output, "--column", "NAME", "write one file, with the part in this column")
    flag(output, "--files", "HOW", "for a folder: copy (default), hardlink, symlink or list")
    flag(output, "--force", None, "replace other output, and start its lock over")
    add_results(output)


def run(part: Sequence[str] = (), bins: Sequence[str] = (), as_json: bool = False, **options: Any) -> int:
    from evenfold.files import split_file

    with Bar() as bar:
        result = split_file(parts=_parts(part), bins=_bins(bins), progress=bar, **options)
    print(json.dumps(result.manifest, indent=2) if as_json else result)
    print(printable(f"wrote {result.out}" if result.changed else f"{result.out} is up to date"), file=sys.stderr)
    return 0


def _parts(given: Sequence[str]) -> dict[str, str]:
    parts = dict(each.rpartition("=")[::2] for each in given)
    if "" in parts or len(parts) < len(given):
        raise SplitError("each --part needs a name of its own and a size", "write --part calib=0.1")
    return parts


def _bins(given: Sequence[str]) -> Any:
    texts = ",".join(given).replace(",", " ").split()
    if len(texts) == 1 and (texts[0].isdecimal() or texts[0].isalpha()):
        return int(texts[0]) if texts[0].isdecimal() else texts[0]
    return texts or None
