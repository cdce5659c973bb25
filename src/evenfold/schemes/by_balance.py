"""The usual split: at random, within quotas or as balanced as its groups allow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.core.sizes import UNUSED, Layout, lay_out
from evenfold.errors import SplitError, counted, option
from evenfold.options import Options
from evenfold.schemes import notes
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.placing import fineness, place
from evenfold.schemes.resamples import folds_of_cells
from evenfold.schemes.summary import Balance, LockCounts, Summary
from evenfold.tables.roles import Inputs
from evenfold.ties.ids import Identity, identities, require_ids
from evenfold.ties.units import Units, find_units
from evenfold.values.strata import Strata, encode_strata

if TYPE_CHECKING:
    from evenfold.lock.ledger import Ledger


def assign_by_balance(inputs: Inputs, options: Options) -> Assignment:
    ids = identities(inputs, options.seed)
    ledger: Ledger | None = None
    if options.lock:
        from evenfold.lock import ledger as ledgers

        require_ids(ids)
        ledger = ledgers.Ledger(options, ids)
        options = ledger.options
    equal = [] if inputs.content is None else [Identity("content", (), inputs.content, None).ties]
    units = find_units(inputs.rows, ids, options.seed, equal)
    layout = lay_out_units(inputs.rows, len(units), options, *_unit_source(inputs, ids))
    detail = fineness(len(inputs.stratify), inputs.rows, len(units), layout)
    strata = encode_strata(inputs.stratify, options.bins, options.tag_separator, detail)
    kept = ledger.recall(units, layout) if ledger else None
    placed = place(units, [each.labels for each in strata], layout, options.seed, options.tolerance, kept)
    balances = to_balances(strata, placed.counts)

    def holder(feature: int) -> tuple[str, int]:
        holdings = placed.holdings
        assert holdings is not None
        entry = int(np.argmax(holdings.counts * (holdings.features == feature)))
        row = int(np.argmax(units.of_row == holdings.starts.searchsorted(entry, "right") - 1))
        return _unit_name(inputs, ids, row), int(holdings.counts[entry])

    def explain() -> list[str]:
        found = _id_notes(inputs, ids, units, options.seed) + notes.label_notes(balances, layout)
        if placed.goal:
            found += notes.miss_notes(placed.goal, placed.counts.T, balances, holder if placed.goal.grouped else None)
        return found + notes.idle_option_notes(options, searched=bool(placed.goal or strata or inputs.group))

    summary = Summary(replace(layout, sizes=tuple(placed.counts[0].tolist())), "ordinary", explain, balances)
    resamples = folds_of_cells(placed.cells, layout)
    if ledger is None:
        return Assignment(placed.cells, summary, resamples)
    summary = locked(summary, layout, ledger.kept, ledger.absent)
    return Assignment(placed.cells, summary, resamples, lock=ledger.record(placed.cells, layout))


def locked(summary: Summary, wanted: Layout, kept: int, absent: int) -> Summary:
    """Add a lock's counts to a summary, and refuse a part that the lock leaves empty."""
    rows = sum(wanted.sizes)
    for name, size in zip(wanted.cell_names, summary.layout.sizes, strict=True):
        if not size and name != UNUSED:
            raise SplitError(f"{name} would be empty: the lock puts all these rows elsewhere", "pass the whole table")
    tables = [np.array([summary.layout.sizes]), *(each.coarse().counts for each in summary.balances)]
    lacking = (np.outer(counts.sum(axis=1), wanted.sizes) // rows - counts for counts in tables)
    shortfall = max(int(np.maximum(table, 0).sum()) for table in lacking)
    return replace(summary, stability="locked", lock=LockCounts(kept, rows - kept, absent, shortfall))


def lay_out_units(rows: int, units: int, options: Options, source: str, joined: bool) -> Layout:
    """Return the cells, and refuse more of them than there are units."""
    layout = lay_out(rows, options.sizes, options.folds)
    if units < len(layout.sizes):
        raise notes.too_few_units(layout, units, source, joined)
    return layout


def to_balances(strata: Sequence[Strata], counts: IntArray) -> list[Balance]:
    """Divide a table of features by cells among the columns."""
    balances, start = [], 1
    for each in strata:
        balances.append(Balance(each.name, each.kind, each.names, counts[start : start + len(each.names)]))
        start += len(each.names)
    return balances


def _unit_source(inputs: Inputs, ids: dict[str, Identity]) -> tuple[str, bool]:
    joiners = [option("link", column.name) for column in inputs.link]
    joiners += [option("duplicates", "together")] * (inputs.content is not None)
    return " with ".join(joiners) or "".join(f"`{identity.name}`" for identity in list(ids.values())[:1]), bool(joiners)


def _unit_name(inputs: Inputs, ids: dict[str, Identity], row: int) -> str:
    if not ids:
        return "one set of duplicate rows"
    first = next(iter(ids.values()))
    name = f"`{first.name}` = `{first.describe(row)}`"
    return f"the unit linked to {name}" if inputs.link or inputs.content is not None else f"the group {name}"


def _id_notes(inputs: Inputs, ids: dict[str, Identity], units: Units, seed: int) -> list[str]:
    found = []
    for identity in ids.values():
        if identity.present is not None and (count := inputs.rows - int(identity.present.sum())):
            found.append(notes.missing_id_note(identity.name, count))
        if len(identity.columns) == 1 and (count := identity.count_of("NA", seed)):
            found.append(
                f"`{identity.name}` is `NA` in {counted(count, 'row')}, taken as an id; empty it if it is missing."
            )
    if "key" in ids and ids["key"].repeats:
        found.append(notes.repeated_key_note(ids["key"].name, inputs.rows, len(ids["key"].numbered[1])))
    if units.of_row is not None and (inputs.link or inputs.content is not None):
        largest = np.bincount(units.of_row).max()
        source = _unit_source(inputs, ids)[0]
        found.append(f"{source} leaves {len(units):,} units; the largest has {counted(largest, 'row')}.")
    return found
