"""Which files a split makes, and which rows go in each."""

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.core.sizes import TRAIN, UNUSED, VAL, Layout
from evenfold.errors import SplitError, counted, option
from evenfold.schemes.assignment import Assignment
from evenfold.tables.files.source import Extra, Output
from evenfold.tables.table import Table

MAX_TIME_FOLDS = 100  # Each holds two files open.


def plan_outputs(assignment: Assignment, column: str | None, table: Table) -> list[Output]:
    layout, cells = assignment.layout, assignment.cells
    extras = [Extra("fold", layout.cell_folds)] if layout.folds else []
    if column is not None:
        if assignment.windows:
            raise SplitError("folds in time overlap, so one file cannot hold them", f"leave out {option('column')}")
        if not column.strip() or column.lstrip()[0] in "=+-@" or not column.isprintable():
            raise SplitError(f"`{column}` cannot name a column", "start it with a letter")
        extras.insert(0, Extra(column, layout.cell_parts))
    taken = [str(name).casefold() for name in table.all_names()] if extras else []
    for extra in extras:
        if extra.name.strip().casefold() in taken:
            raise SplitError(f"the table already has a column `{extra.name}`", "rename one of the two")
        taken.append(extra.name.casefold())
    if column is not None:
        return [Output("data", len(cells), lambda rows: cells[rows] >= 0, extras)]

    def part(name: str, size: int) -> Output:
        return Output(name, size, lambda rows: assignment.mask(name, rows), extras if name == TRAIN else ())

    return [*(part(name, size) for name, size in assignment.summary.sizes.items() if size), *_time_folds(assignment)]


def _time_folds(assignment: Assignment) -> list[Output]:
    if len(assignment.windows) > MAX_TIME_FOLDS:
        raise SplitError(f"at most {MAX_TIME_FOLDS} folds in time can be written", "use fewer, or use .cv in Python")
    outputs = []
    for number, window in enumerate(assignment.windows):
        for name, within_train in zip((TRAIN, VAL), window.masks(), strict=True):
            mask: BoolArray = assignment.mask(TRAIN)
            mask[mask] = within_train
            outputs.append(Output(f"fold{number}/{name}", int(np.count_nonzero(mask)), mask.__getitem__))
    return outputs


def copies_note(digests: IntArray | None, cells: IntArray, layout: Layout, hint: str) -> list[str]:
    """Say how many records have an identical one in another part or fold. `digests` is sorted in place."""
    if digests is None:
        return []
    bits = len(layout.sizes).bit_length()
    digests <<= bits
    np.bitwise_or(digests, cells, out=digests, dtype=np.uint64, casting="unsafe")
    if UNUSED in layout.held:
        digests = digests[cells != layout.held.index(UNUSED)]
    digests.sort()
    count = 0
    for start in range(0, len(digests), 1 << 20):
        some = digests[start : start + (1 << 20) + 1]
        change = some[1:] ^ some[:-1]
        count += int(np.count_nonzero((change != 0) & (change < 1 << bits)))
    where = "parts or folds" if layout.folds else "parts"
    return [f"Identical records landed in different {where}, in {counted(count, 'case')}; {hint}."] * bool(count)
