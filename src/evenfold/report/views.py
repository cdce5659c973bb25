"""The numbers behind a report's pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from evenfold.audit.findings import Report
from evenfold.audit.pool import Pool, as_numbers, as_text
from evenfold.core.arrays import FloatArray, cross_tally
from evenfold.report.folds import FoldMap, fold_map
from evenfold.schemes.summary import MISSING, Balance, by_part
from evenfold.values.column import as_column
from evenfold.values.numbers import FINE
from evenfold.values.strata import encode_strata

MOST_COLUMNS, _BINS, _LEVELS, _SAMPLE = 24, 20, 8, 50_000


@dataclass(frozen=True)
class Distribution:
    name: str
    labels: Sequence[str]  # The two ends of a histogram, or the name of each bar.
    shares: FloatArray  # Parts by bins.
    numeric: bool
    drifts: bool


@dataclass(frozen=True)
class Views:
    sizes: Mapping[str, int]
    balances: Sequence[Balance]  # With a column for each of `sizes`, as far as those have the column.
    distributions: Sequence[Distribution]  # With a row for each part of the report.
    columns: int
    folds: FoldMap | None = None


def views_of(report: Report) -> Views:
    pool, assignment = report.pool, report.assignment
    drifting = [name for finding in report.findings if finding.kind == "drift" for name in finding.columns]
    skipped = [*report.id_columns, *pool.named("key", "group")]
    names = [name for name in dict.fromkeys([*drifting, *pool.columns.heads]) if name not in skipped][
        : 2 * MOST_COLUMNS
    ]
    pieces = pool.take_each(names, [pool.sample(span, _SAMPLE) for span in pool.ranges.values()])
    found = (_distribution(name, each, name in drifting) for name, each in zip(names, pieces, strict=True))
    views = Views(pool.sizes, [], list(islice(filter(None, found), MOST_COLUMNS)), len(pool.columns.heads))
    if assignment is None:
        return replace(views, balances=_target_balance(pool))
    summary, balances = assignment.summary, [each.coarse() for each in assignment.summary.balances]
    if len(summary.sizes) > 1:
        views = replace(views, sizes=summary.sizes)
        balances = [replace(each, counts=by_part(each.counts, summary.layout)) for each in balances]
    return replace(views, balances=balances, folds=fold_map(assignment))


def _target_balance(pool: Pool) -> list[Balance]:
    if pool.target is None or pool.target.dtype.is_nested():
        return []
    strata = encode_strata([as_column(pool.named("target")[0], pool.target)], None, None, FINE)[0]
    parts = np.arange(len(pool.sizes)).repeat(list(pool.sizes.values()))[: len(pool.target)]
    counts = cross_tally(strata.labels.codes, parts, (len(strata.names), int(parts[-1]) + 1))
    return [Balance(strata.name, strata.kind, strata.names, counts).coarse()]


def _distribution(name: str, pieces: Sequence[pl.Series], drifts: bool) -> Distribution | None:
    both = pl.concat(pieces)
    if both.dtype.is_nested():
        return None
    numbers = as_numbers(both)
    if numbers is not None and both.n_unique() > _LEVELS and np.isfinite(numbers).any():
        low, high = np.quantile(numbers[np.isfinite(numbers)], [0.005, 0.995], method="nearest")
        edges = 2 * np.linspace(low / 2, (high if high > low else low + 1) / 2, _BINS + 1)  # Halves cannot overflow.
        counts = [np.histogram(np.clip(as_numbers(piece), edges[0], edges[-1]), edges)[0] for piece in pieces]  # type: ignore[arg-type]
        ends = [both[int(np.argmax(numbers == end))] for end in (low, high)]
        labels = [
            f"{end:.4g}"
            if isinstance(end, float) and abs(end) < 1e4
            else f"{end:,.0f}"
            if isinstance(end, float | int)
            else str(end)
            for end in ends
        ]
    else:
        pieces = [as_text(piece).fill_null(MISSING) for piece in pieces]
        common = (
            pl.concat(pieces).alias("value").value_counts().sort(["count", "value"], descending=[True, False])[:_LEVELS]
        )
        if common["count"].sum() < 0.1 * len(both):
            return None
        labels, numbers = common["value"].sort().to_list(), None
        counts = [np.array([(piece == label).sum() for label in labels]) for piece in pieces]
    shares = np.array(counts) / np.array([[len(piece)] for piece in pieces])
    return Distribution(name, labels, shares, numbers is not None, drifts)
