"""Move many groups at once. Among thousands of rare labels most groups share none, and so cannot interfere."""

import numpy as np

from evenfold.core.arrays import IntArray, spans
from evenfold.core.ranks import position_ranks
from evenfold.core.standing import ABSENT, Standing

_WORK, _FEWEST_ROUNDS, _MOST_ROUNDS = 36_000_000, 16, 400  # Holdings read in all rounds: about a second of work.
_OWED = 1 << 52  # A label that a cell lacks outweighs any change in error.


def sweep(standing: Standing, seed: int) -> None:
    """In each round every cell passes some units to another, and takes as many rows from a third."""
    holdings, count = standing.holdings, len(standing.weights)
    labelled = holdings.features > 0
    units, features = np.arange(len(holdings)).repeat(holdings.lengths)[labelled], holdings.features[labelled]
    values = (holdings.counts[labelled] * standing.scale[features]).astype(np.int64)
    weights, owed = standing.weights.astype(np.int64)[:, None], (standing.absence == ABSENT) * _OWED
    own = _sums(values * values, units, len(holdings))
    for turn in range(min(max(_WORK // max(len(features), 1), _FEWEST_ROUNDS), _MOST_ROUNDS)):
        homes = standing.cells
        goals = (homes + 1 + turn % (count - 1)) % count
        pulls = 2 * weights * standing.excess.astype(np.int64)
        here, there = (cells[units] * holdings.width + features for cells in (homes, goals))
        terms = values * (pulls.take(there) - pulls.take(here))
        terms += (owed * (standing.holders == 1)).take(here) - (owed * (standing.holders == 0)).take(there)
        costs = _sums(terms, units, len(holdings)) + own * (weights[homes, 0] + weights[goals, 0])
        movers = (costs < 0).nonzero()[0]
        movers = movers[np.lexsort((costs[movers], homes[movers]))]
        movers = _even_flow(standing, movers)
        movers = _even_flow(standing, _apart(standing, movers, position_ranks(len(holdings), seed + turn)))
        standing.move_all(movers, goals[movers])


def _sums(terms: IntArray, units: IntArray, count: int) -> IntArray:
    found = np.zeros(count, np.int64)
    np.add.at(found, units, terms)
    return found


def _apart(standing: Standing, units: IntArray, ranks: IntArray) -> IntArray:
    """Keep the units that come first, by rank, in each of their labels."""
    holdings = standing.holdings
    lengths = holdings.lengths[units] - 1
    features, theirs = holdings.features[spans(holdings.starts[units] + 1, lengths)], ranks[units].repeat(lengths)
    first = np.full(holdings.width, np.iinfo(ranks.dtype).max, ranks.dtype)
    np.minimum.at(first, features, theirs)
    beaten = np.bincount(np.arange(len(units)).repeat(lengths), theirs != first[features], len(units))
    return units[beaten == 0]


def _even_flow(standing: Standing, units: IntArray) -> IntArray:
    """Of units in order of cell, keep as many rows from each cell as the one with the fewest can send."""
    homes, sizes = standing.cells[units], standing.holdings.sizes[units]
    offered = np.bincount(homes, sizes, len(standing.weights))
    sent = sizes.cumsum() - (offered.cumsum() - offered)[homes]
    return units[sent <= offered.min()]
