"""The checks on the target: a class that a part lacks, and a column that gives the target away."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.pool import Pool
from evenfold.audit.sample import Sample, Variable
from evenfold.core.arrays import FloatArray, IntArray
from evenfold.errors import counted, listed, option, shortened
from evenfold.values.column import Column, factorize
from evenfold.values.typed import as_labels, is_classes, typed

_MOST_ROWS, _FEWEST_ROWS = 4000, 30
_FEWEST_MISTAKES = 10  # If a blind guess makes fewer, a column may avoid them all by luck.
# The share of a blind guess's error that a column must leave to be an honest feature. A petal's width leaves 8% of
# it for the species of an iris.
_LEFT_OF_CLASSES, _LEFT_OF_NUMBERS = 0.07, 0.02


def missing_classes(pool: Pool) -> Iterator[Finding]:
    targets = [(column.name, found) for column in pool.inputs.stratify if (found := _classes(column))]
    if not targets or pool.inputs.options.tag_separator:
        raise NotRun("the target is not classes")
    compared = False
    for name, (codes, labels) in targets:
        counts = {side: np.bincount(codes[rows], minlength=len(labels) + 1)[1:] for side, rows in pool.sides.items()}
        counts = {side: each for side, each in counts.items() if each.any()}
        compared |= len(counts) > 1
        for side, own in counts.items():
            if len(absent := ((own == 0) & (sum(counts.values()) > 0)).nonzero()[0]):
                rows = (np.isin(codes, absent + 1) & (pool.part_of < len(pool.parts))).nonzero()[0]
                firsts = rows[np.unique(codes[rows], return_index=True)[1]]
                yield Finding(
                    "missing_class",
                    side,
                    len(rows),
                    False,
                    f"{side} lacks {counted(len(absent), 'class')} of `{name}`: {listed(labels.gather(absent))}, "
                    f"with {counted(len(rows), pool.noun)} elsewhere.",
                    f"split again with {option('stratify', name)}, or merge rare classes",
                    pool.examples(firsts, None, map(shortened, labels.gather(absent))),
                    [name],
                    other_positions=pool.by_part(rows),
                )
    if not compared:
        raise NotRun("only one part has the target")


def _classes(column: Column) -> tuple[IntArray, pl.Series] | None:
    """Return a code for each row, from 1 and with 0 for none, and the classes in order; or None for other values."""
    if column.is_matrix or not is_classes(typed(column.take(np.arange(min(len(column), _MOST_ROWS))))):
        return None
    codes, distinct = factorize(column.arrow)
    if not is_classes(values := typed(column.with_values(pa.chunked_array([distinct])))):
        return None
    labels = as_labels(values)
    return labels.rank("dense").fill_null(0).to_numpy()[codes], labels.drop_nulls().unique().sort()


def proxies(sample: Sample) -> Iterator[Finding]:
    """Sort by a column, and see how well each row's neighbour predicts its target."""
    pool = sample.pool
    if len(pool.inputs.stratify) != 1 or not sample.targets or pool.inputs.options.tag_separator:
        raise NotRun("the target is not one value")
    target = sample.targets[0]
    some = sample.independent((~np.isnan(target.values)).nonzero()[0])[:_MOST_ROWS]
    classes = target.levels is not None or is_classes(pl.Series(target.values[some]))
    y = target.values[some] if classes else pl.Series(target.values[some]).rank().to_numpy()
    if len(some) < _FEWEST_ROWS or (blind := _blind_error(y, classes)) * len(some) < _FEWEST_MISTAKES:
        raise NotRun("the target has too few rows or values")
    features = [variable for variable in sample.variables if variable.place not in pool.named("stratify")]
    if not pool.named("stratify"):  # The target came as an array, and the table may hold that very column.
        features = [each for each in features if not np.array_equal(each.values, target.values, equal_nan=True)]
    if not features:
        raise NotRun("no column but the target describes a row")
    for variable in features:
        steps = _steps(variable, some, y)
        if 2 * len(steps) < len(some):
            continue
        left = np.mean(steps != 0 if classes else steps**2) / blind
        if left < (_LEFT_OF_CLASSES if classes else _LEFT_OF_NUMBERS):
            part, rows = pool.parts[0], sample.rows[some]
            yield Finding(
                "target_proxy",
                part,
                pool.sizes[part],
                False,
                f"`{variable.name}` alone removes {1 - left:.0%} of the error in guessing `{target.name}`.",
                "drop it, unless it is known at the time of prediction",
                pool.examples(rows, None, pool.describe(rows, [variable.place, *pool.named("stratify")])),
                [variable.name],
                list(range(pool.sizes[part])),
            )


def _blind_error(y: FloatArray, classes: bool) -> float:
    """Return the error in guessing a row's target from another row, picked at random."""
    return float(1 - ((np.unique(y, return_counts=True)[1] / len(y)) ** 2).sum() if classes else 2 * y.var())


def _steps(variable: Variable, some: IntArray, y: FloatArray) -> FloatArray:
    """Return the change in `y` between rows that are next in order, or that share a class."""
    keys = variable.values[some] if variable.levels is None else np.nan_to_num(variable.values[some], nan=-1)
    ranked = keys.argsort()
    steps = np.diff(y[ranked])
    return steps if variable.levels is None else steps[np.diff(keys[ranked]) == 0]
