"""Time with groups. Spark counts the rows of each group in each span, and the driver chooses among the groups."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.core.sizes import UNUSED
from evenfold.core.timeline import Window
from evenfold.core.units import Labels, number_units
from evenfold.errors import SplitError, option
from evenfold.schemes.notes import id_notes
from evenfold.schemes.resamples import Resample
from evenfold.schemes.unseen import GroupTurns, groups_note, strata_detail
from evenfold.spark.census import take_census
from evenfold.spark.expressions import PART, RANK, TIME, WORKING, Pair, collect, look_up, to_spark, words
from evenfold.spark.folds import Fold
from evenfold.spark.pins import PIN, with_pins
from evenfold.spark.strata import with_strata
from evenfold.spark.table import SparkTable
from evenfold.spark.ties import Tied, find_twins
from evenfold.spark.timed import label_ends

_OWNER = f"{WORKING}owner"
_MOST_LABELLED = 20_000_000  # To balance groups, the driver holds some words for each row.


class UnseenGroups:
    """`frame` has the period that each row lies in for its PART."""

    def __init__(self, table: SparkTable, frame: DataFrame) -> None:
        self.table, self.options = table, table.options
        names, rows = table.roles["stratify"], table.counts["rows"]
        if names and rows > _MOST_LABELLED:
            raise SplitError(
                f"on Spark, {option('stratify')} with {option('time')} takes at most {_MOST_LABELLED:,} rows",
                f"leave out {option('stratify')}",
            )
        table.check_keys_in_one_group()
        tied = Tied.of(find_twins(table))
        frame = tied.applied(frame)
        if self.options.pin:
            frame = with_pins(frame, table, spread=True)
        detail = strata_detail(self.options, len(names), rows, table.counts["units"] - tied.units_lost)
        self.frame, self.strata, self.features = with_strata(frame, table.source, names, self.options.bins, detail)
        self.taken: dict[str, int] = {}

    def restrict_parts(self, parts: Sequence[str]) -> DataFrame:
        """Return the frame with only the rows of a part's own groups in that part."""
        pins = list(self.options.pin or ())
        tests = [F.col(PART) == name for name in parts] + [F.col(PIN) == number for number in range(len(pins))]
        of_row, ranks, labels, marks = self._summarised(self.frame, tests)
        pinned = dict(zip(pins, marks[len(parts) :], strict=True))
        turns = GroupTurns(self.table.id_name, of_row, ranks, labels, pinned, self.options)
        owners = np.full(len(ranks), len(parts))
        for number, rows in enumerate(turns.restrict_parts(dict(zip(parts, marks, strict=False))).values()):
            owners[of_row[rows]] = number
        self.taken = turns.taken
        frame = self.frame.join(to_spark(self.frame, **{RANK: ranks, _OWNER: owners}), RANK)
        theirs = F.col(PART) == look_up([*parts, UNUSED], F.col(_OWNER), "string")
        return frame.withColumn(PART, F.when(theirs, F.col(PART)).otherwise(UNUSED))

    def restrict_folds(self, train: DataFrame, windows: Sequence[Window]) -> list[Fold]:
        """Validate each fold on some groups, and fit it on the others."""
        if not windows:
            return []
        tests = [window.holds(F.col(TIME), label_ends(train)) for window in windows]
        of_row, ranks, labels, marks = self._summarised(train, [side for sides in tests for side in sides])
        turns = GroupTurns(self.table.id_name, of_row, ranks, labels, {}, self.options)
        turns.taken = self.taken
        spans = [partial(Resample, fit, validate) for fit, validate in zip(marks[::2], marks[1::2], strict=True)]
        folds = turns.restrict_folds(spans, np.ones(len(of_row), bool))
        chosen = (ranks[np.unique(of_row[fold().validate])] for fold in folds)
        return [partial(_of_groups, train, *sides, groups) for sides, groups in zip(tests, chosen, strict=True)]

    def notes(self, placed: DataFrame) -> list[str]:
        found = id_notes(take_census(self.table, placed), self.table.counts["rows"], "row")
        return [groups_note(self.table.id_name, self.taken), *found]

    def _summarised(
        self, frame: DataFrame, tests: Sequence[Column]
    ) -> tuple[IntArray, IntArray, list[Labels], list[BoolArray]]:
        """Return rows that stand for the frame's: their groups, the groups' ranks, their labels, and each test."""
        marks = {f"mark{place}": F.coalesce(test, F.lit(False)) for place, test in enumerate(tests)}
        features = {f"feature{place}": F.coalesce(each, F.lit(0)) for place, each in enumerate(self.features)}
        kinds = frame.groupBy(RANK, *(value.alias(name) for name, value in (marks | features).items())).count()
        found = collect(kinds, "the groups, counted in each span and label,", "group by a coarser column")
        if features:
            found = found.take(np.arange(len(found)).repeat(found["count"].to_numpy()))
        of_row, ranks = number_units(words(found[RANK]))
        return of_row, ranks, self._labels(found.select(list(features))), [found[name].to_numpy() for name in marks]

    def _labels(self, features: pa.Table) -> list[Labels]:
        """Each column of classes has one feature, and all flags come after those."""
        columns, labels, first = [column.to_numpy() for column in features.columns], [], 1
        for place, each in enumerate(self.strata):
            if each.labels.rows is None:
                labels.append(replace(each.labels, codes=columns[place] - first))
            else:
                rows, codes = np.reshape(columns[place:], (-1, len(features))).T.nonzero()
                labels.append(replace(each.labels, codes=codes, rows=rows))
            first += len(each.names)
        return labels


def _of_groups(train: DataFrame, fit: Column, validate: Column, ranks: IntArray) -> Pair:
    chosen = to_spark(train, **{RANK: ranks})
    return train.where(fit).join(chosen, RANK, "anti"), train.where(validate).join(chosen, RANK, "semi")
