"""Which files a split makes, and which rows go in each."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray
from evenfold.core.sizes import TRAIN, VAL
from evenfold.errors import SplitError, option
from evenfold.schemes.assignment import Assignment
from evenfold.tables.files.source import Source

MAX_WRITTEN_FOLDS = 100  # Where each fold has files of its own, it holds two open.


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


def plan_outputs(assignment: Assignment, column: str | None, source: Source) -> list[Output]:
    """Return a file for each part, or with `column` one for all. Folds are a column if numbers can describe them."""
    layout, cells = assignment.layout, assignment.cells
    has_room = source.gains_columns or column is not None  # The writer of a format with no columns refuses `column`.
    numbers_suffice = assignment.resamples.numbers_suffice and (has_room or not layout.folds)
    extras = [Extra("fold", layout.cell_folds)] if layout.folds and numbers_suffice else []
    if column is not None:
        if not numbers_suffice:
            raise SplitError(
                "these folds overlap or leave rows out, so one file cannot hold them",
                f"leave out {option('column')}, or use {option('assignments')}",
            )
        extras.insert(0, Extra(column, layout.cell_parts))
    if extras:
        check_added_names([extra.name for extra in extras], source.all_names())
    if column is not None:
        return [Output("data", len(cells), lambda rows: cells[rows] >= 0, extras)]

    def part(name: str, size: int) -> Output:
        return Output(name, size, lambda rows: assignment.mask(name, rows), extras if name == TRAIN else ())

    parts = [part(name, size) for name, size in assignment.summary.sizes.items() if size]
    return parts if numbers_suffice else [*parts, *_fold_files(assignment)]


def check_added_names(added: Sequence[str], present: Sequence[Hashable]) -> None:
    """Refuse a new column whose name is taken, or that a spreadsheet would run as a formula."""
    taken = {str(name).casefold() for name in present}
    for name in added:
        if not name.strip() or name.lstrip()[0] in "=+-@" or not name.isprintable():
            raise SplitError(f"`{name}` cannot name a column", "start it with a letter")
        if name.strip().casefold() in taken:
            raise SplitError(f"the table already has a column `{name}`", "rename one of the two")
        taken.add(name.casefold())


def check_fold_count(assignment: Assignment) -> None:
    if len(assignment.resamples) > MAX_WRITTEN_FOLDS:
        raise SplitError(
            f"at most {MAX_WRITTEN_FOLDS} folds can be written where a `fold` column cannot hold them",
            "use fewer, or use .cv in Python",
        )


def _fold_files(assignment: Assignment) -> Iterator[Output]:
    check_fold_count(assignment)
    in_train = assignment.mask(TRAIN)
    for number, resample in enumerate(assignment.resamples):
        for name, within_train in zip((TRAIN, VAL), resample, strict=True):
            mask = in_train.copy()
            mask[in_train] = within_train
            yield Output(f"fold{number}/{name}", int(np.count_nonzero(mask)), mask.__getitem__)
