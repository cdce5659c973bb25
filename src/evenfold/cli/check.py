"""evenfold check"""

import json
from typing import Annotated

import typer

from evenfold.cli import common
from evenfold.cli.common import flag


def command(
    parts: common.Parts,
    key: common.Key = None,
    group: common.Group = None,
    time: Annotated[str | None, flag("Each part must start after the one before ends.", "COLUMN")] = None,
    time_format: common.TimeFormat = None,
    target: Annotated[str | None, flag("The column to predict.", "COLUMN")] = None,
    allow_duplicates: Annotated[str | None, flag("Pass with up to this share or number of duplicates.", "SIZE")] = None,
    separator: common.Separator = None,
    encoding: common.Encoding = None,
    header: common.Header = None,
    sheet: common.Sheet = None,
    report: common.Report = None,
    as_json: Annotated[bool, flag("Print the findings as JSON.", None, "--json")] = False,
) -> None:
    """Look for leaks and drift between the parts of a split. Exit status 1 means a leak.

    \b
    Examples:
      evenfold check train.csv test.csv --target label
      evenfold check splits/ --group patient --report audit.html
    """
    with common.refusals():
        from evenfold.audit import check
        from evenfold.disk import os_errors_refused
        from evenfold.files.parts import open_parts
        from evenfold.files.source import Reading

        with os_errors_refused():
            opened = open_parts(parts, Reading(separator, encoding, header, sheet))
            if report:
                from evenfold.report.page import check_report_path

                check_report_path(report, opened.paths)
            given = {"key": key, "group": group, "time": time, "time_format": time_format, "target": target}
            result = check(opened.tables, allow_duplicates=allow_duplicates, **opened.roles(given))
            if report:
                result.to_html(report)
        print(json.dumps(result.to_dict(), indent=2) if as_json else result)
    raise typer.Exit(0 if result.ok else 1)
