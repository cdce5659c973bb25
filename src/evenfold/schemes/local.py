"""The rows of a table whose named columns are in this process's memory, as the schemes see them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, code_type, run_starts, tally
from evenfold.core.ranks import Stream, subseed
from evenfold.core.sizes import ANY_FOLD, IN_UNUSED, UNUSED, Layout
from evenfold.core.stable import stable_cells
from evenfold.core.units import Labels, count_labels
from evenfold.errors import option
from evenfold.options import HASHES
from evenfold.schemes import settling
from evenfold.schemes.census import take_census
from evenfold.schemes.dealing import singles_suffice
from evenfold.schemes.folds_by import fold_codes, tied_to
from evenfold.schemes.placing import Placement, place
from evenfold.schemes.resamples import Resamples, folds_of_cells, repeated_folds, rows_of_train
from evenfold.schemes.rows import COPIES, Census, Placed, Recalled
from evenfold.tables.roles import Inputs
from evenfold.ties.base import NO_TWIN, Sets, merged
from evenfold.ties.copies import copies_of_split, kin_ties
from evenfold.ties.ids import check_keys_whole, check_twins_whole, identities, require_ids
from evenfold.ties.units import Units, find_units, own_ranks
from evenfold.values.strata import Strata, encode_strata

if TYPE_CHECKING:
    from evenfold.lock.ledger import Ledger
    from evenfold.lock.turn import Turn


class LocalRows:
    """See `rows.Rows`. When a scheme is done, `cells` has each row's cell."""

    cells: IntArray

    def __init__(self, inputs: Inputs, turn: "Turn | None") -> None:
        self.inputs, self.options, self.count, self.noun = inputs, inputs.options, inputs.rows, inputs.table.noun
        # The stable hash has no exact form: with it, `exact` only lets twins part.
        self.ids = identities(inputs, self.options.seed, exact=self.options.exact and not self.options.stable)
        self.id_name = next((identity.name for identity in self.ids.values()), "")
        self.ledger: Ledger | None = None
        self.notes: list[str] = []
        self._labels: list[Labels] = []
        self._kept: IntArray | None = None
        self._apart: BoolArray | None = None
        self._repeats: list[IntArray] = []
        self._left_out: Callable[[BoolArray], BoolArray] | None = None
        if turn is not None:
            from evenfold.lock import ledger

            require_ids(self.ids)
            self.ledger = ledger.Ledger(turn, self.options, self.ids, inputs)
            self.options = self.ledger.options

    @cached_property
    def _by_id(self) -> Units:
        """The units that a lock knows: those of the ids as published."""
        return find_units(self.count, self.ids, self.options.seed, twins=False)

    @cached_property
    def _copies(self) -> Sets:
        # Copies share their group, so where all rows are in large groups they are together already.
        grouped = "group" in self.ids and self.ids["group"].present is None and 2 * len(self._by_id) < self.count
        return copies_of_split(self.inputs, within_groups=grouped)

    @cached_property
    def _yielding(self) -> Sets:
        """The ties that give way where an older lock has their rows apart."""
        twins = [identity.twins for identity in self.ids.values() if identity.twins]
        return merged([self._copies, *twins, *kin_ties(self.inputs.table)])

    @cached_property
    def _tied(self) -> tuple[Units, Sets | None]:
        """The units to deal, and beside them the sets that single rows can make up for."""
        ties = self._yielding if self._apart is None else self._yielding.without(self._apart)
        if not len(ties.rows):
            return self._by_id, None
        cells = len(self.options.sizes) + (self.options.folds or 1)
        if self._by_id.of_row is None and singles_suffice(self.count, len(ties.rows), cells):
            return self._by_id, ties
        return self._by_id.joined([ties]), None

    @property
    def unit_count(self) -> int:
        return len(self._tied[0])

    @property
    def joiners(self) -> list[str]:
        links = [option("link", column.name) for column in self.inputs.link]
        return [*links, COPIES] if len(self._copies.rows) and self._tied[1] is None else links

    def settle(self, layout: Layout) -> Mapping[str, int]:
        kept, self._settled_in = self.ledger.recall(self._by_id, layout) if self.ledger else None, layout
        if kept is not None and len(self._yielding.rows):
            followed = settling.follow(kept, self._all_ties(), layout)
            kept, self._apart = followed.kept, followed.apart
            del self._tied
        if self.options.pin:
            kept = settling.with_pins(kept, self.inputs, layout, self._all_ties())
        self._kept = kept
        if kept is None:
            return {}
        counts = tally(kept - IN_UNUSED, len(layout.sizes) - IN_UNUSED).tolist()
        return dict(zip(layout.held, counts[-IN_UNUSED:], strict=False)) | {UNUSED: counts[0]}

    def _all_ties(self) -> Sets:
        units, beside = self._tied
        return beside or units.ties or self._yielding.without(np.ones(self.count, bool))

    def strata(self, fineness: Callable[[int], int]) -> list[Strata]:
        columns, options = self.inputs.stratify, self.options
        strata = encode_strata(columns, options.bins, options.tag_separator, fineness(len(columns)))
        self._labels = [each.labels for each in strata]
        return strata

    def place(self, layout: Layout, full: Sequence[str]) -> Placed:
        kept = None if self._kept is None else settling.renumbered(self._kept, self._settled_in, layout)
        placed, layout = self._first_deal(layout, full, kept)
        self.cells = placed.cells
        if self.ledger:
            self.ledger.record(self.cells, layout)
            self.notes += self.ledger.notes
        for repeat in range(1, self.options.repeats):
            seed = subseed(subseed(self.options.seed, Stream.REPEATS), repeat)
            kept = np.where(self.cells >= layout.first_train, ANY_FOLD, self.cells)
            self._repeats.append(self._deal(self._tied[0].reranked(seed), layout, layout.held, seed, kept).cells)
        return Placed(layout, placed.counts, placed.goal)

    def _first_deal(self, layout: Layout, full: Sequence[str], kept: IntArray | None) -> tuple[Placement, Layout]:
        return self._deal(self._tied[0], layout, full, self.options.seed, kept), layout

    def _deal(self, units: Units, layout: Layout, full: Sequence[str], seed: int, kept: IntArray | None) -> Placement:
        """Set the rows of the full parts aside, and place the others."""
        copies, tolerance = self._tied[1], self.options.tolerance
        if kept is None or not full:
            return place(units, self._labels, layout, seed, tolerance, kept, copies)
        rest, free = layout.without(full), ~np.isin(kept, [layout.held.index(name) for name in full])
        labels, known = [each.among(free) for each in self._labels], settling.renumbered(kept[free], layout, rest)
        placed = place(units.among(free), labels, rest, seed, tolerance, known, copies and copies.among(free))
        cells = kept.astype(code_type(len(layout.sizes)))
        cells[free] = settling.renumbered(placed.cells, rest, layout)
        return Placement(cells, count_labels(self._labels, cells, len(layout.sizes)))

    def recalled(self) -> Recalled | None:
        return Recalled(self.ledger.kept, self.ledger.absent, self.ledger.started) if self.ledger else None

    @cached_property
    def _ranks(self) -> IntArray:
        return own_ranks(self.count, self.ids, self.options.seed)

    def place_by_hash(self, shares: Mapping[str, Fraction]) -> Sequence[int]:
        require_ids(self.ids)
        hashes, first = self._ranks, next(iter(self.ids.values()))
        if self.options.stable and self.options.stable != HASHES[0]:
            from evenfold.values.book_hashes import book_hashes

            hashes, self._ranks, self.notes = book_hashes(first.columns, self.options.stable)
        self.cells = stable_cells(hashes, shares, self.options.folds)
        if len(self.ids) > 1:
            check_keys_whole(self.ids["key"], self.cells, f"its rows differ in `{first.name}`")
        if not self.options.exact:
            check_twins_whole(first, self.cells)
        return tally(self.cells, len(shares) + (self.options.folds or 1)).tolist()

    def ids_by_cell(self, cell_count: int) -> Sequence[int]:
        return tally(self.cells[np.unique(self._ranks, return_index=True)[1]], cell_count).tolist()

    def clumps(self) -> tuple[int, int]:
        sizes = np.diff(run_starts(np.sort(self._ranks)).nonzero()[0], append=self.count)
        return len(sizes), int(sizes.max())

    def fold_by_column(self, layout: Layout) -> Placed:
        train = self.cells == layout.first_train
        codes, names = fold_codes(self.inputs.fold_by[0], train, self.options.exact)
        layout = layout.with_folds(names, tally(codes, len(names)).tolist())
        self.cells = self.cells.astype(code_type(len(layout.sizes)))
        self.cells[train] += codes
        self._left_out = tied_to(self._all_ties().among(train), codes)
        return Placed(layout, count_labels(self._labels, self.cells, len(layout.sizes)))

    def holder(self, feature: int) -> tuple[str, int] | None:
        of_row = self._tied[0].of_row
        if of_row is None:
            return None
        held = np.bincount(of_row[_rows_of_feature(self._labels, feature)])
        row, first = int((of_row == held.argmax()).argmax()), next(iter(self.ids.values()), None)
        return first.describe(row) if first else "", int(held.max())

    def census(self) -> Census:
        census = replace(take_census(self.inputs, self.ids, self.cells), more=self.notes)
        if self.options.stable:
            parted = self._copies.twins(self.cells) != NO_TWIN
            return replace(census, parted_copies=int(np.count_nonzero(parted)))
        units, copies = self._tied[0].of_row, self._copies
        return replace(
            census,
            copies=len(copies.rows) - copies.count,
            copy_sets=copies.count,
            locked_apart=0 if self._apart is None else int(np.count_nonzero(self._apart[self._yielding.rows])),
            largest_unit=int(np.bincount(units).max()) if units is not None and self.inputs.link else 0,
        )

    def resamples(self, layout: Layout) -> Resamples:
        """Return the folds of the cells that a scheme has given."""
        if not layout.folds:
            return folds_of_cells(self.cells, layout)
        deals = [folds_of_cells(cells, layout, self._left_out) for cells in (self.cells, *self._repeats)]
        units, copies = (self._by_id, None) if self.options.stable else self._tied
        numbers = copies.numbers(self.count) if copies else units.of_row
        in_train = None if numbers is None else rows_of_train(numbers, self.cells, layout)
        return replace(repeated_folds(deals), units=in_train)


def _rows_of_feature(columns: Sequence[Labels], feature: int) -> IntArray | slice:
    """Return the rows that count toward a feature: all for feature 0, and else those with its label."""
    for column in columns:
        if 0 < feature <= len(column.totals):
            entries = (column.codes == feature - 1).nonzero()[0]
            return entries if column.rows is None else column.rows[entries]
        feature -= len(column.totals)
    return slice(None)
