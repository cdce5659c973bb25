"""Rows that lie in one block of the map, or within a buffer of each other."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import THREADS, BoolArray, FloatArray, IntArray, by_slices, renumber
from evenfold.errors import SplitError, counted, option
from evenfold.ties.matrices import as_matrix
from evenfold.ties.pairs import NONE, Tie
from evenfold.values.column import Column

EARTH_RADIUS = 6_371_000.0  # Metres.
_DEGREE = math.pi * EARTH_RADIUS / 180
_METRES = {"m": 1.0, "km": 1000.0, "mi": 1609.344, "nmi": 1852.0, "ft": 0.3048}
_LONGITUDE = re.compile(r"longitud|(?<![a-z])(lon|long|lng)(?![a-z])|经度")
_LATITUDE = re.compile(r"latitud|(?<![a-z])lat(?![a-z])|纬度")
_MOST_BLOCKS_ACROSS = 1 << 30  # A block's row and column must fit one 64-bit number.
# A default block is the largest that leaves this many blocks, none of which holds more than this share of the rows.
_ENOUGH_BLOCKS, _LARGEST_SHARE = 100, 0.1
_SITES_IN_BLOCK = 5  # Small tables get fewer blocks, since blocks of one site would be a random split.
# A buffer eats the rim of each block, so a default block stays this many buffers wide if it leaves this many blocks.
_BUFFERS_ACROSS, _FEWEST_BLOCKS = 5, 25

LengthLike = float | str


@dataclass(frozen=True)
class Length:
    size: float  # In metres on the globe, and otherwise in the columns' own unit.
    on_globe: bool
    text: str

    @classmethod
    def of(cls, name: str, given: LengthLike) -> "Length":
        text = str(given).strip()
        match = re.fullmatch(r"(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+) ?([a-z]*)", text.lower())
        if not match or match[2] not in ("", *_METRES) or not 0 < float(match[1]) < math.inf:
            raise SplitError(
                f"{option(name, given)} is not a length above 0",
                f"write one such as `50km` (in {', '.join(_METRES)}) for the globe, or a plain number for a plane",
            )
        return cls(float(match[1]) * _METRES.get(match[2], 1), bool(match[2]), text.removesuffix(".0"))


@dataclass(frozen=True)
class Points:
    """The rows that have a place. On the globe, x and y are longitude and latitude in degrees."""

    name: str
    present: BoolArray  # For every row.
    x: FloatArray
    y: FloatArray
    on_globe: bool

    @classmethod
    def of(cls, columns: Sequence[Column], lengths: Sequence[Length] = ()) -> "Points":
        """Read two columns. The lengths say whether they are on the globe, or else their names and values do."""
        if len({length.on_globe for length in lengths}) > 1:
            raise SplitError(
                f"only one of {option('block')} and {option('buffer')} has a unit",
                "give both a unit for longitude and latitude, or neither for a plane",
            )
        x, y = _coordinates(columns)
        if not (present := np.isfinite(x) & np.isfinite(y)).any():
            raise SplitError(f"no row has a value in both columns of {option('place')}", "check the columns' names")
        if not present.all():
            x, y = x[present], y[present]
        names = [re.sub("(?<=[a-z])(?=[A-Z])", "_", column.name).lower() for column in (columns[0], columns[-1])]
        named = bool(_LONGITUDE.search(names[0]) and _LATITUDE.search(names[1]))
        swapped = not named and bool(_LATITUDE.search(names[0]) and _LONGITUDE.search(names[1]))
        in_range = max(-x.min(), x.max()) <= 360 and max(-y.min(), y.max()) <= 90
        on_globe = lengths[0].on_globe if lengths else swapped or (named and bool(in_range))
        if on_globe and swapped and len(columns) == 2:
            raise SplitError(
                f"{option('place')} takes the longitude first, but `{columns[0].name}` is a latitude",
                f"give `{columns[1].name}`, and then `{columns[0].name}`",
            )
        if on_globe and not in_range:
            row = int(present.nonzero()[0][((np.abs(x) > 360) | (np.abs(y) > 90)).argmax()])
            raise SplitError(
                f"{option('place')} in {columns[0].locate(row)} is no longitude and latitude in degrees",
                "give the longitude first; for projected coordinates, give lengths as plain numbers in their unit",
            )
        return cls(", ".join(column.name for column in columns), present, x, y, on_globe)

    @property
    def reading(self) -> str:
        kind = "longitude and latitude" if self.on_globe else "x and y on a plane"
        return f"`{self.name}` was read as {kind}"

    def blocks(self, side: float) -> IntArray:
        """Return a number for each point's block. The grid is fixed, so other points have no say in it."""
        extent = 360 * _DEGREE if self.on_globe else max(np.abs(self.x).max(), np.abs(self.y).max())
        if extent / side >= _MOST_BLOCKS_ACROSS:
            raise SplitError(f"{option('block')} is too small for these coordinates", "give a larger one")
        keys = np.empty(len(self.x), np.int64)

        def number(rows: slice) -> None:
            across, up = (_on_globe if self.on_globe else _on_plane)(self.x[rows], self.y[rows], side)
            keys[rows] = up.astype(np.int64) * (2 * math.ceil(extent / side) + 2) + across.astype(np.int64)

        by_slices(number, len(keys))
        return renumber(keys)[0]

    def positions(self) -> FloatArray:
        """Return coordinates in which nearer points are always nearer in a straight line."""
        if not self.on_globe:
            return np.column_stack([self.x, self.y])
        east, north = np.radians(self.x), np.radians(self.y)
        ring = np.cos(north)
        return EARTH_RADIUS * np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])

    def for_rows(self, numbers: IntArray) -> IntArray:
        """Spread one number for each point over the rows."""
        if len(numbers) == len(self.present):
            return numbers
        found = np.full(len(self.present), NONE)
        found[self.present] = numbers
        return found


