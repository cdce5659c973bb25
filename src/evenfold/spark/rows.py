"""The rows of a Spark frame, as the schemes see them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from evenfold.core.sizes import IN_UNUSED, NEW, UNUSED, Layout
from evenfold.core.stable import part_ends, stable_cells
from evenfold.errors import SplitError, counted, option
from evenfold.lock.turn import Turn
from evenfold.schemes.dealing import singles_suffice
from evenfold.schemes.rows import COPIES, Census, Placed, Recalled
from evenfold.spark.blocks import join_blocks
from evenfold.spark.census import take_census
from evenfold.spark.copies import find_copies
from evenfold.spark.crowd import Headcount, entries_of
from evenfold.spark.expressions import CELL, KEPT, OWN_RANK, RANK, counts_table, unsigned, with_count_below, words
from evenfold.spark.folds import with_folds_by
from evenfold.spark.ledger import SparkLedger
from evenfold.spark.pins import with_pinned_cells, with_pins
from evenfold.spark.placing import Dealer, renumbered
from evenfold.spark.strata import with_strata
from evenfold.spark.table import SparkTable
from evenfold.spark.ties import Tied, find_twins, sets_of
from evenfold.ties.base import NO_TWIN
from evenfold.ties.ids import parted_twins_error
from evenfold.values.strata import Strata


class SparkRows:
    """See `schemes.rows.Rows`. When a scheme is done, `frame` has each row's cell."""

    noun = "row"

    def __init__(self, table: SparkTable, turn: Turn | None) -> None:
        self.table, self.frame, self.id_name, self.count = table, table.frame, table.id_name, table.counts["rows"]
        self.ledger = SparkLedger(turn, table, table.options) if turn else None
        self.options = self.ledger.options if self.ledger else table.options
        self.ties_cross_folds = False
        self._dealer = Dealer([], [], False, self.options)
        self._settled_in: Layout | None = None  # Set if a lock or a pin has given cells.
        self._locked_apart = 0
        self._notes: list[str] = []

    @cached_property
    def _copies(self) -> pa.Table | None:
        counts, options = self.table.counts, self.options
        # Copies share their group, so where all rows are in large groups they are together already.
        grouped = "group" in self.table.ids and counts["group"] == self.count and 2 * counts["units"] < self.count
        return None if grouped or options.duplicates == "apart" or options.stable else find_copies(self.table)

    @cached_property
    def _tied(self) -> Tied:
        return Tied() if self.options.stable else Tied.of(self._copies, find_twins(self.table))

    @property
    def _singles_suffice(self) -> bool:
        """Whether single rows make up for the tied ones, which then do not count as groups."""
        cells = len(self.options.sizes) + (self.options.folds or 1)
        return self.table.counts["units"] == self.count and singles_suffice(self.count, len(self._tied.ranks), cells)

    @property
    def unit_count(self) -> int:
        return self.table.counts["units"] - (0 if self._singles_suffice else self._tied.units_lost)

    @property
    def joiners(self) -> list[str]:
        found = [COPIES] if self._copies and not self._singles_suffice else []
        return [*found, option("place")] if self.options.given("place") else found

    @property
    def _has_ties(self) -> bool:
        return self.table.counts["units"] < self.count or len(self._tied.ranks) > 0

    def settle(self, layout: Layout) -> Mapping[str, int]:
        self.table.check_keys_in_one_group()
        frame = self.ledger.recall(self.frame, layout) if self.ledger else self.frame.withColumn(KEPT, F.lit(NEW))
        locked = self.ledger is not None and not self.ledger.started
        if locked and len(self._tied.ranks):
            frame, self._tied, self._locked_apart = self._tied.follow_lock(frame, layout)
        self.frame = self._tied.applied(frame, as_copies=self._singles_suffice)
        if self.options.pin:
            pinned = with_pins(self.frame, self.table, spread=self._has_ties)
            self.frame = with_pinned_cells(pinned, list(self.options.pin), layout, locked)
        elif not locked:
            return {}
        self._settled_in = layout
        counts = counts_table(self.frame, [F.col(KEPT) - IN_UNUSED], [len(layout.sizes) - IN_UNUSED]).tolist()
        return dict(zip(layout.held, counts[-IN_UNUSED:], strict=False)) | {UNUSED: counts[0]}

    def strata(self, fineness: Callable[[int], int]) -> list[Strata]:
        names = self.table.roles["stratify"]
        # Blocks are balanced by a search, so even one column gets the coarse strata of several.
        detail = fineness(max(len(names), 2) if self.options.given("place") else len(names))
        self.frame, strata, features = with_strata(self.frame, self.table.source, names, self.options.bins, detail)
        self._dealer = Dealer(features, [each.labels for each in strata], self.unit_count < self.count, self.options)
        return strata

    def place(self, layout: Layout, full: Sequence[str]) -> Placed:
        if self._settled_in is None:
            units = self._join_blocks(layout) if self.options.given("place") else self.unit_count
            self._dealt, dealt = self._dealer.place(self.frame, layout, Headcount(self.count, units, new=self.count))
        elif full:
            self._dealt, dealt = self._dealer.place_beside(
                renumbered(self.frame, self._settled_in, layout), layout, full
            )
        else:
            self._dealt, dealt = self._dealer.place(renumbered(self.frame, self._settled_in, layout), layout)
        self.frame = self._dealt = self._dealt.withColumn(CELL, F.col(KEPT))
        if self.ledger:
            self.frame = self.ledger.record(self.frame, layout)
            self._notes += self.ledger.notes
        return Placed(layout, dealt.counts, dealt.goal)

    def _join_blocks(self, layout: Layout) -> int:
        blocked = join_blocks(self.frame, self.table, single_rows=not self._has_ties)
        if blocked.unit_count < len(layout.sizes):
            raise SplitError(
                f"{len(layout.sizes):,} parts and folds need as many units, but ties join all rows into "
                + counted(blocked.unit_count, "unit"),
                f"use a smaller {option('block')}",
            )
        self.frame, self._notes = blocked.frame, blocked.notes
        self._dealer = replace(self._dealer, grouped=blocked.unit_count < self.count)
        return blocked.unit_count

    def recalled(self) -> Recalled | None:
        return Recalled(self.ledger.kept, self.ledger.absent, self.ledger.started) if self.ledger else None

    def place_by_hash(self, shares: Mapping[str, Fraction]) -> Sequence[int]:
        ends, folds = [end - (1 << 63) for end in part_ends(shares)], self.options.folds
        frame = with_count_below(self.frame, CELL, unsigned(F.col(RANK)), ends, "long", inclusive=True)
        fold = F.shiftright(F.col(RANK).bitwiseAND(0xFFFFFFFF) * folds, 32)
        self.frame = frame.withColumn(CELL, F.col(CELL) + F.when(F.col(CELL) == len(ends), fold).otherwise(0))
        if len(self.table.ids) > 1:
            self.table.check_keys_whole(self.frame, f"its rows differ in `{self.id_name}`")
        twins = find_twins(self.table)
        if twins:
            self._check_twins_whole(twins, shares)
        self._dealt = Tied.of(twins).applied(self.frame)
        return counts_table(self.frame, [CELL], [len(shares) + (folds or 1)]).tolist()

    def _check_twins_whole(self, twins: pa.Table, shares: Mapping[str, Fraction]) -> None:
        others = sets_of(twins).twins(stable_cells(words(twins[RANK]), shares, self.options.folds))
        if len(parted := np.flatnonzero(others != NO_TWIN)):
            ranks = (twins[RANK][int(entry)].as_py() for entry in (others[parted[0]], parted[0]))
            raise parted_twins_error(self.id_name, *(self.table.describe("group", RANK, rank) for rank in ranks))

    def ids_by_cell(self, cell_count: int) -> Sequence[int]:
        return counts_table(self.frame.select(RANK, CELL).distinct(), [CELL], [cell_count]).tolist()

    def clumps(self) -> tuple[int, int]:
        if (units := self.table.counts["units"]) == self.count:
            return units, 1
        return units, self.table.frame.groupBy(RANK).count().agg(F.max("count")).collect()[0][0]

    def fold_by_column(self, layout: Layout) -> Placed:
        self.frame, layout = with_folds_by(self._dealt, self.table.roles["fold_by"][0], layout, self.options.exact)
        if self._has_ties:
            units = self.frame.where(F.col(CELL) >= layout.first_train).groupBy(RANK)
            self.ties_cross_folds = (
                not units.agg((F.min(CELL) != F.max(CELL)).alias("crosses")).where("crosses").isEmpty()
            )
        return Placed(layout, self._dealer.count(self.frame, F.col(CELL), len(layout.sizes)))

    def holder(self, feature: int) -> tuple[str, int] | None:
        if not self._dealer.grouped:
            return None
        entries = entries_of(self._dealt, self._dealer.features).where(F.col("feature") == feature)
        largest = entries.orderBy(F.desc("count"), unsigned(F.col(RANK))).limit(1).collect()[0]
        member = self._dealt.where(F.col(RANK) == largest[RANK]).agg(F.min(OWN_RANK)).collect()[0][0]
        return self.table.describe(next(iter(self.table.ids)), RANK, member), largest["count"]

    def census(self) -> Census:
        census = replace(take_census(self.table, self.frame), locked_apart=self._locked_apart, more=self._notes)
        if not self._copies:
            return census
        sets = sets_of(self._copies).count
        return replace(census, copies=int(self._copies["count"].to_numpy().sum()) - sets, copy_sets=sets)
