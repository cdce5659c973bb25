"""Time inside each entity. The driver holds a few numbers for each entity, and schemes/by_entity.py moves them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from evenfold.core.arrays import BoolArray, IntArray, NumberArray
from evenfold.core.entities import Lines
from evenfold.core.sizes import TRAIN, UNUSED, Size
from evenfold.core.timeline import Back, Start
from evenfold.errors import SplitError, option
from evenfold.schemes.by_entity import Stretch, entity_notes, fold_stretches, part_stretches, too_short_error
from evenfold.schemes.periods import time_sizes
from evenfold.schemes.record import Record
from evenfold.schemes.windows import Lengths
from evenfold.spark.copies import find_copies
from evenfold.spark.expressions import (
    COPY,
    KEY,
    PART,
    RANK,
    SOMEWHERE,
    TIME,
    UNTIL,
    WORKING,
    Pair,
    collect,
    constant,
    to_spark,
    unsigned,
)
from evenfold.spark.folds import Fold
from evenfold.spark.ids import with_alike
from evenfold.spark.table import SparkTable
from evenfold.spark.ties import Tied
from evenfold.spark.timed import Timed, label_ends
from evenfold.ties.ids import entityless_error

_ENTITY, _POSITION, _WANTED, _USABLE, _LATEST = (
    f"{WORKING}{name}" for name in ("entity", "position", "wanted", "usable", "latest")
)
_NOTHING = np.empty(0, np.intp)


@dataclass(frozen=True)
class _SparkLines(Lines):
    """Lines whose rows stay on Spark. Each entity's positions count from 0, and each question is one job."""

    entities: IntArray  # Their hashes, ascending.
    frame: DataFrame  # All columns, with each row's position.
    narrow: DataFrame  # What the questions read, which is cached.

    def at(self, positions: IntArray) -> NumberArray:
        wanted = self._beside(self.narrow, {_WANTED: np.clip(positions, 0, self.stops - 1)})
        return self._by_entity(wanted.where(F.col(_POSITION) == F.col(_WANTED)).select(_ENTITY, TIME))

    def first_from(self, times: NumberArray | float) -> IntArray:
        wanted = self._beside(self.narrow, {_WANTED: np.broadcast_to(times, len(self.entities))})
        return self._by_entity(wanted.groupBy(_ENTITY).agg(F.count_if(F.col(TIME) < F.col(_WANTED))))

    def is_filled(self, stretch: Stretch) -> BoolArray:
        if label_ends(self.narrow) is None or stretch.next_first is None:
            return stretch.starts < stretch.stops
        frame, (inside,) = self.marked(self.narrow, [stretch])
        return self._by_entity(frame.groupBy(_ENTITY).agg(F.count_if(inside))) > 0

    def marked(
        self, frame: DataFrame, stretches: Sequence[Stretch], usable: BoolArray | None = None
    ) -> tuple[DataFrame, list[Column]]:
        """Return the frame, and for each stretch a test of its rows. `usable` becomes a column of 0 and 1."""
        columns: dict[str, NumberArray] = {} if usable is None else {_USABLE: usable.astype(np.int64)}
        tests, ends = [], label_ends(frame)
        for number, stretch in enumerate(stretches):
            start, stop, following = (f"{WORKING}{name}{number}" for name in ("start", "stop", "following"))
            columns |= {start: stretch.starts, stop: stretch.stops}
            inside = (F.col(_POSITION) >= F.col(start)) & (F.col(_POSITION) < F.col(stop))
            if ends is not None and stretch.next_first is not None:
                columns[following] = stretch.next_first
                inside &= ends < F.col(following)
            tests.append(inside)
        return self._beside(frame, columns), tests

    def _beside(self, frame: DataFrame, columns: Mapping[str, NumberArray]) -> DataFrame:
        return frame.join(to_spark(frame, **{_ENTITY: self.entities}, **columns), _ENTITY)

    @staticmethod
    def _by_entity(answers: DataFrame) -> NumberArray:
        return answers.toArrow().sort_by(_ENTITY).column(1).to_numpy()


@contextmanager
def _lines(frame: DataFrame, name: str) -> Iterator[_SparkLines]:
    order = [F.col(TIME), unsigned(F.col(KEY))] if KEY in frame.columns else [F.col(TIME)]
    frame = frame.withColumn(_POSITION, F.row_number().over(Window.partitionBy(_ENTITY).orderBy(*order)) - 1)
    narrow = frame.select(*(each for each in (_ENTITY, _POSITION, TIME, UNTIL) if each in frame.columns)).persist()
    try:
        found = collect(narrow.groupBy(_ENTITY).count(), f"the values of `{name}`", "split some of them at a time")
        if found[_ENTITY].null_count:
            raise entityless_error(name, SOMEWHERE)
        entities, sizes = (column.to_numpy() for column in found.sort_by(_ENTITY).columns)
        yield _SparkLines(_NOTHING, _NOTHING, np.zeros_like(sizes), sizes, entities, frame, narrow)
    finally:
        narrow.unpersist()


