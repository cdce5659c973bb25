"""Look for leaks and drift between the parts of a split. Exit status 1 means a leak.

examples:
  evenfold check train.csv test.csv --target label
  evenfold check splits/ --group patient --report audit.html
"""

import json
from pathlib import Path
from typing import Any

from evenfold.cli.flags import Parser, add_ids, add_parts, add_reading, add_results, flag


def add_flags(parser: Parser) -> None:
    add_parts(parser)
    add_ids(parser)
    flag(parser, "--time", "COLUMN", "each part must start after the one before it ends")
    flag(parser, "--time-format", "FORMAT", "how times are written, such as %d/%m/%Y")
    flag(parser, "--target", "COLUMN", "the column to predict")
    flag(parser, "--allow-duplicates", "SIZE", "pass with up to this share (0.1%) or number of duplicates")
    flag(parser, "--leaks-only", None, "run only the checks that can fail, which is faster")
    add_results(parser)
    add_reading(parser)


def run(parts: list[str], report: str | None = None, as_json: bool = False, **options: Any) -> int:
    from evenfold.audit import check
    from evenfold.parts import open_parts
    from evenfold.tables.files.source import Reading

    opened = open_parts(parts, Reading.taken_from(options))
    if report:
        from evenfold.report.page import check_report_path

        check_report_path(Path(report), opened.paths)
    result = check(opened.tables, **opened.roles | options)
    result.notes.extend(opened.notes)
    if report:
        result.to_html(report)
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)
    return 0 if result.ok else 1
