"""The checks on the target: a class that a part lacks, and a column that gives the target away."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.pool import Pool, as_numbers, as_text
from evenfold.core.quotas import FEW_CLASSES
from evenfold.errors import counted, listed, option, shortened

_SAMPLE = 10_000


def _is_classes(values: pl.Series) -> bool:
    if values.dtype.is_nested() or (numbers := as_numbers(values[:_SAMPLE].drop_nulls())) is None:
        return not values.dtype.is_nested()
    return bool((numbers == np.floor(numbers)).all()) and len(np.unique(numbers)) <= FEW_CLASSES


def missing_classes(pool: Pool) -> Iterator[Finding]:
    if pool.target is None or not _is_classes(pool.target):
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
                        rows[classes.is_first_distinct().to_numpy()],
                        None,
                        map(shortened, classes.unique(maintain_order=True)),
                    ),
                    names,
                )


def proxies(pool: Pool) -> Iterator[Finding]:
    """Sort by a column, and see how well each row's neighbour predicts its target."""
    if pool.target is None or pool.target.dtype.is_nested():
        raise NotRun(f"no {option('target')} was given" if pool.target is None else "the target is not one value")
    rows = pool.independent(pool.sample(range(len(pool.target)), _SAMPLE))
    rows = rows[pool.target.gather(rows).is_not_null().to_numpy()]
    target, classes = pool.target.gather(rows), _is_classes(pool.target)
    y = target.rank("dense" if classes else "average").to_numpy().astype(float)
    by_chance = 1 - ((np.unique(y, return_counts=True)[1] / max(len(y), 1)) ** 2).sum() if classes else 2 * y.var()
    if len(rows) < 30 or not by_chance or (classes and by_chance * len(y) < 10):
        raise NotRun("the target has too few rows or values")
    skipped = pool.named("target", "group")
    names = [name for name, head in pool.columns.heads.items() if name not in skipped and not head.dtype.is_nested()]
    for name, values in zip(names, pool.columns.take(names, rows), strict=True):
        numbers = as_numbers(values)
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
                pool.examples(rows, None, pool.describe(rows, shown)),
                [name],
            )
