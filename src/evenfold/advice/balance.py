"""How to balance the target, and which of its classes are too rare for one test set."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from evenfold.advice.survey import Survey
from evenfold.errors import SplitError, counted, listed, shortened
from evenfold.values.column import Column
from evenfold.values.strata import Strata, encode_strata
from evenfold.values.tags import is_plain_text
from evenfold.values.typed import typed

_TEST_SHARE = 0.2  # What `split` holds out by default.
_RARE = 25  # Rows. A class with fewer has under five in the test set, which cannot measure a score.
_SEPARATORS = "|;,"
_LEVELS = 10  # Of a number. They are only needed to tell numbers from classes.


@dataclass(frozen=True)
class Balance:
    about: str = ""  # Completes "the target is ...".
    options: Mapping[str, object] = field(default_factory=dict)
    rare: str = ""  # What was found of rare classes.


def find_balance(survey: Survey, target: object) -> Balance:
    if not survey.target:
        return Balance()
    name = listed((column.name for column in survey.target), 3)
    try:
        separator = _tag_separator(survey.target[0]) if len(survey.target) == 1 else None
        strata = encode_strata(survey.target, None, separator, _LEVELS)
    except SplitError as error:
        return Balance(f"{name}, which cannot be balanced: {error.message}")
    first = strata[0]
    seldom = first.kind == "classes" and len(first.names) > max(survey.rows / 2, 2)
    if seldom and isinstance(first.names[0], str):
        return Balance(f"{name}, whose values seldom repeat, so there is nothing to balance")
    options = {} if target is None else {"stratify": target, **({"tag_separator": separator} if separator else {})}
    if len(strata) > 1:
        return Balance(name, options)
    if seldom or first.kind not in ("classes", "tags"):
        return Balance(f"{name}, a number", options)
    noun = "class" if first.kind == "classes" else "tag"
    return Balance(f"{name}, with {counted(len(first.names), noun)}", options, _rare(first, noun))


def _tag_separator(column: Column) -> str | None:
    """Return the character that joins tags, if cutting there leaves far fewer labels than there were."""
    if not is_plain_text(column) or typed(column).dtype.is_numeric():
        return None
    labels = column.series().drop_nulls().unique()
    for mark in _SEPARATORS:
        tags = labels.str.split(mark).explode().str.strip_chars().unique()
        # A tag also stands alone now and then, which the halves of `Paris, France` do not.
        if len(tags) < len(labels) and 2 * tags.is_in(labels.implode()).sum() >= len(tags) > 1:
            return mark
    return None


def _rare(strata: Strata, noun: str) -> str:
    totals = strata.labels.totals
    rare = [code for code in np.argsort(totals, kind="stable").tolist() if 0 < totals[code] < _RARE]
    rare = [code for code in rare if strata.names[code] is not None]
    if not rare:
        return ""
    rows, name = int(totals[rare[0]]), shortened(strata.names[rare[0]])
    finding = f"The {noun} `{name}` has only {counted(rows, 'row')}"
    if len(rare) > 1:
        finding = f"{counted(len(rare), noun)} have under {_RARE} rows; `{name}` has {rows}"
    chance = (1 - _TEST_SHARE) ** rows
    return f"{finding}. A random test set would lack it {chance:.0%} of the time." if chance >= 0.01 else f"{finding}."
