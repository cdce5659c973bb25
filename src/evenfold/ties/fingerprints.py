"""Bit fingerprints, such as those of molecules, that share most of their set bits."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from evenfold.core.arrays import IntArray
from evenfold.errors import counted
from evenfold.progress import stage
from evenfold.ties.overlaps import SLACK, overlapping_rows
from evenfold.ties.pairs import NONE, Edges, Likeness, collect, equal_rows
from evenfold.ties.products import high_products, refuse_too_many
from evenfold.values.column import Column

THRESHOLD = 0.7
_WIDEST_DENSE = 4096  # Wider sparse matrices are compared as sets, without being filled in.
_MOST_BITS = 500_000_000  # Each takes eight bytes in the matrix product.


def fingerprint_pairs(column: Column, threshold: float | None = None) -> Likeness:
    """Tie the rows of a matrix of bits whose Tanimoto similarity is at least `threshold`."""
    threshold = THRESHOLD if threshold is None else threshold
    bits = column.values.astype(bool)
    with stage("comparing fingerprints") as advance:
        if issparse(bits) and bits.shape[1] > _WIDEST_DENSE:
            linked = overlapping_rows(csr_array(bits), threshold, advance)
        else:
            linked = collect(*_search(bits.toarray() if issparse(bits) else bits, threshold - SLACK, advance))
    reading = (
        f"`{column.name}` was read as fingerprints of {counted(bits.shape[1], 'bit')}: "
        f"rows are tied at a Tanimoto similarity of {threshold:g}."
    )
    return Likeness("fingerprints", column.name, reading, "similar to", *linked)


def _search(
    bits: NDArray[np.bool_], share: float, advance: Callable[[float], None]
) -> tuple[IntArray, Iterator[Edges]]:
    packed = np.packbits(bits, axis=1)
    counts = np.bitwise_count(packed).sum(axis=1, dtype=np.int64)
    nodes, examples = equal_rows(packed, counts > 0)
    refuse_too_many(len(examples), "distinct fingerprints", _MOST_BITS // max(bits.shape[1], 1024))
    by_count = counts[examples].argsort(kind="stable")
    examples, nodes = examples[by_count], np.append(by_count.argsort(), NONE)[nodes]
    counts = counts[examples]
    # Two rows are tied when their common bits reach the sum of their dues. Two more columns take those dues
    # off each product. They are rounded down to whole numbers, which keeps the product exact.
    dues = np.floor(counts * (share / (1 + share)))
    left, right = np.ones((2, len(examples), bits.shape[1] + 2), np.float32)
    left[:, :-2] = right[:, :-2] = bits[examples]
    left[:, -2] = right[:, -1] = -dues

    def pairs() -> Iterator[Edges]:
        for found in high_products(left, right, 0, advance, reach=counts.searchsorted(counts / share, "right")):
            common = found.products + dues[found.first] + dues[found.second]
            tied = common >= share * (counts[found.first] + counts[found.second] - common)
            yield found.first[tied], found.second[tied]

    return nodes, pairs()
