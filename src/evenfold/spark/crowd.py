"""Deal the rows of a Spark frame: Spark counts and applies, and the driver decides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.arrays import IntArray
from evenfold.core.balance import DRAW_BITS, SIZE_CLASSES, UNPLACED, Deal, Improve, balance
from evenfold.core.fair import balance_fairly
from evenfold.core.goal import Goal
from evenfold.core.search import search
from evenfold.core.sizes import ANY_FOLD, NEW
from evenfold.core.units import Holdings, Labels
from evenfold.spark.cuts import with_cells
from evenfold.spark.expressions import (
    CELL,
    COPY,
    KEPT,
    RANK,
    STRATUM,
    WORKING,
    collect,
    counts_table,
    look_up,
    named,
    to_spark,
    with_count_below,
    words,
)

_MOVED = f"{WORKING}moved"
_FEW_ENTRIES = 1_000_000  # Up to this many labels of units are dealt on the driver, which spares many passes.


@dataclass(frozen=True)
class Headcount:
    rows: int
    units: int  # Copies that single rows make up for count one each.
    new: int  # The rows that have no cell yet.
    any_fold: int = 0  # The rows that are in train, but in no fold yet.

    @classmethod
    def of(cls, frame: DataFrame, grouped: bool) -> "Headcount":
        units = F.count_distinct(RANK) if grouped else F.count("*")
        lacking = (F.count_if(F.col(KEPT) == mark) for mark in (NEW, ANY_FOLD))
        return cls(*frame.agg(F.count("*"), units, *lacking).collect()[0])

    @property
    def grouped(self) -> bool:
        return self.units < self.rows

    @property
    def fresh(self) -> bool:
        return self.new == self.rows


class SparkCrowd:
    """See `schemes.dealing.Crowd`. Each step puts the cells that it gives in the column KEPT of `frame`."""

    def __init__(
        self, frame: DataFrame, features: Sequence[Column], labels: Sequence[Labels], headcount: Headcount
    ) -> None:
        self.frame, self.features, self.labels = frame, features, labels
        self.unit_count, self.grouped, self.is_fresh = headcount.units, headcount.grouped, headcount.fresh
        self.has_copies = COPY in frame.columns
        self._stratum = features[0] - 1 if features else F.lit(0)

    def kept_by_class(self, cell_count: int) -> IntArray:
        classes = len(self.labels[0].totals) if self.labels else 1
        frame = self.frame.withColumn(STRATUM, self._stratum)
        return counts_table(frame, [STRATUM, F.col(KEPT) + 1], (classes, cell_count + 1))[:, 1:]

    def cut(self, quota: IntArray) -> None:
        frame = self.frame.withColumn(STRATUM, self._stratum)
        self._keep(with_cells(frame, F.col(STRATUM), quota, F.col(KEPT) == NEW), F.col(CELL))

    def balance(self, goal: Goal, seed: int, fairly: bool) -> IntArray:
        if not fairly:
            return self._balance(self.frame, goal, seed, search)
        entries = entries_of(self.frame, self.features)
        return self._on_driver(entries, goal, partial(balance_fairly, goal=goal, seed=seed))

    def place_copies(self, goal: Goal, seed: int, improve: Improve) -> None:
        self._balance(self.frame.where(F.col(COPY) | (F.col(KEPT) != NEW)), goal, seed, improve)
        self.is_fresh = False

    def _keep(self, frame: DataFrame, cell: Column) -> None:
        kept = F.when(F.col(KEPT) == NEW, F.coalesce(cell, F.lit(NEW))).otherwise(F.col(KEPT))
        self.frame, self.is_fresh = frame.withColumn(KEPT, kept).select(*map(named, self.frame.columns)), False

    def _balance(self, rows: DataFrame, goal: Goal, seed: int, improve: Improve) -> IntArray:
        """Take the steps of `core.balance.balance` for some rows of the frame."""
        entries = entries_of(rows, self.features).persist()
        try:
            by_state = _by_cell(entries, F.col(KEPT) + 1, len(goal.targets) + 1, goal)
            kept, new_holders = by_state[:, 1:], by_state[1, 0]
            if not self.grouped:
                kept[1] = kept[0]  # Copies share a rank, but once they are placed each counts as a unit.
            new = entries.where(F.col(KEPT) == NEW)
            if not new_holders.any():
                return kept[0]
            if new_holders.sum() <= _FEW_ENTRIES:
                return self._on_driver(new, goal, partial(balance, goal=goal, seed=seed, kept=kept, improve=improve))
            return self._on_cluster(new, Deal.of(goal, kept[0], int(new_holders[0]), seed), kept, improve)
        finally:
            entries.unpersist()

    def _on_driver(
        self, entries: DataFrame, goal: Goal, place: Callable[[Holdings, IntArray], tuple[IntArray, IntArray]]
    ) -> IntArray:
        ranks, holdings = _holdings(entries.drop(KEPT), len(goal.totals))
        cells, counts = place(holdings, ranks.view(np.uint64))
        self._keep(self.frame.join(to_spark(self.frame, **{RANK: ranks, CELL: cells}), RANK, "left"), F.col(CELL))
        return counts

    def _on_cluster(self, entries: DataFrame, deal: Deal, kept: IntArray, improve: Improve) -> IntArray:
        """Spark deals the units by rank, and the driver moves a sample of them about."""
        goal, cells, units = deal.goal, len(deal.goal.targets), _units(entries, deal)
        movable = F.col(RANK).bitwiseAND((1 << DRAW_BITS) - 1) < F.greatest("chance", F.lit(deal.least_chance))
        ranks, sample = _holdings(units.where(movable).select(RANK, F.inline("held")), len(goal.totals))
        giants, deal = deal.place_giants(sample)
        placed = giants != UNPLACED
        dealt = _dealt(units.join(to_spark(units, **{RANK: ranks[placed]}), RANK, "anti"), deal)

        state = kept + _by_cell(dealt.select(CELL, F.inline("held")), F.col(CELL), cells, goal)
        state += sample.select(placed).by_cell(giants[placed], cells)
        drawn, before = dealt.where(movable).select(RANK, CELL).toArrow(), giants.copy()
        before[~placed] = drawn[CELL].to_numpy()[words(drawn[RANK]).argsort()]

        after, counts = improve(sample, before, state, goal, deal.seed)
        changed = (after != before) | placed
        moves = to_spark(units, **{RANK: ranks[changed], _MOVED: after[changed]})
        frame = self.frame.join(dealt.select(RANK, CELL), RANK, "left").join(moves, RANK, "left")
        self._keep(frame, F.coalesce(_MOVED, CELL))
        return counts


def _by_cell(entries: DataFrame, cell: Column, cell_count: int, goal: Goal) -> IntArray:
    """Return what `Holdings.by_cell` does."""
    return counts_table(entries, [cell, "feature"], (cell_count, len(goal.totals)), F.sum("count"), F.count("*"))


def entries_of(frame: DataFrame, features: Sequence[Column]) -> DataFrame:
    """Return a row for each feature of each unit: its rank, its cell so far, the `feature` and the `count`."""
    return frame.select(RANK, KEPT, each_feature(features)).repartition(RANK).groupBy(RANK, KEPT, "feature").count()


def each_feature(features: Sequence[Column]) -> Column:
    """Repeat a row for each `feature` that it has. All rows have feature 0."""
    return F.explode(F.array_compact(F.array(F.lit(0), *features))).alias("feature")


def _dealt(units: DataFrame, deal: Deal) -> DataFrame:
    """Give each unit its first cell."""
    kinds = collect(units.groupBy("kind").count(), "the kinds of group").sort_by("kind")
    units = with_count_below(units, STRATUM, F.col("kind"), kinds["kind"].to_numpy(), "long")
    contents = units.select(F.col(STRATUM).cast("long"), F.inline("held")).groupBy(STRATUM, "feature").sum("count")
    quota = deal.quotas(kinds["count"].to_numpy(), lambda: _holdings(contents, len(deal.worth))[1])
    return with_cells(units, F.col(STRATUM), quota)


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
