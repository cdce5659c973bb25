"""What a row says apart from its ids, by which a lock knows it again under another id.

Only a few columns are digested, and the lock keeps their names. So a new column changes no digest, a new label
seldom does, and a wide table costs no more than a narrow one.
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evenfold.core.arrays import IntArray
from evenfold.lock.store import Header
from evenfold.lock.terms import folded
from evenfold.tables.table import Table
from evenfold.values.stored_digests import (
    cell_words,
    chain,
    chance_of_equal_cells,
    counts_rows,
    digest_rows,
    repeat_share,
)

SAMPLE_ROWS = 2000
_MOST_CANDIDATES, _MOST_COLUMNS = 200, 16  # These bound the work on a wide table.
_SMALL_CHANCE = 1e-15  # A million rows that left and a million that came then share a digest once in a thousand runs.
_MOST_CLASSES = 50  # A column with no more values than this may be a label, and labels get corrected.
_NEARLY_ALL = 0.99  # Of the rows that all columns tell apart, the share that will do without such a column.
_FEWEST_DISTINCT = 0.05  # With a smaller share of different rows, what a row says does not tell which row it is.
_ROW_NUMBERS = re.compile(r"|none|unnamed: \d+|__index_level_\d+__")  # What libraries call an index with no name.


@dataclass(frozen=True)
class Content:
    """The columns of a table that a lock digests."""

    table: Table
    table_columns: tuple[str, ...]
    columns: tuple[str, ...]  # Empty if this run takes no digests.
    comparable: bool  # False if the digests that the lock holds are of other columns, and must go.

    @classmethod
    def of(cls, table: Table, ids: Collection[str], targets: Collection[str], header: Header | None) -> "Content":
        """Find the lock's columns in a table, or choose some. `ids` and `targets` are names of columns."""
        if table.compared:  # A folder, whose files have digests of their own.
            columns = tuple(table.compared)
            return cls(table, columns, columns, header is None or header.digest_columns in ((), columns))
        id_names = {folded(name) for name in ids}
        names = dict.fromkeys(map(folded, table.all_names()))
        others = tuple(name for name in names if name not in id_names and not _ROW_NUMBERS.fullmatch(name))
        if header is not None and header.digest_columns:
            gone = [name for name in header.table_columns if name not in names]
            come = [name for name in others if name not in header.table_columns]
            renamed = dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}
            columns = tuple(renamed.get(name, name) for name in header.digest_columns)
            if set(columns) <= set(names):
                return cls(table, others, columns, comparable=True)
            if not set(header.digest_columns) & set(names) and not come:  # Only the ids and labels were passed.
                return cls(table, others, (), comparable=True)
        chosen = _choose(table, others, {folded(name) for name in targets})
        return cls(table, others, chosen, comparable=header is None or not header.digest_columns)

    @cached_property
    def places(self) -> list[int]:
        """Where the columns are in the table."""
        names = [folded(name) for name in self.table.all_names()]
        return [names.index(name) for name in self.columns]

    @cached_property
    def digests(self) -> IntArray:
        if self.table.compared:
            return self.table.digests(())
        return self.table.read_and_digest((), self.places, digest_rows)[2]

    def chance(self, mostly_steady: bool) -> float:
        """Estimate how often two unrelated rows have one digest, given whether most rows are as the lock saw them."""
        if self.table.compared:
            return repeat_share(self.digests)
        first_rows = np.arange(min(SAMPLE_ROWS, len(self.digests)))
        sample = [column.series() for column in self.table.take_rows(self.places, first_rows)]
        # Columns that decide each other make rows meet more often than the product says, and the sample shows that.
        seen = repeat_share(chain([cell_words(values) for values in sample]))
        # Row numbers never repeat within a table, but they are no evidence if the rows may have been numbered anew.
        telling = [values for values in sample if mostly_steady or not counts_rows(values)]
        return max(seen, math.prod(map(chance_of_equal_cells, telling)))


@dataclass(frozen=True)
class _Candidate:
    name: str
    words: IntArray
    chance: float
    is_fickle: bool  # A time often says when a row was last touched, and row numbers change as rows leave.

    @classmethod
    def of(cls, name: str, values: pl.Series) -> "_Candidate":
        is_fickle = values.dtype.is_temporal() or counts_rows(values)
        return cls(name, cell_words(values), chance_of_equal_cells(values), is_fickle)

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.words))

    @property
    def is_varied(self) -> bool:
        return self.distinct > min(_MOST_CLASSES, len(self.words) // 2)


def _choose(table: Table, names: Sequence[str], targets: Collection[str]) -> tuple[str, ...]:
    """Return the fewest columns that tell rows apart, the most varied first."""
    if not names:
        return ()
    head = {folded(column.name): column for column in reversed(table.head(SAMPLE_ROWS)) if not column.is_matrix}
    spread = names[:: math.ceil(len(names) / _MOST_CANDIDATES)]
    candidates = [_Candidate.of(name, head[name].series()) for name in spread if name in head]
    features = [each for each in candidates if each.distinct > 1 and each.name not in targets]
    if not any(each.is_varied for each in features):
        features += [each for each in candidates if each.is_varied and each.name in targets]
    if not features or (most := _distinct_rows(features)) < _FEWEST_DISTINCT * len(features[0].words):
        return ()
    chosen: list[_Candidate] = []
    for each in sorted(features, key=lambda each: (not each.is_varied, each.is_fickle, each.chance)):
        told_apart = _distinct_rows(chosen)
        if each.is_varied:
            is_short = math.prod(earlier.chance for earlier in chosen) > _SMALL_CHANCE
            wanted = is_short or (told_apart < most and _distinct_rows([*chosen, each]) > told_apart)
        else:
            wanted = told_apart < _NEARLY_ALL * most
        if wanted and len(chosen) < _MOST_COLUMNS:
            chosen.append(each)
    return tuple(each.name for each in chosen)


def _distinct_rows(columns: Sequence[_Candidate]) -> int:
    return len(np.unique(chain([each.words for each in columns]))) if columns else 0
