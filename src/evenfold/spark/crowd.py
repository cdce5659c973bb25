"""Deal the rows of a Spark frame: Spark counts and applies, and the driver decides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.arrays import IntArray
from evenfold.core.balance import DRAW_BITS, SIZE_CLASSES, UNPLACED, Deal, Improve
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
)

_MOVED = f"{WORKING}moved"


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
        ranks, holdings = _holdings(entries_of(self.frame, self.features).drop(KEPT), goal.targets.shape[1])
        cells, counts = balance_fairly(holdings, ranks.view(np.uint64), goal, seed)
        self._keep(self.frame.join(to_spark(self.frame, **{RANK: ranks, CELL: cells}), RANK, "left"), F.col(CELL))
        return counts

    def place_copies(self, goal: Goal, seed: int, improve: Improve) -> None:
        self._balance(self.frame.where(F.col(COPY) | (F.col(KEPT) != NEW)), goal, seed, improve)
        self.is_fresh = False

    def _keep(self, frame: DataFrame, cell: Column) -> None:
        kept = F.when(F.col(KEPT) == NEW, F.coalesce(cell, F.lit(NEW))).otherwise(F.col(KEPT))
        self.frame, self.is_fresh = frame.withColumn(KEPT, kept).select(*map(named, self.frame.columns)), False

    def _balance(self, rows: DataFrame, goal: Goal, seed: int, improve: Improve) -> IntArray:
        """Take the steps of `core.balance.balance` for some rows of the frame."""
        cells, width = goal.targets.shape

        def by_cell(entries: DataFrame, cell: str, count: int) -> IntArray:
            return counts_table(entries, [cell, "feature"], (count, width), F.sum("count"), F.count("*"))

        entries = entries_of(rows, self.features).persist()
        try:
            by_state = by_cell(entries.withColumn(KEPT, F.col(KEPT) + 1), KEPT, cells + 1)
            kept, new_count = by_state[:, 1:], int(by_state[1, 0, 0])
            if not self.grouped:
                kept[1] = kept[0]  # Copies share a rank, but once they are placed each counts as a unit.
            if not new_count:
                return kept[0]
            deal = Deal.of(goal, kept[0], new_count, seed)
            units = _units(entries.where(F.col(KEPT) == NEW), deal)
            movable = F.col(RANK).bitwiseAND((1 << DRAW_BITS) - 1) < F.greatest("chance", F.lit(deal.least_chance))
            ranks, sample = _holdings(units.where(movable).select(RANK, F.inline("held")), width)
            giants, deal = deal.place_giants(sample)
            placed = giants != UNPLACED
            dealt = _dealt(units.join(to_spark(rows, **{RANK: ranks[placed]}), RANK, "anti"), deal)

            state = kept + by_cell(dealt.select(CELL, F.inline("held")), CELL, cells)
            state += sample.select(placed).by_cell(giants[placed], cells)
            drawn, before = dealt.where(movable).select(RANK, CELL).toArrow(), giants.copy()
            before[~placed] = drawn[CELL].to_numpy()[drawn[RANK].to_numpy().view(np.uint64).argsort()]
        finally:
            entries.unpersist()

        after, counts = improve(sample, before, state, goal, seed)
        changed = (after != before) | placed
        moves = to_spark(rows, **{RANK: ranks[changed], _MOVED: after[changed]})
        frame = self.frame.join(dealt.select(RANK, CELL), RANK, "left").join(moves, RANK, "left")
        self._keep(frame, F.coalesce(_MOVED, CELL))
        return counts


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
