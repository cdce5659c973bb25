"""The usual split: quotas for one column of free rows, and the balancer for anything else."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.arrays import IntArray
from evenfold.core.balance import DRAW_BITS, SIZE_CLASSES, UNPLACED, Deal
from evenfold.core.goal import Goal
from evenfold.core.quotas import quotas
from evenfold.core.search import search
from evenfold.core.sizes import Layout
from evenfold.core.units import Holdings, Labels
from evenfold.options import Options
from evenfold.schemes import notes
from evenfold.schemes.by_balance import lay_out_units, locked, to_balances
from evenfold.schemes.placing import fineness, needs_search
from evenfold.schemes.summary import Summary
from evenfold.spark.cuts import with_cells
from evenfold.spark.expressions import (
    CELL,
    KEPT,
    RANK,
    STRATUM,
    collect,
    counts_table,
    look_up,
    to_spark,
    with_count_below,
)
from evenfold.spark.ledger import NEW, SparkLedger
from evenfold.spark.strata import with_strata
from evenfold.spark.table import SparkTable


def assign(table: SparkTable, options: Options) -> tuple[DataFrame, Summary]:
    rows, units = table.counts["rows"], table.counts["units"]
    if len(table.ids) > 1:
        table.check_keys_whole(
            table.frame, f"its rows differ in `{table.id_name}`, and Spark does not link groups", by=RANK
        )
    with ExitStack() as stack:
        ledger = stack.enter_context(SparkLedger.opened(table, options)) if options.lock else None
        options = ledger.options if ledger else options
        layout = lay_out_units(rows, units, options, f"`{table.id_name}`", joined=False)
        names = table.roles["stratify"]
        frame, strata, features = with_strata(
            table.frame, names, options.bins, fineness(len(names), rows, units, layout)
        )
        frame = ledger.recall(frame, layout) if ledger and ledger.known else frame.withColumn(KEPT, F.lit(NEW))
        columns, goal = [each.labels for each in strata], None
        largest: dict[int, tuple[int, int]] = {}
        if needs_search(columns, layout, grouped=units < rows):
            goal = Goal.of(columns, layout, options.seed, options.tolerance, units < rows)
            frame, counts, largest = _by_search(frame, features, goal, units, options.seed)
        else:
            frame, counts = _by_quota(frame, features, columns, layout, options.seed, bool(ledger and ledger.known))
        balances = to_balances(strata, counts)

        def holder(feature: int) -> tuple[str, int]:
            rank, held = largest[feature]
            return f"the group `{table.id_name}` = `{table.describe(next(iter(table.ids)), RANK, rank)}`", held

        def explain() -> list[str]:
            found = table.notes() + notes.label_notes(balances, layout)
            if "group" not in table.ids and units < rows:
                found.append(notes.repeated_key_note(table.id_name, rows, units))
            if goal:
                found += notes.miss_notes(
                    goal, counts.T, balances, holder if goal.grouped and len(largest) == len(counts) else None
                )
            return found + notes.idle_option_notes(options, searched=bool(goal or strata))

        summary = Summary(replace(layout, sizes=tuple(counts[0].tolist())), "ordinary", explain, balances)
        if ledger:
            summary = locked(summary, layout, ledger.kept, ledger.absent)
            frame = ledger.record(frame, layout)
    return frame, summary


def _by_quota(
    frame: DataFrame, features: Sequence[Column], columns: Sequence[Labels], layout: Layout, seed: int, locked: bool
) -> tuple[DataFrame, IntArray]:
    frame = frame.withColumn(STRATUM, features[0] - 1 if features else F.lit(0))
    totals = columns[0].totals if columns else np.array([sum(layout.sizes)])
    kept = (
        counts_table(frame, [STRATUM, F.col(KEPT) + 1], (len(totals), len(layout.sizes) + 1))[:, 1:] if locked else None
    )
    quota = quotas(totals, layout, seed, ordered=bool(columns and columns[0].ordered), kept=kept)
    frame = with_cells(frame, F.col(STRATUM), quota if kept is None else quota - kept, F.col(KEPT) == NEW)
    counts = np.vstack([quota.sum(axis=0), quota]) if columns else quota
    return frame.withColumn(CELL, _kept_or(F.col(CELL))), counts


def _by_search(
    frame: DataFrame, features: Sequence[Column], goal: Goal, unit_count: int, seed: int
) -> tuple[DataFrame, IntArray, dict[int, tuple[int, int]]]:
    """Take the steps of `core.balance.balance`. Also return, by feature, the rank and rows of its largest holder."""
    cells, width = goal.targets.shape
    each = F.explode(F.array_compact(F.array(F.lit(0), *features))).alias("feature")
    entries = frame.select(RANK, KEPT, each).repartition(RANK).groupBy(RANK, KEPT, "feature").count()

    def by_cell(entries: DataFrame, cell: str) -> IntArray:
        return counts_table(entries, [cell, "feature"], (cells, width), F.sum("count"), F.count("*"))

    entries = entries.persist()
    try:
        kept = by_cell(entries.where(F.col(KEPT) != NEW), KEPT)
        if not (new_count := unit_count - int(kept[1, :, 0].sum())):
            return frame.withColumn(CELL, F.col(KEPT)), kept[0].T, {}
        deal = Deal.of(goal, kept[0], new_count, seed)
        units = _units(entries.where(F.col(KEPT) == NEW), deal)
        movable = F.col(RANK).bitwiseAND((1 << DRAW_BITS) - 1) < F.greatest("chance", F.lit(deal.least_chance))
        ranks, sample = _holdings(units.where(movable).select(RANK, F.inline("held")), width)
        giants, deal = deal.place_giants(sample)

        others = units.join(to_spark(frame, **{RANK: ranks[giants != UNPLACED]}), RANK, "anti")
        kinds = collect(others.groupBy("kind").count(), "the kinds of group").sort_by("kind")
        others = with_count_below(others, STRATUM, F.col("kind"), kinds["kind"].to_numpy(), "long")
        contents = others.select(F.col(STRATUM).cast("long"), F.inline("held")).groupBy(STRATUM, "feature").sum("count")
        quota = deal.quotas(kinds["count"].to_numpy(), lambda: _holdings(contents, width)[1])
        dealt = with_cells(others, F.col(STRATUM), quota)

        state = kept + by_cell(dealt.select(CELL, F.inline("held")), CELL)
        state += sample.select(giants != UNPLACED).by_cell(giants[giants != UNPLACED], cells)
        drawn, before = dealt.where(movable).select(RANK, CELL).toArrow(), giants.copy()
        before[giants == UNPLACED] = drawn[CELL].to_numpy()[drawn[RANK].to_numpy().view(np.uint64).argsort()]
    finally:
        entries.unpersist()

    after, totals = search(sample, before, state, goal, seed)
    named = (after != before) | (giants != UNPLACED)
    moves = to_spark(frame, **{RANK: ranks[named], "moved": after[named]})
    placed = frame.join(dealt.select(RANK, CELL), RANK, "left").join(moves, RANK, "left")
    by_count, holders = sample.counts.argsort(kind="stable"), ranks.repeat(sample.lengths)
    largest = {int(sample.features[entry]): (int(holders[entry]), int(sample.counts[entry])) for entry in by_count}
    return placed.withColumn(CELL, _kept_or(F.coalesce("moved", CELL))), totals.T, largest


def _units(entries: DataFrame, deal: Deal) -> DataFrame:
    """Return a row for each unit, with what `Deal.strata` and `Deal.movable` compute locally."""
    feature, size_class = F.col("feature"), F.length(F.bin(F.max("count")))
    share = F.floor(F.col("count") * look_up(deal.worth, feature, "double"))
    return entries.groupBy(RANK).agg(
        (F.max(share * len(deal.worth) + feature) % len(deal.worth) * SIZE_CLASSES + size_class).alias("kind"),
        F.max(F.col("count") * look_up(deal.chances, feature, "double")).alias("chance"),
        F.collect_list(F.struct("feature", "count")).alias("held"),
    )


def _holdings(entries: DataFrame, width: int) -> tuple[IntArray, Holdings]:
    """Collect rows of (owner, feature, count). Return the owners in unsigned order, and what they hold."""
    table = collect(entries, "the counts that the driver balances")
    owners, features, counts = (column.to_numpy().astype(np.int64) for column in table.columns)
    ascending = np.lexsort((features, owners.view(np.uint64)))
    starts = (features[ascending] == 0).nonzero()[0]
    return owners[ascending][starts], Holdings(
        np.append(starts, len(table)), features[ascending], counts[ascending], width
    )


def _kept_or(cell: Column) -> Column:
    return F.when(F.col(KEPT) == NEW, cell).otherwise(F.col(KEPT))
