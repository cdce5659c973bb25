"""Units that copies or twin spellings join. Spark finds them; the driver joins them as it does locally."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from evenfold.core.arrays import IntArray
from evenfold.core.sizes import ANY_FOLD, NEW, Layout
from evenfold.core.units import number_units
from evenfold.errors import option
from evenfold.schemes.settling import follow
from evenfold.spark.expressions import COPY, KEPT, OWN_RANK, RANK, WORKING, collect, named, to_spark, words
from evenfold.spark.ids import may_have_twins, with_hash
from evenfold.spark.table import SparkTable
from evenfold.ties.base import Sets, components, merged
from evenfold.ties.units import joint_ranks

_LOOSE, _ROWS, _JOINT, _FOLLOWED = (f"{WORKING}{name}" for name in ("loose", "rows", "joint", "followed"))


def _nothing() -> IntArray:
    return np.empty(0, np.intp)


@dataclass(frozen=True)
class Tied:
    """The units that are tied to something. `sets` numbers what each becomes part of."""

    ranks: IntArray = field(default_factory=_nothing)
    sets: IntArray = field(default_factory=_nothing)
    rows: IntArray = field(default_factory=_nothing)  # How many of the unit's rows are tied.

    @classmethod
    def of(cls, *found: pa.Table | None) -> "Tied":
        """Join tables of entries. Each entry is a rank, the sets that it is in, and a number of rows."""
        tables = [table for table in found if table]
        if not tables:
            return cls()
        ranks = np.unique(np.concatenate([words(table[RANK]) for table in tables]))
        edges, rows = [], np.zeros(len(ranks), np.int64)
        for table in tables:
            units = ranks.searchsorted(words(table[RANK]))
            first, second = sets_of(table).edges()
            edges.append((units[first], units[second]))
            rows = np.maximum(rows, np.bincount(units, table["count"].to_numpy(), len(ranks)).astype(np.int64))
        return cls(ranks, components(len(ranks), edges)[1], rows)

    @property
    def as_sets(self) -> Sets:
        return Sets("unit", "a unit", np.arange(len(self.ranks)), self.sets)

    @property
    def units_lost(self) -> int:
        return len(self.ranks) - self.as_sets.count

    def follow_lock(self, frame: DataFrame, layout: Layout) -> tuple[DataFrame, "Tied", int]:
        """Give new rows the cells of the rows that they are tied to.

        Return also the ties that still hold, and the number of tied rows that the lock keeps apart.
        """
        theirs = frame.join(to_spark(frame, **{RANK: self.ranks}), RANK).groupBy(RANK).agg(F.max(KEPT)).toArrow()
        kept = theirs.column(1).to_numpy()[words(theirs[RANK]).argsort()]
        followed = follow(kept, self.as_sets, layout)
        frame = frame.join(to_spark(frame, **{RANK: self.ranks, _FOLLOWED: followed.kept}), RANK, "left")
        cell = F.when(F.col(KEPT).isin(NEW, ANY_FOLD) & (F.col(_FOLLOWED) >= ANY_FOLD), F.col(_FOLLOWED))
        whole = self.as_sets.without(followed.apart)
        rest = replace(self, ranks=self.ranks[whole.rows], sets=whole.sets, rows=self.rows[whole.rows])
        return (
            frame.withColumn(KEPT, F.coalesce(cell, KEPT)).drop(_FOLLOWED),
            rest,
            int(self.rows[followed.apart].sum()),
        )

    def applied(self, frame: DataFrame, as_copies: bool = False) -> DataFrame:
        """Give tied units one rank. With `as_copies`, mark them as sets that single rows will make up for."""
        frame = frame.withColumn(OWN_RANK, F.col(RANK))
        if not len(self.ranks):
            return frame
        joint = joint_ranks(self.ranks, self.sets)[self.sets]
        frame = frame.join(to_spark(frame, **{RANK: self.ranks, _JOINT: joint}), RANK, "left")
        if as_copies:
            frame = frame.withColumn(COPY, F.col(_JOINT).isNotNull())
        return frame.withColumn(RANK, F.coalesce(_JOINT, RANK)).drop(_JOINT)


def sets_of(entries: pa.Table) -> Sets:
    """Return the entries that share a set, directly or through others."""
    found = []
    for column in entries.drop_columns([RANK, "count"]).columns:
        rows = column.is_valid().to_numpy().nonzero()[0]
        found.append(Sets("unit", "a unit", rows, number_units(words(column.drop_null()))[0]))
    return merged(found)


def find_twins(table: SparkTable) -> pa.Table | None:
    """Return an entry for each group that is published in several ways, such as `José` composed and decomposed."""
    names, seed = table.roles["group"], table.options.seed
    if table.options.exact or not may_have_twins(table.source, names):
        return None
    groups = table.source.groupBy(*map(named, names)).agg(F.count("*").alias(_ROWS))
    groups = with_hash(with_hash(groups, RANK, names, seed, fold_case=True), _LOOSE, names, seed, True, "loose")
    groups = groups.groupBy(RANK, _LOOSE).agg(F.sum(_ROWS).alias("count"))
    spellings = F.count(RANK).over(Window.partitionBy(_LOOSE))
    twins = groups.withColumn(_ROWS, spellings).where(F.col(_ROWS) > 1).drop(_ROWS)
    hint = f"spell them alike, or add {option('exact', True)}"
    return collect(twins, "the groups that are spelled in several ways", hint) or None
