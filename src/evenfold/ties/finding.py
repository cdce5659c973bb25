"""The ties that `similar`, `pairs` and `place` ask for. `split` and `check` both find them here."""

import numbers
from dataclasses import dataclass, replace
from pathlib import Path

from evenfold.errors import SplitError, counted, option
from evenfold.options import Options
from evenfold.tables.roles import Inputs
from evenfold.ties.base import Sets
from evenfold.ties.pairs import NONE, Likeness, Tie
from evenfold.ties.place import Buffer, Length, Points, block_tie, buffer_tie, default_block


@dataclass(frozen=True)
class Found:
    all: list[Tie]

    @property
    def sets(self) -> list[Sets]:
        """The rows that are never parted: blocks, and equal texts, vectors, images or points."""
        return [sets for tie in self.all if len((sets := tie.sets()).rows) > sets.count]

    @property
    def ties(self) -> list[Likeness | Buffer]:
        """The ties that leaving rows out can cut."""
        return [tie for tie in self.all if isinstance(tie, Likeness | Buffer)]

    @property
    def notes(self) -> list[str]:
        found = [tie.reading for tie in self.all]
        for name, count in {tie.name: int((tie.nodes == NONE).sum()) for tie in self.all}.items():
            if count:
                found.append(f"`{name}` is empty in {counted(count, 'row')}, which it ties to no other.")
        return found


def with_block(inputs: Inputs, options: Options) -> Options:
    """Return the options with a size of block, if `place` has none. A later check or run can then use the same."""
    if not inputs.place or options.block is not None:
        return options
    points, _, buffer = _read_place(inputs, options)
    return replace(options, block=default_block(points, buffer))


def find_ties(inputs: Inputs, options: Options, *, partial: bool = False) -> Found:
    """Find the ties among some rows. With `partial`, `pairs` may also name rows that are not among them."""
    ties: list[Tie] = []
    if inputs.place:
        points, block, buffer = _read_place(inputs, options)
        if block or not buffer:
            ties.append(block_tie(points, block or Length.of("block", default_block(points, None))))
        if buffer:
            ties.append(buffer_tie(points, buffer))
    if options.pairs is not None:
        from evenfold.ties.given import given_pairs

        ties.append(given_pairs(options.pairs, inputs.key, inputs.rows, partial))
    if inputs.similar:
        from evenfold.ties.alike import likenesses

        ties += likenesses(inputs.similar, _threshold(options.threshold), _folders(inputs))
    for tie in ties:
        if not partial and (tie.nodes == NONE).all():
            raise SplitError(f"`{tie.name}` is empty in every row", f"give {option('similar')} another column")
    return Found(ties)


def _read_place(inputs: Inputs, options: Options) -> tuple[Points, Length | None, Length | None]:
    block = None if options.block is None else Length.of("block", options.block)
    buffer = None if options.buffer in (None, 0, "0") else Length.of("buffer", str(options.buffer))
    return Points.of(inputs.place, [length for length in (block, buffer) if length]), block, buffer


def _threshold(given: object) -> float | None:
    if given is None:
        return None
    if isinstance(given, bool) or not isinstance(given, numbers.Real) or not 0 < float(given) <= 1:
        raise SplitError(
            f"{option('threshold', given)} is not a likeness above 0 and up to 1", "give a share, such as 0.8"
        )
    return round(float(given), 7)  # A 32-bit 0.8 is a little more than 4 of 5.


def _folders(inputs: Inputs) -> list[Path]:
    """Return where the table lies, since the paths in it may start from there."""
    paths: list[Path] = list(getattr(inputs.table, "paths", ()))
    return list(dict.fromkeys(path if path.is_dir() else path.parent for path in paths))
