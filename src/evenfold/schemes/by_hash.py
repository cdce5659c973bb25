"""The stable split: each row's cell follows from its id and the seed alone."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from evenfold.core.arrays import IntArray, run_starts, tally
from evenfold.core.sizes import UNUSED, Layout
from evenfold.core.stable import held_shares, implausible, stable_cells
from evenfold.errors import SplitError, counted, option
from evenfold.options import HASHES, Options
from evenfold.schemes import notes
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.resamples import folds_of_cells
from evenfold.schemes.summary import Summary
from evenfold.tables.roles import Inputs
from evenfold.ties.ids import Identity, identities, require_ids
from evenfold.ties.units import own_ranks


def assign_by_hash(inputs: Inputs, options: Options) -> Assignment:
    ids = identities(inputs, options.seed)
    first, shares = next(iter(ids.values())), held_shares(options.sizes)
    require_ids(ids)
    hashes = ranks = own_ranks(inputs.rows, ids, options.seed)
    merged: list[str] = []
    if options.stable and options.stable != HASHES[0]:
        from evenfold.values.book_hashes import BITS, book_hashes

        hashes, ranks, merged = book_hashes(first.columns, options.stable)
        steps = 1 << BITS[options.stable]
        shares = {name: Fraction(math.ceil(share * steps), steps) for name, share in shares.items()}
    cells = stable_cells(hashes, shares, options.folds)
    layout = Layout(tuple(shares), tuple(tally(cells, len(shares) + (options.folds or 1)).tolist()), options.folds)
    if len(ids) > 1:
        check_keys_whole(ids["key"], cells, f"its rows differ in `{first.name}`")

    def ids_by_cell() -> Sequence[int]:
        return tally(cells[np.unique(ranks, return_index=True)[1]], len(layout.sizes)).tolist()

    def explain() -> list[str]:
        clumps = np.diff(run_starts(np.sort(ranks)).nonzero()[0], append=inputs.rows)
        found = [clump_note(first.name, len(clumps), int(clumps.max())), *merged]
        if first.present is not None and not first.present.all():
            found.append(notes.missing_id_note(first.name, int((~first.present).sum())))
        return found + notes.idle_option_notes(options, searched=False)

    check_plausible(layout, shares, ids_by_cell, options)
    return Assignment(cells, Summary(layout, "stable", explain), folds_of_cells(cells, layout))


def check_plausible(
    layout: Layout, shares: Mapping[str, Fraction], ids_by_cell: Callable[[], Sequence[int]], options: Options
) -> None:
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


def check_keys_whole(key: Identity, cells: IntArray, reason: str) -> None:
    """Refuse a key whose rows were placed apart by something that outranks it."""
    if key.repeats and (apart := key.by_id(cells)[key.numbered[0]] != cells).any():
        raise parted_key_error(key.name, key.describe(int(apart.argmax())), reason)


def parted_key_error(name: str, value: object, reason: str) -> SplitError:
    return SplitError(
        f"the key `{name}` = `{value}` would be in two parts, because {reason}",
        f"use a {option('key')} that is different in every row, or none",
    )


def clump_note(name: str, ids: int, largest: int) -> str:
    return f"`{name}` has {counted(ids, 'distinct id')}; the largest clump has {counted(largest, 'row')}."
