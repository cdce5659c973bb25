"""Near duplicates, which are looked for unasked: reworded texts, look-alike images, and numbers that were rounded."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.leaks import describe_both
from evenfold.audit.pool import Crossed, Pool, Twins, no_tie_crosses, twins_of
from evenfold.audit.sample import Variable
from evenfold.core.arrays import BoolArray
from evenfold.errors import SplitError, option
from evenfold.ties.base import NO_TWIN
from evenfold.ties.copies import Copies, Scope, find_copies
from evenfold.ties.near_numbers import near_numbers
from evenfold.values.column import Column, is_text, plain_type
from evenfold.values.guesses import holds_sentences
from evenfold.values.variety import HEAD

_FEWEST_IMAGES = 0.01  # The share of distinct values. A table of boxes names each image many times, but not more.
_FEWEST_MEASUREMENTS = 3  # Two may be no more than the coordinates of a place.


class _Search(NamedTuple):
    twins: Twins
    places: Sequence[int]
    remedy: str
    is_shown: bool = True  # Whether its values can stand in an example.


def near_duplicates(pool: Pool, copies: Copies) -> Iterator[Finding]:
    head = pool.inputs.table.head(HEAD)
    try:
        searches = [*_texts(pool, head, copies), *_images(pool, head), *_numbers(pool, head, copies)]
        searches += _measurements(pool, head, copies)
    except SplitError as error:  # The table is past a limit of one of the searches.
        raise NotRun(error.message) from None
    if not searches:
        raise NotRun("no other column holds sentences, images or enough fractional numbers")
    known = [twins_of(copies.ties)]
    for search in searches:
        for crossing in pool.suspect_crossings(_Unreported(search.twins, known)):
            yield crossing.finding(
                "near_duplicate",
                f"{crossing.subject} nearly the same as one in {crossing.origin}.",
                f"if they are one record, split again with {search.remedy}",
                describe_both(crossing, search.places if search.is_shown else []),
                pool.names(search.places),
            )
        known.append(search.twins)


class _Unreported:
    """The rule that no tie crosses, for the rows that the `known` ties have not shown to cross already."""

    def __init__(self, twins: Twins, known: Sequence[Twins]) -> None:
        self.rule, self.known = no_tie_crosses(twins), known

    def __call__(self, earlier: BoolArray, later: BoolArray) -> Crossed:
        if not len((found := self.rule(earlier, later)).rows):
            return found
        return self.rule(earlier, later & np.all([twins(earlier) == NO_TWIN for twins in self.known], axis=0))


def _texts(pool: Pool, head: Sequence[Column], copies: Copies) -> Iterator[_Search]:
    """A row's sentences are compared as one text."""
    places = [at for at in copies.compared if at < len(head) and at not in pool.named("similar")]
    if places := [at for at in places if holds_sentences(head[at])]:
        from evenfold.ties.text import text_pairs

        columns = [column.series() for column in pool.inputs.table.read(places)[1]]
        joined = pl.select(pl.concat_str(columns, separator=" ", ignore_nulls=True)).to_series()
        name = head[places[0]].name
        yield _Search(text_pairs(Column(name, pa.chunked_array(joined))).twins, places, option("similar", name))


def _images(pool: Pool, head: Sequence[Column]) -> Iterator[_Search]:
    """Search the first column whose images can be opened. The files that a table names may not be here."""
    places = [at for at, column in enumerate(head) if at not in pool.left_out and _may_hold_images(column)]
    if not places:
        return
    from evenfold.ties.images import holds_images, image_pairs

    table, places = pool.inputs.table, [at for at in places if holds_images(head[at])]
    if set(places) & set(pool.named("similar")):
        return
    folders = [path if path.is_dir() else path.parent for path in getattr(table, "paths", ())]
    for place in sorted(places, key=pool.named("key").__contains__):  # A folder's key only looks like a path.
        tie = image_pairs(table.read([place])[1][0], strict=False, folders=folders)
        if pool.is_on_two_sides(tie.nodes != NO_TWIN):
            are_paths = head[place].objects is None and is_text(plain_type(head[place].arrow.type))
            yield _Search(tie.twins, [place], option("similar", head[place].name), are_paths)
            return


def _may_hold_images(head: Column) -> bool:
    """Rule out numbers, times and classes, so that a table of them does not load Pillow."""
    if not isinstance(head.values, pa.ChunkedArray) or pa.types.is_primitive(kind := plain_type(head.values.type)):
        return False
    return not is_text(kind) or len(head.values.unique()) > _FEWEST_IMAGES * len(head)


def _numbers(pool: Pool, head: Sequence[Column], copies: Copies) -> Iterator[_Search]:
    places = [place for place in copies.compared if place < len(head)]
    if (ties := near_numbers(pool.inputs.table, head, places)) is not None:
        yield _Search(twins_of(ties), places, f"one {option('group')} for them")


def _measurements(pool: Pool, head: Sequence[Column], copies: Copies) -> Iterator[_Search]:
    """A copy may have a new label, source or time stamp. Its measurements still give it away."""
    compared = [place for place in copies.compared if place < len(head)]
    places = [place for place in compared if _is_measurement(head[place])]
    if _FEWEST_MEASUREMENTS <= len(places) < len(compared) and not pool.named("time"):
        others = sorted(set(range(len(head))) - set(places))
        ties = find_copies(pool.inputs.table, Scope(ignored=others, never_ids=places), sure=True).ties
        yield _Search(twins_of(ties), places, f"one {option('group')} for them")


def _is_measurement(head: Column) -> bool:
    """Fractional numbers that mostly differ. Those that describe a shop or a patient repeat with its rows."""
    variable = Variable.of(head, 0)
    if variable is None or variable.levels is not None or variable.time_type is not None:
        return False
    values = variable.values[np.isfinite(variable.values)]
    return bool((values != np.floor(values)).any()) and 2 * len(np.unique(values)) > len(head)
