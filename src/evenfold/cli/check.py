"""Look for leaks and drift between the parts of a split. Exit status 1 means a leak.

examples:
  evenfold check train.csv test.csv --target label
  evenfold check splits/ --fail-on hidden_group --report audit.html
  evenfold check data.csv --part split --group patient
  evenfold check train=corpus.jsonl test=quiz.jsonl --on text --on test=question --clean cleaned/
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evenfold.cli.flags import Parser, add_ids, add_parts, add_reading, add_results, flag
from evenfold.cli.folder_flags import add_folder_reading
from evenfold.cli.split_flags import add_likeness


def add_flags(parser: Parser) -> None:
    add_parts(parser)
    columns = parser.add_argument_group("columns")
    flag(columns, "--part", "COLUMN", "the column that names each row's part, if all are in one file")
    flag(columns, "--target", "COLUMN", "the column to predict; repeatable", many=True)
    flag(columns, "--tag-separator", "CHAR", "read a text target as tags")
    flag(columns, "--on", "[PART=]COLUMN", "compare only these, and look for their texts inside longer ones", many=True)
    flag(columns, "--ignore", "COLUMN", "no check looks at it; repeatable", many=True)

    ties = parser.add_argument_group("what must not cross")
    add_ids(ties)
    flag(ties, "--link", "COLUMN", "no value may be in two parts; repeatable", many=True)
    flag(ties, "--duplicates", "together|apart", "fail all equal rows, or only warn of copies")
    flag(ties, "--exact", None, "compare groups, links and rows as typed, letter case and all")
    add_likeness(ties)

    time = parser.add_argument_group("time")
    flag(time, "--time", "COLUMN", "each part must start after the one before it ends")
    flag(time, "--time-format", "FORMAT", "how times are written, such as %d/%m/%Y")
    flag(time, "--until", "COLUMN", "when each row's label is known, which must be before the next part")
    flag(time, "--gap", "DURATION", "the span that must lie between parts")
    flag(time, "--per", "COLUMN", "order need only hold inside each value of this column", many=True)

    outcome = parser.add_argument_group("outcome")
    flag(outcome, "--allow-duplicates", "SIZE", "pass with up to this share (0.1%) or number of duplicates")
    flag(outcome, "--fail-on", "KIND", "fail on this kind of warning too, or on `all`; repeatable", many=True)
    flag(outcome, "--leaks-only", None, "run only the checks that can fail, which is faster")
    flag(outcome, "--clean", "FOLDER", "write the parts again, without the training rows that leak", type=str)
    add_results(outcome)
    add_reading(parser)
    add_folder_reading(parser)


def run(
    parts: list[str], on: Sequence[str] = (), report: str | None = None, as_json: bool = False, **options: Any
) -> int:
    from evenfold.checking import check

    if report:
        from evenfold.report.page import check_report_path

        check_report_path(Path(report), [Path(each.rpartition("=")[2]) for each in parts])
    result = check(parts, on=_by_part(on), **options)
    if report:
        result.to_html(report)
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)
    return 0 if result.ok else 1


def _by_part(on: Sequence[str]) -> dict[str, list[str]]:
    from evenfold.audit.request import OTHER_PARTS

    found: dict[str, list[str]] = {}
    for each in on:
        part, _, column = each.partition("=")
        found.setdefault(part if column else OTHER_PARTS, []).append(column or each)
    return found
