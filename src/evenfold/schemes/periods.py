"""Where the parts of a split by time lie: one after another, with a gap before each."""

from collections.abc import Mapping
from fractions import Fraction

from evenfold.core.sizes import TEST, TRAIN, UNUSED, Layout, Size
from evenfold.core.timeline import Back, Period, Start, Timeline, first_times
from evenfold.errors import SplitError, option
from evenfold.options import DEFAULT_SHARE
from evenfold.schemes.windows import Lengths, emptied_error
from evenfold.values.times import is_duration


def time_sizes(lengths: Lengths, rows: int | None) -> dict[str, Size | Start | Back]:
    """Return the size of each part, the latest first. Train is among them only if it does not take the rest."""
    asked, clock = {name: size or DEFAULT_SHARE for name, size in lengths.options.sizes.items()}, lengths.clock
    if set(asked) == {TRAIN}:
        size = asked.pop(TRAIN)
        if isinstance(size, Fraction):
            asked[TEST] = 1 - size
        elif isinstance(size, int) and rows is not None:
            asked[TEST] = max(rows - size, 1)
        else:
            raise SplitError(f"{option(TRAIN, size)} does not say where test begins", f"add {option(TEST)}")
    elif all(isinstance(size, Fraction) for size in asked.values()) and sum(asked.values()) == 1:
        del asked[TRAIN]
    sizes: dict[str, Size | Start | Back] = {}
    for name in reversed(Layout(tuple(name for name in asked if name != TRAIN), ()).parts):
        if isinstance(size := asked.get(name), str):
            sizes[name] = clock.span(name, size) if is_duration(size) else Start(clock.start(name, size))
        elif size is not None:
            sizes[name] = size
    return sizes


def part_periods(line: Timeline, lengths: Lengths) -> dict[str, Period]:
    """Return the period of each part, the latest first."""
    firsts = first_times(line, time_sizes(lengths, line.rows), lengths.clock.show)
    firsts.setdefault(TRAIN, line.at(0))
    periods, later = {}, None
    for name, first in firsts.items():
        periods[name] = Period(first, None if later is None else lengths.back("gap", later), later)
        later = first
    return periods


def time_layout(sizes: Mapping[str, int], rows: int) -> Layout:
    """Return the layout that the parts came to; the rows of none of them are unused."""
    if empty := [name for name, size in sizes.items() if not size]:
        raise emptied_error(empty[0])
    held = {name: sizes[name] for name in reversed(list(sizes)) if name != TRAIN}
    if unused := rows - sum(sizes.values()):
        held[UNUSED] = unused
    return Layout(tuple(held), (*held.values(), sizes[TRAIN]))


def backward_label_error(until: str, time: str, where: str) -> SplitError:
    return SplitError(f"`{until}` is before `{time}` in {where}", f"{option('until')} is when a row's label is known")
