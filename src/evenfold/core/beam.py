"""Take some units out and deal them again, the largest first, following many deals at once.

A partial deal is judged by the error to expect once the units still to come have had their chance to repair it. No
inexact matrix product is used, so the floats round alike on every processor.
"""

import numpy as np
from numpy.typing import NDArray

from evenfold.core.arrays import FloatArray, IntArray, run_starts
from evenfold.core.standing import Standing

_SIZE_WEIGHT = 0.3  # Of the error in size, against that of one label.
_UNREPAIRED = 0.3  # The part of the coming units' variance that choosing their cells will not cancel.


def redeal(standing: Standing, units: IntArray, width: int) -> None:
    """Move `units` to the best of the `width` deals that last to the end."""
    units = units[(-standing.norms[units]).argsort(kind="stable")]
    rows, features = standing.rows(units)
    homes, each_cell = standing.cells[units], np.arange(len(standing.weights))[:, None]
    without = standing.excess[:, features] - (homes == each_cell).astype(float) @ rows
    needs = np.maximum(-without[:, :1], 0) + standing.scale[0]
    shares = needs / sum(needs[:, 0].tolist())
    stretch = standing.stretch[:, None] * np.append(_SIZE_WEIGHT, np.ones(rows.shape[1] - 1))

    def single(table: FloatArray) -> NDArray[np.float32]:
        """Add a last axis, for the deals. Single precision is twice as fast, and enough to rank them."""
        return table.astype(np.float32)[..., None]

    def still_to_come(table: FloatArray) -> FloatArray:
        return (table[::-1].cumsum(axis=0)[::-1] - table)[:, None] * shares

    deals, added = single(without * stretch), single(rows[:, None] * stretch)
    expected = single(still_to_come(rows) * stretch)
    noise = single((_UNREPAIRED * still_to_come(rows * rows) + standing.scale[features] ** 2 / 10) * stretch * stretch)
    room, history = (homes == each_cell).sum(axis=1, keepdims=True), []
    for step in range(len(units)):
        # Early on, a cell that is merely too full or too empty is easily put right; a wrong mix is not.
        forgiven = np.float32((1 - step / len(units)) / _SIZE_WEIGHT)
        before, change = deals + expected[step], added[step].copy()
        for table in (before, change):
            table[:, 1:] -= table[:, :1] * forgiven
        stays, takes = (np.sqrt(errors * errors + noise[step]).sum(axis=1) for errors in (before, before + change))
        costs = takes - stays + stays.sum(axis=0)
        if not standing.goal.grouped:
            costs[room == 0] = np.inf
        cells, parents = np.divmod(_least(costs.reshape(-1), width), deals.shape[2])
        chosen = cells == each_cell
        deals = deals.take(parents, axis=2) + chosen[:, None] * added[step]
        room = room.take(parents, axis=1) - chosen
        history.append((cells, parents))

    best = standing.best_of(np.rint(deals / stretch[:, :, None]), features)
    for unit, (cells, parents) in zip(units[::-1].tolist(), reversed(history), strict=True):
        if cells[best] != standing.cells[unit]:
            standing.move(unit, cells[best])
        best = parents[best]


def _least(costs: FloatArray, count: int) -> IntArray:
    """Return the places of the least finite costs. Equal costs are mirror images, so only the first is kept."""
    words = np.abs(costs).view(np.uint32).astype(np.uint64) << 32 | np.arange(len(costs), dtype=np.uint64)
    words.sort()
    places = (words[run_starts(words >> 32)][:count] & 0xFFFFFFFF).astype(np.intp)
    return places[np.isfinite(costs[places])]
