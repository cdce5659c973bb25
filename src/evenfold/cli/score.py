"""Score predictions with a 95% interval, and say whether one model is really better than another.

examples:
  evenfold score results.csv --truth label --predicted prediction
  evenfold score results.csv --truth sick --predicted old --predicted new --group patient --scoring roc_auc
"""

import json
from typing import Any

from evenfold.cli.flags import Parser, add_reading, flag
from evenfold.errors import SplitError, printable


def add_flags(parser: Parser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a table with the truth and the predictions")
    flag(parser, "--truth", "COLUMN", "the true values", required=True)
    about = "labels, numbers or probabilities; repeat it to compare models"
    flag(parser, "--predicted", "COLUMN", about, many=True, required=True)
    flag(parser, "--scoring", "NAME", "a scikit-learn metric, such as accuracy, f1, roc_auc, neg_log_loss or r2")
    flag(parser, "--positive", "CLASS", "which of two classes is the positive one")
    flag(parser, "--group", "COLUMN", "its rows are alike, such as a patient's; repeatable", many=True)
    flag(parser, "--time", "COLUMN", "neighbours in time are alike")
    flag(parser, "--sample-weight", "COLUMN", "each row's weight")
    flag(parser, "--json", None, "print JSON instead of text", dest="as_json")
    add_reading(parser)


def run(files: list[str], as_json: bool = False, **options: Any) -> int:
    from evenfold.disk import os_errors_refused
    from evenfold.evaluation import score
    from evenfold.evaluation.columns import read_named
    from evenfold.tables.files.source import Reading
    from evenfold.tables.opening import open_source

    roles = {role: options.pop(role, None) for role in ("truth", "predicted", "group", "time", "sample_weight")}
    with os_errors_refused():
        source = open_source(files, Reading.taken_from(options))
        columns = read_named(source, roles)[1]
    if len(columns["truth"]) > 1:
        raise SplitError(f"`{roles['truth']}` matches several columns", "give --truth one column")
    predicted = {column.name: column for column in columns["predicted"]}
    result = score(
        columns["truth"][0],
        predicted if len(predicted) > 1 else columns["predicted"][0],
        groups=columns.get("group"),
        time=columns.get("time"),
        sample_weight=columns.get("sample_weight"),
        **options,
    )
    notes = [f"note: {printable(note)}" for note in source.notes.values()]
    print(json.dumps(result.to_dict(), indent=2) if as_json else "\n".join([repr(result), *notes]))
    return 0
