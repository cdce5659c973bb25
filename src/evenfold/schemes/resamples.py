"""Folds of any kind, as one lazy sequence of the rows to fit on and the rows to validate on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from evenfold.core.arrays import BoolArray, IntArray, NumberArray
from evenfold.core.sizes import TRAIN, Layout


class Resample(NamedTuple):
    """Two masks over the rows of train. A row may be in neither."""

    fit: BoolArray
    validate: BoolArray


@dataclass(frozen=True)
class Resamples:
    """Each resample is made when it is asked for, so ten thousand folds take no more memory than one."""

    makers: Sequence[Callable[[], Resample]]  # These can be pickled, since searches send folds to other processes.
    numbers_suffice: bool = False  # One fold number for each row says it all: each fit is the rest of train.
    names: Sequence[str] = ()  # For folds by a column, its values.
    repeats: int = 1  # How many deals of the same rows follow each other.
    axis: NumberArray | None = None  # For folds in time, the time of each row of train.
    show_time: Callable[[float], str] = str
    units: IntArray | None = None  # If rows are tied: for each row of train, a number that its unit shares.

    def __len__(self) -> int:
        return len(self.makers)

    def __getitem__(self, number: int) -> Resample:
        return self.makers[number]()

    def __iter__(self) -> Iterator[Resample]:
        return (make() for make in self.makers)


NO_FOLDS = Resamples((), numbers_suffice=True)


def rows_of_train(values: IntArray, cells: IntArray, layout: Layout) -> IntArray:
    """Keep, of one value for each row, those of train."""
    return values[cells >= layout.first_train] if layout.held else values


def folds_of_cells(
    cells: IntArray, layout: Layout, left_out: Callable[[BoolArray], BoolArray] | None = None
) -> Resamples:
    """Validate on each fold in turn, and fit on the rest of train.

    Given the validated rows, `left_out` marks the rows that are tied to them, and so may not be fitted on.
    """
    if not layout.folds:
        return NO_FOLDS
    in_train = rows_of_train(cells, cells, layout)
    makers = [partial(_fold, in_train, cell, left_out) for cell in layout.cells_of(TRAIN)]
    return Resamples(makers, numbers_suffice=left_out is None, names=layout.fold_names)


def repeated_folds(deals: Sequence[Resamples]) -> Resamples:
    """Return the folds of several deals of the same rows, one deal after another."""
    if len(deals) == 1:
        return deals[0]
    return Resamples([maker for deal in deals for maker in deal.makers], repeats=len(deals))


def _fold(cells: IntArray, cell: int, left_out: Callable[[BoolArray], BoolArray] | None) -> Resample:
    validate = cells == cell
    return Resample(~validate if left_out is None else ~(validate | left_out(validate)), validate)
