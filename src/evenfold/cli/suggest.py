"""Say which split suits a table, and why. It ends with a command to paste, and writes nothing.

examples:
  evenfold suggest scans.csv --target diagnosis
  evenfold suggest photos/
"""

import json
from pathlib import Path
from typing import Any

from evenfold.cli.flags import Parser, add_reading, flag
from evenfold.cli.folder_flags import add_folder_splitting


def add_flags(parser: Parser) -> None:
    parser.add_argument("paths", nargs="+", metavar="INPUT", help="files or a pattern that make one table, or a folder")
    flag(parser, "--target", "COLUMN", "the column to predict; repeatable, and 'TAG_*' names many", many=True)
    flag(parser, "--seed", "N", "for the samples that are drawn; default 0", type=int)
    flag(parser, "--json", None, "print JSON instead of text", dest="as_json")
    add_reading(parser)
    add_folder_splitting(parser)


def run(paths: list[str], as_json: bool = False, **options: Any) -> int:
    from evenfold.advice import suggest

    result = suggest([Path(path) for path in paths], **options)
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)
    return 0
