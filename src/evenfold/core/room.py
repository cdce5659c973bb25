"""Where single rows will fill the cells up afterwards, the larger units need only leave room for them."""

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.core.goal import Goal
from evenfold.core.units import Holdings


def make_room(holdings: Holdings, cells: IntArray, state: IntArray, goal: Goal, seed: int) -> tuple[IntArray, IntArray]:
    """Move units out of the cells that have more rows, or more of a class, than they may end with.

    It takes and returns what `search` does. Units come in order of rank, so which of them move is random.
    """
    cells, counts = cells.copy(), state[0].copy()
    limits = np.where(goal.classes, np.ceil(goal.targets), np.inf)
    if not len(holdings):
        return cells, counts
    crowded = (counts > limits)[cells.repeat(holdings.lengths), holdings.features]
    for unit in np.logical_or.reduceat(crowded, holdings.starts[:-1]).nonzero()[0].tolist():
        entries = slice(*holdings.starts[unit : unit + 2])
        features, held, home = holdings.features[entries], holdings.counts[entries], cells[unit]
        counts[home, features] -= held
        room = np.maximum(limits[:, features] - counts[:, features], 0)
        overflow = np.maximum(held - room, 0).sum(axis=1)
        if overflow.min() < overflow[home]:
            cells[unit] = np.where(overflow == overflow.min(), room[:, 0], -1).argmax()
        counts[cells[unit], features] += held
    return cells, counts
