"""The audit of a split that evenfold has just made."""

from dataclasses import replace

from evenfold.audit.columns import Columns, Part
from evenfold.audit.findings import Report
from evenfold.audit.pool import Pool
from evenfold.audit.run import audit
from evenfold.core.sizes import TRAIN, UNUSED
from evenfold.schemes.assignment import Assignment
from evenfold.tables.roles import Inputs
from evenfold.tables.table import SomeRows, Table
from evenfold.values.column import row_position


def audit_split(table: Table, assignment: Assignment, inputs: Inputs) -> Report:
    """Compare the parts; a split that has only folds has those compared instead."""
    layout, summary, whole = assignment.layout, assignment.summary, table.everything()
    rows = {name: assignment.indices(name) for name in layout.parts if name != UNUSED}
    if len(rows) == 1 and layout.folds:
        rows = {name: (assignment.cells == cell).nonzero()[0] for cell, name in enumerate(layout.cell_names)}
    elif len(rows) == 1:
        sides = zip(("last fold's train", "last fold's val"), assignment.resamples[-1], strict=True)
        rows = {name: rows[TRAIN][mask] for name, mask in sides}
    parts = [Part(SomeRows(whole, each)) for each in rows.values()]

    def locate(part: str, row: int) -> str:
        row = int(rows[part][row])
        return f"{part}, " + (f"input row {row:,}" if whole[0].locate is row_position else whole[0].locate(row))

    one_target = len(summary.balances) == 1 and summary.balances[0].kind != "tags"
    given = {"key": inputs.key, "group": inputs.group, "time": inputs.time, "target": inputs.stratify[:1] * one_target}
    roles = {
        role: [SomeRows(columns, each).everything() for each in rows.values()]
        for role, columns in given.items()
        if columns
    }
    columns = Columns(parts, table.compared or list(parts[0].places))
    pool = Pool({name: len(each) for name, each in rows.items()}, columns, locate, roles, inputs.options.time_format)
    return replace(audit(pool, summary.notes), assignment=assignment)
