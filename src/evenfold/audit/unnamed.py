"""Leaks through columns that nobody named: an entity on both sides, and test rows between their neighbours in time."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from evenfold.audit.findings import EXAMPLES, Finding, NotRun
from evenfold.audit.pool import Crossed, Crossing, Pool, no_tie_crosses, twins_of
from evenfold.audit.sample import Sample, Variable
from evenfold.core.arrays import BoolArray, FloatArray, IntArray
from evenfold.errors import counted, listed, option, shortened
from evenfold.ties.ids import Identity
from evenfold.values.column import Column
from evenfold.values.content import combine
from evenfold.values.guesses import Entity, entities, looks_like_time, names_only_a_row

_MOST_GUESSES = 3  # Each is read whole, and more than a few would bury the likeliest.
_MOST_PAIRS, _FEWEST_PAIRS = 2000, 20
_MANY_EACH = 10  # A patient has a few doctors or devices, and a user many more films than this.
_FEWEST_BETWEEN = 0.2  # The share of a part that must lie inside the span of the earlier ones.
_LIKENESS = 0.3  # A correlation at which copying a neighbour starts to beat an honest model.
_SIGMAS = 4  # A correlation must also be this many standard errors from none.


def find_entities(sample: Sample, ids: Sequence[int]) -> dict[int, Entity]:
    """Return the unnamed columns that look like entities, by place."""
    # Rows that are numbered afresh in each part repeat their numbers, and are no entities for that.
    numbering = [place for place in ids if place in sample.columns and names_only_a_row(sample.columns[place].name)]
    skipped = {*sample.pool.named(), *numbering}
    places = {column.name: place for place, column in sample.columns.items() if place not in skipped}
    found = entities(list(sample.columns.values()))
    return dict([(places[entity.name], entity) for entity in found if entity.name in places][:_MOST_GUESSES])


def _is_met_by_all(identity: Identity, pool: Pool) -> bool:
    """Say whether each named entity meets many of these, as each user rates many films. Both cannot be held out."""
    if not (named := pool.inputs.group or pool.inputs.per):
        return False
    owners = Identity.of("group", named, 0).hashes
    return pl.Series(combine([owners, identity.hashes])).n_unique() > _MANY_EACH * pl.Series(owners).n_unique()


def hidden_groups(pool: Pool, found: dict[int, Entity]) -> Iterator[Finding]:
    columns = pool.inputs.table.read(list(found))[1] if found else []
    guesses = [
        (entity, Identity.of("group", [column], 0)) for entity, column in zip(found.values(), columns, strict=True)
    ]
    if not (guesses := [(entity, identity) for entity, identity in guesses if not _is_met_by_all(identity, pool)]):
        raise NotRun("no other column looks like an entity to hold out")
    role = "link" if pool.inputs.group else "group"
    for entity, identity in guesses:
        for crossing in pool.suspect_crossings(no_tie_crosses(twins_of(identity.ties))):
            firsts = np.sort(np.unique(identity.alike[crossing.rows], return_index=True)[1])
            yield crossing.finding(
                "hidden_group",
                f"`{entity.name}` looks like an entity: {entity.reason}. It has {counted(len(firsts), 'value')} on "
                f"{crossing.subject} and also in {crossing.origin}.",
                f"if the model must work on values that it has not seen, split again with {option(role, entity.name)}",
                map(identity.describe, crossing.rows[firsts[:EXAMPLES]]),
                [entity.name],
                firsts,
            )


def interleaved(sample: Sample, found: dict[int, Entity]) -> Iterator[Finding]:
    pool = sample.pool
    if pool.inputs.time:
        raise NotRun(f"{option('time')} was given")
    places = [place for place, column in sample.columns.items() if place not in pool.named("stratify", "key", "group")]
    places = [place for place in places if looks_like_time(sample.columns[place])][:_MOST_GUESSES]
    columns = pool.inputs.table.read([*places, *list(found)[:1]])[1] if places else []
    clocks = [clock for column, place in zip(columns, places, strict=False) if (clock := _as_times(column, place))]
    if not clocks:
        raise NotRun("no column looks like a time")
    # In a panel, a row's neighbours are those of its own series.
    series = [np.zeros(pool.inputs.rows, np.uint64)]
    series += [Identity.of("group", [column], 0).hashes for column in columns[len(places) :]]
    warned = set()
    for clock, owners in ((clock, owners) for clock in clocks for owners in series):
        for crossing in pool.suspect_crossings(_Between(clock.values, owners)):
            if crossing.part not in warned and (alike := _alike_columns(sample, crossing, [*places, *found])):
                warned.add(crossing.part)
                yield crossing.finding(
                    "interleaved",
                    f"Along `{clock.name}`, {crossing.subject} lie between rows of {crossing.origin}, and resemble "
                    f"those neighbours in {listed(alike)}.",
                    f"if the model must predict later times, split again with {option('time', clock.name)}",
                    (shortened(clock.show(clock.values[row])) for row in crossing.rows[:EXAMPLES]),
                    [clock.name],
                )


def _as_times(column: Column, place: int) -> Variable | None:
    variable = Variable.of(column, place)
    return variable if variable is not None and variable.levels is None else None


class _Between:
    """The rule that no later row lies, in time, between two earlier rows with its owner."""

    def __init__(self, times: FloatArray, owners: IntArray) -> None:
        rows = (~np.isnan(times)).nonzero()[0]
        self.times, self.owners, self.line = times, owners, rows[np.lexsort((times[rows], owners[rows]))]

    def __call__(self, earlier: BoolArray, later: BoolArray) -> Crossed:
        on_line = earlier[self.line]
        known, rows = self.line[on_line], self.line[later[self.line]]
        following = on_line.cumsum()[later[self.line]]  # The place in `known` of each row's next earlier row.
        inner = (following > 0) & (following < len(known))
        rows, before, after = rows[inner], known[following[inner] - 1], known[following[inner]]
        between = self.owners[before] == self.owners[after]
        if np.count_nonzero(between) < _FEWEST_BETWEEN * np.count_nonzero(later) or np.ptp(self.times[known]) == 0:
            between[:] = False
        ascending = between.nonzero()[0][rows[between].argsort()]
        return Crossed(rows[ascending], before[ascending], np.union1d(before[between], after[between]))


def _alike_columns(sample: Sample, crossing: Crossing, skipped: Sequence[int]) -> list[str]:
    """Return the columns in which rows resemble their neighbours, if the target is one, or else half of all are."""
    pool, step = sample.pool, max(len(crossing.rows) // _MOST_PAIRS, 1)
    if len(crossing.rows) < _FEWEST_PAIRS:
        return []
    rows, back = np.unique(np.append(crossing.rows[::step], crossing.twins[::step]), return_inverse=True)
    columns = [column.take(rows) for column in pool.inputs.stratify]
    if not columns:
        places = [variable.place for variable in sample.variables if variable.place not in skipped]
        columns = pool.inputs.table.take_rows(places, rows) if places else []
    variables = [variable for column in columns if (variable := Variable.of(column, -1))]
    alike = [variable.name for variable in variables if _resemble(variable, *variable.values[back].reshape(2, -1))]
    return alike if 2 * len(alike) >= len(variables) else []


def _resemble(variable: Variable, ours: FloatArray, theirs: FloatArray) -> bool:
    present = ~np.isnan(ours + theirs)
    ours, theirs = ours[present], theirs[present]
    if len(ours) < _FEWEST_PAIRS or not np.ptp(ours) or not np.ptp(theirs):
        return False
    if variable.levels is None:
        likeness = np.corrcoef([pl.Series(each).rank().to_numpy() for each in (ours, theirs)])[0, 1]
    else:
        by_chance = ((np.bincount(np.append(ours, theirs).astype(np.intp)) / (2 * len(ours))) ** 2).sum()
        likeness = (np.mean(ours == theirs) - by_chance) / (1 - by_chance)
    return bool(likeness > max(_LIKENESS, _SIGMAS / np.sqrt(len(ours))))
