"""Time with groups: a later part holds the later rows of groups that no earlier part has seen."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.core.ranks import Stream, mix, subseed
from evenfold.core.sizes import TEST, TRAIN, Layout, rows_of
from evenfold.core.units import Labels
from evenfold.errors import SplitError, counted, option
from evenfold.options import DEFAULT_SHARE, Options
from evenfold.schemes.census import take_census
from evenfold.schemes.dealing import fineness
from evenfold.schemes.notes import id_notes
from evenfold.schemes.placing import place
from evenfold.schemes.resamples import Resample
from evenfold.schemes.settling import pin_clash_error
from evenfold.tables.roles import Inputs
from evenfold.ties.ids import identities, pinned_rows
from evenfold.ties.units import Units, find_units, widened
from evenfold.values.strata import encode_strata


def choose_groups(ranks: IntArray, labels: Sequence[Labels], count: int, options: Options, seed: int) -> BoolArray:
    """Mark `count` of the groups with these ranks. `labels` lists their rows' labels as tags of the groups."""
    if not 0 < count < len(ranks):
        return np.full(len(ranks), count > 0)
    ranks = mix(widened(ranks) ^ seed)
    # Each group counts as one row, so that the share is one of groups; as a unit, it is still drawn fairly.
    units = Units(ranks, ranks.argsort().argsort(), np.sort(ranks)) if labels else Units(ranks)
    return place(units, labels, Layout((TEST,), (count, len(ranks) - count)), seed, options.tolerance).cells == 0


def strata_detail(options: Options, columns: int, rows: int, groups: int) -> int:
    """Return how many strata a numeric column gets, when groups are chosen by it."""
    held = max(rows_of(options.group_share or DEFAULT_SHARE, rows), 1)
    return fineness(columns, rows, groups, Layout((TEST,), (held, rows)))


class GroupTurns:
    """Each later part, and each fold, takes a share of the groups that have rows in its span.

    `of_row` numbers each row's group among `ranks`, and `pinned` marks rows. Without labels, a row may stand for many.
    """

    def __init__(
        self,
        name: str,
        of_row: IntArray,
        ranks: IntArray,
        labels: Sequence[Labels],
        pinned: Mapping[str, BoolArray],
        options: Options,
    ) -> None:
        self.name, self.of_row, self.ranks, self.labels, self.options = name, of_row, ranks, labels, options
        self.share: Fraction = options.group_share or DEFAULT_SHARE
        self.pinned = {part: self._present(rows) for part, rows in pinned.items()}
        self.taken: dict[str, int] = {}
        self._cells = np.zeros(len(of_row), np.int8)

    def restrict_parts(self, parts: Mapping[str, BoolArray]) -> dict[str, BoolArray]:
        """Given the rows in each part's period, the latest part first, keep those of the part's own groups."""
        free = ~np.any([np.zeros(len(self.ranks), bool), *self.pinned.values()], axis=0)
        restricted = {}
        for turn, (name, rows) in enumerate(parts.items()):
            chosen = self.pinned.get(name, np.zeros(len(self.ranks), bool))
            if name == TRAIN:
                chosen = chosen | free
            elif name not in self.pinned or self.options.group_share:
                count = rows_of(self.share, int(self._present(rows).sum())) - int(chosen.sum())
                chosen = chosen | self._choose(rows & free[self.of_row], count, turn)
            restricted[name], free = rows & chosen[self.of_row], free & ~chosen
            self.taken[name] = int(self._present(restricted[name]).sum())
            self._cells[restricted[name]] = turn + 1
            if rows.any() and not self.taken[name]:
                raise no_group_left_error(name, self.name, len(self.ranks))
        return restricted

    def restrict_folds(
        self, folds: Sequence[Callable[[], Resample]], train: BoolArray
    ) -> Sequence[Callable[[], Resample]]:
        """Validate each fold on some groups, and fit it on the others. Groups take turns as far as they can."""
        of_row, waiting, restricted = self.of_row[train], np.ones(len(self.ranks), bool), []
        for number, fold in enumerate(folds):
            rows = np.zeros(len(train), bool)
            rows[train] = fold().validate
            present = self._present(rows)
            count = rows_of(self.share, int(present.sum()))
            if (present & waiting).sum() < count:
                waiting[:] = True
            chosen = self._choose(rows & waiting[self.of_row], count, len(self.taken) + number)
            waiting &= ~chosen
            restricted.append(partial(_of_groups, fold, chosen, of_row))
            if not restricted[-1]().fit.any():
                raise no_group_left_error(f"the fit of fold {number}", self.name, len(self.ranks))
        return restricted

    def _present(self, rows: BoolArray) -> BoolArray:
        found = np.zeros(len(self.ranks), bool)
        found[self.of_row[rows]] = True
        return found

    def _choose(self, rows: BoolArray, count: int, turn: int) -> BoolArray:
        """Mark some of the groups of these rows, so that their rows are like all of these."""
        present = self._present(rows)
        owners = (present.cumsum() - 1)[self.of_row[rows]]
        labels = [
            Labels(each.codes, each.totals, each.ordered, owners if each.rows is None else owners[each.rows])
            for each in (column.among(rows) for column in self.labels)
        ]
        seed = subseed(subseed(self.options.seed, Stream.UNSEEN), turn)
        present[present] = choose_groups(self.ranks[present], labels, count, self.options, seed)
        return present


class UnseenGroups(GroupTurns):
    """The groups of a table in memory."""

    def __init__(self, inputs: Inputs) -> None:
        options = inputs.options
        self.inputs, self.ids = inputs, identities(inputs, options.seed, options.exact)
        of_row, ranks = find_units(inputs.rows, self.ids, options.seed).numbered()
        detail = strata_detail(options, len(inputs.stratify), inputs.rows, len(ranks))
        strata = encode_strata(inputs.stratify, options.bins, options.tag_separator, detail)
        labels = [each.labels for each in strata]
        super().__init__(self.ids["group"].name, of_row, ranks, labels, pinned_rows(inputs), options)
        self._check_pins()

    def notes(self) -> list[str]:
        found = id_notes(take_census(self.inputs, self.ids, self._cells), self.inputs.rows, self.inputs.table.noun)
        return [groups_note(self.ids["group"].name, self.taken), *found]

    def _check_pins(self) -> None:
        names = list(self.pinned)
        twice = np.sum([np.zeros(len(self.ranks), int), *self.pinned.values()], axis=0) > 1
        if twice.any():
            unit = int(twice.argmax())
            first, second, *_ = (name for name in names if self.pinned[name][unit])
            raise pin_clash_error(second, self.inputs.pin[0].locate(int((self.of_row == unit).argmax())), first)


def _of_groups(fold: Callable[[], Resample], chosen: BoolArray, of_row: IntArray) -> Resample:
    (fit, validate), theirs = fold(), chosen[of_row]
    return Resample(fit & ~theirs, validate & theirs)


def groups_note(name: str, taken: Mapping[str, int]) -> str:
    counts = ", ".join(f"{part} {count:,}" for part, count in reversed(list(taken.items())))
    return f"No value of `{name}` is on two sides of a part or a fold; the parts have this many: {counts}."


def no_group_left_error(what: str, name: str, groups: int) -> SplitError:
    return SplitError(
        f"{what} would be empty: `{name}` has {counted(groups, 'group')}, and none with rows in its time is left",
        f"lower {option('group_share')}, ask for fewer parts, or group by a finer column",
    )
