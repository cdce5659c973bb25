"""`suggest`: look, measure, choose."""

import os
from collections.abc import Mapping
from typing import Any

from evenfold.advice.balance import find_balance
from evenfold.advice.choice import Choice
from evenfold.advice.flattery import Flattery, measure
from evenfold.advice.questions import reason_for, reason_for_rare
from evenfold.advice.result import Suggestion
from evenfold.advice.survey import Survey
from evenfold.advice.suspects import Suspect, find_suspects
from evenfold.disk import os_errors_refused
from evenfold.errors import SplitError, listed, option
from evenfold.options import ColumnsLike, whole_number
from evenfold.tables.files.source import Reading, Source
from evenfold.tables.frames import as_frame, library_of
from evenfold.tables.opening import open_source


def suggest(data: Any, target: ColumnsLike | None = None, *, seed: int = 0, **reading: Any) -> Suggestion:
    """Say which split suits a table, and why.

    It looks for entities, a time, a place, copies, look-alikes and rare classes. Where the right split depends on how
    the model will be used, it assumes the cautious answer, and gives the options for the others.

    Args:
        data: A table in memory, a file or a folder. Several files are a pattern, or a list of `Path`s.
        target: The column to predict, or one value for each row. It is balanced, and a quick model of it measures
            how far a random split would flatter the score.
        seed: For the samples that are drawn.
        **reading: For a file, the options of docs/files.md, such as `separator` or `sheet`.

    >>> rows = [{"patient": row // 4, "sick": row // 4 % 2} for row in range(40)]
    >>> suggest(rows, target="sick").options
    {'group': 'patient', 'stratify': 'sick'}
    """
    how, paths = Reading.taken_from(reading), _paths(data)
    if unknown := [*reading, *(() if paths else how.given())]:
        raise SplitError(f"`suggest` does not take {listed(unknown)} for this input", "leave it out")
    if library_of(data) == "pyspark":
        raise SplitError("`suggest` works in memory", "give it the table's files, or data.sample(0.01).toArrow()")
    with os_errors_refused():
        table = open_source(paths, how) if paths else as_frame(data)
        survey = Survey.of(table, target, whole_number("seed", seed))
        suspects = find_suspects(survey)
        flattery = measure(survey, suspects)
        balance = find_balance(survey, _named(survey, target))
        choice = Choice(survey, suspects, flattery, balance.options)
    reasons = [reason_for(choice, suspect) for suspect in suspects]
    if balance.rare:
        reasons.append(reason_for_rare(choice, balance.rare))
    notes = [*(table.notes.values() if isinstance(table, Source) else ()), *choice.notes]
    notes += _limits(survey, suspects, flattery)
    given = {name: os.fspath(each) if isinstance(each, os.PathLike) else each for name, each in how.given().items()}
    return Suggestion(choice.options, reasons, notes, survey.rows, balance.about, paths, given)


def _paths(data: Any) -> list[str]:
    if isinstance(data, str | os.PathLike):
        return [os.fspath(data)]
    several = isinstance(data, list | tuple) and all(isinstance(each, os.PathLike) for each in data)
    return [os.fspath(each) for each in data] if several else []


def _named(survey: Survey, target: object) -> object:
    """Return the target in a form that can be printed if it is names, and not if it is values."""
    if isinstance(target, list | tuple) and not survey.target_places and len(target) == survey.rows:
        return survey.target[0]
    return target[0] if isinstance(target, list) and len(target) == 1 else target


def _limits(survey: Survey, suspects: list[Suspect], flattery: Mapping[Suspect, Flattery]) -> list[str]:
    """Say what was not, or could not be, looked at."""
    notes = []
    if not any(each.kind in ("entity", "time", "place") for each in suspects):
        mend = option("group_pattern" if survey.implied else "group")
        notes.append(
            "No column looks like an entity, a time or a place. "
            f"If several rows do come from one person or source, name it with {mend}."
        )
    if not survey.target:
        notes.append(f"With {option('target')}, the split is balanced, and a quick model measures what was found.")
    elif any(not each.clear for suspect, each in flattery.items() if suspect.options):
        notes.append("A larger model may be flattered where the quick one is not, above all by images or text.")
    return notes
