"""Split a table, or a folder of files, into parts.

examples:
  evenfold split housing.csv --test 0.2 --stratify median_income --out splits/
  evenfold split scans.parquet --val 15% --test 15% --stratify dx --group patient
  evenfold split rides.csv --time day --test 30d --gap 7d --folds 4
  evenfold split photos/ --files hardlink
"""

import json
import sys
from typing import Any

from evenfold.cli.flags import Parser, add_reading, add_results, flag
from evenfold.cli.folder_flags import add_folder_splitting
from evenfold.cli.split_flags import add_split_options, split_options
from evenfold.errors import printable
from evenfold.progress import Bar


def add_flags(parser: Parser) -> None:
    parser.usage = "evenfold split INPUT... [options]"
    parser.add_argument(
        "path", nargs="+", metavar="INPUT", help="a file, files or a pattern that make one table, or a folder"
    )

    add_split_options(parser)
    add_reading(parser)
    add_folder_splitting(parser)

    output = parser.add_argument_group("output")
    flag(output, "--out -o", "FOLDER", "default: <input stem>_split", type=str)
    flag(output, "--column", "NAME", "write one file, with the part in this column")
    flag(output, "--assignments", "FILE", "write only each row's key, part and fold, as CSV or Parquet", type=str)
    flag(output, "--force", None, "replace other output, and start its lock over")
    add_results(output)


def run(as_json: bool = False, **options: Any) -> int:
    from evenfold.files import split_file

    with Bar() as bar:
        result = split_file(progress=bar, **split_options(**options))
    print(json.dumps(result.manifest, indent=2) if as_json else result)
    if as_json and result.report is not None:  # The table has it; JSON on stdout stays what split.json holds.
        print(printable(result.report.verdict), file=sys.stderr)
    print(printable(f"wrote {result.out}" if result.changed else f"{result.out} is up to date"), file=sys.stderr)
    return 0
