"""Units: the rows that ties hold together. Each unit has a rank, which all of its rows share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.core.ranks import mix, position_ranks
from evenfold.core.units import number_units
from evenfold.ties.base import Sets, Ties, components
from evenfold.ties.ids import Identity

LONE = 0x5851F42D4C957F2D  # Sets a key's hash apart from that of a group with the same text.


@dataclass(frozen=True)
class Units:
    """`of_row` numbers the units in order of rank; it is None when each row stands alone."""

    row_ranks: IntArray
    of_row: IntArray | None = None
    ranks: IntArray | None = None

    @classmethod
    def of_ranks(cls, row_ranks: IntArray) -> "Units":
        """Make one unit of the rows of each rank."""
        of_row, ranks = number_units(row_ranks)
        return cls(row_ranks) if len(ranks) == len(row_ranks) else cls(row_ranks, of_row, ranks)

    def __len__(self) -> int:
        return len(self.row_ranks if self.ranks is None else self.ranks)

    def numbered(self) -> tuple[IntArray, IntArray]:
        """Return each row's unit, and each unit's rank."""
        return number_units(self.row_ranks) if self.of_row is None or self.ranks is None else (self.of_row, self.ranks)

    def joined(self, ties: Sequence[Ties]) -> "Units":
        """Merge the units that these ties connect."""
        if not ties:
            return self
        of_row, ranks = self.numbered()
        count, component = components(len(ranks), [(of_row[a], of_row[b]) for a, b in (each.edges() for each in ties)])
        if count == len(ranks):
            return self
        return Units.of_ranks(joint_ranks(ranks, component)[component][of_row])

    def among(self, chosen: BoolArray) -> "Units":
        """Return the units of some rows."""
        return Units(self.row_ranks[chosen]) if self.of_row is None else Units.of_ranks(self.row_ranks[chosen])

    def reranked(self, seed: int) -> "Units":
        """Return the same units in another random order."""
        ranks = mix(widened(self.row_ranks) ^ seed)
        return Units(ranks) if self.of_row is None else Units.of_ranks(ranks)

    @property
    def ties(self) -> Sets | None:
        """The units as ties, or None if each row stands alone."""
        return None if self.of_row is None else Sets("unit", "a unit", np.arange(len(self.of_row)), self.of_row)


def joint_ranks(ranks: IntArray, sets: IntArray) -> IntArray:
    """Return one rank for each set, given the ranks of its members."""
    sizes = np.bincount(sets)
    least = np.full(len(sizes), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, sets, widened(ranks))
    # The least of many ranks is small, which would send large units to test; mixing makes it uniform again.
    return np.where(sizes > 1, mix(least), least)


def widened(ranks: IntArray) -> IntArray:
    """Return 32-bit ranks as 64-bit ones in the same order."""
    return ranks if ranks.itemsize == 8 else ranks.astype(np.uint64) * 0x100000001


def own_ranks(rows: int, ids: Mapping[str, Identity], seed: int) -> IntArray:
    """Rank each row by the first id that it has, or else by its position."""
    first, *others = ids.values()
    ranks, lacking = first.hashes, first.present is not None and ~first.present
    for place, identity in enumerate(others):
        if np.any(lacking):
            ranks = np.where(lacking, identity.hashes ^ (LONE + place), ranks)
            lacking = identity.present is not None and lacking & ~identity.present
    return np.where(lacking, widened(position_ranks(rows, seed)), ranks) if np.any(lacking) else ranks


def find_units(rows: int, ids: Mapping[str, Identity], seed: int, twins: bool = True) -> Units:
    """Join the rows that share a group, a key or a link; with `twins`, however it is spelled."""
    if not ids:
        return Units(position_ranks(rows, seed))
    ranks, (first, *others) = own_ranks(rows, ids, seed), ids.values()
    if first.role == "key" and not first.repeats:
        units = Units(ranks)
    elif first.present is None and len(first.numbered[1]) < rows:
        units = Units(ranks, *first.numbered)
    else:
        units = Units.of_ranks(ranks)
    respelled = [identity.twins for identity in ids.values() if twins and identity.twins]
    return units.joined([*(identity.published_ties for identity in others if identity.repeats), *respelled])
