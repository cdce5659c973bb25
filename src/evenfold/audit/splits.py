"""The pool of a split that evenfold has just made."""

from functools import cache

import numpy as np

from evenfold.audit.pool import Pool
from evenfold.audit.run import Auditor, Terms
from evenfold.core.arrays import look_up
from evenfold.core.sizes import UNUSED
from evenfold.schemes.assignment import Assignment
from evenfold.tables.roles import Inputs
from evenfold.values.column import Column, row_position


def split_auditor(inputs: Inputs, assignment: Assignment) -> Auditor:
    layout = assignment.layout
    parts = [name for name in layout.parts if name != UNUSED]
    numbers = np.array([parts.index(name) if name in parts else len(parts) for name in layout.cell_parts], np.int16)
    part_of = look_up(numbers, assignment.cells)

    @cache
    def any_column() -> Column:
        return inputs.table.read([0])[1][0]

    def locate(row: int) -> str:
        where = f"input row {row:,}" if any_column().locate is row_position else any_column().locate(row)
        return f"{parts[part_of[row]]}, {where}"

    return Auditor(Pool(inputs, parts, part_of, locate, assignment.resamples), Terms())
