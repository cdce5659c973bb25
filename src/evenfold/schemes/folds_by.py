"""One fold for each value of a column, such as a site."""

from collections.abc import Callable
from functools import partial

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.errors import SplitError, counted, option
from evenfold.options import MAX_FOLDS
from evenfold.ties.base import Sets
from evenfold.ties.ids import Identity
from evenfold.values.classes import sort_classes
from evenfold.values.column import Column


def fold_codes(column: Column, train: BoolArray, exact: bool) -> tuple[IntArray, list[str]]:
    """Return the fold of each row of train, and the folds' names in order. Values are compared as groups are."""
    column = column.take(train.nonzero()[0])
    identity = Identity.of("group", [column], 0, exact)
    if identity.present is not None and not identity.present.all():
        raise foldless_error(column.name, column.locate(int(identity.present.argmin())))
    values = identity.ties
    check_fold_count(column.name, values.count)
    # Of a value's spellings the first in order names it, whatever the order of the rows.
    spellings = Identity.of("group", [column], 0, exact=True)
    examples = spellings.by_id(np.arange(len(column)))
    places, labels = sort_classes(column.take(examples).arrow.combine_chunks())
    first = np.full(values.count, len(labels))
    np.minimum.at(first, values.sets[examples], places)
    used, folds = np.unique(first, return_inverse=True)
    return folds[values.sets], [str(labels[place]).removesuffix(".0") for place in used.tolist()]


def foldless_error(name: str, where: str) -> SplitError:
    return SplitError(f"`{name}` is missing in {where}, which leaves that row no fold", "fill it in, or drop that row")


def check_fold_count(name: str, count: int) -> None:
    if not 2 <= count <= MAX_FOLDS:
        raise SplitError(
            f"`{name}` has {counted(count, 'value')} in train, and folds need 2 to {MAX_FOLDS:,}",
            f"name another column, or use {option('folds', 5)} with {option('group', name)}",
        )


def tied_to(ties: Sets, folds: IntArray) -> Callable[[BoolArray], BoolArray] | None:
    """Return what marks the rows that are tied to validated ones, or None if no tie joins two folds.

    A patient who was seen at two sites is validated at each, and is then left out of that fit.
    """
    ends = ties.edges()
    return partial(Sets.spread, ties) if (folds[ends[0]] != folds[ends[1]]).any() else None
