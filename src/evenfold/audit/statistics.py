"""The checks that warn about distributions: missing classes, drift, and columns that give the target away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import chdtrc, kolmogorov

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.pool import Pool
from evenfold.core.arrays import FloatArray, IntArray
from evenfold.core.quotas import FEW_CLASSES
from evenfold.core.ranks import permutation
from evenfold.errors import counted, listed, option, shortened

FALSE_ALARMS = 0.02  # The chance that a clean split gets any drift finding.
_SAMPLE, _PROXY_SAMPLE, _LEVELS = 50_000, 10_000, 20


def as_numbers(values: pl.Series) -> FloatArray | None:
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return values.to_physical().cast(pl.Float64).to_numpy()
    return None


def as_text(values: pl.Series) -> pl.Series:
    values = values.bin.encode("hex") if values.dtype == pl.Binary else values
    return values.cast(pl.String).str.strip_chars().replace("", None)


def is_classes(values: pl.Series) -> bool:
    if values.dtype.is_nested() or (numbers := as_numbers(values[:_SAMPLE].drop_nulls())) is None:
        return not values.dtype.is_nested()
    return bool((numbers == np.floor(numbers)).all()) and len(np.unique(numbers)) <= FEW_CLASSES


def missing_classes(pool: Pool) -> Iterator[Finding]:
    if pool.target is None or not is_classes(pool.target):
        raise NotRun(f"no {option('target')} was given" if pool.target is None else "the target is not classes")
    labels, names = as_text(pool.target), pool.named("target")
    for part, span in pool.ranges.items():
        if span.stop <= len(labels):
            absent = ~labels.is_in(labels[span.start : span.stop].unique().implode()) & labels.is_not_null()
            if len(rows := absent.arg_true().to_numpy()):
                classes = labels.gather(rows)
                yield Finding(
                    "missing_class",
                    part,
                    len(rows),
                    False,
                    f"{part} lacks {counted(classes.n_unique(), 'class')} of {listed(names)}: "
                    f"{listed(classes.unique(maintain_order=True))}, with {counted(len(rows), 'row')} elsewhere.",
                    f"split again with {option('stratify', names[0])}, or merge rare classes",
                    pool.examples(
                        rows[classes.is_first_distinct().to_numpy()], None, lambda row, _: shortened(labels[row])
                    ),
                    names,
                )


@dataclass(frozen=True)
class _Shift:
    chance: float
    gap: float  # The largest difference in the share of rows that `marks` picks.
    what: str
    marks: IntArray  # Rows of the later sample.


def drift(pool: Pool, skipped: Sequence[str]) -> Iterator[Finding]:
    names = [name for name, values in pool.columns.items() if name not in skipped and not values.dtype.is_nested()]
    samples = {part: _independent(pool, pool.sample(span, _SAMPLE)) for part, span in pool.ranges.items()}
    tests = []
    for name in names:
        base = pool.columns[name].gather(samples[pool.first])
        for part, _ in pool.later():
            tests += [(part, name, shift) for shift in _shifts(base, pool.columns[name].gather(samples[part]))]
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
                pool.examples(samples[part][worst.marks], None, lambda row, _: pool.describe(row, [name])),  # noqa: B023
                columns,
            )


def _independent(pool: Pool, rows: IntArray) -> IntArray:
    """Rows of one group resemble each other, so only one of each counts as evidence."""
    if "group" not in pool.ids:
        return rows
    rows = rows[permutation(len(rows), 0)]
    return rows[np.unique(pool.ids["group"][0][rows], return_index=True)[1]]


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
        chance = kolmogorov(
            abs(gap) * np.sqrt(len(first) * len(second) / len(points))
        )  # Kolmogorov and Smirnov's test.
        what = f"{shares[0][at]:.1%} against {shares[1][at]:.1%} of the values are at most {points[at]:.6g}"
        yield _Shift(chance, abs(gap), what, (ours <= points[at] if gap > 0 else ours > points[at]).nonzero()[0])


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
        yield _Shift(chdtrc(len(totals) - 1, statistic), abs(after[at] - before[at]), what, marks.nonzero()[0])


def target_proxies(pool: Pool) -> Iterator[Finding]:
    """Sort by a column, and see how well each row's neighbour predicts its target."""
    if pool.target is None or pool.target.dtype.is_nested():
        raise NotRun(f"no {option('target')} was given" if pool.target is None else "the target is not one value")
    rows = _independent(pool, pool.sample(range(len(pool.target)), _PROXY_SAMPLE))
    rows = rows[permutation(len(rows), 1)]
    rows = rows[pool.target.gather(rows).is_not_null().to_numpy()]
    target, classes = pool.target.gather(rows), is_classes(pool.target)
    y = target.rank("dense" if classes else "average").to_numpy().astype(float)
    by_chance = 1 - ((np.unique(y, return_counts=True)[1] / max(len(y), 1)) ** 2).sum() if classes else 2 * y.var()
    if len(rows) < 30 or not by_chance or (classes and by_chance * len(y) < 10):
        raise NotRun("the target has too few rows or values")
    for name, values in pool.columns.items():
        if name in pool.named("target", "group") or values.dtype.is_nested():
            continue
        numbers = as_numbers(values := values.gather(rows))
        keys = as_text(values).rank("dense").fill_null(0).to_numpy() if numbers is None else numbers
        ranked = keys.argsort(kind="stable")
        paired = np.diff(keys[ranked]) == 0 if numbers is None else slice(None)
        steps = np.diff(y[ranked])[paired]
        if 2 * len(steps) >= len(rows) and (left := np.mean(steps != 0 if classes else steps**2) / by_chance) < (
            0.07 if classes else 0.02
        ):
            shown = [name, *pool.named("target")]
            yield Finding(
                "target_proxy",
                pool.first,
                pool.sizes[pool.first],
                False,
                f"`{name}` alone removes {1 - left:.0%} of the error in guessing {listed(pool.named('target'))}.",
                "drop it, unless it is known at the time of prediction",
                pool.examples(np.sort(rows), None, lambda row, _: pool.describe(row, shown)),  # noqa: B023
                [name],
            )
