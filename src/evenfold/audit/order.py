"""The check that time runs forward: from each part to the next, and from what a fold is fitted on to the fold."""

from collections.abc import Iterator

import numpy as np

from evenfold.audit.findings import EXAMPLES, Finding
from evenfold.audit.pool import Crossed, Crossing, Pool
from evenfold.core.arrays import BoolArray, IntArray, NumberArray
from evenfold.errors import option
from evenfold.tables.roles import Inputs
from evenfold.ties.ids import Identity
from evenfold.values.times import read_times


def time_order(pool: Pool) -> Iterator[Finding]:
    order, options = _Order(pool.inputs), pool.inputs.options
    names = [column.name for column in (*pool.inputs.time, *pool.inputs.until)]
    for_folds = order.forward if options.forward else order.both_ways
    for crossing in pool.crossings(for_folds if pool.is_fold else order.forward, for_folds):
        texts = (order.show(order.times[row]) for row in crossing.rows[:EXAMPLES])
        yield crossing.finding("time", order.explain(crossing), order.advice(), texts, names)


class _Order:
    """Each row's time, the time at which its label is known, and the entity inside which order must hold."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, options = inputs, inputs.options
        self.times, self.clock = read_times(inputs.time[0], options.time_format)
        self.ends = read_times(inputs.until[0], options.time_format, like=self.clock)[0] if inputs.until else self.times
        self.back = None if options.gap is None else self.clock.span("gap", options.gap)
        self.entities = np.zeros(inputs.rows, np.intp)
        if inputs.per:
            ties = Identity.of("per", inputs.per, 0, options.exact).ties
            self.entities[ties.rows] = ties.sets + 1
        self.count = int(self.entities.max()) + 1
        # Holding out each user's last row has to part rows of one time. Any other split by time keeps them together.
        self.reaches = np.greater if inputs.per and self.back is None else np.greater_equal

    def forward(self, earlier: BoolArray, later: BoolArray) -> Crossed:
        """No earlier row may come within the gap before a later one, nor may its label end in the later span."""
        before, after = self._comparable(earlier, later), self._comparable(later, earlier)
        first = self._extreme(after, self.times, np.minimum)
        sources = before[self._clash(before, first[self.entities[before]])]
        if not len(sources):
            return Crossed(sources, sources, sources)
        by_time, by_end = (
            self._extreme(sources, each, np.maximum)[self.entities[after]] for each in (self.times, self.ends)
        )
        twins = np.where(self._clash(by_end, after), by_end, by_time)
        at_fault = (self.entities[twins] == self.entities[after]) & self._clash(twins, after)
        return Crossed(after[at_fault], twins[at_fault], sources)

    def both_ways(self, fit: BoolArray, validate: BoolArray) -> Crossed:
        """A purged fold may also be fitted on rows that come more than the gap after its last label."""
        rows = self._comparable(fit, validate)
        last = self._extreme(validate.nonzero()[0], self.ends, np.maximum)[self.entities[rows]]
        not_after = fit.copy()
        not_after[rows[self._less_gap(self.times[rows]) > self.ends[last]]] = False
        return self.forward(not_after, validate)

    def _clash(self, earlier: IntArray, later: IntArray) -> BoolArray:
        clash = self.reaches(self.times[earlier], self._less_gap(self.times[later]))
        return clash | self.reaches(self.ends[earlier], self.times[later]) if self.inputs.until else clash

    def _less_gap(self, times: NumberArray) -> NumberArray:
        return times if self.back is None else self.back(times)

    def _comparable(self, side: BoolArray, other: BoolArray) -> IntArray:
        """Return the rows of one side whose entity is on the other side too."""
        present = np.bincount(self.entities[other], minlength=self.count) > 0
        return (side & present[self.entities]).nonzero()[0]

    def _extreme(self, rows: IntArray, values: NumberArray, pick: np.ufunc) -> IntArray:
        """Return, for each entity, the one of `rows` with the least or the greatest value; or any, if it has none."""
        entities, values = self.entities[rows], values[rows]
        best = np.zeros(self.count, values.dtype)
        best[entities] = values
        pick.at(best, entities, values)
        found, winners = np.full(self.count, rows[0] if len(rows) else 0), values == best[entities]
        found[entities[winners]] = rows[winners]
        return found

    def show(self, time: np.generic) -> str:
        return self.clock.show(time.item())

    def explain(self, crossing: Crossing) -> str:
        worst = self.times[crossing.rows].argmin()
        row, twin = crossing.rows[worst], crossing.twins[worst]
        side, other = (
            ("A fold", "what it is fitted on")
            if crossing.in_folds
            else (crossing.part, crossing.pool.position(twin)[0])
        )
        if self.reaches(self.times[twin], self.times[row]):
            fault = f"{other} runs until {self.show(self.times[twin])}"
        elif self.reaches(self.ends[twin], self.times[row]):
            fault = f"a label of {other} is not known until {self.show(self.ends[twin])}"
        else:
            fault = f"{other} runs until {self.show(self.times[twin])}, within the gap of {self.inputs.options.gap}"
        entity = ", ".join(f"`{column.name}` {column.value_at(row)}" for column in self.inputs.per)
        inside = f" for {entity}" if entity else ""
        return f"{side} starts at {self.show(self.times[row])}{inside}, but {fault}: {crossing.subject} too early."

    def advice(self) -> str:
        inputs = self.inputs
        given = [option(role, each[0].name) for role in ("time", "until", "per") if (each := getattr(inputs, role))]
        if inputs.options.gap is not None:
            given.append(option("gap", inputs.options.gap))
        return f"split again with {' and '.join(given)}"
