"""Grouped hold-outs that differ from one another.

A few groups have only one most even deal, so draw after draw would test the same few sets of them. A draw that repeats
an earlier one is therefore made again, with some groups kept in train so that the rest pair off in another way.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, look_up
from evenfold.core.ranks import permutation, subseed
from evenfold.core.units import count_labels
from evenfold.model_selection.encoding import Groups, Target
from evenfold.options import TOLERANCE
from evenfold.schemes.placing import place

_TEST = 0  # The first cell of a layout.
_MOST_KEPT = 3  # Groups. Each try costs a search, and with more kept the rest no longer resemble the whole.


def varied_cells(target: Target, groups: Groups, seeds: Iterator[int]) -> Iterator[tuple[IntArray, int]]:
    """Yield a cell for each row under each seed, and that seed."""
    seen: set[bytes] = set()
    for seed in seeds:
        cells = target.cells(seed)
        if _tested(cells, groups) in seen:
            others = (other for other in _other_draws(target, groups, seed) if _tested(other, groups) not in seen)
            cells = next((other for other in others if _is_as_good(other, cells, target)), cells)
        seen.add(_tested(cells, groups))
        yield cells, seed


def _tested(cells: IntArray, groups: Groups) -> bytes:
    marks = np.zeros(len(groups), bool)
    marks[groups.codes[cells == _TEST]] = True
    return np.packbits(marks).tobytes()


def _other_draws(target: Target, groups: Groups, seed: int) -> Iterator[IntArray]:
    for kept in range(1, min(_MOST_KEPT, len(groups) - len(target.layout.sizes)) + 1):
        again = subseed(seed, kept)
        free = look_up(permutation(len(groups), again) >= kept, groups.codes)
        if np.count_nonzero(~free) < target.layout.sizes[-1]:
            yield _draw_among(free, target, groups, subseed(again, kept))


def _draw_among(free: BoolArray, target: Target, groups: Groups, seed: int) -> IntArray:
    *held, train = target.layout.sizes
    layout = replace(target.layout, sizes=(*held, train - int(np.count_nonzero(~free))))
    labels = [strata.labels.among(free) for strata in target.strata]
    cells = np.full(len(free), layout.first_train, np.int8)
    cells[free] = place(groups.units(seed).among(free), labels, layout, seed, TOLERANCE).cells
    return cells


def _is_as_good(cells: IntArray, first: IntArray, target: Target) -> bool:
    """Say whether a draw keeps what comes before variety: the sizes, and each class in the parts that had it."""
    classes = [strata.labels for strata in target.strata if not strata.labels.ordered]
    wanted = np.array(target.layout.sizes)
    new, old = (count_labels(classes, each, len(wanted)) for each in (cells, first))
    allowed = np.maximum(np.abs(old[0] - wanted), TOLERANCE * wanted)
    return bool((np.abs(new[0] - wanted) <= allowed).all() and (new[old > 0] > 0).all())
