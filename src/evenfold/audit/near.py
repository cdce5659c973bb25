"""Near duplicates, which are looked for unasked: reworded texts, look-alike images, and numbers that were rounded."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.leaks import describe_both
from evenfold.audit.pool import Crossed, Pool, Twins, no_tie_crosses, twins_of
from evenfold.core.arrays import BoolArray
from evenfold.errors import SplitError, option
from evenfold.ties.base import NO_TWIN
from evenfold.ties.copies import Copies
from evenfold.ties.near_numbers import near_numbers
from evenfold.values.column import Column, is_text, plain_type
from evenfold.values.guesses import holds_sentences

_HEAD = 1000


def near_duplicates(pool: Pool, copies: Copies) -> Iterator[Finding]:
    table, asked = pool.inputs.table, pool.named("similar")
    head = table.head(_HEAD)
    texts = [] if table.compared else [at for at in copies.compared if at not in asked and holds_sentences(head[at])]
    # A column of paths is often an id too. The key comes last, since a folder's key is no path that can be opened.
    places = sorted((at for at in range(len(head)) if at not in pool.left_out), key=pool.named("key").__contains__)
    images = [at for at in places if at not in texts and _holds_images(head[at])]
    searches: list[tuple[Twins, Sequence[int], str]] = []
    try:
        if texts:
            searches.append((_text_twins(table.read(texts)[1]), texts, option("similar", head[texts[0]].name)))
        for place in () if set(images) & set(asked) else images:
            if twins := _image_twins(table.read([place])[1][0], pool):
                searches.append((twins, [place], option("similar", head[place].name)))
                break
    except SplitError as error:
        raise NotRun(error.message) from None
    if (numbers := near_numbers(table, head, copies.compared)) is not None:
        searches.append((twins_of(numbers), copies.compared, f"one {option('group')} for them"))
    if not searches:
        raise NotRun("no column holds sentences, images or enough fractional numbers")
    known = [twins_of(copies.ties)]
    for twins, shown, remedy in searches:
        for crossing in pool.suspect_crossings(_Unreported(twins, known)):
            yield crossing.finding(
                "near_duplicate",
                f"{crossing.subject} nearly the same as one in {crossing.origin}.",
                f"if they are one record, split again with {remedy}",
                describe_both(crossing, [at for at in shown if at not in images or _holds_paths(head[at])]),
                pool.names(shown),
            )
        known.append(twins)


class _Unreported:
    """The rule that no tie crosses, for the rows that the `known` ties have not shown to cross already."""

    def __init__(self, twins: Twins, known: Sequence[Twins]) -> None:
        self.rule, self.known = no_tie_crosses(twins), known

    def __call__(self, earlier: BoolArray, later: BoolArray) -> Crossed:
        if not len((found := self.rule(earlier, later)).rows):
            return found
        return self.rule(earlier, later & np.all([twins(earlier) == NO_TWIN for twins in self.known], axis=0))


def _text_twins(columns: Sequence[Column]) -> Twins:
    import polars as pl

    from evenfold.ties.text import text_pairs

    joined = pl.select(pl.concat_str([column.series() for column in columns], separator=" ", ignore_nulls=True))
    return text_pairs(Column(columns[0].name, pa.chunked_array(joined.to_series()))).twins


def _holds_paths(images: Column) -> bool:
    return images.objects is None and is_text(plain_type(images.arrow.type))


def _holds_images(column: Column) -> bool:
    if not isinstance(column.values, pa.ChunkedArray) or pa.types.is_primitive(plain_type(column.values.type)):
        return False
    from evenfold.ties.images import holds_images

    return holds_images(column)


def _image_twins(column: Column, pool: Pool) -> Twins | None:
    """Return None if there is nothing to compare, as when the files that a table names are not here."""
    from evenfold.ties.images import image_pairs

    folders = [path if path.is_dir() else path.parent for path in getattr(pool.inputs.table, "paths", ())]
    tie = image_pairs(column, strict=False, folders=folders)
    return tie.twins if pool.is_on_two_sides(tie.nodes != NO_TWIN) else None
