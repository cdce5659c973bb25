"""What one deal of tied rows comes to, once the rows on its cuts are left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, code_type
from evenfold.core.sizes import TRAIN, UNUSED, Layout
from evenfold.core.units import Labels, count_labels
from evenfold.errors import SplitError, counted, option
from evenfold.schemes.placing import Placement
from evenfold.ties.units import Units
from evenfold.ties.web import Web

_SIZE_SLACK = 0.1  # A cell within this share of its size is as good as whole chains can be expected to make it.
_LEAST_LEFT = 1 / 3  # A part or a fit that ties leave with a smaller share of its rows is refused.
# A row too many or too few in a cell, or of a label in it, is as bad as a lost row up to this share of the cell.
# Each further one is as bad as this many more.
_SMALL_MISS, _MISS_COST = 0.015, 10


class Due(NamedTuple):
    name: str
    rows: int
    asked: int


@dataclass(frozen=True)
class Outcome:
    web: Web
    labels: Sequence[Labels]
    asked: Layout
    units: Units  # The chains or clusters that were dealt.
    dealt: Placement
    lost: BoolArray  # The rows that this deal leaves out.

    @cached_property
    def layout(self) -> Layout:
        """The cells with their sizes as they came out."""
        sizes = np.bincount(self.dealt.cells[~self.lost], minlength=len(self.asked.sizes))
        return replace(self.asked, sizes=tuple(sizes.tolist())).with_unused(int(self.lost.sum()))

    @cached_property
    def cells(self) -> IntArray:
        if not self.lost.any():
            return self.dealt.cells
        numbers = np.array([self.layout.cell_names.index(name) for name in self.asked.cell_names])
        cells = np.where(self.lost, self.layout.held.index(UNUSED), numbers[self.dealt.cells])
        return cells.astype(code_type(len(self.layout.sizes)))

    @cached_property
    def counts(self) -> IntArray:
        return count_labels(self.labels, self.cells, len(self.layout.sizes))

    @property
    def fits(self) -> bool:
        """Whether each cell was dealt about the rows that were asked for it."""
        wanted = np.array(self.asked.sizes)
        return bool((np.abs(self.dealt.counts[0] - wanted) <= _SIZE_SLACK * wanted).all())

    @cached_property
    def left_out(self) -> list[int]:
        """For each fold, how many rows its fit loses."""
        cells, in_train = self.cells, self.cells >= self.layout.first_train
        folds = self.layout.cells_of(TRAIN) if self.layout.folds else ()
        return [int((self.web.reached(cells == fold) & in_train & (cells != fold)).sum()) for fold in folds]

    @cached_property
    def _dues(self) -> list[Due]:
        asked, sizes = (dict(zip(each.cell_names, each.sizes, strict=True)) for each in (self.asked, self.layout))
        return [Due(name, sizes[name], due) for name, due in asked.items() if name != UNUSED]

    @cached_property
    def starved(self) -> str:
        folds = self.layout.sizes[self.layout.first_train :]
        wholes = [sum(folds) - size for size in folds]
        fits = [(whole - lost, whole) for whole, lost in zip(wholes, self.left_out, strict=False)]
        return first_starved([*self._dues, *fit_dues(fits)])

    def badness(self) -> tuple[bool, int]:
        """Held-out parts should keep the sizes asked for, so train bears the loss, evenly among its folds."""
        folds, used = self.layout.folds or 1, [name != UNUSED for name in self.layout.cell_parts]
        labels, sizes = self.counts[1:, used], self.counts[0, used]
        wanted = [*(due.asked for due in self._dues[:-folds]), *[sizes[-folds:].sum() // folds] * folds]
        shares = np.outer(self.counts[1:].sum(axis=1), sizes) // len(self.cells)
        mislabelled = np.abs(labels - shares).sum(axis=0) // (2 * len(self.labels) or 1)
        misses = np.array([np.abs(sizes - wanted), mislabelled])
        excess = np.maximum(misses - (_SMALL_MISS * sizes).astype(int), 0)
        lost = abs(sum(due.asked - due.rows for due in self._dues))  # Beyond the rows that were to go unused anyway.
        return bool(self.starved), lost + sum(self.left_out) // folds + int((misses + _MISS_COST * excess).sum())

    def placed(self) -> tuple[Placement, Layout]:
        """Return the cells, in the layout that was asked for; or, if rows were left out, in the one that came out."""
        if self.lost.any():
            return Placement(self.cells, self.counts), self.layout
        return self.dealt, self.asked

    def notes(self) -> list[str]:
        found = []
        if lost := int(self.lost.sum()):
            found.append(
                f"{counted(lost, 'row')} ({lost / len(self.lost):.1%}) went to unused, so that no tie crosses."
            )
        if lost or not self.dealt.goal:
            held = self._dues[: -(self.layout.folds or 1)]
            missed = [each for each in held if abs(each.rows - each.asked) > max(_SIZE_SLACK * each.asked, 1)]
            found += [f"Ties leave {name} with {counted(has, 'row')}, not {due:,}." for name, has, due in missed]
        return found


def left_out_notes(fits: Sequence[tuple[int, int]]) -> list[str]:
    """Say how many rows the fits lose, given the rows that each has and would have had."""
    low, high = min(whole - left for left, whole in fits), max(whole - left for left, whole in fits)
    if not high:
        return []
    amount = counted(high, "row") if low == high else f"{low:,} to {counted(high, 'row')}"
    return [f"Each fit leaves out {amount} tied to its fold. Every row of train is still validated once."]


def fit_dues(fits: Sequence[tuple[int, int]]) -> list[Due]:
    return [Due(f"the fit of fold {fold}", *rows) for fold, rows in enumerate(fits)]


def first_starved(dues: Iterable[Due]) -> str:
    """Name the first part, fold or fit that has too few of its rows left, if any has."""
    few = (each for each in dues if each.rows < _LEAST_LEFT * each.asked)
    return next((f"{name} with {rows:,} of {counted(asked, 'row')}" for name, rows, asked in few), "")


def starved_error(starved: str, web: Web, longest: int = 0) -> SplitError:
    kinds = {tie.kind for tie in web.ties} - {"block"}
    ways = {
        f"use a smaller {option('buffer')} or a larger {option('block')}": "buffer" in kinds,
        f"give fewer {option('pairs')}": "pairs" in kinds,
        f"raise {option('threshold')}": bool(kinds - {"buffer", "pairs"}),
        f"use a smaller {option('block')}": not kinds,
    }
    chain = f"; the longest chain of ties has {counted(longest, 'row')}" if longest and kinds - {"buffer"} else ""
    hint = ", or ".join(way for way, applies in ways.items() if applies)
    return SplitError(f"keeping tied rows apart would leave {starved}{chain}", hint)
