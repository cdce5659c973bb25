"""One way from a table's columns to a cell for each row. Every door for local data comes through `assign`."""

from dataclasses import replace
from typing import TYPE_CHECKING

from evenfold.options import Options
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.by_balance import split_by_balance
from evenfold.schemes.by_hash import split_by_hash
from evenfold.schemes.local import LocalRows
from evenfold.schemes.rows import Rows
from evenfold.schemes.summary import FoldRows, Summary
from evenfold.tables.roles import Inputs

if TYPE_CHECKING:
    from evenfold.lock.turn import Turn


def split_rows(rows: Rows) -> Summary:
    """Run the scheme that the options ask for, when that is not time."""
    return split_by_hash(rows) if rows.options.stable else split_by_balance(rows)


def assign(inputs: Inputs, options: Options, turn: "Turn | None" = None) -> Assignment:
    """Place every row. If the options name a lock, `turn` is this run's turn at it."""
    if options.time is not None:
        from evenfold.schemes.by_time import assign_by_time

        return assign_by_time(inputs)
    if any(map(options.given, ("similar", "pairs", "place"))):
        from evenfold.schemes.tied import TiedRows

        rows: LocalRows = TiedRows(inputs, turn)
    else:
        rows = LocalRows(inputs, turn)
    summary = split_rows(rows)
    resamples = rows.resamples(summary.layout)
    if not resamples.numbers_suffice:
        summary = replace(summary, measure_folds=lambda: [FoldRows(int(a.sum()), int(b.sum())) for a, b in resamples])
    return Assignment(rows.cells, summary, resamples, rows.options.block)