def split_each_entity(table: SparkTable, frame: DataFrame, lengths: Lengths) -> Timed:
    options, sizes, name = table.options, time_sizes(lengths, None), " + ".join(table.roles["per"])
    counts_rows = any(isinstance(size, int) for size in sizes.values())
    if counts_rows and "key" not in table.ids:
        raise SplitError(
            f"on Spark, a number of rows with {option('per')} needs {option('key')}, to order rows that share a time",
            "name the column, or columns together, that identify a row",
        )
    frame = with_alike(frame, _ENTITY, table.roles["per"], 0, options.exact).withColumn(PART, F.lit(TRAIN))
    parts, short, short_in_folds = list(dict.fromkeys([*sizes, TRAIN])), 0, 0
    folds: list[Fold] = []
    if sizes:
        with _lines(frame, name) as lines:
            frame, short = _with_parts(lines, sizes, lengths, name)
    if counts_rows and options.duplicates != "apart":
        frame = _without_torn_copies(frame, Tied.of(find_copies(table)), parts)
    train = frame.where(F.col(PART) == TRAIN)
    if options.folds:
        with _lines(train, name) as lines:
            folds, short_in_folds = _folds(lines, lengths, name)

    def notes(placed: DataFrame) -> list[str]:
        fit, held = (train, frame.where(F.col(PART) == parts[0])) if sizes else folds[-1]()
        first = held.agg(F.min(TIME)).collect()[0][0]
        later, rows = fit.agg(F.count_if(F.col(TIME) > first), F.count("*")).collect()[0]
        return entity_notes(name, short, short_in_folds, parts[0], later / rows)

    return Timed(frame, parts, folds, notes)


def _with_parts(
    lines: _SparkLines, sizes: Mapping[str, Size | Start | Back], lengths: Lengths, name: str
) -> tuple[DataFrame, int]:
    """Return the frame with each row's part, and the number of entities that are too short and stay in train."""
    stretches = part_stretches(lines, sizes, lengths)
    long_enough = np.all([lines.is_filled(each) for each in stretches.values()], axis=0)
    if not long_enough.any():
        raise too_short_error(name, "all parts")
    frame, tests = lines.marked(lines.frame, list(stretches.values()), long_enough)
    choices = (F.when(test, part) for part, test in zip(stretches, tests, strict=True))
    frame = frame.withColumn(PART, F.coalesce(F.when(F.col(_USABLE) == 0, TRAIN), *choices, F.lit(UNUSED)))
    return frame.drop(*(set(frame.columns) - set(lines.frame.columns))), int((~long_enough).sum())


def _without_torn_copies(frame: DataFrame, copies: Tied, parts: Sequence[str]) -> DataFrame:
    """Leave each row unused that is a copy of a row in a later part. Only a number of rows can part them."""
    if not len(copies.ranks):
        return frame
    frame = copies.applied(frame, as_copies=True)
    turn = F.array_position(constant([*parts, UNUSED], "string"), F.col(PART))
    latest = frame.where(F.col(COPY)).groupBy(RANK).agg(F.min(turn).alias(_LATEST))
    return frame.join(latest, RANK, "left").withColumn(
        PART, F.when(turn > F.col(_LATEST), UNUSED).otherwise(F.col(PART))
    )


def _folds(lines: _SparkLines, lengths: Lengths, name: str) -> tuple[list[Fold], int]:
    """Return the folds, and the number of entities that some fold cannot validate."""
    folds: list[Fold] = []
    short = np.zeros(len(lines.entities), bool)
    # The record is read only for `forward=False`, which Spark refuses beside `per`.
    for number, (fits, validate) in enumerate(fold_stretches(lines, Record(_NOTHING, None), lengths)):
        usable = lines.is_filled(validate) & np.any([lines.is_filled(fit) for fit in fits], axis=0)
        if not usable.any():
            raise too_short_error(name, f"fold {number}")
        folds.append(partial(_pair, lines, fits, validate, usable))
        short |= ~usable
    return folds, int(short.sum())


def _pair(lines: _SparkLines, fits: Sequence[Stretch], validate: Stretch, usable: BoolArray) -> Pair:
    frame, (validated, *fitted) = lines.marked(lines.frame, [validate, *fits], usable)
    return frame.where(reduce(or_, fitted)), frame.where(validated & (F.col(_USABLE) == 1))
