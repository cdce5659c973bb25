"""Deal a frame in which a lock or pins have settled some rows. The steps are those of schemes/placing.py."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.arrays import IntArray
from evenfold.core.sizes import ANY_FOLD, NEW, Layout, even_sizes
from evenfold.core.units import Labels
from evenfold.options import Options
from evenfold.schemes.dealing import Dealt, deal
from evenfold.schemes.settling import cell_map
from evenfold.spark.crowd import Headcount, SparkCrowd, each_feature
from evenfold.spark.expressions import KEPT, WORKING, counts_table, look_up

_BEFORE = f"{WORKING}before"


@dataclass(frozen=True)
class Dealer:
    """Each method takes and returns the cells in the column KEPT."""

    features: Sequence[Column]
    labels: Sequence[Labels]
    grouped: bool
    options: Options

    def place(self, frame: DataFrame, layout: Layout, headcount: Headcount | None = None) -> tuple[DataFrame, Dealt]:
        headcount = headcount or Headcount.of(frame, self.grouped)
        if headcount.any_fold:
            frame = self._parts_then_folds(frame, layout, headcount)
            return frame, Dealt(self.count(frame, F.col(KEPT), len(layout.sizes)))
        crowd = SparkCrowd(frame, self.features, self.labels, headcount)
        dealt = deal(crowd, layout, self.options.seed, self.options.tolerance)
        return crowd.frame, dealt

    def place_beside(self, frame: DataFrame, layout: Layout, full: Sequence[str]) -> tuple[DataFrame, Dealt]:
        """Set the rows of the full parts aside, and place the others."""
        rest, aside = layout.without(full), F.col(KEPT).isin([layout.held.index(name) for name in full])
        free = renumbered(frame.where(~aside), layout, rest)
        placed = renumbered(self._among(free).place(free, rest)[0], rest, layout)
        frame = placed.unionByName(frame.where(aside))
        return frame, Dealt(self.count(frame, F.col(KEPT), len(layout.sizes)))

    def count(self, frame: DataFrame, cell: Column, cell_count: int) -> IntArray:
        """Return a table of features by cells."""
        width = 1 + sum(len(column.totals) for column in self.labels)
        entries = frame.select(cell.alias("cell"), each_feature(self.features))
        return counts_table(entries, ["feature", "cell"], (width, cell_count))

    def _among(self, frame: DataFrame) -> "Dealer":
        """Return the dealer of some rows, whose labels have the same codes."""
        if not self.labels:
            return self
        starts = np.cumsum([1, *(len(column.totals) for column in self.labels[:-1])])
        totals = np.split(self.count(frame, F.lit(0), 1)[:, 0], starts)[1:]
        return replace(self, labels=[replace(old, totals=new) for old, new in zip(self.labels, totals, strict=True)])

    def _parts_then_folds(self, frame: DataFrame, layout: Layout, headcount: Headcount) -> DataFrame:
        kept, first = F.col(KEPT), layout.first_train
        part = F.when(kept == ANY_FOLD, first).otherwise(F.least(kept, F.lit(first)))
        frame = frame.withColumns({_BEFORE: kept, KEPT: part})
        if headcount.new:
            frame = self.place(frame, layout.unfolded, replace(headcount, any_fold=0))[0]
        train = frame.where(kept == first).withColumn(KEPT, F.greatest(F.col(_BEFORE) - first, F.lit(NEW)))
        in_train = Headcount.of(train, self.grouped)
        if layout.folds and in_train.rows >= layout.folds:
            folds = Layout((), even_sizes(in_train.rows, layout.folds), layout.folds)
            train = self._among(train).place(train, folds, in_train)[0]
            frame = train.withColumn(KEPT, kept + first).unionByName(frame.where(kept != first))
        return frame.drop(_BEFORE)


def renumbered(frame: DataFrame, old: Layout, new: Layout) -> DataFrame:
    """Return the frame with the same places in another layout."""
    cells = cell_map(old.cell_names, new)
    return frame.withColumn(KEPT, look_up(cells, F.pmod(F.col(KEPT), F.lit(len(cells))), "int"))
