"""The stable split: each row's cell follows from its id and the seed alone."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial

from evenfold.core.sizes import UNUSED, Layout
from evenfold.core.stable import BOOK_BITS, held_shares, implausible
from evenfold.errors import SplitError, counted, option
from evenfold.schemes import notes
from evenfold.schemes.rows import Rows
from evenfold.schemes.summary import Summary


def split_by_hash(rows: Rows) -> Summary:
    """Give each of the rows a cell, and return what that came to."""
    options = rows.options
    shares = held_shares(options.sizes)
    if options.stable in BOOK_BITS:
        steps = 1 << BOOK_BITS[options.stable]
        shares = {name: Fraction(math.ceil(share * steps), steps) for name, share in shares.items()}
    layout = Layout(tuple(shares), tuple(rows.place_by_hash(shares)), options.folds)
    _check_plausible(layout, shares, partial(rows.ids_by_cell, len(layout.sizes)))

    def explain() -> list[str]:
        ids, largest = rows.clumps()
        clumps = (
            f"`{rows.id_name}` has {counted(ids, 'distinct id')}; the largest clump has {counted(largest, rows.noun)}."
        )
        return [clumps, *notes.census_notes(rows), *notes.idle_option_notes(options, searched=False)]

    reached = rows.fold_by_column(layout).layout if options.given("fold_by") else layout
    return Summary(reached, "stable", explain, noun=rows.noun)


def _check_plausible(layout: Layout, shares: Mapping[str, Fraction], ids_by_cell: Callable[[], Sequence[int]]) -> None:
    """Refuse an empty part, or one that chance cannot explain. Clumps can skew rows, so ids have the last word."""
    train = (1 - sum(shares.values())) / Fraction(layout.folds or 1)
    expected = [*map(float, shares.values()), *[float(train)] * (layout.folds or 1)]

    def suspects(counts: Sequence[int]) -> list[int]:
        cells = (cell for cell, name in enumerate(layout.cell_names) if name != UNUSED)
        return [cell for cell in cells if not counts[cell] or implausible(counts[cell], sum(counts), expected[cell])]

    if not suspects(layout.sizes) or not (cells := suspects(counts := ids_by_cell())):
        return
    cell, total = cells[0], sum(counts)
    outcome = f"hold {counts[cell]:,}" if counts[cell] else "be empty: it got none"
    hint = (
        f"if this table is one part of a stable split, ask that split for {option('val')}, or use another "
        f"{option('seed')} here; a small table is better split with {option('lock')}"
    )
    raise SplitError(
        f"{layout.cell_names[cell]} would {outcome} of {counted(total, 'id')}, where about "
        f"{total * expected[cell]:,.0f} were expected",
        hint,
    )
