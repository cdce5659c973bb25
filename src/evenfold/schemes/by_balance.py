"""The usual split: at random, within quotas or as balanced as its groups allow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from evenfold.core.arrays import IntArray, cross_tally, look_up, positions_of
from evenfold.core.balance import balance
from evenfold.core.cuts import cut
from evenfold.core.goal import Goal
from evenfold.core.quotas import quotas
from evenfold.core.sizes import UNUSED, Layout, lay_out
from evenfold.core.units import Holdings, Labels
from evenfold.errors import SplitError, counted, option
from evenfold.options import Options
from evenfold.schemes import notes
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.summary import Balance, LockCounts, Summary
from evenfold.tables.table import Inputs
from evenfold.ties.ids import Identity, Units, find_units, identities, require_ids
from evenfold.values.numbers import FINE
from evenfold.values.strata import Strata, encode_strata

if TYPE_CHECKING:
    from evenfold.lock.ledger import Ledger

MAX_COUNTS, MAX_SEARCHED_FOLDS = 100_000_000, 1000


@dataclass(frozen=True)
class Placement:
    cells: IntArray
    counts: IntArray  # Features by cells. Feature 0 is the number of rows, and the columns' labels follow.
    goal: Goal | None = None  # These two are set if it took a search.
    holdings: Holdings | None = None


def assign_by_balance(inputs: Inputs, options: Options) -> Assignment:
    ids = identities(inputs, options.seed)
    ledger: Ledger | None = None
    if options.lock:
        from evenfold.lock import ledger as ledgers

        require_ids(ids)
        ledger = ledgers.Ledger(options, ids)
        options = ledger.options
    units = find_units(inputs, ids, options.seed)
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
    if ledger is None:
        return Assignment(placed.cells, summary)
    summary = locked(summary, layout, ledger.kept, ledger.absent)
    return Assignment(placed.cells, summary, lock=ledger.record(placed.cells, layout))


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


def fineness(columns: int, rows: int, units: int, layout: Layout) -> int:
    """Return how many strata a numeric column gets: fewer where a search must balance them with few units."""
    if columns == 1 and units == rows:
        return FINE
    return max(2, min(64, units * min(layout.sizes) // rows // (2 if units < rows else 1 + columns // 2)))


def needs_search(columns: Sequence[Labels], layout: Layout, grouped: bool) -> bool:
    """Say whether quotas alone are not enough, and refuse a table of counts too large to hold."""
    labels = sum(len(column.totals) for column in columns)
    if labels * len(layout.sizes) > MAX_COUNTS:
        raise SplitError(
            f"{labels:,} labels in {len(layout.sizes):,} parts and folds are more than {MAX_COUNTS:,} counts",
            "use fewer folds, or balance a coarser column",
        )
    searched = grouped or len(columns) > 1 or any(column.rows is not None for column in columns)
    if searched and layout.folds > MAX_SEARCHED_FOLDS:
        raise SplitError(
            f"groups, tags and several columns are balanced in at most {MAX_SEARCHED_FOLDS:,} folds",
            "use fewer, or model_selection.LeaveOneGroupOut",
        )
    return searched


def place(
    units: Units, columns: Sequence[Labels], layout: Layout, seed: int, tolerance: float, kept: IntArray | None = None
) -> Placement:
    """Give each row a cell. `kept` has the cells that a lock dictates, and -1 for the other rows."""
    grouped = units.of_row is not None
    if not needs_search(columns, layout, grouped):
        return _place_by_quota(units.row_ranks, columns[0] if columns else None, layout, seed, kept)
    of_row, ranks = units.numbered()
    holdings = Holdings.of(of_row, len(ranks), columns)
    goal = Goal.of(columns, layout, seed, tolerance, grouped)
    if kept is None:
        cells, counts = balance(holdings, ranks, goal, seed)
    else:
        cells = np.empty(len(ranks), kept.dtype)
        cells[of_row] = kept
        new = cells < 0
        before = holdings.select(~new).by_cell(cells[~new], len(layout.sizes))
        cells[new], counts = balance(holdings.select(new), ranks[new], goal, seed, before)
    return Placement(look_up(cells, of_row), counts.T, goal, holdings)


def _place_by_quota(
    ranks: IntArray, column: Labels | None, layout: Layout, seed: int, kept: IntArray | None
) -> Placement:
    codes, totals = (column.codes, column.totals) if column else (None, np.array([len(ranks)]))
    ordered = bool(column and column.ordered)
    if kept is None:
        quota = quotas(totals, layout, seed, ordered=ordered)
        cells = cut(ranks, codes, quota)
    else:
        codes = np.zeros(len(ranks), np.int8) if codes is None else codes
        before = cross_tally(codes, kept + 1, (len(totals), len(layout.sizes) + 1))[:, 1:]
        quota = quotas(totals, layout, seed, ordered=ordered, kept=before)
        cells, new = kept.copy(), positions_of(kept < 0)
        cells[new] = cut(ranks[new], codes[new], quota - before)
    return Placement(cells, np.concatenate([quota.sum(axis=0, keepdims=True), quota]) if column else quota)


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
