"""Held-out texts that stand inside the texts of an earlier part, which may be a corpus larger than memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.audit.findings import Finding, NotRun
from evenfold.audit.pool import Pool, no_tie_crosses, twins_of
from evenfold.core.arrays import BoolArray
from evenfold.errors import counted, option
from evenfold.tables.stacked import Layer, Stacked
from evenfold.ties.base import NO_TWIN, Pairs, Sets
from evenfold.ties.contained import SHORTEST, find_contained
from evenfold.values.column import Column
from evenfold.values.letters import all_text, holds_text


@dataclass(frozen=True)
class Search:
    places: Sequence[int]  # The columns of text.
    ties: Pairs
    texts: int
    too_short: int
    stock: int

    @property
    def notes(self) -> Iterator[str]:
        if self.too_short:
            yield f"Not looked for inside others, having under {SHORTEST} letters: {counted(self.too_short, 'text')}."
        if self.stock:
            yield f"Taken for stock phrases, since many documents share them: {counted(self.stock, 'held-out text')}."


def text_places(table: Stacked, places: Sequence[int], parts: int) -> list[int]:
    """Keep the columns that hold text in each of the first `parts` tables."""

    def is_text_in(layer: Layer, at: int | None) -> bool:
        return at is not None and not layer.head[at].is_matrix and holds_text(layer.head[at].arrow.type)

    return [place for place in places if all(map(is_text_in, table.layers[:parts], table.slots[place].places))]


def search_parts(table: Stacked, places: Sequence[int], parts: int) -> Search:
    """Stream each part once, and look in it for the texts of all later parts."""
    layers = table.layers[:parts]
    own = [list(dict.fromkeys(table.places_in(number, places))) for number in range(parts)]
    pieces, part_of, row_of = [], [], []
    for number, layer in enumerate(layers[1:], 1):
        layer.load(own[number])
        pieces += [_joined([layer.loaded[at]]) for at in own[number]]
        part_of.append(np.full(layer.rows * len(own[number]), number))
        row_of.append(np.tile(np.arange(layer.rows), len(own[number])))
    texts, part, row = pa.concat_arrays(pieces), np.concatenate(part_of), np.concatenate(row_of)
    firsts = part.searchsorted(np.arange(parts - 1), "right")  # The first text that is later than each part.
    found = [
        find_contained(texts[first:], map(_joined, layers[number].stream(own[number])))
        for number, first in enumerate(firsts.tolist())
    ]
    pooled = table.starts[part] + row
    held = np.concatenate([pooled[first + each.texts] for first, each in zip(firsts, found, strict=True)])
    documents = np.concatenate([start + each.documents for start, each in zip(table.starts, found, strict=False)])
    ties = Pairs("contained", "text", held, documents)
    return Search(places, ties, len(texts), int(found[0].too_short.sum()), int(found[0].stock.sum()))


def _joined(columns: Sequence[Column]) -> pa.Array:
    texts = [pa.concat_arrays([all_text(chunk) for chunk in column.arrow.chunks]) for column in columns]
    return texts[0] if len(texts) == 1 else pc.binary_join_element_wise(*texts, pa.scalar(" ", pa.large_string()))


def contained(pool: Pool, search: Search, copies: Sets | None) -> Iterator[Finding]:
    """A row that is a copy is reported as one, and not again here."""
    if search.too_short == search.texts:
        raise NotRun(f"no held-out text has {SHORTEST} letters")
    rule = no_tie_crosses(twins_of(search.ties))

    def uncopied(earlier: BoolArray, later: BoolArray) -> BoolArray:
        return later if copies is None else later & (twins_of(copies)(earlier) == NO_TWIN)

    for crossing in pool.part_crossings(lambda earlier, later: rule(earlier, uncopied(earlier, later))):
        yield crossing.finding(
            "contained",
            f"{crossing.subject} with a text that stands inside one of {crossing.origin}, apart from case, spacing and "
            f"punctuation. That makes {counted(len(crossing.sources), pool.noun)} to drop.",
            f"drop them, as {option('clean')} does, or leave those texts out of the score",
            pool.describe(crossing.rows, search.places),
            pool.names(search.places),
        )
