"""evenfold adopt"""

from pathlib import Path
from typing import Annotated

from evenfold.cli import common
from evenfold.errors import printable


def command(
    parts: common.Parts,
    lock: Annotated[Path, common.flag("The lock to write.", "FILE")],
    key: common.Key = None,
    group: common.Group = None,
    seed: common.Seed = 0,
    separator: common.Separator = None,
    encoding: common.Encoding = None,
    header: common.Header = None,
    sheet: common.Sheet = None,
) -> None:
    """Make a lock from a split that another tool made, so that no row of it ever moves.

    \b
    Example:
      evenfold adopt train.csv test.csv --key id --lock splits/split.lock
      evenfold split all.csv --key id --out splits/
    """
    with common.refusals():
        from evenfold.api import adopt
        from evenfold.files.parts import open_parts
        from evenfold.files.source import Reading

        tables = open_parts(parts, Reading(separator, encoding, header, sheet)).tables
        sizes = adopt(tables, lock=lock, key=key, group=group, seed=seed)
    print(printable(f"locked {', '.join(f'{name} ({rows:,} rows)' for name, rows in sizes.items())} in {lock}"))
