"""The report as one HTML page with no script and nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup, escape

from evenfold.audit.findings import Audit
from evenfold.disk import os_errors_refused, replacing
from evenfold.errors import SplitError, option, printable, shortened
from evenfold.report import COLOURS
from evenfold.report.views import Views
from evenfold.schemes.summary import Balance, relative_errors
from evenfold.version import __version__

_MOST_LABELS, _MOST_BALANCES = 24, 12


def render(report: Audit, views: Views) -> str:
    loader = jinja2.PackageLoader("evenfold.report", ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"prose": _prose, "short": lambda text, width=60: printable(shortened(text, width))}
    names = list(dict.fromkeys([*report.sizes, *views.sizes]))
    return environment.get_template("page.html").render(
        report=report,
        views=views,
        strata=[_strata(balance, list(views.sizes.values())) for balance in views.balances[:_MOST_BALANCES]],
        colours={name: COLOURS[place % len(COLOURS)] for place, name in enumerate(names)},
        version=__version__,
    )


def check_report_path(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before any work, a path that would replace something other than a page."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir() or path.resolve() in map(Path.resolve, inputs):
        raise SplitError(
            f"the report cannot be written to `{path}`", f"name a page, as in {option('report', 'audit.html')}"
        )


def save(page: str, path: Path) -> None:
    with os_errors_refused():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _prose(text: str) -> Markup:
    """Escape a message, and set what it has in backticks as code."""
    pieces = [escape(piece) for piece in printable(text).split("`")]
    return Markup("").join(
        Markup("<code>{}</code>").format(piece) if place % 2 else piece for place, piece in enumerate(pieces)
    )


def _strata(balance: Balance, sizes: list[int]) -> dict[str, Any]:
    """Return one column's table: each label's share and error in each part, and in the last under a random split."""
    sizes, totals = sizes[: balance.counts.shape[1]], balance.counts.sum(axis=1)
    compared = int(np.argmin(sizes))
    random, others = np.random.default_rng(0), sum(sizes) - totals
    if (others < 0).any():  # These are counts of objects, of which a row may have many.
        drawn = random.binomial(totals, sizes[compared] / sum(sizes))
    else:
        drawn = random.hypergeometric(totals, others, sizes[compared])
    counts = np.column_stack([balance.counts, drawn])
    chance = relative_errors(np.column_stack([drawn, totals - drawn]), [sizes[compared], sum(sizes) - sizes[compared]])
    errors = np.column_stack([relative_errors(balance.counts, sizes), chance[:, 0]])
    shares, texts = counts / [*sizes, sizes[compared]], balance.texts()
    shown = balance.largest(_MOST_LABELS)
    rows = [
        {
            "label": texts[row],
            "total": totals[row],
            "share": totals[row] / sum(sizes),
            "cells": list(zip(shares[row], errors[row], strict=True)),
        }
        for row in shown
    ]
    means = np.abs(errors).mean(axis=0) if len(totals) else []
    return {
        "name": balance.name,
        "rows": rows,
        "hidden": len(totals) - len(shown),
        "means": means,
        "parts": len(sizes),
        "compared": compared,
    }
