"""Columns that differ between parts by more than chance."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.pool import Pool, as_numbers, as_text
from evenfold.core.arrays import IntArray
from evenfold.errors import counted, listed, option, shortened

FALSE_ALARMS = 0.02  # The chance that a clean split gets any drift finding.
_SAMPLE, _LEVELS = 20_000, 20


@dataclass(frozen=True)
class _Shift:
    chance: float
    gap: float  # The largest difference in the share of rows that `marks` picks.
    what: str
    marks: IntArray  # Rows of the later sample.


def drift(pool: Pool, skipped: Sequence[str]) -> Iterator[Finding]:
    names = [name for name, head in pool.columns.heads.items() if name not in skipped and not head.dtype.is_nested()]
    samples = {part: np.sort(pool.independent(pool.sample(span, _SAMPLE))) for part, span in pool.ranges.items()}
    tests = []
    for name, (base, *later) in zip(names, pool.take_each(names, list(samples.values())), strict=True):
        for (part, _), values in zip(pool.later(), later, strict=True):
            tests += [(part, name, shift) for shift in _shifts(base, values)]
    if not tests:
        raise NotRun("no column has enough numbers or repeated values")
    for part, span in pool.later():
        found = [
            (name, shift) for each, name, shift in tests if each == part and shift.chance * len(tests) < FALSE_ALARMS
        ]
        if found := sorted(found, key=lambda item: -item[1].gap):
            name, worst = found[0]
            columns = list(dict.fromkeys(name for name, _ in found))
            yield Finding(
                "drift",
                part,
                round(worst.gap * len(span)),
                False,
                f"{counted(len(columns), 'column')} with more difference between {pool.first} and {part} than chance "
                f"explains: {listed(columns)}. Most of all `{name}`, where {worst.what}.",
                f"expected in a split by time; otherwise split again with {option('stratify', name)}",
                pool.examples(rows := samples[part][worst.marks], None, pool.describe(rows, [name])),
                columns,
            )


def _shifts(base: pl.Series, later: pl.Series) -> Iterator[_Shift]:
    ours, theirs = as_numbers(later), as_numbers(base)
    if ours is None or theirs is None:
        yield from _level_shift(as_text(base), as_text(later))
        return
    if base.null_count() or later.null_count():
        yield from _level_shift(
            *(
                each.is_null().replace_strict({True: None, False: "a value"}, return_dtype=pl.String)
                for each in (base, later)
            )
        )
    first, second = (np.sort(each[~np.isnan(each)]) for each in (theirs, ours))
    if min(len(first), len(second)) >= 5:
        points = np.concatenate([first, second])
        shares = [each.searchsorted(points, "right") / len(each) for each in (first, second)]
        at = int(np.abs(shares[0] - shares[1]).argmax())
        gap = shares[1][at] - shares[0][at]
        # Kolmogorov and Smirnov's test. Where the chance is small, the first term of its series is all of it.
        chance = 2 * math.exp(-2 * gap * gap * len(first) * len(second) / len(points))
        what = f"{shares[0][at]:.1%} against {shares[1][at]:.1%} of the values are at most {points[at]:.6g}"
        yield _Shift(chance, abs(gap), what, (ours <= points[at] if gap > 0 else ours > points[at]).nonzero()[0])


def chi_square_tail(freedom: int, statistic: float) -> float:
    """Return the chance of a larger statistic. Importing SciPy for this would be a quarter of a small check."""
    half, odd = statistic / 2, freedom % 2
    powers = (step + odd / 2 for step in range(freedom // 2))
    return odd * math.erfc(math.sqrt(half)) + math.exp(-half) * sum(half**at / math.gamma(at + 1) for at in powers)


def _level_shift(base: pl.Series, later: pl.Series) -> Iterator[_Shift]:
    """Pearson's test on the commonest values. Rare ones are pooled, since the test does not hold for them."""
    both = pl.concat([base, later])
    codes = both.rank("dense").fill_null(0).to_numpy()
    totals, ours = np.bincount(codes), np.bincount(codes[len(base) :], minlength=codes.max() + 1)
    least = 10 * len(both) / min(len(base), len(later))
    common = (-totals).argsort(kind="stable")[:_LEVELS]
    common = common[totals[common] >= least]
    totals, ours = (np.append(each[common], each.sum() - each[common].sum()) for each in (totals, ours))
    if totals[-1] < least:
        totals, ours = totals[:-1], ours[:-1]
    if len(totals) > 1:
        share = len(later) / len(both)
        statistic = ((ours - totals * share) ** 2 / (totals * share * (1 - share))).sum()
        before, after = ((totals - ours) / len(base))[: len(common)], (ours / len(later))[: len(common)]
        at = int(np.abs(after - before).argmax())
        value = both[int((codes == common[at]).argmax())]
        what = f"{before[at]:.1%} against {after[at]:.1%} of the values are " + (
            "missing" if value is None else f"`{shortened(value)}`"
        )
        marks = (codes[len(base) :] == common[at]) == (after[at] > before[at])
        yield _Shift(chi_square_tail(len(totals) - 1, statistic), abs(after[at] - before[at]), what, marks.nonzero()[0])
