"""evenfold split"""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from evenfold.cli import common
from evenfold.cli.common import flag
from evenfold.errors import SplitError, printable
from evenfold.progress import Bar


def command(
    inputs: Annotated[list[str], typer.Argument(help="A file, files or a pattern that make one table, or a folder.")],
    out: Annotated[
        Path | None, flag("The output folder. Default: <input stem>_split.", "FOLDER", "--out", "-o")
    ] = None,
    test: Annotated[str | None, flag("A share (0.2, 20%) or a number of rows. Default 0.2.", "SIZE")] = None,
    val: Annotated[str | None, flag("The size of a validation part.", "SIZE")] = None,
    train: Annotated[str | None, flag("The size of train. Default: the rest.", "SIZE")] = None,
    part: Annotated[list[str] | None, flag("Another held-out part, such as calib=0.1.", "NAME=SIZE")] = None,
    folds: Annotated[int | None, flag("Divide train into folds; it gains a `fold` column.", "K")] = None,
    stratify: Annotated[
        list[str] | None, flag("Balance this column. Repeatable; 'TAG_*' names many.", "COLUMN")
    ] = None,
    bins: Annotated[
        list[str] | None, flag("For numbers: a count, edges such as 1.5,3,6, or `classes`.", "SPEC")
    ] = None,
    tag_separator: Annotated[str | None, flag("Read a text column as tags.", "CHAR")] = None,
    key: common.Key = None,
    group: common.Group = None,
    link: Annotated[list[str] | None, flag("Rows that share a value stay together too. Repeatable.", "COLUMN")] = None,
    duplicates: Annotated[str | None, flag("Keep equal rows in one part.", "together")] = None,
    tolerance: Annotated[float, flag("The relative error that ends a search. Default 0.1.", "SHARE")] = 0.1,
    stable: Annotated[bool, flag("Decide each row from its group or key alone.", None, "--stable")] = False,
    hash: Annotated[str | None, flag("Reproduce a test set from Hands-On Machine Learning.", "md5|crc32")] = None,
    lock: Annotated[Path | None, flag("Default with --key or --group: split.lock in the output.", "FILE")] = None,
    time: Annotated[str | None, flag("Split by time. A size may then be 30d or 2012-10-01.", "COLUMN")] = None,
    time_format: common.TimeFormat = None,
    until: Annotated[str | None, flag("When each row's label is known.", "COLUMN")] = None,
    gap: Annotated[str | None, flag("Leave this span unused before each later part.", "DURATION")] = None,
    window: Annotated[str | None, flag("Make time folds slide, each of this length.", "DURATION")] = None,
    seed: common.Seed = 0,
    column: Annotated[str | None, flag("Write one file, with the part in this column.", "NAME")] = None,
    separator: common.Separator = None,
    encoding: common.Encoding = None,
    header: common.Header = None,
    sheet: common.Sheet = None,
    group_pattern: Annotated[str | None, flag("For a folder: take the group from each path.", "REGEX")] = None,
    files: Annotated[str | None, flag("For a folder: copy (default), hardlink, symlink or list.", "HOW")] = None,
    report: common.Report = None,
    force: Annotated[bool, flag("Replace other output, and start its lock over.", None, "--force")] = False,
    as_json: Annotated[bool, flag("Print split.json instead of the table.", None, "--json")] = False,
) -> None:
    """Split a table, or a folder of files, into parts.

    \b
    Examples:
      evenfold split housing.csv --test 0.2 --stratify median_income --out splits/
      evenfold split scans.parquet --val 15% --test 15% --stratify dx --group patient
      evenfold split rides.csv --time day --test 30d --gap 7d --folds 4
      evenfold split photos/ --files hardlink
    """
    options = dict(locals())
    for name in ("inputs", "part", "bins", "as_json"):
        del options[name]
    with common.refusals(), Bar() as bar:
        from evenfold.files.split_file import split_file

        result = split_file(inputs, parts=_parts(part or []), bins=_bins(bins or []), progress=bar, **options)
        text = json.dumps(result.manifest, indent=2) if as_json else repr(result)
    print(text)
    print(printable(f"wrote {result.out}" if result.changed else f"{result.out} is up to date"), file=sys.stderr)


def _parts(given: list[str]) -> dict[str, str]:
    parts = dict(each.rpartition("=")[::2] for each in given)
    if "" in parts or len(parts) < len(given):
        raise SplitError("each --part needs a name of its own and a size", "write --part calib=0.1")
    return parts


def _bins(given: list[str]) -> Any:
    texts = ",".join(given).replace(",", " ").split()
    if len(texts) == 1 and (texts[0].isdecimal() or texts[0].isalpha()):
        return int(texts[0]) if texts[0].isdecimal() else texts[0]
    return texts or None
