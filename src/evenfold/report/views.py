"""The numbers behind a report's pictures."""

import base64
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from evenfold.audit.findings import Audit
from evenfold.audit.pool import Pool
from evenfold.audit.run import Auditor
from evenfold.audit.sample import Sample, Variable
from evenfold.core.arrays import FloatArray, IntArray, cross_tally
from evenfold.errors import SplitError
from evenfold.report.folds import FoldMap, fold_map
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.summary import MISSING, Balance, by_part
from evenfold.values.numbers import FINE
from evenfold.values.strata import encode_strata

MOST_COLUMNS, _BINS, _LEVELS = 24, 20, 8
_TAIL = 0.005  # The share of each end of a histogram that is folded into its last bar.
_FEWEST_SHOWN = 0.1  # If the commonest values cover less of a column, bars would say nothing about it.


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
    folds: FoldMap | None
    map: str | None  # A PNG, in base64.


def views_of(audit: Audit, auditor: Auditor, assignment: Assignment | None) -> Views:
    pool, sizes, balances = auditor.pool, audit.sizes, []
    if assignment is None:
        with suppress(SplitError):  # A target that could not be balanced has no picture.
            balances = _target_balances(pool)
    else:
        summary, balances = assignment.summary, [each.coarse() for each in assignment.summary.balances]
        if len(pool.parts) > 1 or len(sizes) != len(summary.layout.sizes):
            sizes = summary.sizes
            balances = [replace(each, counts=by_part(each.counts, summary.layout)) for each in balances]
    distributions = [] if auditor.terms.streamed else _distributions(audit, auditor.cautions.sample)
    folds = None if assignment is None else fold_map(assignment)
    return Views(sizes, balances, distributions, len(pool.inputs.table.names), folds, _map(pool))


def _side_of_rows(pool: Pool) -> tuple[IntArray, IntArray]:
    """Return the rows of all sides, and the number of each one's side."""
    sides = list(pool.sides.values())
    return np.concatenate(sides), np.arange(len(sides)).repeat(list(map(len, sides)))


def _target_balances(pool: Pool) -> list[Balance]:
    if not pool.inputs.stratify:
        return []
    rows, sides = _side_of_rows(pool)
    balances = []
    for strata in encode_strata(pool.inputs.stratify, None, pool.inputs.options.tag_separator, FINE):
        if strata.kind != "tags":
            counts = cross_tally(strata.labels.codes[rows], sides, (len(strata.names), len(pool.sides)))
            balances.append(Balance(strata.name, strata.kind, strata.names, counts).coarse())
    return balances


def _map(pool: Pool) -> str | None:
    if not pool.inputs.place:
        return None
    from evenfold.report.map import map_png

    rows, sides = _side_of_rows(pool)
    picture = map_png([column.take(rows) for column in pool.inputs.place], sides, list(pool.sides))
    return base64.b64encode(picture).decode()


def _distributions(audit: Audit, sample: Sample) -> list[Distribution]:
    drifting = {name for finding in audit.findings if finding.kind == "drift" for name in finding.columns}
    variables = sorted(sample.variables, key=lambda variable: variable.name not in drifting)
    found = (_distribution(each, list(sample.sides.values()), each.name in drifting) for each in variables)
    return list(islice(filter(None, found), MOST_COLUMNS))


def _distribution(variable: Variable, sides: Sequence[IntArray], drifts: bool) -> Distribution | None:
    pieces = [variable.values[some] for some in sides]
    distinct, totals = np.unique(variable.values, return_counts=True)
    finite = variable.values[np.isfinite(variable.values)]
    numeric = variable.levels is None and len(distinct) > _LEVELS
    if numeric:
        low, high = np.quantile(finite, [_TAIL, 1 - _TAIL], method="nearest")
        edges = 2 * np.linspace(low / 2, (high if high > low else low + 1) / 2, _BINS + 1)  # Halves cannot overflow.
        counts = [np.histogram(np.clip(piece, edges[0], edges[-1]), edges)[0] for piece in pieces]
        labels = [variable.show(low), variable.show(high)]
    else:
        common = np.sort((-totals).argsort(kind="stable")[:_LEVELS])
        if totals[common].sum() < _FEWEST_SHOWN * totals.sum():
            return None
        counts = [np.bincount(distinct.searchsorted(piece), minlength=len(distinct))[common] for piece in pieces]
        labels = [MISSING if np.isnan(value) else variable.show(value) for value in distinct[common]]
    return Distribution(variable.name, labels, np.array(counts) / [[len(piece)] for piece in pieces], numeric, drifts)
