"""Columns that only tell the parts apart, such as `split` or `source`. Compared, they would hide every copy."""

from collections.abc import Sequence

import numpy as np

from evenfold.tables.stacked import Stacked
from evenfold.values.column import Column
from evenfold.values.content import cell_digests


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


def _is_constant(head: Column) -> bool:
    cells = head.values if isinstance(head.values, np.ndarray) else cell_digests(head)
    return bool((cells == cells[0]).all())
