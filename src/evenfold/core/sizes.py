"""From shares and row counts to the size of every cell.

A cell is where a row ends up: a held-out part, or train, or one fold of train.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from evenfold.errors import SplitError, counted, option

Size = Fraction | int  # A share, or a number of rows.

TRAIN, VAL, TEST, UNUSED = "train", "val", "test", "unused"
# In place of a cell, for a row that has none yet: it may go anywhere, or to any fold of train, or it is
# unused where the layout has no cell for that.
NEW, ANY_FOLD, IN_UNUSED = -1, -2, -3
MAX_ROWS = 2_000_000_000  # Products of two counts must fit 64 bits.


@dataclass(frozen=True)
class Layout:
    """The cells of a split, in rank order: test, val, named parts, unused, and then train or its folds."""

    held: tuple[str, ...]
    sizes: tuple[int, ...]
    folds: int = 0
    fold_names: tuple[str, ...] = ()  # For folds by a column, its values.

    @property
    def first_train(self) -> int:
        return len(self.held)

    @property
    def parts(self) -> tuple[str, ...]:
        """The part names in the order that users see: train, val, named parts, test, unused."""
        last = [name for name in (TEST, UNUSED) if name in self.held]
        return (TRAIN, *(name for name in self.held if name not in last), *last)

    @property
    def cell_parts(self) -> tuple[str, ...]:
        return self.held + (TRAIN,) * (self.folds or 1)

    @property
    def cell_folds(self) -> tuple[int, ...]:
        return (-1,) * len(self.held) + (tuple(range(self.folds)) or (-1,))

    @property
    def cell_names(self) -> tuple[str, ...]:
        return self.held + (tuple(f"fold {fold}" for fold in self.fold_names or range(self.folds)) or (TRAIN,))

    @property
    def unfolded(self) -> "Layout":
        """The same parts, with train as one cell."""
        return Layout(self.held, (*self.sizes[: self.first_train], sum(self.sizes[self.first_train :])))

    def without(self, parts: Collection[str]) -> "Layout":
        """Return the layout of the rows that are in none of these held-out parts."""
        held = {name: size for name, size in zip(self.held, self.sizes, strict=False) if name not in parts}
        return Layout(tuple(held), (*held.values(), *self.sizes[self.first_train :]), self.folds)

    def with_unused(self, rows: int) -> "Layout":
        """Return the layout with this many more rows in `unused`."""
        held = dict(zip(self.held, self.sizes, strict=False))
        held[UNUSED] = held.get(UNUSED, 0) + rows
        return Layout(tuple(held), (*held.values(), *self.sizes[self.first_train :]), self.folds) if rows else self

    def with_folds(self, names: Sequence[str], sizes: Sequence[int]) -> "Layout":
        """Return the layout with train in these folds."""
        return Layout(self.held, (*self.sizes[: self.first_train], *sizes), len(names), tuple(names))

    def cells_of(self, part: str) -> range:
        """Return the cells that make up a part."""
        if part == TRAIN:
            return range(self.first_train, len(self.sizes))
        return range(self.held.index(part), self.held.index(part) + 1)


def exact_share(value: float) -> Fraction:
    """Return the fraction that a float stands for: 7/100 for 0.07, 1/3 for 1/3, 3/10 for 1 - 0.7."""
    return Fraction(float(str(value))).limit_denominator(10**9)


def even_sizes(total: int, count: int) -> tuple[int, ...]:
    """Divide `total` into sizes that differ by at most one, the larger first."""
    size, larger = divmod(total, count)
    return (size + 1,) * larger + (size,) * (count - larger)


def lay_out(rows: int, asked: Mapping[str, Size], folds: int = 0) -> Layout:
    """Return the cells for `rows` rows. `asked` lists the held-out parts in rank order, and perhaps train."""
    if rows > MAX_ROWS:
        raise SplitError(f"{rows:,} rows are more than the limit of {MAX_ROWS:,}", f"use {option('stable', True)}")
    held = {name: rows_of(size, rows) for name, size in asked.items() if name != TRAIN}
    train = asked.get(TRAIN)
    if train is not None and not held:
        held[TEST] = rows_of(1 - train, rows) if isinstance(train, Fraction) else max(rows - train, 1)
    rest = rows - sum(held.values())
    if train is None or (sum(asked.values()) == 1 and isinstance(train, Fraction)):
        train = max(rest, 1)
    elif isinstance(train, Fraction):
        overdrawn = sum(size if isinstance(size, Fraction) else Fraction(size, rows) for size in asked.values()) > 1
        train = max(min(rows_of_train(train, rows), rows if overdrawn else rest), 1)
    if train > rest:
        wanted = ", ".join(f"{name} {size:,}" for name, size in {TRAIN: train, **held}.items())
        raise SplitError(
            f"the parts need at least {counted(train + rows - rest, 'row')} ({wanted}), but there "
            + ("is 1" if rows == 1 else f"are {rows:,}"),
            "ask for fewer or smaller parts",
        )
    if folds > train:
        raise SplitError(
            f"{folds:,} folds need at least {folds:,} rows in train, but it has {train:,}",
            f"use {option('folds', train)} or fewer" if train > 1 else f"leave out {option('folds')}",
        )
    if rest > train:
        held[UNUSED] = rest - train
    return Layout(tuple(held), (*held.values(), *even_sizes(train, folds or 1)), folds)


def rows_of_train(size: Size, rows: int) -> int:
    """Return the rows that train's size asks for. It rounds down, since the held-out parts round up."""
    return math.floor(size * rows) if isinstance(size, Fraction) else size


def rows_of(size: Size, rows: int) -> int:
    """Return the rows that a size asks for, rounding a share up."""
    return -(-size.numerator * rows // size.denominator) if isinstance(size, Fraction) else size
