"""The cheapest table with given margins: a minimum-cost flow, by successive shortest paths among its columns."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from evenfold.core.arrays import IntArray

WALL = 1 << 50  # The price of a count beyond its rounding.
_NEVER = 1 << 60
_BEFORE_AND_AFTER = np.array([-1, 0])[:, None, None]


def settle(
    table: IntArray,
    floor: IntArray,
    goals: IntArray,
    in_train: IntArray,
    prices: Callable[[IntArray], IntArray],
    stop_at_walls: bool,
) -> IntArray:
    """Move counts within rows, never below `floor`, until the columns sum to `goals` at the least cost.

    `prices` gives the cost of one more in each entry, with a last column for the row's sum over `in_train` columns.
    """
    if not len(table):
        return table
    width = len(goals)
    crossing = in_train - in_train[:, None]
    enters, leaves = crossing > 0, crossing < 0

    def move_costs() -> IntArray:
        """Return, for each row, the cost of moving one from column a to column b."""
        refund, price = prices(np.concatenate([table, (table @ in_train)[:, None]], axis=1) + _BEFORE_AND_AFTER)
        leave = np.where(table > floor, -refund[:, :-1], _NEVER)
        train = enters * price[:, -1, None, None] - leaves * refund[:, -1, None, None]
        return leave[:, :, None] + price[:, None, :-1] + train

    # Shortest paths are only right once no row gains from a move of its own.
    while (costs := move_costs()).min() < 0:
        flat = costs.reshape(len(table), -1)
        rows = (flat.min(axis=1) < 0).nonzero()[0]
        source, target = np.divmod(flat[rows].argmin(axis=1), width)
        table[rows, source] -= 1
        table[rows, target] += 1

    excess = (table.sum(axis=0) - goals).tolist()
    while any(excess):
        cheapest = costs.min(axis=0).tolist()
        path, cost = _shortest_path(cheapest, excess)
        if cost > (WALL if stop_at_walls else _NEVER) // 2:
            break
        # Rows that tie move together. On a path with the fewest steps, no row ties on two of them.
        movers = [(costs[:, a, b] == cheapest[a][b]).nonzero()[0] for a, b in pairwise(path)]
        amount = min(excess[path[0]], -excess[path[-1]], *map(len, movers))
        for (a, b), rows in zip(pairwise(path), movers, strict=True):
            table[rows[:amount], a] -= 1
            table[rows[:amount], b] += 1
        excess[path[0]] -= amount
        excess[path[-1]] += amount
        if any(excess):
            costs = move_costs()
    return table


def _shortest_path(costs: list[list[int]], excess: list[int]) -> tuple[list[int], int]:
    """Return the cheapest path from a column with too many to one with too few, and of those the shortest."""
    best = {column: (0, [column]) for column, extra in enumerate(excess) if extra > 0}
    frontier = dict(best)
    while frontier:
        reached: dict[int, tuple[int, list[int]]] = {}
        for a, (cost, path) in frontier.items():
            for b, step in enumerate(costs[a]):
                if b not in best or cost + step < best[b][0]:
                    best[b] = reached[b] = (cost + step, [*path, b])
        frontier = reached
    cost, path = min((best[column] for column, extra in enumerate(excess) if extra < 0), key=lambda end: end[0])
    return path, cost
