"""What the user should know about a split, in the user's own names and numbers."""

from collections.abc import Callable, Sequence

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.core.goal import Goal
from evenfold.core.sizes import UNUSED, Layout
from evenfold.errors import SplitError, counted, listed, option, shortened
from evenfold.options import TOLERANCE, Options
from evenfold.schemes.summary import Balance, by_part
from evenfold.values.classes import case_twins

Holder = Callable[[int], tuple[str, int]]  # For a feature: the unit that holds most of its rows, and how many.


def label_notes(balances: Sequence[Balance], layout: Layout) -> list[str]:
    """Name the labels that some part or fold lacks, and those that look like one label spelled twice."""
    notes = []
    for balance in balances:
        if balance.kind == "numbers":
            continue
        parts = [part != UNUSED for part in layout.parts]
        lacking = {
            "part": (by_part(balance.counts, layout)[:, parts] == 0).any(axis=1),
            "fold": (balance.counts[:, layout.first_train :] == 0).any(axis=1) & bool(layout.folds),
        }
        lacking["fold"] &= ~lacking["part"]
        for place, marks in lacking.items():
            if marks.any():
                texts, totals = balance.texts(), balance.counts.sum(axis=1)
                found = marks.nonzero()[0]
                names = ", ".join(f"`{shortened(texts[row])}` ({counted(totals[row], 'row')})" for row in found[:5])
                more = f" and {len(found) - 5:,} more" if len(found) > 5 else ""
                notes.append(f"Too rare in `{balance.name}` to be in every {place}: {names}{more}.")
        if twins := case_twins(balance.labels):
            notes.append(
                f"Labels of `{balance.name}` that differ only in letter case were kept apart: {listed(twins)}."
            )
    return notes


def miss_notes(goal: Goal, counts: IntArray, balances: Sequence[Balance], holder: Holder | None) -> list[str]:
    """Explain the counts that are furthest off, by the unit that holds most of each."""
    missed, shares = goal.missed(counts), goal.shares
    excess = np.where(missed, np.abs(counts - shares), 0)
    subjects = ["all rows", *(f"`{shortened(text)}` in `{each.name}`" for each in balances for text in each.texts())]
    features = [
        feature for feature in (-excess.max(axis=0)).argsort(kind="stable").tolist() if missed[:, feature].any()
    ]
    notes = []
    for feature in features[:3]:
        cell = int(np.argmax(excess[:, feature] / shares[:, feature]))
        note = f"Of {subjects[feature]}, {goal.layout.cell_names[cell]} has {counts[cell, feature]:,}"
        note += f" where its share is {shares[cell, feature]:,.0f}"
        if holder:
            unit, held = holder(feature)
            note += f": {unit} holds {held / goal.totals[feature]:.0%} of them and cannot be divided"
        notes.append(note + ".")
    if len(features) > 3:
        notes.append(f"{counted(len(features) - 3, 'other label')} also missed a share by more than the tolerance.")
    return notes


def missing_id_note(name: str, count: int) -> str:
    return f"`{name}` is missing in {counted(count, 'row')}; each stands alone."


def idle_option_notes(options: Options, searched: bool) -> list[str]:
    """Say which options had nothing to act on."""
    notes = []
    if options.tolerance != TOLERANCE and not searched:
        notes.append(f"{option('tolerance')} had no effect: only groups, several columns and tags need a search.")
    if options.seed and options.time is not None:
        notes.append(f"{option('seed')} had no effect: a split by time is not random.")
    return notes


def too_few_units(layout: Layout, units: int, source: str, joined: bool) -> SplitError:
    """`source` names the id column, or with `joined` the options that merged its rows."""
    cells = len(layout.sizes)
    asked = " and ".join(
        counted(count, noun) for count, noun in ((cells - layout.folds, "part"), (layout.folds, "fold")) if count
    )
    found = f"{source} joins all rows into {counted(units, 'unit')}" if joined else f"{source} has {units:,}"
    fewer = units - len(layout.held)
    ways = [f"use {option('folds', fewer)}"] * (layout.folds > 0 and fewer > 1)
    ways.append("leave out the column or value that joins them" if joined else "group by a finer column")
    return SplitError(f"{asked} need at least {cells:,} groups, but {found}", ", or ".join(ways))


def repeated_key_note(name: str, rows: int, keys: int) -> str:
    return f"{rows:,} rows have only {keys:,} different values of the key `{name}`; rows with one key stay together."
