"""All parts of a split as one table, and the boundaries in it that no tie may cross."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenfold.audit.findings import EXAMPLES, Example, Finding
from evenfold.core.arrays import BoolArray, IntArray
from evenfold.errors import counted, shortened
from evenfold.schemes.resamples import NO_FOLDS, Resamples
from evenfold.tables.roles import Inputs
from evenfold.ties.base import NO_TWIN, Ties

_SHOWN_COLUMNS = 12
_MOST_SIDES = 20  # More folds than this are too small, and too many, to compare one by one.

Twins = Callable[[BoolArray], IntArray]  # Gives each row outside a mask a row inside that it is tied to, or NO_TWIN.


class Crossed(NamedTuple):
    """The rows at fault on both sides of one boundary."""

    rows: IntArray  # On the later side, ascending.
    twins: IntArray  # For each of them, one of `sources`.
    sources: IntArray  # On the earlier side.


Rule = Callable[[BoolArray, BoolArray], Crossed]  # Judges a boundary, given its earlier and its later rows.


def twins_of(ties: Ties) -> Twins:
    return lambda among: ties.twins((~among).view(np.int8))


def no_tie_crosses(twins: Twins) -> Rule:
    def rule(earlier: BoolArray, later: BoolArray) -> Crossed:
        found = twins(earlier)
        rows = (later & (found != NO_TWIN)).nonzero()[0]
        return Crossed(rows, found[rows], (earlier & (twins(later) != NO_TWIN)).nonzero()[0] if len(rows) else rows)

    return rule


@dataclass(frozen=True)
class Crossing:
    """What crosses into one later part, or between the folds of train."""

    pool: "Pool"
    part: str
    rows: IntArray
    twins: IntArray
    sources: IntArray
    in_folds: bool = False

    @property
    def subject(self) -> str:
        """Such as "3 rows of test (1.50%)"."""
        place = "that a fold validates on" if self.in_folds else f"of {self.part}"
        share = len(self.rows) / self.pool.sizes[self.part]
        return f"{counted(len(self.rows), self.pool.noun)} {place} ({share:.2%})"

    @property
    def origin(self) -> str:
        """Names the earlier side."""
        return "that fold's train" if self.in_folds else " or ".join(self.pool.by_part(self.twins))

    def finding(
        self,
        kind: str,
        message: str,
        advice: str,
        texts: Iterable[str],
        columns: Sequence[str],
        shown: IntArray | None = None,
    ) -> Finding:
        """`texts` go with the first of the rows, or with those at the places `shown`. Whether it fails is set later."""
        rows, twins = (self.rows, self.twins) if shown is None else (self.rows[shown], self.twins[shown])
        examples, positions = self.pool.examples(rows, twins, texts), self.pool.by_part(self.rows)[self.part]
        others = self.pool.by_part(self.sources)
        return Finding(kind, self.part, len(self.rows), False, message, advice, examples, columns, positions, others)


@dataclass(frozen=True)
class Pool:
    inputs: Inputs  # The table, and the columns that were named. The target is in `stratify`.
    parts: Sequence[str]  # From the earliest to the latest.
    part_of: IntArray  # For each row, its place in `parts`. An unused row has the number after the last.
    locate: Callable[[int], str]  # Names a row for the user.
    resamples: Resamples = NO_FOLDS  # Over the rows of the first part.
    left_out: Collection[int] = ()  # The places of columns that no check looks at.
    is_fold: bool = False  # The two parts are the sides of one fold.

    @property
    def noun(self) -> str:
        return self.inputs.table.noun

    @cached_property
    def rows_of(self) -> dict[str, IntArray]:
        return {name: (self.part_of == number).nonzero()[0] for number, name in enumerate(self.parts)}

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {name: int(np.count_nonzero(self.part_of == number)) for number, name in enumerate(self.parts)}

    @cached_property
    def sides(self) -> dict[str, IntArray]:
        """The sets of rows that should look alike: the parts, or the folds if there is only train."""
        if len(self.parts) > 1:
            return self.rows_of
        train, folds = self.rows_of[self.parts[0]], self.resamples
        if folds.numbers_suffice and len(folds) <= _MOST_SIDES:
            return {f"fold {number}": train[validate] for number, (_, validate) in enumerate(folds)}
        fit, validate = folds[len(folds) - 1]
        return {"last fold's train": train[fit], "last fold's val": train[validate]}

    def names(self, places: Iterable[int]) -> list[str]:
        return [str(self.inputs.table.names[place]) for place in places]

    def named(self, *roles: str) -> list[int]:
        """Return the places of the columns in these roles, or in any."""
        return [place for role in roles or self.inputs.places for place in self.inputs.places.get(role, ())]

    def is_on_two_sides(self, present: BoolArray | None) -> bool:
        """Say whether the rows that have some value (None for all) give a check anything to compare."""
        if present is None:
            return True
        having = sum(bool(present[rows].any()) for rows in self.rows_of.values())
        return having > 1 or (len(self.resamples) > 0 and bool(present[self.rows_of[self.parts[0]]].any()))

    def crossings(self, rule: Rule, fold_rule: Rule | None = None) -> Iterator[Crossing]:
        """Judge each later part against all before it, and then each fold against what it is fitted on."""
        yield from self.part_crossings(rule)
        yield from self.fold_crossings(fold_rule or rule)

    def fold_crossings(self, rule: Rule) -> Iterator[Crossing]:
        faults = [found for found in (rule(*fold) for fold in self._folds()) if len(found.rows)]
        if faults:
            rows, twins, sources = map(np.concatenate, zip(*faults, strict=True))
            rows, first = np.unique(rows, return_index=True)
            yield Crossing(self, self.parts[0], rows, twins[first], np.unique(sources), in_folds=True)

    def part_crossings(self, rule: Rule) -> Iterator[Crossing]:
        for number, name in enumerate(self.parts[1:], 1):
            if len((found := rule(self.part_of < number, self.part_of == number)).rows):
                yield Crossing(self, name, *found)

    def suspect_crossings(self, rule: Rule) -> Iterator[Crossing]:
        """A warning about the parts holds for the folds too, so those are judged only if there is nothing else."""
        return self.part_crossings(rule) if len(self.parts) > 1 else self.crossings(rule)

    def _folds(self) -> Iterator[tuple[BoolArray, BoolArray]]:
        for fold in self.resamples:
            masks = np.zeros((2, len(self.part_of)), bool)
            masks[:, self.rows_of[self.parts[0]]] = fold
            yield masks[0], masks[1]

    def by_part(self, rows: IntArray) -> dict[str, list[int]]:
        """Return the positions of these rows within their parts."""
        numbers = self.part_of[rows]
        found = {name: rows[numbers == number] for number, name in enumerate(self.parts)}
        return {name: self.rows_of[name].searchsorted(some).tolist() for name, some in found.items() if len(some)}

    def position(self, row: int) -> tuple[str, int]:
        part = self.parts[self.part_of[row]]
        return part, int(self.rows_of[part].searchsorted(row))

    def describe(self, rows: IntArray, places: Sequence[int]) -> list[str]:
        """Return what the first few rows hold in these columns. Files are known by their names instead."""
        if self.inputs.table.compared or not places:
            return [""] * EXAMPLES
        ascending, back = np.unique(rows[:EXAMPLES], return_inverse=True)
        columns = self.inputs.table.take_rows(sorted(places)[:_SHOWN_COLUMNS], ascending)
        return [shortened(", ".join(str(column.value_at(row)) for column in columns), 140) for row in back]

    def examples(self, rows: IntArray, twins: IntArray | None, texts: Iterable[str]) -> list[Example]:
        found = []
        for index, (row, text) in enumerate(zip(rows[:EXAMPLES].tolist(), texts, strict=False)):
            if twins is None:
                found.append(Example(*self.position(row), self.locate(row), text))
            else:
                where = f"{self.locate(row)} and {self.locate(twin := int(twins[index]))}"
                found.append(Example(*self.position(row), where, text, *self.position(twin)))
        return found
