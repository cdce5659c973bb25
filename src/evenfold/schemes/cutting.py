"""Placing rows whose ties may chain into a unit too large for any part, or that a buffer keeps apart.

Chains are dealt whole if they fit. Otherwise they are divided into clusters, which are dealt several times over,
and the deal that loses the fewest rows is kept.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, code_type
from evenfold.core.clusters import Clusters, Nesting
from evenfold.core.ranks import subseed
from evenfold.core.sizes import ANY_FOLD, NEW, TRAIN, UNUSED, Layout, even_sizes
from evenfold.core.units import Labels, count_labels
from evenfold.errors import SplitError, counted, option
from evenfold.progress import stage
from evenfold.schemes.outcome import Outcome, starved_error
from evenfold.schemes.placing import Placement
from evenfold.ties.pairs import NONE, pieces
from evenfold.ties.units import Units, joint_ranks
from evenfold.ties.web import Web

_CAPS = (0.03, 0.06, 0.12, 0.25, 0.5, 0.95)  # Sizes of cluster, as shares of the largest cell that is tested.
# Held-out parts are dealt from loose clusters with this many times their rows. Few lose less; many balance better.
_SUPPLIES = (1.2, 1.6, 2.5)
_FILLERS = (0.15, 0.3, 0.45)  # Likewise, the share of train that stays in loose clusters, to even out the folds.
_MOST_DEALS, _WORK = 6, 5_000_000  # Deals of each set of clusters; and the pairs that those may go through in all.
_ROW_WORK = 20  # Dealing a row takes about as long as going through this many pairs.


@dataclass(frozen=True)
class Cutter:
    """Gives each row a cell so that no tie joins two parts."""

    web: Web
    units: Units  # The rows that stay together, among them the sets of each tie.
    labels: Sequence[Labels]
    layout: Layout
    full: Sequence[str]  # The parts that take no more rows.
    kept: IntArray  # What a lock or a pin dictates for each row.
    known: BoolArray  # The rows that a lock has placed before, which can be neither moved nor left out.
    place: Callable[[Units, Layout, Sequence[str], int, IntArray | None], Placement]

    def cut(self, seed: int) -> tuple[Outcome, list[str]]:
        """Return the best deal, and the notes that explain it."""
        self._refuse_locked_crossings()
        chains = self._chains()
        best = whole = self._deal(chains, self.layout, seed)
        too_large = ((chains.sizes > self._smallest_cell) & (np.bincount(chains.of_unit) > 1)).any()
        if too_large and not best.fits:
            best = min(best, min(self._cut_deals(seed), key=Outcome.badness), key=Outcome.badness)
        was_cut = best is not whole
        if self.layout.folds and best.lost.any() and not (self.kept >= self.layout.first_train).any():
            best = min(best, self._refolded(best, seed), key=Outcome.badness)
        longest = int(np.bincount(chains.of_unit[self._numbered[0]]).max())
        if best.starved and (too_large or best.lost.any() or (0 in best.layout.sizes and not self.known.any())):
            raise starved_error(best.starved, self.web, longest)
        notes = best.notes()
        if was_cut:
            notes.insert(0, f"Ties chain {counted(longest, 'row')} together, too many to place, so they were cut.")
        return best, notes

    def _parts_of(self, cells: IntArray) -> IntArray:
        """Number the parts as their first cells are. Rows that are unused or have no cell get NONE."""
        parts = np.where(cells == ANY_FOLD, self.layout.first_train, np.minimum(cells, self.layout.first_train))
        return np.where(parts == self.layout.held.index(UNUSED), NONE, parts) if UNUSED in self.layout.held else parts

    @cached_property
    def _numbered(self) -> tuple[IntArray, IntArray]:
        return self.units.numbered()

    @cached_property
    def _smallest_cell(self) -> int:
        return min(size for name, size in zip(self.layout.cell_parts, self.layout.sizes, strict=True) if name != UNUSED)

    @cached_property
    def _gone(self) -> BoolArray:
        """The rows that are unused before anything is dealt."""
        return (self.kept != NEW) & (self._parts_of(self.kept) == NONE)

    @cached_property
    def _singles(self) -> Clusters:
        """Each unit as a cluster, bound for the cell of its rows, or else of the locked rows that it resembles."""
        (of_row, ranks), gone, web = self._numbered, self._gone, self.web
        cells = np.full(len(ranks), NEW)
        anchors = self.known & ~gone
        for cell in np.unique(self.kept[anchors]).tolist():
            cells[of_row[web.resembling(anchors & (self.kept == cell))]] = cell
        for cell in np.unique(self.kept[(self.kept != NEW) & ~gone]).tolist():
            cells[of_row[self.kept == cell]] = cell
        sizes = np.bincount(of_row[~gone], minlength=len(ranks))
        empty = sizes[of_row] == 0
        cells[of_row[empty]] = self.kept[empty]
        live = ~empty[web.first] & ~empty[web.second]
        return Clusters.of(sizes, cells, of_row[web.first[live]], of_row[web.second[live]])

    def _refuse_locked_crossings(self) -> None:
        parts, names = np.where(self.known, self._parts_of(self.kept), NONE), self.layout.cell_parts
        for part in np.unique(parts[parts != NONE]).tolist()[:-1]:
            for tie in self.web.ties:
                if len(rows := ((tie.twins(parts == part) != NONE) & (parts > part)).nonzero()[0]):
                    raise SplitError(
                        f"rows that are locked apart are now tied: by `{tie.name}`, {counted(len(rows), 'row')} of "
                        f"{names[parts[rows[0]]]} would be {tie.relation} a row of {names[part]}",
                        f"undo the change to those rows or to the options, or start another {option('lock')}",
                    )

    def _chains(self) -> Clusters:
        """Merge all that is tied, unless it is bound for different cells."""
        singles = self._singles
        free = (singles.cells[singles.first] == NEW) & (singles.cells[singles.second] == NEW)
        chains = singles.merged(pieces(len(singles.sizes), singles.first[free], singles.second[free]))
        return chains.grown(len(self.kept))

    def _cut_deals(self, seed: int) -> Iterator[Outcome]:
        layout = self.layout
        deals = min(max(_WORK // (len(self.web.first) + _ROW_WORK * len(self.kept)), 2), _MOST_DEALS)
        with stage("cutting chains") as advance:
            advance(0)
            choices = self._choices()
            for number, clusters in enumerate(choices):
                shortfalls = np.zeros(len(layout.sizes), np.int64)
                for turn in range(deals):
                    aim = self._padded(shortfalls // max(turn, 1))
                    deal = self._deal(clusters, aim, subseed(seed, turn), shuffle=True)
                    shortfalls += aim.sizes - np.bincount(deal.dealt.cells[~deal.lost], minlength=len(shortfalls))
                    advance((number + (turn + 1) / deals) / len(choices))
                    yield deal

    def _choices(self) -> list[Clusters]:
        """Return several ways to divide the chains."""
        layout, bound = self.layout, self._singles.cells[self._numbered[0]]
        held, fold = range(layout.first_train), layout.sizes[-1] if layout.folds else 0
        largest = max(fold, 1, *(layout.sizes[cell] for cell in held if layout.held[cell] not in self.full))
        nesting = Nesting(self._singles, [int(share * largest) for share in _CAPS])
        lacking = sum(max(layout.sizes[cell] - int((bound == cell).sum()), 0) for cell in held)
        choices = []
        for supply, filler in zip(_SUPPLIES, _FILLERS, strict=True):
            tested = nesting.loosest(int(supply * lacking))
            loose = nesting.loosest(int(supply * lacking + filler * fold * layout.folds)) if fold else tested
            loose = np.where(tested >= 0, tested, np.where(loose >= 0, loose + tested.max() + 1, -1))
            clusters = nesting.apart(loose, int(_CAPS[-1] * fold))
            choices.append(clusters.bound(tested < 0, ANY_FOLD if fold else layout.first_train) if held else clusters)
        return choices

    def _padded(self, shortfalls: IntArray) -> Layout:
        """Give each part the rows that it fell short by in earlier deals, out of `unused` or else out of train."""
        layout = self.layout
        sizes = np.array(layout.unfolded.sizes)
        extra = np.array(
            [0 if name in self.full else shortfalls[layout.cells_of(name)].sum() for name in (*layout.held, TRAIN)]
        )
        giver = layout.held.index(UNUSED) if UNUSED in layout.held and UNUSED not in self.full else -1
        extra[giver] -= extra.sum()
        if (2 * (sizes + extra) <= sizes + layout.folds).any():
            return layout
        *held, train = (sizes + extra).tolist()
        return _resized(layout, held, train)

    def _refolded(self, outcome: Outcome, seed: int) -> Outcome:
        """Deal the folds again over what is left of train, since some may have lost far more rows than others."""
        layout, train = outcome.layout, outcome.cells >= outcome.layout.first_train
        if np.count_nonzero(train) < layout.folds:
            return outcome
        again = self.place(outcome.units, layout, layout.held, seed, np.where(train, ANY_FOLD, outcome.cells)).cells
        cells = np.where(train, again - layout.first_train + self.layout.first_train, outcome.dealt.cells)
        return replace(outcome, dealt=Placement(cells, count_labels(self.labels, cells, len(self.layout.sizes))))

    def _place(self, units: Units, aim: Layout, seed: int, bound: IntArray) -> Placement:
        if (bound == NEW).all():
            return self.place(units, aim, self.full, seed, None)
        # Ties may bring more rows into a full part than the layout has counted.
        held = [
            int((bound == cell).sum()) if name in self.full else aim.sizes[cell] for cell, name in enumerate(aim.held)
        ]
        if (train := len(bound) - sum(held)) < (aim.folds or 1):
            cells = np.where(bound < 0, aim.first_train, bound)
            return Placement(cells, count_labels(self.labels, cells, len(aim.sizes)))
        return self.place(units, _resized(aim, held, train), self.full, seed, bound)

    def _deal(self, clusters: Clusters, aim: Layout, seed: int, shuffle: bool = False) -> Outcome:
        of_row, units = clusters.of_unit[self._numbered[0]], self.units
        if len(clusters.sizes) < len(units):
            units = Units.of_ranks(joint_ranks(self._numbered[1], clusters.of_unit)[of_row])
        units = units.reranked(seed) if shuffle else units
        # Rows of a full part are set aside one by one, but all others must share their cluster's cell.
        aside = np.isin(self.kept, [self.layout.held.index(name) for name in self.full])
        bound = np.where(aside, self.kept, clusters.cells[of_row]).astype(code_type(len(aim.sizes)))
        dealt = self._place(units, aim, seed, bound)
        # A unit may join rows that are settled in different cells, and each of them keeps its own.
        own = np.where(self.kept == ANY_FOLD, np.maximum(dealt.cells, aim.first_train), self.kept)
        if (moved := (own != NEW) & (dealt.cells != own)).any():
            cells = np.where(moved, own, dealt.cells).astype(bound.dtype)
            dealt = Placement(cells, count_labels(self.labels, cells, len(aim.sizes)))
        lost = self.web.cut(self._parts_of(dealt.cells), self.known, self.kept != NEW)
        dealt = dealt if aim == self.layout else replace(dealt, goal=None)  # Misses of a padded aim mean nothing.
        return Outcome(self.web, self.labels, self.layout, units, dealt, lost)


def _resized(layout: Layout, held: Sequence[int], train: int) -> Layout:
    return replace(layout, sizes=(*held, *even_sizes(train, layout.folds or 1)))
