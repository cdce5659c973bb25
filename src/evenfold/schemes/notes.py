"""What the user should know about a split, in the user's own names and numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.core.goal import Goal
from evenfold.core.sizes import TRAIN, UNUSED, Layout, rows_of
from evenfold.errors import SplitError, counted, listed, option, shortened
from evenfold.options import Options
from evenfold.schemes.rows import COPIES, Census, Rows
from evenfold.schemes.summary import Balance, by_part
from evenfold.values.classes import case_twins

_MOST_LABELS, _MOST_MISSES = 5, 3  # More would not be read.
_UNUSED_IN_TIME = {
    "gap": "in a gap",
    "until": "with a label that reaches into the next part",
    "group": "outside the time of their group's part",
}


def census_notes(rows: Rows) -> list[str]:
    """Say how ids were read, and what was tied beside them."""
    census, noun = rows.census(), rows.noun
    # A stable split has a note of its own on ids that repeat.
    notes = id_notes(replace(census, repeated_key=None) if rows.options.stable else census, rows.count, noun)
    if census.copies:
        notes.append(
            f"Found {counted(census.copies, 'copy')} of {counted(census.copy_sets, noun)}; each stays with its "
            f"original, unless you ask for {option('duplicates', 'apart')}."
        )
    if census.parted_copies:
        notes.append(
            f"{option('stable')} goes by ids alone, and has parted {counted(census.parted_copies, noun)} from a copy. "
            f"Use {option('lock')} in its place to keep copies together."
        )
    if census.locked_apart:
        notes.append(
            f"The lock holds {counted(census.locked_apart, noun)} apart from their copies or other ties, and known "
            f"{noun}s never move. `check` lists them; a new lock would keep them together."
        )
    if census.largest_unit:
        notes.append(
            f"{' with '.join(rows.joiners)} leaves {rows.unit_count:,} units; "
            f"the largest has {counted(census.largest_unit, noun)}."
        )
    return [*notes, *census.more]


def id_notes(census: Census, rows: int, noun: str) -> list[str]:
    notes = [
        f"`{name}` is missing in {counted(count, noun)}; each stands alone." for name, count in census.missing.items()
    ]
    for name, count in census.spelled_na.items():
        notes.append(f"`{name}` is `NA` in {counted(count, noun)}, taken as an id; empty it if it is missing.")
    for name, spellings in census.twins.items():
        notes.append(
            f"`{name}` has spellings that were taken for one id, such as {listed(spellings)}; "
            f"{option('exact', True)} compares them as typed."
        )
    if census.repeated_key:
        name, keys = census.repeated_key
        notes.append(
            f"{rows:,} rows have only {keys:,} different values of the key `{name}`; rows with one key stay together."
        )
    if census.crossing_field:
        name = census.crossing_field
        notes.append(
            f"Some values of `{name}` are in several groups, and so in several parts. If each value means the same "
            f"everywhere, add {option('link', name)}."
        )
    if census.hidden_group:
        name = census.hidden_group
        notes.append(
            f"`{name}` looks like a group, and its values may be in several parts. If the model must work on new "
            f"ones, add {option('group', name)}."
        )
    return notes


def pin_notes(options: Options, layout: Layout, full: Sequence[str]) -> list[str]:
    """Name the parts that have more pinned rows than their size."""
    sizes = dict(zip(layout.held, layout.sizes, strict=False))
    asked = {name: rows_of(size, sum(layout.sizes)) for name, size in options.sizes.items() if size and name in full}
    return [
        f"{option('pin')} puts {counted(sizes[name], 'row')} in {name}, more than its size of {size:,}."
        for name, size in asked.items()
        if sizes[name] > size
    ]


def label_notes(balances: Sequence[Balance], layout: Layout, locked: bool) -> list[str]:
    """Name the labels that some part or fold lacks, and those that look like one label spelled twice."""
    notes = []
    for balance in (balance for balance in balances if balance.kind != "numbers"):
        used = [part != UNUSED for part in layout.parts]
        lacked_by_part = (by_part(balance.counts, layout)[:, used] == 0).any(axis=1)
        lacked_by_fold = (balance.counts[:, layout.first_train :] == 0).any(axis=1) & ~lacked_by_part
        # With a whole row's share of every cell, a label is not rare.
        common = balance.counts.sum(axis=1) * min(layout.sizes) >= sum(layout.sizes)
        for place, lacked in (("part", lacked_by_part), ("fold", lacked_by_fold)):
            held_back = lacked & common & locked
            if (rare := lacked & ~held_back).any():
                notes.append(f"Too rare in `{balance.name}` to be in every {place}: {_labels(balance, rare)}.")
            if held_back.any():
                notes.append(
                    f"The lock keeps {_labels(balance, held_back)} of `{balance.name}` out of some {place}: known "
                    "rows never move, and only new rows can repair that."
                )
        if twins := case_twins(balance.labels):
            notes.append(
                f"Labels of `{balance.name}` that differ only in letter case were kept apart: {listed(twins)}."
            )
    return notes


def _labels(balance: Balance, marks: BoolArray) -> str:
    texts, totals, found = balance.texts(), balance.counts.sum(axis=1), marks.nonzero()[0]
    names = ", ".join(f"`{shortened(texts[row])}` ({counted(totals[row], 'row')})" for row in found[:_MOST_LABELS])
    return f"{names} and {len(found) - _MOST_LABELS:,} more" if len(found) > _MOST_LABELS else names


def miss_notes(goal: Goal, counts: IntArray, balances: Sequence[Balance], rows: Rows, locked: bool) -> list[str]:
    """Explain the counts that are furthest off, by the lock or by the unit that holds most of each."""
    missed, shares = goal.missed(counts), goal.shares
    excess = np.where(missed, np.abs(counts - shares), 0)
    subjects = [f"all {rows.noun}s"]
    subjects += [f"`{shortened(text)}` in `{each.name}`" for each in balances for text in each.texts()]
    features = (-excess.max(axis=0)).argsort(kind="stable")[: np.count_nonzero(missed.any(axis=0))].tolist()
    notes = []
    for feature in features[:_MOST_MISSES]:
        cell = int(np.argmax(excess[:, feature] / shares[:, feature]))
        note = f"Of {subjects[feature]}, {goal.layout.cell_names[cell]} has {counts[cell, feature]:,}"
        note += f" where its share is {shares[cell, feature]:,.0f}"
        if locked:
            note += f": the lock keeps known {rows.noun}s where they are"
        elif holder := rows.holder(feature):
            note += f": {_unit_name(rows, holder[0])} holds {holder[1] / goal.totals[feature]:.0%} of them"
            note += " and cannot be divided"
        notes.append(note + ".")
    if (others := len(features) - _MOST_MISSES) > 0:
        notes.append(f"{counted(others, 'other label')} also missed a share by more than the tolerance.")
    return notes


def _unit_name(rows: Rows, value: str) -> str:
    if not rows.id_name:
        return f"one set of tied {rows.noun}s"
    return f"{'the unit linked to' if rows.joiners else 'the group'} `{rows.id_name}` = `{value}`"


def idle_option_notes(options: Options, searched: bool) -> list[str]:
    """Say which options had nothing to act on."""
    if options.given("tolerance") and not searched:
        return [f"{option('tolerance')} had no effect: only groups, several columns and tags need a search."]
    return []


def time_notes(options: Options, layout: Layout) -> list[str]:
    """Say why rows are unused in a split by time, and which options had nothing to act on."""
    notes = idle_option_notes(options, searched=options.given("stratify"))
    if options.seed and not options.given("group") and not options.given("per"):
        notes.append(f"{option('seed')} had no effect: a split by time is not random.")
    if UNUSED in layout.held:
        reasons = [reason for name, reason in _UNUSED_IN_TIME.items() if options.given(name)]
        reasons += ["before the start of train"] if TRAIN in options.sizes else []
        unused = counted(layout.sizes[layout.held.index(UNUSED)], "row")
        notes.append(f"Unused: {unused} {', or '.join(reasons) or 'with a copy in a later part'}.")
    return notes


def too_few_units(layout: Layout, rows: Rows) -> SplitError:
    cells, units = len(layout.sizes), rows.unit_count
    kinds = {"part": cells - layout.folds, "fold": layout.folds}
    asked = " and ".join(counted(count, noun) for noun, count in kinds.items() if count)
    ways = [f"use {option('folds', fewer)}"] if layout.folds and (fewer := units - len(layout.held)) > 1 else []
    if rows.joiners:
        found = f"{' with '.join(rows.joiners)} joins all rows into {counted(units, 'unit')}"
        only_copies = rows.joiners == [COPIES]
        ways.append(
            f"use {option('duplicates', 'apart')}" if only_copies else "leave out the column or value that joins them"
        )
    else:
        found = f"`{rows.id_name}` has {units:,}"
        ways.append("group by a finer column")
    return SplitError(f"{asked} need at least {cells:,} groups, but {found}", ", or ".join(ways))
