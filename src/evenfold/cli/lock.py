"""Show what a lock holds, and where some ids are.

examples:
  evenfold lock show splits/split.lock
  evenfold lock show splits/split.lock p017 p018
"""

import json
from collections.abc import Sequence

from evenfold.cli.flags import Parser, flag, text


def add_flags(parser: Parser) -> None:
    parser.add_argument("action", choices=["show"], help="print the lock's terms and counts")
    parser.add_argument("path", metavar="FILE", help="the lock, or the folder that holds it")
    about = "keys, groups or links to look for; put commas between the fields of a compound id"
    parser.add_argument("ids", nargs="*", metavar="ID", type=text, default=(), help=about)
    flag(parser, "--json", None, "print JSON instead of text", dest="as_json")


def run(action: str, path: str, ids: Sequence[str] = (), as_json: bool = False) -> int:
    from evenfold.lock.show import show_lock

    report = show_lock(path, ids)
    print(json.dumps(report.to_dict(), indent=2) if as_json else report)
    return 0
