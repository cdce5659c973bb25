"""Rows in memory that `similar`, `pairs` or `place` tie to each other."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.core.sizes import NEW, Layout
from evenfold.errors import SplitError, counted, option
from evenfold.schemes.cutting import Cutter
from evenfold.schemes.local import LocalRows
from evenfold.schemes.outcome import first_starved, fit_dues, left_out_notes, starved_error
from evenfold.schemes.placing import Placement
from evenfold.schemes.resamples import Resamples
from evenfold.tables.roles import Inputs
from evenfold.ties.finding import find_ties, with_block
from evenfold.ties.units import Units
from evenfold.ties.web import Web
from evenfold.values.strata import Strata

if TYPE_CHECKING:
    from evenfold.lock.turn import Turn


class TiedRows(LocalRows):
    """Ids, copies, the lock and pins are settled as for any rows. A `Cutter` then deals them."""

    def __init__(self, inputs: Inputs, turn: "Turn | None") -> None:
        super().__init__(inputs, turn)
        self.options = with_block(inputs, self.options)
        if self.ledger:
            self.ledger.options = self.options  # So that it remembers the block.
        self._found = find_ties(inputs, self.options)
        self.notes += self._found.notes

    @cached_property
    def _whole(self) -> Units:
        units, copies = self._tied
        return units.joined([*([copies] if copies else []), *self._found.sets])

    @cached_property
    def _web(self) -> Web:
        # A lock has one place for each id, so the rows of an id are left out together.
        together = [(self.ids.get("key") or self.ids["group"]).ties] if self.ledger else []
        return Web.of(self.count, self._found.all, together)

    @property
    def joiners(self) -> list[str]:
        return [*super().joiners, *(option(name) for name in ("similar", "pairs", "place") if self.options.given(name))]

    def strata(self, fineness: Callable[[int], int]) -> list[Strata]:
        """Chains are balanced by a search, so even one column gets the coarse strata of several."""
        return super().strata(lambda columns: fineness(max(columns, 2)))

    def _first_deal(self, layout: Layout, full: Sequence[str], kept: IntArray | None) -> tuple[Placement, Layout]:
        self._tied = self._whole, None
        if kept is None and len(self._whole) < len(layout.sizes):
            raise self._too_few_error(len(layout.sizes))
        if kept is None and not self._found.ties:
            return super()._first_deal(layout, full, kept)
        kept = np.full(self.count, NEW) if kept is None else kept
        known = self.ledger.known if self.ledger else np.zeros(self.count, bool)
        cutter = Cutter(self._web, self._whole, self._labels, layout, full, kept, known, self._deal)
        outcome, notes = cutter.cut(self.options.seed)
        self._tied = outcome.units, None
        self.notes += notes
        return outcome.placed()

    def _too_few_error(self, cells: int) -> SplitError:
        units = counted(len(self._whole), "unit")
        return SplitError(
            f"{cells:,} parts and folds need as many units, but ties join all rows into {units}",
            f"use a smaller {option('block')}"
            if self.inputs.place
            else f"raise {option('threshold')}, or add other rows",
        )

    def resamples(self, layout: Layout) -> Resamples:
        plain = super().resamples(layout)
        if not layout.folds or not (self._found.ties or self._kept is not None):
            return plain
        by_ties = partial(self._web.reached_within, self.cells >= layout.first_train)
        self._left_out = partial(_either, by_ties, self._left_out) if self._left_out else by_ties
        narrowed = super().resamples(layout)
        fits = [(int(fit.sum()), int((~validate).sum())) for fit, validate in narrowed]
        if starved := first_starved(fit_dues(fits)):
            raise starved_error(starved, self._web)
        self.notes += left_out_notes(fits)
        return narrowed if any(left < whole for left, whole in fits) else plain


def _either(
    one: Callable[[BoolArray], BoolArray], other: Callable[[BoolArray], BoolArray], validated: BoolArray
) -> BoolArray:
    return one(validated) | other(validated)
