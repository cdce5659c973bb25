"""What the schemes ask of a table. The answers are counts, so they may come from memory or from a cluster."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Protocol

from evenfold.core.arrays import IntArray
from evenfold.core.goal import Goal
from evenfold.core.sizes import Layout
from evenfold.options import Options
from evenfold.values.strata import Strata

COPIES = "keeping copies together"  # As one of `Rows.joiners`.


@dataclass(frozen=True)
class Census:
    """Facts about a table's ids and ties, from which notes are worded. Columns are given by name."""

    missing: Mapping[str, int] = field(default_factory=dict)  # Rows with no id.
    spelled_na: Mapping[str, int] = field(default_factory=dict)  # Rows whose id is `NA`.
    twins: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Two spellings that were taken for one id.
    repeated_key: tuple[str, int] | None = None  # With its number of different values.
    crossing_field: str | None = None  # One column of a compound group, whose own values are in several cells.
    hidden_group: str | None = None  # A column that was not named, and looks like an entity.
    copies: int = 0  # Rows that repeat an earlier one.
    copy_sets: int = 0
    parted_copies: int = 0  # Rows that the stable hash has put elsewhere than their copy.
    locked_apart: int = 0  # Tied rows that the lock holds in several cells.
    largest_unit: int = 0  # Set if links or other ties merged units.
    more: Sequence[str] = ()  # Notes that others have worded.


@dataclass(frozen=True)
class Placed:
    layout: Layout  # The sizes that were aimed at.
    counts: IntArray  # Features by cells. Feature 0 is the number of rows, and the columns' labels follow.
    goal: Goal | None = None  # Set if one search dealt all of the rows.


@dataclass(frozen=True)
class Recalled:
    """How a table met its lock."""

    kept: int
    absent: int
    started: bool


class Rows(Protocol):
    """A table with its ties found and, if it has a lock, that lock open. Steps are taken in the order below."""

    @property
    def options(self) -> Options:
        """The user's, completed by the lock."""

    @property
    def count(self) -> int: ...

    @property
    def noun(self) -> str: ...

    @property
    def unit_count(self) -> int:
        """Copies that single rows can make up for are not counted as one."""

    @property
    def id_name(self) -> str:
        """The group, or else the key."""

    @property
    def joiners(self) -> Sequence[str]:
        """What ties rows beside that id, as a message names it."""

    def settle(self, layout: Layout) -> Mapping[str, int]:
        """Apply the lock and the pins. Return the rows that they put in each held-out part, or leave unused."""

    def strata(self, fineness: Callable[[int], int]) -> list[Strata]:
        """Read the columns to balance. Given how many they are, `fineness` says how finely to cut numbers."""

    def place(self, layout: Layout, full: Sequence[str]) -> Placed:
        """Deal the other rows, but none to the `full` parts, and record them in the lock."""

    def recalled(self) -> Recalled | None: ...

    def place_by_hash(self, shares: Mapping[str, Fraction]) -> Sequence[int]:
        """Give each row the cell of its id's hash, in place of all steps above. Return the rows in each cell."""

    def ids_by_cell(self, cell_count: int) -> Sequence[int]: ...

    def clumps(self) -> tuple[int, int]:
        """Return the number of different ids, and the rows of the commonest."""

    def fold_by_column(self, layout: Layout) -> Placed:
        """Divide train into a fold for each value of the column that `folds` names."""

    def holder(self, feature: int) -> tuple[str, int] | None:
        """Return the id of the unit that holds most of a feature, and how many rows of it."""

    def census(self) -> Census: ...
