"""Ties between pairs of rows. Unlike a group, they may be cut by leaving rows out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from evenfold.core.arrays import BoolArray, IntArray, NumberArray, renumber, run_starts, sort_in_place
from evenfold.core.units import number_units
from evenfold.errors import SplitError, option
from evenfold.ties.base import Sets, components

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NONE = -1
MOST_PAIRS = 20_000_000  # Cutting this many takes about a gigabyte.
_HOPELESS_PAIRS = 200_000_000  # So many leave little to split, and going on would take minutes.

Edges = tuple[IntArray, IntArray]


@dataclass(frozen=True)
class Tie:
    """Rows with one node are tied: they are equal, or lie in one block."""

    kind: str
    name: str  # The columns that were read.
    reading: str  # A sentence that says how they were read.
    relation: str  # Completes "this row is ... that row".
    nodes: IntArray  # For each row; NONE where it has no value.

    def sets(self) -> Sets:
        rows = (self.nodes != NONE).nonzero()[0]
        return Sets(self.kind, f"`{self.name}`", rows, renumber(self.nodes[rows])[0] if len(rows) else rows)

    def twins(self, among: BoolArray) -> IntArray:
        """Return, for every row, a row of `among` that it is tied to, or NONE."""
        return self._members(among)[self.nodes]

    def _members(self, among: BoolArray) -> IntArray:
        """Return one row of `among` for each node. A last entry, always NONE, answers for the rows with no node."""
        found = np.full(int(self.nodes.max(initial=NONE)) + 2, NONE)
        rows = (among & (self.nodes != NONE)).nonzero()[0][::-1]
        found[self.nodes[rows]] = rows
        return found


@dataclass(frozen=True)
class Likeness(Tie):
    """The rows of node `first[i]` are also tied to those of node `second[i]`."""

    first: IntArray
    second: IntArray

    def edges(self) -> Edges:
        """Return the pairs, with a row standing for each node."""
        members = self._members(np.ones(len(self.nodes), bool))
        return members[self.first], members[self.second]

    def twins(self, among: BoolArray) -> IntArray:
        members = self._members(among)
        found = members.copy()
        for here, there in ((self.first, self.second), (self.second, self.first)):
            reached = (members[there] != NONE) & (found[here] == NONE)
            found[here[reached]] = members[there[reached]]
        return found[self.nodes]


def equal_rows(matrix: "NumberArray | csr_array", present: BoolArray) -> tuple[IntArray, IntArray]:
    """Give the equal rows of a matrix one node. Return each row's node, and one row of each node."""
    rows = present.nonzero()[0]
    if isinstance(matrix, np.ndarray):
        contents = (matrix[row].tobytes() for row in rows.tolist())
    else:
        entries = map(slice, matrix.indptr[rows].tolist(), matrix.indptr[rows + 1].tolist())
        contents = (matrix.indices[some].tobytes() + matrix.data[some].tobytes() for some in entries)
    return nodes_of(np.fromiter(map(xxhash.xxh3_64_intdigest, contents), np.uint64, len(rows)), present)


def nodes_of(digests: IntArray, present: BoolArray) -> tuple[IntArray, IntArray]:
    """Number the digests of the `present` rows in order. Return each row's node, and one row of each node."""
    nodes, rows = np.full(len(present), NONE), present.nonzero()[0]
    nodes[rows], kinds = number_units(digests)
    examples = np.empty(len(kinds), np.intp)
    examples[nodes[rows]] = rows
    return nodes, examples


def pieces(count: int, first: IntArray, second: IntArray) -> IntArray:
    """Number the connected components of `count` nodes, in the order of their lowest nodes."""
    found, labels = components(count, [(first, second)])
    lowest = np.full(found, count)
    np.minimum.at(lowest, labels, np.arange(count))
    return lowest.argsort().argsort()[labels]


def joined(batches: Iterable[Edges]) -> Edges:
    """Return batches of edges as one."""
    empty = np.empty(0, np.int32)
    firsts, seconds = zip((empty, empty), *batches, strict=True)
    return np.concatenate(firsts, dtype=np.int32), np.concatenate(seconds, dtype=np.int32)


def distinct(first: IntArray, second: IntArray) -> Edges:
    """Return each edge once, in order, with its lower node first, and none from a node to itself."""
    keys = (np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second))[first != second]
    keys = keys[run_starts(sort_in_place(keys))]
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


class Chains:
    """Nodes that are joined for good, because listing their pairs would take too much memory."""

    def __init__(self, count: int) -> None:
        self.of_node = np.arange(count)

    def join(self, first: IntArray, second: IntArray) -> None:
        first, second = self.of_node[first], self.of_node[second]
        if (apart := first != second).any():
            self.of_node = pieces(len(self.of_node), first[apart], second[apart])[self.of_node]


def collect(
    nodes: IntArray, batches: Iterable[Edges], chains: Chains | None = None
) -> tuple[IntArray, IntArray, IntArray]:
    """Return the rows' nodes and the edges between them.

    Past MOST_PAIRS, each chain of edges becomes one node. No tie is lost, but the chains can no longer be cut.
    """
    chains = chains or Chains(int(nodes.max(initial=NONE)) + 1)
    held, total = [], 0
    for first, second in batches:
        total += len(first)
        held.append((first.astype(np.int32), second.astype(np.int32)))
        if total > _HOPELESS_PAIRS:
            raise SplitError(
                f"more than {_HOPELESS_PAIRS:,} pairs of rows are tied",
                f"raise {option('threshold')}, or thin out the near copies first",
            )
        if total > MOST_PAIRS:
            chains.join(*joined(held))
            held = []
    first, second = joined(held)
    return np.append(chains.of_node, NONE)[nodes], *distinct(chains.of_node[first], chains.of_node[second])
