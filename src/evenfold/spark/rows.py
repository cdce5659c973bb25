"""The rows of a Spark frame, as the schemes see them."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from pyspark.sql import Column
from pyspark.sql import functions as F

from evenfold.core.sizes import NEW, Layout
from evenfold.core.stable import part_ends
from evenfold.lock.turn import Turn
from evenfold.options import Options
from evenfold.schemes.dealing import deal
from evenfold.schemes.rows import Census, Placed, Recalled
from evenfold.spark.crowd import SparkCrowd, entries_of
from evenfold.spark.expressions import CELL, KEPT, RANK, counts_table, unsigned, with_count_below
from evenfold.spark.ledger import SparkLedger
from evenfold.spark.strata import with_strata
from evenfold.spark.table import SparkTable
from evenfold.values.strata import Strata


class SparkRows:
    """See `schemes.rows.Rows`. When a scheme is done, `frame` has each row's cell."""

    noun = "row"
    joiners: Sequence[str] = ()

    def __init__(self, table: SparkTable, options: Options, turn: Turn | None) -> None:
        self.table, self.frame, self.id_name = table, table.frame, table.id_name
        self.count, self.unit_count = table.counts["rows"], table.counts["units"]
        self.ledger = SparkLedger(turn, table, options) if turn else None
        self.options = self.ledger.options if self.ledger else options
        self._strata: list[Strata] = []
        self._features: list[Column] = []

    def settle(self, layout: Layout) -> Mapping[str, int]:
        if len(self.table.ids) > 1:
            reason = f"its rows differ in `{self.id_name}`, and Spark does not link groups"
            self.table.check_keys_whole(self.frame, reason, by=RANK)
        self.frame = self.ledger.recall(self.frame, layout) if self.ledger else self.frame.withColumn(KEPT, F.lit(NEW))
        return {}

    def strata(self, fineness: Callable[[int], int]) -> list[Strata]:
        names = self.table.roles["stratify"]
        self.frame, self._strata, self._features = with_strata(
            self.frame, names, self.options.bins, fineness(len(names))
        )
        return self._strata

    def place(self, layout: Layout, full: Sequence[str]) -> Placed:
        labels, fresh = [each.labels for each in self._strata], not self.ledger or self.ledger.started
        crowd = SparkCrowd(self.frame, self._features, labels, self.count, self.unit_count, fresh)
        dealt = deal(crowd, layout, self.options.seed, self.options.tolerance)
        self._labelled = self.frame
        self.frame = crowd.frame.withColumn(CELL, F.col(KEPT))
        if self.ledger:
            self.frame = self.ledger.record(self.frame, layout)
        return Placed(layout, dealt.counts, dealt.goal)

    def recalled(self) -> Recalled | None:
        return Recalled(self.ledger.kept, self.ledger.absent, self.ledger.started) if self.ledger else None

    def place_by_hash(self, shares: Mapping[str, Fraction]) -> Sequence[int]:
        ends, folds = [end - (1 << 63) for end in part_ends(shares)], self.options.folds
        frame = with_count_below(self.frame, CELL, unsigned(F.col(RANK)), ends, "long", inclusive=True)
        fold = F.shiftright(F.col(RANK).bitwiseAND(0xFFFFFFFF) * folds, 32)
        self.frame = frame.withColumn(CELL, F.col(CELL) + F.when(F.col(CELL) == len(ends), fold).otherwise(0))
        if len(self.table.ids) > 1:
            self.table.check_keys_whole(self.frame, f"its rows differ in `{self.id_name}`")
        return counts_table(self.frame, [CELL], [len(shares) + (folds or 1)]).tolist()

    def ids_by_cell(self, cell_count: int) -> Sequence[int]:
        return counts_table(self.frame.select(RANK, CELL).distinct(), [CELL], [cell_count]).tolist()

    def clumps(self) -> tuple[int, int]:
        if self.unit_count == self.count:
            return self.count, 1
        return self.unit_count, self.table.frame.groupBy(RANK).count().agg(F.max("count")).first()[0]

    def fold_by_column(self, layout: Layout) -> Placed:
        raise NotImplementedError

    def holder(self, feature: int) -> tuple[str, int] | None:
        if self.unit_count == self.count:
            return None
        entries = entries_of(self._labelled, self._features).where(F.col("feature") == feature)
        largest = entries.orderBy(F.desc("count"), unsigned(F.col(RANK))).first()
        return self.table.describe(next(iter(self.table.ids)), RANK, largest[RANK]), largest["count"]

    def census(self) -> Census:
        grouped = "group" in self.table.ids
        lacking = self.count - self.table.counts["group"] if grouped else 0
        return Census(
            missing={self.id_name: lacking} if lacking else {},
            repeated_key=(self.id_name, self.unit_count) if not grouped and self.unit_count < self.count else None,
            more=self.ledger.notes if self.ledger else (),
        )
