"""All the ties that may be cut, taken together: which rows to leave out so that none crosses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, renumber
from evenfold.ties.base import Sets, components
from evenfold.ties.pairs import NONE, Likeness, Tie, joined
from evenfold.ties.place import Buffer


@dataclass(frozen=True)
class Web:
    ties: Sequence[Tie]
    knots: IntArray  # For each row. The rows of a knot are equal, or share an id, and are left out together.
    first: IntArray  # Pairs of rows, each of which stands for its knot. A buffer's pairs are not among them.
    second: IntArray

    @classmethod
    def of(cls, rows: int, ties: Sequence[Tie], together: Sequence[Sets] = ()) -> "Web":
        """`together` holds more rows that are left out together or not at all."""
        equal = [tie.sets() for tie in ties if isinstance(tie, Likeness | Buffer)]
        edges = [sets.edges() for sets in (*together, *equal)]
        knots = components(rows, edges)[1] if edges else np.arange(rows)
        return cls(ties, knots, *joined(tie.edges() for tie in ties if isinstance(tie, Likeness)))

    def reached(self, among: BoolArray) -> BoolArray:
        """Mark the rows that are tied to any row of `among`."""
        return _reached(self.ties, among)

    def resembling(self, among: BoolArray) -> BoolArray:
        """Mark the rows that are tied to any row of `among` by more than a buffer."""
        return _reached([tie for tie in self.ties if not isinstance(tie, Buffer)], among)

    def reached_within(self, rows: BoolArray, among: BoolArray) -> BoolArray:
        """As `reached`, where `among` and the result cover only the marked `rows`."""
        marked = np.zeros(len(rows), bool)
        marked[rows] = among
        return self.reached(marked)[rows]

    def cut(self, parts: IntArray, fixed: BoolArray, favoured: BoolArray) -> BoolArray:
        """Mark the rows to leave out, so that no tie joins two parts.

        Args:
            parts: The number of each row's part, with the tested ones first; NONE for rows that are out already.
            fixed: Rows that must stay. No two of them in different parts are tied.
            favoured: Rows that give way only to each other and to fixed ones.
        """
        left, numbers = parts.copy(), np.unique(parts[parts != NONE]).tolist()

        def leave_out(rows: BoolArray) -> None:
            left[self._knotted(rows & (left != NONE)) & ~fixed] = NONE

        for stronger in (rows for rows in (fixed, self._knotted(favoured)) if rows.any()):
            for part in numbers:
                leave_out(self.reached(stronger & (left == part)) & (left != part) & ~stronger)
        for part in numbers[:-1]:
            leave_out(_reached([tie for tie in self.ties if isinstance(tie, Buffer)], left == part) & (left > part))
            leave_out(self._cover(left, part))
            if favoured.any():  # Equal rows, or those of a block, may have been bound for different parts.
                leave_out(self.reached(left == part) & (left > part))
        return left != parts

    def _knotted(self, rows: BoolArray) -> BoolArray:
        """Mark the whole knots of these rows."""
        hit = np.zeros(len(rows), bool)
        hit[self.knots[rows]] = True
        return hit[self.knots]

    def _cover(self, parts: IntArray, part: int) -> BoolArray:
        """Mark the fewest rows that hold an end of every pair between this part and the later ones."""
        of_knot = np.full(len(parts), NONE)
        np.maximum.at(of_knot, self.knots, parts)
        of_row = of_knot[self.knots]
        ours, theirs = of_row[self.first], of_row[self.second]
        forward, backward = (ours == part) & (theirs > part), (theirs == part) & (ours > part)
        tested = self.knots[np.append(self.first[forward], self.second[backward])]
        later = self.knots[np.append(self.second[forward], self.first[backward])]
        if not len(tested):
            return np.zeros(len(parts), bool)
        return np.isin(self.knots, lightest_cover(later, tested, np.bincount(self.knots[parts != NONE])))


def _reached(ties: Sequence[Tie], among: BoolArray) -> BoolArray:
    found = np.zeros(len(among), bool)
    for tie in ties:
        found |= tie.twins(among) != NONE
    return found


def lightest_cover(first: IntArray, second: IntArray, weights: IntArray) -> IntArray:
    """Return the lightest set of nodes that touches every edge from one side of a graph to the other.

    It is a minimum cut. Of the cuts that tie, the one nearest the source takes most from the `first` side, and is
    the same whichever maximum flow SciPy finds.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    codes, nodes, _ = renumber(np.append(first, second))
    source, sink, is_first = len(nodes), len(nodes) + 1, np.isin(nodes, first)
    inner = np.divmod(np.unique(codes[: len(first)].astype(np.int64) * source + codes[len(first) :]), source)
    tails = np.append(np.where(is_first, source, np.arange(source)), inner[0])
    heads = np.append(np.where(is_first, np.arange(source), sink), inner[1])
    room = np.append(weights[nodes], weights[nodes[inner[0]]] + 1)  # More than can ever flow along an edge.
    graph = csr_array((room.astype(np.int32), (tails.astype(np.int32), heads.astype(np.int32))), shape=(sink + 1,) * 2)
    residual = (graph - maximum_flow(graph, source, sink).flow) > 0
    reached = np.isin(np.arange(source), breadth_first_order(residual, source, return_predecessors=False))
    return nodes[reached != is_first]
