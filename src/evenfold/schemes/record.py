"""The times of a table in memory, and what every split by time makes of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from evenfold.core.arrays import BoolArray, NumberArray
from evenfold.schemes.periods import backward_label_error
from evenfold.schemes.resamples import Resample
from evenfold.tables.roles import Inputs
from evenfold.values.times import Clock, read_times


@dataclass(frozen=True)
class Record:
    """Each row's time and, with `until`, the time at which its label is known."""

    times: NumberArray
    ends: NumberArray | None

    def among(self, chosen: BoolArray) -> "Record":
        if chosen.all():
            return self
        return Record(self.times[chosen], None if self.ends is None else self.ends[chosen])

    def span(self, chosen: BoolArray, clock: Clock) -> tuple[str, str]:
        """Return the first and the last time of some rows, as text."""
        times = self.times[chosen]
        return clock.show(times.min().item()), clock.show(times.max().item())


def read_record(inputs: Inputs) -> tuple[Record, Clock]:
    spelling = inputs.options.time_format
    times, clock = read_times(inputs.time[0], spelling)
    ends = read_times(inputs.until[0], spelling, like=clock)[0] if inputs.until else None
    if ends is not None and (backward := ends < times).any():
        raise backward_label_error(inputs.until[0].name, clock.name, inputs.until[0].locate(int(backward.argmax())))
    if times.dtype.kind != "f" and times.dtype != np.uint64:  # So that going back from a time cannot wrap round.
        times = times.astype(np.int64, copy=False)
    return Record(times, ends), clock


@dataclass(frozen=True)
class Timed:
    """What a scheme by time decides."""

    parts: Mapping[str, BoolArray]  # The latest first. A row that is in none is unused.
    folds: Sequence[Callable[[], Resample]] = ()
    notes: Callable[[], list[str]] = field(default=list)
    units: NumberArray | None = None  # For each row, the number of its group or entity.
