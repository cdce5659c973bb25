"""Folds as pairs of lazy frames, since the rows of a Spark frame have no positions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.sizes import TRAIN, Layout
from evenfold.core.timeline import Time
from evenfold.schemes.folds_by import check_fold_count, fold_codes
from evenfold.schemes.summary import FoldRows
from evenfold.spark.content import plain
from evenfold.spark.expressions import CELL, RANK, SOMEWHERE, TIME, WORKING, Pair, collect, named, to_spark
from evenfold.values.column import as_column

Fold = Callable[[], Pair]

_HASH, _FOLD = f"{WORKING}fold_hash", f"{WORKING}fold"


@dataclass(frozen=True, repr=False)
class FramePairs:
    """For each fold, a frame to fit on and a frame to validate on."""

    folds: Sequence[Fold]
    columns: Sequence[str]

    def __len__(self) -> int:
        return len(self.folds)

    def __iter__(self) -> Iterator[Pair]:
        for fold in self.folds:
            fit, validate = (side.select(*map(named, self.columns)) for side in fold())
            yield fit, validate

    def __repr__(self) -> str:
        return f"FramePairs(n_splits={len(self)})"


def folds_of_cells(frame: DataFrame, layout: Layout, ties_cross: bool) -> list[Fold]:
    """Validate on each fold in turn, and fit on the rest of train, less the rows that are tied to that fold."""

    def pair(cell: int) -> Pair:
        fit = frame.where((F.col(CELL) >= layout.first_train) & (F.col(CELL) != cell))
        validate = frame.where(F.col(CELL) == cell)
        return fit.join(validate.select(RANK), RANK, "anti") if ties_cross else fit, validate

    return [partial(pair, cell) for cell in layout.cells_of(TRAIN)] if layout.folds else []


def with_folds_by(frame: DataFrame, name: str, layout: Layout, exact: bool) -> tuple[DataFrame, Layout]:
    """Divide train into a fold for each value of a column."""
    in_train, value = F.col(CELL) == layout.first_train, plain(frame.schema[name])
    frame = frame.withColumn(_HASH, F.xxhash64(value))
    found = collect(
        frame.where(in_train).groupBy(value, _HASH).count(), f"the values of `{name}`", "name another column"
    )
    if not found:
        check_fold_count(name, 0)
    column = replace(as_column(name, found.column(0)), locate=lambda row: SOMEWHERE)
    codes, names = fold_codes(column, np.ones(len(found), bool), exact)
    sizes = np.bincount(codes, found.column(2).to_numpy()).astype(np.int64).tolist()
    frame = frame.join(to_spark(frame, **{_HASH: found[_HASH].to_numpy(), _FOLD: codes}), _HASH, "left")
    cell = F.col(CELL) + F.when(in_train, F.col(_FOLD)).otherwise(0)
    return frame.withColumn(CELL, cell), layout.with_folds(names, sizes)


def measure_folds(folds: Sequence[Fold], show: Callable[[Time], str] | None = None) -> list[FoldRows]:
    """Count the rows of all folds in one job. Folds in time come with a way to `show` their first and last times."""
    time: Column = F.col(TIME) if show else F.lit(0)
    sides = [side for fold in folds for side in fold()]
    numbered = (side.select(F.lit(number).alias("side"), time.alias("time")) for number, side in enumerate(sides))
    found = (
        reduce(lambda some, more: some.union(more), numbered)
        .groupBy("side")
        .agg(F.count("*"), F.min("time"), F.max("time"))
        .collect()
    )
    rows = [0] * len(sides)
    spans: list[tuple[str, ...]] = [()] * len(sides)
    for side, count, first, last in found:
        rows[side], spans[side] = count, (show(first), show(last)) if show else ()
    return [FoldRows(rows[fit], rows[fit + 1], spans[fit], spans[fit + 1]) for fit in range(0, len(sides), 2)]
