"""From a score and the influence of its rows to an interval. docs/evaluation.md has the method and its coverage."""

import math
from dataclasses import dataclass

from scipy.special import betaincinv, ndtri, stdtrit

from evenfold.core.arrays import FloatArray
from evenfold.evaluation.dependence import Dependence, Spread

LEVEL = 0.95
# In cross-validation each tested row also trains the other folds' models, which the spread of rows cannot show.
# This factor on the standard error covers models with no signal, and still lets a comparison find a real lead.
SHARED_TRAINING = 1.2
_SKEW_REACH = 1.4  # Standard errors for each unit of skew: the Cornish-Fisher term at 95%.
# A sample usually lacks the far end of a long tail. These two say how much further a loss's interval reaches on its
# bad side: with the square of the rows' skew, and where groups are few. Both were fitted in the coverage benchmark.
_LONG_TAIL, _FEW_GROUPS = 14.0, 80.0
_LUCKY_ROWS = 3  # Near chance, R² hardly varies from row to row, yet it errs by a few rows' worth.
_ROUNDING = 1e-9  # Of a metric's range. A smaller error is no error, but the noise of arithmetic.
_FURTHEST = 5.0  # On the log scale. It only keeps a hopeless interval readable.

Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    """A score, and all that its interval is made from."""

    value: float
    influence: FloatArray
    dependence: Dependence
    bounds: Interval
    step: float  # The part of the score that one row can decide. It is large where a class is rare.
    inflation: float = 1.0

    def interval(self, centre: float | None = None) -> Interval:
        value = self.value if centre is None else centre
        spreads = self.dependence.spreads(self.influence)
        ends = [self._interval(value, spread, spreads[0]) for spread in spreads]
        low, high = min(end[0] for end in ends), max(end[1] for end in ends)
        if math.isclose(low, high, rel_tol=1e-14):
            # Every row scored the same. The rule of three says how many others still might not.
            reach = min(3 * self._group_step, 1) * (abs(value) or 1)
            low, high = value - reach, value + reach
        return float(max(min(low, value), self.bounds[0])), float(min(max(high, value), self.bounds[1]))

    @property
    def error(self) -> float:
        """The standard error."""
        return math.sqrt(max(spread.variance for spread in self.dependence.spreads(self.influence)))

    @property
    def one_row(self) -> float:
        """How far one row can move the score."""
        low, high = self.bounds
        if math.isfinite(high - low):
            return self.step * (high - low)
        edge = next((bound for bound in self.bounds if math.isfinite(bound)), 0)
        return self.step * abs(self.value - edge)

    @property
    def _group_step(self) -> float:
        if self.dependence.by_block:
            return self.step
        return self.step * self.dependence.row_count / self.dependence.group_count

    def _interval(self, value: float, spread: Spread, finest: Spread) -> Interval:
        low, high = self.bounds
        if math.isfinite(high - low):
            return self._between_bounds(value, spread, finest)
        if not (math.isfinite(low) or math.isfinite(high)) or not low < value < high:
            down, up = _reach(spread, LEVEL, self.inflation)
            return value - down, value + up
        # A loss, or R². Its error grows with its distance from perfect, so the interval is even on a log scale.
        perfect, worse = (high, -1) if math.isfinite(high) else (low, 1)
        distance = abs(value - perfect)
        error = self.inflation * math.hypot(math.sqrt(spread.variance), _LUCKY_ROWS * self.step * distance)
        factor = math.exp(min(_student(spread.freedom, LEVEL) * error / distance, _FURTHEST))
        tail = _LONG_TAIL * spread.skew**2 if spread is finest else _SKEW_REACH * abs(spread.skew)
        bad = distance * factor + error * (_FEW_GROUPS / spread.freedom**2 + (tail if spread.skew * worse > 0 else 0))
        ends = perfect + worse * bad, perfect + worse * distance / factor
        return min(ends), max(ends)

    def _between_bounds(self, value: float, spread: Spread, finest: Spread) -> Interval:
        """Clopper and Pearson's interval, for the number of rows that the sample is worth."""
        low, span = self.bounds[0], self.bounds[1] - self.bounds[0]
        widening = (self.inflation * _student(spread.freedom, LEVEL) / ndtri((1 + LEVEL) / 2)) ** 2
        share, variance = (value - low) / span, spread.variance * widening / span**2
        flat = finest.variance < (_ROUNDING * span) ** 2
        step = widening * (self._group_step if flat else self.step * spread.variance / finest.variance)
        return low + span * _lowest(share, variance, step), low + span * (1 - _lowest(1 - share, variance, step))


def difference(first: Estimate, second: Estimate, level: float, allow_for_tails: bool = True) -> Interval:
    """Return an interval for the first score less the second, where both were made on the same rows."""
    dependence = second.dependence if second.dependence.by_block else first.dependence
    # Two more rows, one for each side, keep a handful of lucky rows from naming a winner.
    luck = first.one_row**2 + second.one_row**2 or first.step**2
    spreads = [
        Spread(each.variance + luck, each.freedom, each.skew if allow_for_tails else 0)
        for each in dependence.spreads(first.influence - second.influence)
    ]
    reaches = [_reach(spread, level, first.inflation) for spread in spreads]
    value, widest = first.value - second.value, first.bounds[1] - first.bounds[0]
    down, up = max(reach[0] for reach in reaches), max(reach[1] for reach in reaches)
    return float(max(value - down, -widest)), float(min(value + up, widest))


def _reach(spread: Spread, level: float, inflation: float) -> Interval:
    """Return how far an interval goes down, and how far up."""
    error, quantile = inflation * math.sqrt(spread.variance), _student(spread.freedom, level)
    near, far = error * quantile, error * (quantile + _SKEW_REACH * abs(spread.skew))
    return (far, near) if spread.skew < 0 else (near, far)


def _lowest(share: float, variance: float, step: float) -> float:
    """Return the lower end for a share: the quantile of a beta distribution, after one more row has gone wrong."""
    if share <= 0:
        return 0.0
    mean = min(share, 1) / (1 + step)
    rows = mean * (1 - mean) * (1 + step) ** 3 / (variance + (step * share) ** 2)
    return float(betaincinv(rows * mean, rows * (1 - mean), (1 - LEVEL) / 2))


def _student(freedom: float, level: float) -> float:
    return float(stdtrit(freedom, (1 + level) / 2))
