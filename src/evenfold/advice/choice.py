"""From what was found to the options of one split."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
import polars as pl

from evenfold.advice.flattery import Flattery
from evenfold.advice.survey import Survey
from evenfold.advice.suspects import Suspect, holds_whole
from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError
from evenfold.evaluation.design import merged_groups
from evenfold.evaluation.features import ranks
from evenfold.options import check_options
from evenfold.schemes.choose import assign
from evenfold.tables.files.source import Source
from evenfold.tables.roles import gather
from evenfold.tables.table import SomeRows
from evenfold.values.typed import is_classes, typed

_ENOUGH_UNITS = 25  # With five for the test set, a coarser entity can stand in for a finer one.
_GIANT = 0.2  # A unit with this share of the rows would fill the test set by itself.
_TEMPLATE = 0.5  # Where this share of the texts chain together they follow a template, and cannot be parted.
_LONG_SERIES, _FILLED = 10, 0.5  # A series spans this many times, and has a row at this share of them.
_TEST_BEGINS = 0.8  # As a share of the rows, in order of time.

Wanted = Mapping[str, Any]  # Some options of a split.


class Choice:
    """The suspects that are acted on, and the options that result."""

    def __init__(
        self, survey: Survey, suspects: Sequence[Suspect], flattery: Mapping[Suspect, Flattery], balance: Wanted
    ) -> None:
        self.survey, self.suspects, self.flattery, self.balance = survey, suspects, flattery, balance
        self.time = next((each for each in self._of("time") if each.options), None)
        self.series = next((each for each in self._of("entity") if self._is_series(each)), None)
        self.taken = self._take()
        self.notes: list[str] = []
        while refusal := self._refusal():
            self.notes.append(f"An option was left out, because {refusal}.")
            if self.taken:
                self.taken.popitem()
            else:
                self.balance = {}

    @property
    def options(self) -> dict[str, Any]:
        return self.merged(self.taken.values())

    def merged(self, wanted: Iterable[Wanted]) -> dict[str, Any]:
        """Join options and the balance, leaving out those that `split` would refuse beside the earlier ones."""
        options: dict[str, Any] = {}
        for more in [*wanted, self.balance]:
            try:
                check_options(**{**options, **more})
            except SplitError:
                continue
            if options.keys().isdisjoint(more):
                options |= more
        return options

    def _of(self, kind: str) -> list[Suspect]:
        """Return the suspects of one kind, those that clearly flatter first."""
        return sorted((each for each in self.suspects if each.kind == kind), key=lambda each: -self._lead(each))

    def _lead(self, suspect: Suspect) -> float:
        flattery = self.flattery.get(suspect)
        return flattery.lead if flattery and flattery.clear else 0.0

    def _take(self) -> dict[Suspect, Wanted]:
        """Return the options to assume, the most important first."""
        taken = {} if self.series else self._take_entities()
        for place in self._of("place"):
            if not chain([*taken, place]):
                taken[place] = place.options
            elif self._lead(place) > max(map(self._lead, taken)):
                taken = {place: place.options}
        if self.time and (self.series or self._lead(self.time) or not taken):
            taken[self.time] = self.time.options
            if self.series and _end_early(self.series.units, self.time.units):
                taken[self.time] = per_series(self.time, self.series)
        alike = [each for each in self._of("similar") if self._lead(each) or _largest(each.units) < _TEMPLATE]
        taken |= {each: each.options for each in alike[:1]}
        return dict(sorted(taken.items(), key=lambda item: (item[0].kind != "entity", -self._lead(item[0]))))

    def _take_entities(self) -> dict[Suspect, Wanted]:
        entities = [each for each in self._of("entity") if not self._is_the_class(each)]
        if not entities:
            return {}
        first = entities[0]
        for other in entities:  # A patient's visits stay together if the patient does.
            if covers(other, first) and other.units.max() >= _ENOUGH_UNITS:
                first = other
        for other in entities:
            crosses = self._lead(other) and not covers(first, other) and not covers(other, first)
            if crosses and not chain([first, other]):
                return {first: first.options, other: {"link": other.options["group"]}}
        return {first: first.options}

    @cached_property
    def _target(self) -> pl.Series | None:
        target = self.survey.target
        values = typed(target[0]) if len(target) == 1 and not target[0].is_matrix else None
        return None if values is None or values.dtype.is_nested() else values

    def _is_the_class(self, entity: Suspect) -> bool:
        """Holding out such an entity would hold out whole classes."""
        if self._target is None or not is_classes(self._target):
            return False
        classes = ranks(self._target)
        return holds_whole(entity.units, classes) and holds_whole(classes, entity.units)

    def _is_series(self, entity: Suspect) -> bool:
        """Say whether each entity is a series to forecast: it is seen at time after time, alongside the others."""
        if self.time is None or 2 * self.time.units.max() >= self.survey.rows:
            return False
        first, last = _spans(entity.units, self.time.units)
        lengths = last - first + 1
        if np.median(lengths) < _LONG_SERIES or np.median(np.bincount(entity.units) / lengths) < _FILLED:
            return False
        # A label that is fixed for each entity leaves nothing to forecast.
        return self._target is None or not holds_whole(ranks(self._target), entity.units)

    def _refusal(self) -> str:
        """Split the sample, and return why that is refused, if it is."""
        survey = self.survey
        target = [column.take(survey.sample_rows) for column in survey.target]
        table = SomeRows([*survey.sample.values(), *target])
        table.names = [survey.names[place] for place in survey.sample]
        # Look-alikes and copies have been searched for already, and a sample would thin each series out.
        trial = {name: value for name, value in self.options.items() if name not in ("similar", "per")}
        if "time" in trial and self.time:
            trial["time"] = survey.sample[self.time.places[0]]
        if "stratify" in trial:
            trial["stratify"] = target
        try:
            if isinstance(survey.table, Source):
                survey.table.complete(self.options)
            if trial:
                options = check_options(**trial, duplicates="apart")
                assign(gather(table, options), options)
        except SplitError as error:
            return error.message
        return ""


def per_series(time: Suspect, series: Suspect) -> Wanted:
    return {**time.options, "per": series.options["group"]}


def covers(coarse: Suspect, fine: Suspect) -> bool:
    """Say whether keeping one entity whole keeps another whole too."""
    return coarse.kind == fine.kind == "entity" and holds_whole(coarse.units, fine.units)


def chain(suspects: Sequence[Suspect]) -> bool:
    """Say whether keeping all of these whole would join too many rows, as patients who move between places do."""
    whole = [each.units for each in suspects if each.kind in ("entity", "place")]
    return len(whole) > 1 and _largest(reduce(merged_groups, whole)) >= _GIANT


def _end_early(units: IntArray, times: IntArray) -> bool:
    """Say whether one cut in time would leave most series untested."""
    return bool(np.median(_spans(units, times)[1]) < np.quantile(times, _TEST_BEGINS))


def _largest(units: IntArray) -> float:
    """Return the share of the rows that the largest unit has."""
    return float(np.bincount(units).max() / len(units))


def _spans(units: IntArray, times: IntArray) -> tuple[IntArray, IntArray]:
    """Return each unit's first time, and its last."""
    first, last = np.full(int(units.max()) + 1, times.max()), np.zeros(int(units.max()) + 1, times.dtype)
    np.minimum.at(first, units, times)
    np.maximum.at(last, units, times)
    return first, last
