"""The usual split: at random, within quotas or as balanced as its groups allow."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.core.sizes import TRAIN, UNUSED, Layout, lay_out, rows_of
from evenfold.errors import SplitError
from evenfold.schemes import notes
from evenfold.schemes.dealing import fineness
from evenfold.schemes.rows import Recalled, Rows
from evenfold.schemes.summary import Balance, LockCounts, Summary
from evenfold.values.strata import Strata


def split_by_balance(rows: Rows) -> Summary:
    """Give each of the rows a cell, and return what that came to."""
    options = rows.options
    layout, full = _lay_out(rows, rows.settle(_lay_out(rows, {})[0]))
    strata = rows.strata(lambda columns: fineness(columns, rows.count, rows.unit_count, layout))
    dealt = rows.place(layout, full)
    dealt_balances, recalled = _balances(strata, dealt.counts), rows.recalled()
    _refuse_empty_cells(dealt.layout, dealt.counts[0], locked=recalled is not None)

    def explain() -> list[str]:
        held_back = recalled is not None and not recalled.started
        found = notes.census_notes(rows) + notes.pin_notes(options, layout, full)
        found += notes.label_notes(dealt_balances, dealt.layout, held_back)
        if dealt.goal:
            found += notes.miss_notes(dealt.goal, dealt.counts.T, dealt_balances, rows, held_back)
        return found + notes.idle_option_notes(options, searched=bool(dealt.goal or strata or options.given("group")))

    placed = rows.fold_by_column(dealt.layout) if options.given("fold_by") else dealt
    reached = replace(placed.layout, sizes=tuple(placed.counts[0].tolist()))
    summary = Summary(reached, "ordinary", explain, _balances(strata, placed.counts), noun=rows.noun)
    if recalled is None:
        return summary
    return replace(summary, stability="locked", lock=_lock_counts(recalled, dealt.layout, dealt.counts, dealt_balances))


def _lay_out(rows: Rows, settled: Mapping[str, int]) -> tuple[Layout, list[str]]:
    """Return the cells, and the parts that pins or the lock have filled. Refuse more cells than there are units."""
    options = rows.options
    sizes, full = dict(options.sizes), []
    for name, size in sizes.items():
        pinned = settled.get(name, 0)
        if size == 0 or (name in (options.pin or ()) and pinned >= rows_of(size, rows.count)):
            sizes[name] = max(pinned, 1)
            full.append(name)
    unused = settled.get(UNUSED, 0)
    # A lock's row counts cannot be changed, so rows that it has set aside, or that have left, come out of train's.
    if (recalled := rows.recalled()) and not recalled.started and isinstance(sizes.get(TRAIN), int):
        held = sum(rows_of(size, rows.count - unused) for name, size in sizes.items() if name != TRAIN)
        sizes[TRAIN] = max(min(sizes[TRAIN], rows.count - unused - held), 1)
    layout = lay_out(rows.count - unused, sizes, options.folds)
    if rows.unit_count < len(layout.sizes):
        raise notes.too_few_units(layout, rows)
    if unused and UNUSED not in layout.held:
        full.append(UNUSED)
    return layout.with_unused(unused), full


def _refuse_empty_cells(layout: Layout, sizes: IntArray, locked: bool) -> None:
    empty = [name for name, size in zip(layout.cell_names, sizes, strict=True) if not size and name != UNUSED]
    if empty and locked:
        raise SplitError(f"{empty[0]} would be empty: the lock puts all these rows elsewhere", "pass the whole table")
    if empty:
        raise SplitError(f"{empty[0]} would be empty: pins and ties take all rows elsewhere", "pin fewer rows")


def _lock_counts(recalled: Recalled, wanted: Layout, counts: IntArray, balances: Sequence[Balance]) -> LockCounts:
    rows = sum(wanted.sizes)
    tables = [counts[:1], *(each.coarse().counts for each in balances)]
    lacking = (np.outer(table.sum(axis=1), wanted.sizes) // rows - table for table in tables)
    shortfall = max(int(np.maximum(table, 0).sum()) for table in lacking)
    return LockCounts(recalled.kept, rows - recalled.kept, recalled.absent, shortfall, recalled.started)


def _balances(strata: Sequence[Strata], counts: IntArray) -> list[Balance]:
    """Divide a table of features by cells among the columns."""
    balances, start = [], 1
    for each in strata:
        balances.append(Balance(each.name, each.kind, each.names, counts[start : start + len(each.names)]))
        start += len(each.names)
    return balances
