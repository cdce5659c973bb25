"""Make a lock from a split that another tool made, so that no row of it ever moves.

example:
  evenfold adopt train.csv test.csv --key id --lock splits/split.lock
  evenfold split all.csv --key id --out splits/
"""

from typing import Any

from evenfold.cli.flags import Parser, add_ids, add_parts, add_reading, flag
from evenfold.cli.folder_flags import add_folder_reading
from evenfold.errors import printable


def add_flags(parser: Parser) -> None:
    add_parts(parser)
    flag(parser, "--lock", "FILE", "the lock to write", type=str, required=True)
    add_ids(parser)
    flag(parser, "--link", "COLUMN", "rows that share a value stay together too; repeatable", many=True)
    flag(parser, "--exact", None, "compare groups and links as typed")
    flag(parser, "--seed", "N", "the seed that later splits will use; default 0", type=int)
    add_reading(parser)
    add_folder_reading(parser)


def run(parts: list[str], **options: Any) -> int:
    from evenfold.adopting import adopt_files

    listing = ", ".join(f"{name} ({rows:,} rows)" for name, rows in adopt_files(parts, **options).items())
    print(printable(f"locked {listing} in {options['lock']}"))
    return 0
