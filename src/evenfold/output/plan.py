"""Which files a split makes, and which rows go in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray
from evenfold.core.sizes import TRAIN, VAL
from evenfold.errors import SplitError, option
from evenfold.schemes.assignment import Assignment
from evenfold.tables.table import Table

MAX_TIME_FOLDS = 100  # Each holds two files open.


@dataclass(frozen=True)
class Extra:
    """A column to add, whose value follows from the row's cell."""

    name: str
    values: Sequence[str] | Sequence[int]


@dataclass(frozen=True)
class Output:
    """One file to write, named without its extension."""

    name: str
    rows: int
    select: Callable[[slice], BoolArray]
    extras: Sequence[Extra] = ()


def plan_outputs(assignment: Assignment, column: str | None, table: Table) -> list[Output]:
    layout, cells = assignment.layout, assignment.cells
    extras = [Extra("fold", layout.cell_folds)] if layout.folds else []
    if column is not None:
        if not assignment.resamples.numbers_suffice:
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
    if assignment.resamples.numbers_suffice:
        return []
    if len(assignment.resamples) > MAX_TIME_FOLDS:
        raise SplitError(f"at most {MAX_TIME_FOLDS} folds in time can be written", "use fewer, or use .cv in Python")
    outputs = []
    for number, masks in enumerate(assignment.resamples):
        for name, within_train in zip((TRAIN, VAL), masks, strict=True):
            mask: BoolArray = assignment.mask(TRAIN)
            mask[mask] = within_train
            outputs.append(Output(f"fold{number}/{name}", int(np.count_nonzero(mask)), mask.__getitem__))
    return outputs