def _coordinates(columns: Sequence[Column]) -> list[FloatArray]:
    found: list[FloatArray] = []
    for column in columns:
        if not isinstance(matrix := as_matrix(column, blank=np.nan), np.ndarray):
            raise SplitError(f"`{column.name}` does not hold numbers", f"give {option('place')} decimal coordinates")
        found += list(matrix.astype(np.float64, copy=False).T)
    if len(found) != 2:
        raise SplitError(
            f"{option('place')} takes two columns, not {len(found):,}", "give x or longitude, and then y or latitude"
        )
    return found


def _on_plane(x: FloatArray, y: FloatArray, side: float) -> tuple[FloatArray, FloatArray]:
    return np.floor(x / side), np.floor(y / side)


def _on_globe(x: FloatArray, y: FloatArray, side: float) -> tuple[FloatArray, FloatArray]:
    """Cut the globe into bands of latitude, and each band into as many blocks as fit around its middle."""
    bands = max(round(180 * _DEGREE / side), 1)
    up = np.minimum(np.floor((y + 90) / 180 * bands), bands - 1)
    low = int(up.min())
    if up.max() - low < len(up):
        around = _blocks_around(np.arange(low, up.max() + 1), bands)[up.astype(np.intp) - low]
    else:
        around = _blocks_around(up, bands)
    turns = (x + 180) / 360
    across = np.floor((turns - np.floor(turns)) * around)
    return np.where(np.abs(y) == 90, 0, across), up  # A pole is one point, whatever its longitude.


def _blocks_around(up: FloatArray, bands: int) -> FloatArray:
    # At 60 degrees the count can be a whole number, so the nudge keeps a sine's last bit from deciding it.
    return np.maximum(np.floor(2 * bands * np.sin(np.pi * (up + 0.5) / bands) + 0.5001), 1)


@dataclass(frozen=True)
class Buffer(Tie):
    """Rows within a distance of each other. There may be billions of such pairs, so they are never listed."""

    positions: FloatArray  # For each node.
    reach: float

    def twins(self, among: BoolArray) -> IntArray:
        from scipy.spatial import cKDTree

        found = self._members(among)
        inside, outside = (found[:-1] != NONE).nonzero()[0], (found[:-1] == NONE).nonzero()[0]
        if len(inside):
            tree = cKDTree(self.positions[inside], balanced_tree=False)
            nearest = tree.query(self.positions[outside], distance_upper_bound=self.reach, workers=THREADS)[1]
            found[outside] = np.append(found[inside], NONE)[nearest]
        return found[self.nodes]


def block_tie(points: Points, block: Length) -> Tie:
    blocks = points.blocks(block.size)
    reading = f"{points.reading}: {counted(int(blocks.max()) + 1, 'block')} of side {block.text} stay whole."
    return Tie("block", points.name, reading, "in one block with", points.for_rows(blocks))


def buffer_tie(points: Points, buffer: Length) -> Buffer:
    # Equal points become one node, since a tree cannot divide them. The order also keeps neighbours near in memory.
    _, examples, nodes = np.unique(points.x + 1j * points.y, return_index=True, return_inverse=True)
    chord = 2 * EARTH_RADIUS * math.sin(min(buffer.size / (2 * EARTH_RADIUS), math.pi / 2))
    reach = (chord if points.on_globe else buffer.size) * (1 + 1e-9)  # A row just at that distance is within it.
    reading = f"No row is fitted within {buffer.text} of a tested row."
    relation = f"within {buffer.text} of"
    return Buffer("buffer", points.name, reading, relation, points.for_rows(nodes), points.positions()[examples], reach)


def default_block(points: Points, buffer: Length | None) -> LengthLike:
    """Return the largest round side that leaves enough blocks to fill and to balance the parts."""
    extent = max(np.ptp(points.x), np.ptp(points.y)) * (_DEGREE if points.on_globe else 1)
    sites = np.unique(points.x + 1j * points.y, return_counts=True)[1]
    enough, largest = min(_ENOUGH_BLOCKS, len(sites) // _SITES_IN_BLOCK), _LARGEST_SHARE * len(points.x) + sites.max()
    top = len(f"{extent:.0f}") if extent >= 1 else int(f"{extent:e}".partition("e")[2]) + 1
    sides = [float(f"{digit}e{power}") for power in range(top - 1, top - 7, -1) for digit in (5, 2, 1)]
    sides = [side for side in sides if side >= 1 or not points.on_globe] or [1.0]
    for side, smaller in zip(sides, [*sides[1:], 0], strict=True):
        sizes = np.bincount(points.blocks(side))
        if len(sizes) >= enough and sizes.max() <= largest:
            break
        if buffer and smaller < _BUFFERS_ACROSS * buffer.size and len(sizes) >= _FEWEST_BLOCKS:
            break
    if not points.on_globe:
        return side
    return f"{side / 1000:g}km" if side >= 1000 else f"{side:g}m"
