"""Columns that only tell the parts apart, such as `split` or `source`. Compared, they would hide every copy."""

from collections.abc import Sequence

import numpy as np

from evenfold.core.arrays import BoolArray
from evenfold.tables.stacked import Stacked
from evenfold.values.column import Column
from evenfold.values.content import MISSING_DIGEST, cell_digests

_FEWEST_BLANKS = 10  # A smaller part may lack every value of a column by chance.


def part_marks(table: Stacked, places: Sequence[int], parts: int) -> list[int]:
    """Return those of `places` that are constant within each of the first `parts` tables, but not across them."""
    starts = table.starts[: parts + 1]
    if starts[1] == 1:  # In one row, any column is constant.
        return []

    def starts_constant(place: int) -> bool:
        pieces = zip(table.layers[1:parts], table.slots[place].places[1:], strict=False)
        return _is_constant(head[place]) and all(at is None or _is_constant(layer.head[at]) for layer, at in pieces)

    def changes_with_the_part(column: Column) -> bool:
        digests = cell_digests(column)[: starts[-1]]
        changes = (digests[1:] != digests[:-1]).nonzero()[0] + 1
        return len(changes) > 0 and bool(np.isin(changes, starts).all())

    head = table.head(int(starts[1]))
    likely = list(filter(starts_constant, places))
    marks = [at for at, column in zip(likely, table.read(likely)[1], strict=True) if changes_with_the_part(column)]
    return marks if len(marks) < len(places) else []  # Something must be left to compare.


def withheld_columns(table: Stacked, places: Sequence[int], parts: int) -> list[int]:
    """Return those of `places` that are mostly filled in the first table but blank throughout a later one."""
    starts, head = table.starts, table.head(int(table.starts[1]))
    later = [number for number in range(1, parts) if starts[number + 1] - starts[number] >= _FEWEST_BLANKS]

    def is_withheld(place: int, number: int) -> bool:
        at = table.slots[place].places[number]
        if at is None or not _starts_blank(table.layers[number].head[at]) or _blanks(head[place]).mean() > 0.5:
            return False
        return bool(_blanks(table.read([place])[1][0])[starts[number] : starts[number + 1]].all())

    found = [place for place in places if any(is_withheld(place, number) for number in later)]
    return found if len(found) < len(places) else []


def _starts_blank(head: Column) -> bool:
    """Rule out most columns from a few cells, and plain numbers without hashing them."""
    if isinstance(head.values, np.ndarray) and not np.isnan(head.values[0]).all():
        return False
    return bool(_blanks(head.take(np.arange(min(len(head), _FEWEST_BLANKS)))).all())


def _blanks(column: Column) -> BoolArray:
    return np.equal(cell_digests(column), MISSING_DIGEST)


def _is_constant(head: Column) -> bool:
    cells = head.values if isinstance(head.values, np.ndarray) else cell_digests(head)
    return bool((cells == cells[0]).all())
