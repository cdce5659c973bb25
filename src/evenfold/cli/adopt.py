"""Make a lock from a split that another tool made, so that no row of it ever moves.

example:
  evenfold adopt train.csv test.csv --key id --lock splits/split.lock
  evenfold split all.csv --key id --out splits/
"""

from typing import Any

from evenfold.cli.flags import Parser, add_ids, add_parts, add_reading, flag
from evenfold.errors import printable


def add_flags(parser: Parser) -> None:
    add_parts(parser)
    flag(parser, "--lock", "FILE", "the lock to write", type=str, required=True)
    add_ids(parser)
    flag(parser, "--seed", "N", "the seed that later splits will use; default 0", type=int)
    add_reading(parser)


def run(parts: list[str], **options: Any) -> int:
    from evenfold.api import adopt
    from evenfold.parts import open_parts
    from evenfold.tables.files.source import Reading

    opened = open_parts(parts, Reading.taken_from(options))
    options = {role: opened.roles[role] for role in ("key", "group")} | options
    listing = ", ".join(f"{name} ({rows:,} rows)" for name, rows in adopt(opened.tables, **options).items())
    print(printable(f"locked {listing} in {options['lock']}"))
    return 0
