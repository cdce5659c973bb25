"""Time inside each entity: every user's last ratings, or every series' last days, are held out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, NumberArray, look_up, repeated, spans, tally
from evenfold.core.entities import Lines, just_after_each, latest_rows
from evenfold.core.sizes import TRAIN, Size
from evenfold.core.timeline import Back, Start
from evenfold.errors import SplitError, counted, option
from evenfold.schemes.periods import time_sizes
from evenfold.schemes.record import Record, Timed
from evenfold.schemes.resamples import Resample
from evenfold.schemes.windows import Lengths
from evenfold.tables.roles import Inputs
from evenfold.ties.cells import Cells, Scope
from evenfold.ties.copies import find_copies
from evenfold.ties.ids import Identity, number_entities
from evenfold.values.content import combine
from evenfold.values.variety import Naming

_SHALLOW = 4  # Up to this many rows are picked off the end of each entity without a sort.


@dataclass(frozen=True)
class Stretch:
    """For each entity, the positions from `starts` to `stops` whose labels end before `next_first`."""

    starts: IntArray
    stops: IntArray
    next_first: NumberArray | None = None

    def rows(self, lines: Lines, ends: NumberArray | None, entities: BoolArray) -> tuple[IntArray, IntArray]:
        """Return the rows of some entities, and how many each entity has."""
        sizes = np.maximum(self.stops - self.starts, 0) * entities
        rows = lines.rows[spans(self.starts, sizes)]
        if ends is None or self.next_first is None:
            return rows, sizes
        known = ends[rows] < self.next_first.repeat(sizes)
        return rows[known], np.bincount(np.arange(len(sizes)).repeat(sizes)[known], minlength=len(sizes))

    def is_filled(self, lines: Lines, ends: NumberArray | None) -> BoolArray:
        filled = self.starts < self.stops
        return filled if ends is None else self.rows(lines, ends, filled)[1] > 0


def split_each_entity(inputs: Inputs, record: Record, lengths: Lengths) -> Timed:
    entities, count = number_entities(inputs.per, inputs.options.exact)
    sizes, name = time_sizes(lengths, None), " + ".join(column.name for column in inputs.per)
    parts, long_enough = {TRAIN: np.ones(inputs.rows, bool)}, np.ones(count, bool)
    if sizes:
        parts, long_enough = _parts(inputs, record, entities, count, sizes, lengths)
    if not long_enough.any():
        raise too_short_error(name, "all parts")
    folds, short_in_folds = [], np.zeros(count, bool)
    if inputs.options.folds:
        train = record.among(parts[TRAIN])
        lines = Lines.of(entities if train is record else entities[parts[TRAIN]], count, train.times)
        for number, (fits, validate) in enumerate(fold_stretches(lines, train, lengths)):
            usable = validate.is_filled(lines, None) & np.any(
                [fit.is_filled(lines, train.ends) for fit in fits], axis=0
            )
            if not usable.any():
                raise too_short_error(name, f"fold {number}")
            folds.append(partial(_resample, lines, train.ends, fits, validate, usable))
            short_in_folds |= ~usable

    def notes() -> list[str]:
        latest = next(iter(parts))
        fit, held = folds[-1]() if latest == TRAIN else (parts[TRAIN], parts[latest])
        later = float((record.times[fit] > record.times[held].min()).mean())
        return entity_notes(name, int((~long_enough).sum()), int(short_in_folds.sum()), latest, later)

    return Timed(parts, folds, notes, entities)


def _parts(
    inputs: Inputs,
    record: Record,
    entities: IntArray,
    count: int,
    sizes: Mapping[str, Size | Start | Back],
    lengths: Lengths,
) -> tuple[dict[str, BoolArray], BoolArray]:
    """Return the rows of each part, and which entities are long enough for all parts."""
    counts = [size for size in sizes.values() if isinstance(size, int)]
    takes_rest = TRAIN not in sizes and lengths.options.gap is None and record.ends is None
    if takes_rest and len(counts) == len(sizes) and sum(counts) <= _SHALLOW:
        some = latest_rows(entities, count, record.times, sum(counts))
        lines = Lines.of(entities[some], count, record.times[some])
        lines = Lines(some[lines.rows], lines.times, lines.starts, lines.stops)
        stretches, long_enough = part_stretches(lines, sizes, lengths), tally(entities, count) > sum(counts)
    else:
        lines = Lines.of(entities, count, record.times)
        stretches = part_stretches(lines, sizes, lengths)
        long_enough = np.all([each.is_filled(lines, record.ends) for each in stretches.values()], axis=0)

    cuts = [stretches[name].starts[long_enough] for name, size in sizes.items() if isinstance(size, int)]
    may_be_torn = _break_ties(lines, cuts, long_enough, inputs)
    parts: dict[str, BoolArray] = {}
    for name, stretch in stretches.items():
        if name == TRAIN and takes_rest:
            parts[name] = ~np.any(list(parts.values()), axis=0)
        else:
            parts[name] = ~look_up(long_enough, entities) if name == TRAIN else np.zeros(inputs.rows, bool)
            parts[name][stretch.rows(lines, record.ends, long_enough)[0]] = True
    if may_be_torn:
        _without_torn_copies(parts, inputs)
    return parts, long_enough


def part_stretches(lines: Lines, sizes: Mapping[str, Size | Start | Back], lengths: Lengths) -> dict[str, Stretch]:
    """Return each part, from the latest back. A number of rows is exact; any other size keeps equal times whole."""
    stretches, later = {}, None
    stops, edge = lines.stops, just_after_each(lines.at(lines.stops - 1))
    for name, size in {**sizes, TRAIN: sizes.get(TRAIN)}.items():
        if later is not None and lengths.options.gap is not None:
            stops = np.minimum(stops, lines.first_from(lengths.back("gap", later)))
        if size is None:
            starts = lines.starts
        elif isinstance(size, int):
            starts = stops - size
        elif isinstance(size, Fraction):
            exact = size.numerator * (lines.stops - lines.starts)
            wanted = np.maximum(exact // size.denominator, 1) if name == TRAIN else -(-exact // size.denominator)
            starts = lines.nearest_change(stops - wanted, stops)
        else:
            edge = np.full(len(stops), size.time) if isinstance(size, Start) else size(edge)
            starts = lines.first_from(edge)
        starts = np.clip(starts, lines.starts, np.maximum(stops, lines.starts))
        stretches[name] = Stretch(starts, stops, later)
        stops, later = starts, lines.at(starts)
        edge = later if isinstance(size, int | Fraction) else edge
    return stretches


def _break_ties(lines: Lines, cuts: list[IntArray], entities: BoolArray, inputs: Inputs) -> bool:
    """Order the rows that share the time of a cut by their key, or else their content. Say if copies may be parted."""
    runs: dict[int, int] = {}
    for cut in cuts:
        positions = lines.starts.copy()
        positions[entities] = cut
        times = lines.at(positions)
        firsts, stops = lines.first_from(times), lines.first_from(just_after_each(times))
        runs |= zip(firsts[firsts < positions].tolist(), stops[firsts < positions].tolist(), strict=True)
    if not runs:
        return False
    firsts = np.array(sorted(runs))
    sizes = np.array([runs[first] for first in firsts.tolist()]) - firsts
    positions, run = spans(firsts, sizes), np.arange(len(sizes)).repeat(sizes)
    rows = lines.rows[positions]
    ascending, back = np.unique(rows, return_inverse=True)
    cells = Cells(inputs.table, Scope(inputs.places.get("key", ()), never_ids=inputs.places["time"]), inputs.rows)
    ordered = np.lexsort((_tie_ranks(inputs, cells, ascending)[back], run))
    lines.rows[positions] = rows[ordered]
    return _may_hold_copies(cells, ascending, run[rows.argsort()]) and inputs.options.duplicates != "apart"


def _tie_ranks(inputs: Inputs, cells: Cells, rows: IntArray) -> IntArray:
    if inputs.key:
        return Identity.of("key", [column.take(rows) for column in inputs.key], inputs.options.seed).hashes
    seed = np.full(len(rows), inputs.options.seed % (1 << 64), np.uint64)
    return combine([seed, *cells.digests(cells.places, rows)])


def _may_hold_copies(cells: Cells, rows: IntArray, runs: IntArray) -> bool:
    """Say whether two rows of one run are equal apart from ids. Few are, and that spares a search of all rows."""

    def repeat_without(ids: Sequence[int]) -> bool:
        digests = cells.digests([place for place in cells.places if place not in ids], rows)
        return len(repeated(combine([runs.astype(np.uint64), *digests]))) > 0

    if not repeat_without(cells.possible_ids):
        return False
    return repeat_without([place for place, kind in cells.namings(cells.possible_ids).items() if kind != Naming.NO])


def _without_torn_copies(parts: dict[str, BoolArray], inputs: Inputs) -> None:
    """Take each row out of its part that is a copy of a row in a later one."""
    scope = Scope(inputs.places.get("key", ()), never_ids=inputs.places["time"], exact=inputs.options.exact)
    copies, later = find_copies(inputs.table, scope).ties, np.zeros(inputs.rows, bool)
    for mask in parts.values():
        mask &= ~copies.spread(later)
        later |= mask


def fold_stretches(lines: Lines, train: Record, lengths: Lengths) -> Iterator[tuple[list[Stretch], Stretch]]:
    """Yield, for each fold, what it fits on and what it validates on."""
    options = lengths.options
    for validate in _validation_stretches(lines, lengths):
        first = lines.at(validate.starts)
        gap_starts = lengths.back("gap", first)
        starts = lines.first_from(lengths.back("window", gap_starts)) if options.window else lines.starts
        fits = [Stretch(starts, np.minimum(lines.first_from(gap_starts), validate.starts), first)]
        if not options.forward:
            fits.append(Stretch(_resumption(lines, train, validate, lengths), lines.stops))
        yield fits, validate


def _validation_stretches(lines: Lines, lengths: Lengths) -> list[Stretch]:
    options, sizes = lengths.options, lines.stops - lines.starts
    if options.horizon is not None:
        horizons = lengths.horizons(just_after_each(lines.at(lines.stops - 1)))
        return [Stretch(lines.first_from(first), lines.first_from(end)) for first, end in horizons][::-1]
    pieces = options.folds + options.forward
    wanted = (lines.stops - np.maximum((options.folds - fold) * sizes // pieces, 1) for fold in range(options.folds))
    starts = [lines.nearest_change(each, lines.stops) for each in wanted]
    return [Stretch(*ends) for ends in zip(starts, [*starts[1:], lines.stops], strict=True)]


def _resumption(lines: Lines, train: Record, validate: Stretch, lengths: Lengths) -> IntArray:
    """Return where a fit may begin again: more than a gap after the last validated label is known."""
    last = lines.at(validate.stops - 1)
    if train.ends is not None:
        rows, sizes = validate.rows(lines, None, np.ones(len(last), bool))
        last = last.astype(np.result_type(last, train.ends))
        np.maximum.at(last, np.arange(len(last)).repeat(sizes), train.ends[rows])
    shifted = Lines(lines.rows, lengths.back("gap", lines.times), lines.starts, lines.stops)
    return shifted.first_from(just_after_each(last))


def _resample(
    lines: Lines, ends: NumberArray | None, fits: list[Stretch], validate: Stretch, usable: BoolArray
) -> Resample:
    masks = Resample(*np.zeros((2, len(lines.rows)), bool))
    for fit in fits:
        masks.fit[fit.rows(lines, ends, np.ones(len(usable), bool))[0]] = True
    masks.validate[validate.rows(lines, None, usable)[0]] = True
    return masks


def entity_notes(name: str, short: int, short_in_folds: int, latest: str, later: float) -> list[str]:
    """`later` is the share of train that is later than some row of the `latest` part."""
    sides = ("the last fold's fit", "its validation rows") if latest == TRAIN else (TRAIN, latest)
    notes = [
        f"{later:.1%} of {sides[0]} is later than some row of {sides[1]}, as each value of `{name}` has its own time. "
        f"If they share trends, a model can see the future: leave out {option('per')}."
    ]
    if short:
        notes.append(f"Too short for all parts, and so left in train: {counted(short, 'value')} of `{name}`.")
    if short_in_folds:
        notes.append(f"Too short to be validated in every fold: {counted(short_in_folds, 'value')} of `{name}`.")
    return notes


def too_short_error(name: str, what: str) -> SplitError:
    return SplitError(
        f"no value of `{name}` has rows enough for {what}",
        f"ask for smaller parts or fewer folds, shorten {option('gap')}, or check the column for {option('per')}",
    )
