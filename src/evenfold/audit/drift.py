"""Columns that differ between parts by more than chance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.sample import Sample, Variable
from evenfold.core.arrays import BoolArray, FloatArray
from evenfold.errors import counted, listed, option, shortened

FALSE_ALARMS = 0.02  # The chance that a clean split gets any drift finding.
_LEVELS = 20  # The commonest classes are tested one by one, and the rest as one.
_FEWEST_EXPECTED = 10  # Pearson's test needs about this many rows of a class on each side.
_FEWEST_NUMBERS = 5
_POINTS = 128  # Comparing at this many quantiles of each side misses under 1% of a gap.


@dataclass(frozen=True)
class _Shift:
    variable: Variable
    chance: float
    before: float  # The share of the first side's values that lie from `low` to `high`,
    after: float  # and that of the later side's.
    low: float  # Both are NaN for the missing values.
    high: float

    @property
    def gap(self) -> float:
        return abs(self.after - self.before)

    def excess(self, values: FloatArray) -> BoolArray:
        """Mark the values of which the later side has too many."""
        inside = np.isnan(values) if math.isnan(self.high) else (values >= self.low) & (values <= self.high)
        return inside if self.after > self.before else ~inside

    def __str__(self) -> str:
        if math.isnan(self.high):
            which = "missing"
        else:
            shown = shortened(self.variable.show(self.high))
            which = f"`{shown}`" if self.low == self.high else f"at most {shown}"
        return f"{self.before:.1%} against {self.after:.1%} of the values are {which}"


def drift(sample: Sample) -> Iterator[Finding]:
    pool = sample.pool
    (first, base), *later = ((name, sample.independent(some)) for name, some in sample.sides.items())
    ordered, targets = set(pool.named("time", "until", "place", "fold_by")), set(pool.named("stratify"))
    tests: dict[str, list[_Shift]] = {name: [] for name, _ in later}
    for variable in (each for each in sample.variables if each.place not in ordered):
        before = variable.values[base]
        for name, some in later:
            after = variable.values[some]
            if variable.place not in targets or not np.isnan(after).all():  # A test part may have its answers withheld.
                tests[name] += _shifts(variable, before, after)
    if not (count := sum(map(len, tests.values()))):
        raise NotRun("no column has enough numbers or repeated values")
    for name, shifts in tests.items():
        found = sorted((shift for shift in shifts if shift.chance * count < FALSE_ALARMS), key=lambda shift: -shift.gap)
        if found:
            worst, columns = found[0].variable, list(dict.fromkeys(shift.variable.name for shift in found))
            rows = sample.rows[sample.sides[name][found[0].excess(worst.values[sample.sides[name]])]]
            yield Finding(
                "drift",
                name,
                round(found[0].gap * len(pool.sides[name])),
                False,
                f"{counted(len(columns), 'column')} with more difference between {first} and {name} than chance "
                f"explains: {listed(columns)}. Most of all `{worst.name}`, where {found[0]}.",
                f"expected in a split by time or place; otherwise split again with {option('stratify', worst.name)}",
                pool.examples(rows, None, pool.describe(rows, [worst.place])),
                columns,
                pool.sides[name].searchsorted(rows).tolist(),
            )


def _shifts(variable: Variable, before: FloatArray, after: FloatArray) -> Iterator[_Shift]:
    if variable.levels is not None:
        yield from _level_shift(variable, before, after)
        return
    first, second = np.sort(before), np.sort(after)  # The missing ones come last.
    if math.isnan(first[-1]) or math.isnan(second[-1]):
        yield from _level_shift(variable, *(np.where(np.isnan(each), np.nan, 0) for each in (before, after)))
        first, second = first[~np.isnan(first)], second[~np.isnan(second)]
    if min(len(first), len(second)) >= _FEWEST_NUMBERS:
        points = np.concatenate([each[:: max(len(each) // _POINTS, 1)] for each in (first, second)])
        shares = [each.searchsorted(points, "right") / len(each) for each in (first, second)]
        at = int(np.abs(shares[0] - shares[1]).argmax())
        gap, rows = shares[1][at] - shares[0][at], len(first) * len(second) / (len(first) + len(second))
        # Kolmogorov and Smirnov's test. Where the chance is small, the first term of its series is all of it.
        yield _Shift(variable, 2 * math.exp(-2 * gap * gap * rows), shares[0][at], shares[1][at], -math.inf, points[at])


def _level_shift(variable: Variable, before: FloatArray, after: FloatArray) -> Iterator[_Shift]:
    """Pearson's test on the commonest values. Rare ones are pooled, since the test does not hold for them."""
    codes = np.nan_to_num(np.append(before, after) + 1).astype(np.intp)  # 0 stands for missing.
    totals = np.bincount(codes)
    later = np.bincount(codes[len(before) :], minlength=len(totals))
    least = _FEWEST_EXPECTED * len(codes) / min(len(before), len(after))
    common = (totals >= least).nonzero()[0]
    common = common[(-totals[common]).argsort(kind="stable")[:_LEVELS]]
    totals, later = (np.append(each[common], each.sum() - each[common].sum()) for each in (totals, later))
    if totals[-1] < least:
        totals, later = totals[:-1], later[:-1]
    if len(totals) > 1:
        share = len(after) / len(codes)
        statistic = ((later - totals * share) ** 2 / (totals * share * (1 - share))).sum()
        shares = (totals - later) / len(before), later / len(after)
        # Name the class that the later side has most in excess. Of numbers, only the missing ones are tested here.
        excess = (common == 0) if variable.levels is None else (shares[1] - shares[0])[: len(common)]
        at = int(excess.argmax())
        level = common[at] - 1.0 if common[at] else math.nan
        yield _Shift(variable, _chi_square_tail(len(totals) - 1, statistic), shares[0][at], shares[1][at], level, level)


def _chi_square_tail(freedom: int, statistic: float) -> float:
    # Within two standard deviations of its mean the chance is above FALSE_ALARMS, and SciPy need not be loaded.
    if statistic < freedom + 2 * math.sqrt(2 * freedom):
        return 1.0
    from scipy.special import chdtrc

    return chdtrc(freedom, statistic)
