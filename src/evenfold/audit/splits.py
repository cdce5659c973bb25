"""The audit of a split that evenfold has just made."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from evenfold.audit.findings import Report
from evenfold.audit.pool import typed
from evenfold.audit.run import audit, by_name, pool_roles
from evenfold.audit.views import Views, pool_views
from evenfold.columns.column import Column, row_position
from evenfold.columns.table import Inputs, Table
from evenfold.core.sizes import UNUSED
from evenfold.engine.assignment import Assignment
from evenfold.engine.summary import by_part
from evenfold.report.folds import fold_map


def audit_split(table: Table, assignment: Assignment, inputs: Inputs) -> Report:
    """Compare the parts; a split that has only folds has those compared instead. Rows keep their input numbers."""
    layout, summary = assignment.layout, assignment.summary
    parts = {name: assignment.indices(name) for name in layout.parts if name != UNUSED}
    if len(parts) == 1 and layout.folds:
        parts = {name: (assignment.cells == cell).nonzero()[0] for cell, name in enumerate(layout.cell_names)}
    rows = np.concatenate(list(parts.values()))

    def reordered(column: Column) -> Column:
        return column.with_values(pa.chunked_array(column.series().gather(rows)))

    whole = by_name(table.everything())
    locator = next(iter(whole.values())).locate

    def locate(part: str, row: int) -> str:
        row = int(parts[part][row])
        return f"{part}, " + (f"input row {row:,}" if locator is row_position else locator(row))

    one_target = len(summary.balances) == 1 and summary.balances[0].kind != "tags"
    given = {"key": inputs.key, "group": inputs.group, "time": inputs.time, "target": inputs.stratify * one_target}
    roles = {role: [list(map(reordered, columns))] for role, columns in given.items() if columns}
    columns = {whole[key].name: typed(whole[key]).gather(rows) for key in table.compared or whole}
    pool = pool_roles({name: len(each) for name, each in parts.items()}, columns, locate, roles, inputs.time_format)

    def views(report: Report) -> Views:
        found = replace(
            pool_views(pool, report), folds=fold_map(assignment), balances=[each.coarse() for each in summary.balances]
        )
        if len(summary.sizes) == 1:
            return found
        return replace(
            found,
            sizes=summary.sizes,
            balances=[replace(each, counts=by_part(each.counts, layout)) for each in found.balances],
        )

    return audit(pool, 0, summary.notes, views)
