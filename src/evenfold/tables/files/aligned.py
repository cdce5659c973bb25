"""Files that are the sides of one table, row for row, as in a parallel corpus."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import takewhile

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.core.ranks import mix
from evenfold.errors import SplitError, counted, option
from evenfold.tables.files.lines import Lines
from evenfold.tables.files.source import Progress, Reading, Source
from evenfold.tables.files.streams import COMPRESSIONS
from evenfold.tables.table import Digest
from evenfold.values.column import Column


class Aligned(Source):
    """A side of plain text is one column, named after its file. Any other side brings its own columns."""

    kind = "aligned files"
    format = "aligned"
    takes = tuple(vars(Reading()))  # Each side refuses what does not apply to it.
    gains_columns = False

    def __init__(self, sides: Sequence[Source], reading: Reading, progress: Progress) -> None:
        super().__init__([side.paths[0] for side in sides], "", reading, progress)
        if len(sides) < 2 or len({path.name.casefold() for path in self.paths}) < len(sides):
            raise SplitError(f"{option('aligned')} needs two or more files with different names", "give every side")
        self.sides, self.is_large_text = sides, any(side.is_large_text for side in sides)
        self.header_doubt = next((side.header_doubt for side in sides if side.header_doubt), None)
        self.origins = [(number, place) for number, side in enumerate(sides) for place in range(len(side.all_names()))]
        labels = _distinct_words([path.stem if path.suffix in COMPRESSIONS else path.name for path in self.paths])
        self.names = [
            labels[number] if isinstance(sides[number], Lines) else sides[number].names[place]
            for number, place in self.origins
        ]
        for side in sides:
            if isinstance(side, Lines):
                side.keeps_blanks = side.format == "lines"

    @property
    def encoding(self) -> str | None:
        guesses = [side.encoding for side in self.sides if side.encoding_guessed]
        return next((name for name in (*guesses, *(side.encoding for side in self.sides)) if name), None)

    @property
    def encoding_guessed(self) -> bool:
        return any(side.encoding_guessed for side in self.sides)

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        rows, columns, _ = self.read_and_digest(places, [], lambda _: np.empty(0, np.uint64))
        return rows, columns

    def read_and_digest(
        self, places: Sequence[int], probed: Sequence[int], digest: Digest
    ) -> tuple[int, list[Column], IntArray]:
        counts: list[int] = []
        digests: list[IntArray] = []

        def read(side: Source, own: list[int]) -> list[Column]:
            its_probed = [self.origins[place][1] for place in probed if self.sides[self.origins[place][0]] is side]
            if its_probed:
                rows, columns, found = side.read_and_digest(own, its_probed, digest)
                digests.append(found)
            else:
                rows, columns = side.read(own)
            counts.append(rows)
            return columns

        columns = self._gather(places, read)
        for path, side, count in zip(self.paths, self.sides, counts, strict=True):
            if count != counts[0]:
                raise SplitError(
                    f"`{self.paths[0]}` has {counted(counts[0], 'record')}, but `{path}` has {count:,}",
                    "every side needs a record for each row; look for a line that is missing or broken in two",
                )
            self.notes |= {f"{subject} {path}": note for subject, note in side.notes.items()}
        return (
            counts[0],
            columns,
            reduce(lambda total, more: mix(total) + more, digests, np.zeros(counts[0], np.uint64)),
        )

    def head(self, count: int) -> list[Column]:
        columns = self._gather(range(len(self.names)), lambda side, _: side.head(count))
        rows = np.arange(min(map(len, columns)))
        return [column if len(column) == len(rows) else column.take(rows) for column in columns]

    def take_rows(self, places: Sequence[int], rows: IntArray) -> list[Column]:
        return self._gather(places, lambda side, own: side.take_rows(own, rows) if own else [])

    def _gather(self, places: Sequence[int], get: Callable[[Source, list[int]], list[Column]]) -> list[Column]:
        """Ask each side for its share of the columns, by their places there."""
        found: dict[int, Column] = {}
        for number, side in enumerate(self.sides):
            its = [place for place in places if self.origins[place][0] == number]
            found.update(zip(its, get(side, [self.origins[place][1] for place in its]), strict=True))
        return [replace(found[place], name=str(self.names[place])) for place in places]


def _distinct_words(names: Sequence[str]) -> list[str]:
    """Return what tells file names apart: `en` and `de` for `val.en` and `val.de`, and so for their parts too."""
    words = [name.split(".") for name in names]
    before, after = _shared_start(words), _shared_start([each[::-1] for each in words])
    return [".".join(each[before : len(each) - after]) or name for each, name in zip(words, names, strict=True)]


def _shared_start(lists: Sequence[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*lists, strict=False))))
