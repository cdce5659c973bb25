"""What a split came to, in counts. The printed table, split.json and the report are all made from this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.core.sizes import UNUSED, Layout
from evenfold.errors import counted
from evenfold.values.numbers import Interval

MISSING = "(missing)"


@dataclass(frozen=True)
class Balance:
    """The rows of each label of one column in each cell."""

    name: str
    kind: str
    labels: Sequence[object]
    counts: IntArray

    @property
    def reading(self) -> str:
        if self.kind == "numbers":
            return f"numbers, in {len(self.labels):,} ordered strata"
        return counted(len(self.labels), {"classes": "class", "bins": "bin", "tags": "tag"}[self.kind])

    def texts(self) -> list[str]:
        return [MISSING if label is None else str(label) for label in self.labels]

    def largest(self, most: int) -> list[int]:
        """Return the labels to show: all in their order, or if they are too many, the largest first."""
        if len(self.labels) <= most:
            return list(range(len(self.labels)))
        return (-self.counts.sum(axis=1)).argsort(kind="stable")[:most].tolist()

    def coarse(self, most: int = 10) -> "Balance":
        """Merge the fine strata of a numeric column into a few ranges."""
        present = len(self.labels) - (self.labels[-1] is None) if self.kind == "numbers" else 0
        if present <= most:
            return self
        ends = self.counts[:present].sum(axis=1).cumsum()
        lasts = np.unique(ends.searchsorted(np.arange(1, most) * ends[-1] / most))
        lasts = lasts[lasts < present - 1]
        edges = [getattr(self.labels[last], "high", self.labels[last]) for last in lasts.tolist()]
        labels = [*map(Interval, [-np.inf, *edges], [*edges, np.inf]), *self.labels[present:]]
        starts = [0, *lasts + 1, *range(present, len(self.labels))]
        return Balance(self.name, self.kind, labels, np.add.reduceat(self.counts, starts))


def by_part(counts: IntArray, layout: Layout) -> IntArray:
    """Turn a table with a column for each cell into one with a column for each of `layout.parts`."""
    return np.stack([counts[..., layout.cells_of(part)].sum(axis=-1) for part in layout.parts], axis=-1)


def relative_errors(counts: IntArray, sizes: Sequence[int]) -> FloatArray:
    """Return `count / its share - 1` for each label in each column of `counts`."""
    shares = np.outer(counts.sum(axis=1), sizes) / sum(sizes)
    return np.divide(counts - shares, shares, out=np.zeros(shares.shape), where=shares > 0)


@dataclass(frozen=True)
class LockCounts:
    kept: int
    new: int
    absent: int  # Ids that the lock knows and this table lacks.
    shortfall: int  # Rows that would have to move for every count to be within rounding.
    started: bool  # This run made the lock.


@dataclass(frozen=True)
class FoldRows:
    """A fold that one number for each row cannot describe. Folds in time have their first and last times."""

    train_rows: int
    val_rows: int
    train_span: tuple[str, ...] = ()
    val_span: tuple[str, ...] = ()


@dataclass(frozen=True)
class Summary:
    layout: Layout  # With the sizes reached.
    stability: str  # "ordinary", "stable", "locked" or "time"
    explain: Callable[[], list[str]]  # Notes are only worded when someone reads them.
    balances: Sequence[Balance] = ()
    lock: LockCounts | None = None
    noun: str = "row"
    per: str = ""  # The columns inside whose values time is ordered.
    measure_spans: Callable[[], Mapping[str, tuple[str, str]]] = dict  # These two wait for a reader as well.
    measure_folds: Callable[[], Sequence[FoldRows]] = list

    @cached_property
    def spans(self) -> Mapping[str, tuple[str, str]]:
        """The first and last time of each part, in a split by time."""
        return self.measure_spans()

    @cached_property
    def fold_rows(self) -> Sequence[FoldRows]:
        """The folds, if their sizes in the layout do not say it all."""
        return self.measure_folds()

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return tuple(self.explain())

    @property
    def sizes(self) -> dict[str, int]:
        layout = self.layout
        return {part: sum(layout.sizes[cell] for cell in layout.cells_of(part)) for part in layout.parts}

    @property
    def fold_sizes(self) -> list[int]:
        return list(self.layout.sizes[self.layout.first_train :]) if self.layout.folds else []

    def errors(self, balance: Balance) -> tuple[float, float]:
        """Return the mean and the worst relative error of a column, over all labels and the cells in use."""
        used = [cell for cell, part in enumerate(self.layout.cell_parts) if part != UNUSED]
        errors = np.abs(relative_errors(balance.coarse().counts[:, used], [self.layout.sizes[cell] for cell in used]))
        return (float(errors.mean()), float(errors.max())) if errors.size else (0.0, 0.0)

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            "folds": list(map(vars, self.fold_rows)) or self.fold_sizes,
            "spans": dict(self.spans),
            "fold_names": list(self.layout.fold_names),
            "lock": self.lock and {name: getattr(self.lock, name) for name in ("kept", "new", "absent", "shortfall")},
            "balance": [
                {"column": each.name, "read_as": each.reading}
                | dict(
                    zip(("mean_error", "worst_error"), (round(error, 6) for error in self.errors(each)), strict=True)
                )
                for each in self.balances
            ],
        }
        always = {"sizes": self.sizes, "stability": self.stability, "notes": list(self.notes)}
        return always | {name: value for name, value in found.items() if value}

    def __getstate__(self) -> dict[str, Any]:
        """Closures cannot be pickled, so their results are."""
        results = {"notes": self.notes, "spans": self.spans, "fold_rows": self.fold_rows}
        return {**vars(self), **results, "explain": list, "measure_spans": dict, "measure_folds": list}
