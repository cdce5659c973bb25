"""A table that names the files of a folder, and says more about each."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, counted, listed, option, shortened
from evenfold.tables.files.source import Source
from evenfold.tables.folders.samples import AMBIGUOUS, Dataset, File, Finder, Sample
from evenfold.values.column import Column, factorize, is_text, plain_type

_PROBED = 2000  # Rows that tell which column names the files.
NEW_PATH = "new_path"  # The column that a table gains when a new split makes its names of the files untrue.
_TITLES = [re.compile(text, re.IGNORECASE) for text in (NEW_PATH, "file|path|image|img|photo", "name|id")]
_EXTENSION = re.compile(r"\.[a-zA-Z]\w*\s*$")


@dataclass(frozen=True)
class LabelTable:
    source: Source
    columns: Sequence[Column]  # These have a value for each row of the table.
    naming: Column  # The one that names the files.
    owners: IntArray  # For each row of the table, its sample, or -1.

    @cached_property
    def first_rows(self) -> IntArray:
        """For each sample, the first row that names it."""
        samples, rows = np.unique(self.owners, return_index=True)
        return rows[samples >= 0]

    def disagreement(self, column: Column) -> int | None:
        """Return a row whose value is not that of its sample's first row, if there is one."""
        rows = (self.owners >= 0).nonzero()[0]
        if len(rows) == len(self.first_rows) or pa.types.is_nested(column.arrow.type):
            return None
        codes = factorize(column.arrow)[0]
        differing = rows[codes[rows] != codes[self.first_rows[self.owners[rows]]]]
        return int(differing[0]) if len(differing) else None

    def counts(self, column: Column) -> Column:
        """Count each sample's rows by value, as for a table with a row for each box."""
        from evenfold.values.classes import sort_classes

        rows = (self.owners >= 0).nonzero()[0]
        codes, distinct = factorize(column.arrow)
        classes, names = sort_classes(distinct)
        return count_matrix(column.name, self.owners[rows], classes[codes[rows]], len(self.first_rows), names)


def count_matrix(name: str, rows: IntArray, codes: IntArray, count: int, labels: Sequence[object]) -> Column:
    """Return a column of how often each of `count` rows has each label."""
    from scipy.sparse import csr_array

    matrix = csr_array((np.ones(len(rows), np.int32), (rows, codes)), shape=(count, len(labels)))
    return Column(name, matrix, labels=labels)


def attach_labels(dataset: Dataset, sources: Sequence[Source]) -> LabelTable:
    """Keep the samples that the tables name. Files that have rows of their own become samples of their own."""
    columns, finder = _stacked(sources), Finder(dataset.samples)
    naming = _naming_column(columns, finder, sources[0], dataset.samples[0])
    texts = _texts(naming, len(naming))
    matches = [finder.find(text) for text in texts]
    if AMBIGUOUS in matches:
        row = matches.index(AMBIGUOUS)
        raise SplitError(
            f"`{shortened(texts[row])}` in {naming.locate(row)} could be any of several files",
            f"write its folder too, as in `{dataset.samples[0].shown}`",
        )
    named: dict[int, dict[File | None, None]] = defaultdict(dict)
    for match in filter(None, matches):
        named[match.row][match.file] = None
    dataset.keep(
        [dataset.samples[row] for row in sorted(named)], "unlabelled", f"as {option('labels')} has no row for them"
    )
    samples: list[Sample] = []
    places: dict[tuple[int, File | None], int] = {}
    for (row, files), sample in zip(sorted(named.items()), dataset.samples, strict=True):
        pieces = [sample] if dataset.has_objects else sample.divided([file for file in files if file])
        places |= {(row, file): len(samples) + min(place, len(pieces) - 1) for place, file in enumerate(files)}
        samples += pieces
    dataset.samples = samples
    owners = np.array([places[match] if match else -1 for match in matches])
    if len(lost := (owners < 0).nonzero()[0]):
        dataset.notes["fileless"] = (
            f"Left out, as they name no file here: {counted(len(lost), 'row')} of {option('labels')}, "
            f"such as `{shortened(texts[lost[0]])}` in {naming.locate(int(lost[0]))}."
        )
    return LabelTable(sources[0], columns, naming, owners)


def _stacked(sources: Sequence[Source]) -> list[Column]:
    """Return the columns that all the tables have, one table after another."""
    if len(sources) == 1:
        return sources[0].everything()
    tables = [{column.name: column for column in source.everything()} for source in sources]
    columns = []
    for name in (name for name in tables[0] if all(name in table for table in tables)):
        pieces = [table[name].arrow for table in tables]
        if len({piece.type for piece in pieces}) > 1:  # A reader may code the text of one file, and not of another.
            pieces = [piece.cast(pa.large_string()) for piece in pieces]
        columns.append(
            tables[0][name].with_values(pa.chunked_array([chunk for each in pieces for chunk in each.chunks]))
        )
    return columns


def _texts(column: Column, count: int) -> list[str]:
    values = column.arrow[:count]
    if not (is_text(plain_type(values.type)) or pa.types.is_integer(plain_type(values.type))):
        return []
    return [text or "" for text in values.cast(pa.large_string()).to_pylist()]


def _naming_column(columns: Sequence[Column], finder: Finder, source: Source, example: Sample) -> Column:
    """Choose the column that names most files. Any counter names `1.jpg`, so an extension or a title counts first."""
    found, texts = {}, {}
    for place, column in enumerate(columns):
        texts[place] = _texts(column, _PROBED)
        found[place] = [finder.find(text) for text in texts[place]]
    reach = {
        place: len({text for text, match in zip(texts[place], found[place], strict=True) if match}) for place in found
    }
    if not any(reach.values()):
        raise SplitError(
            f"no column of `{source.paths[0]}` names the files, such as `{example.shown}`",
            "one column needs each file's path or name, with or without its extension",
        )

    def merit(place: int) -> tuple[bool, bool, list[bool], int, int]:
        has_extension = any(
            _EXTENSION.search(text) for text, match in zip(texts[place], found[place], strict=True) if match
        )
        titles = [bool(title.search(columns[place].name)) for title in _TITLES]
        return (
            has_extension,
            2 * reach[place] >= max(reach.values()),
            titles,
            reach[place],
            -found[place].count(AMBIGUOUS),
        )

    merits = {place: merit(place) for place in found if reach[place]}
    best = [place for place in merits if merits[place] == max(merits.values())]
    rows = Counter(tuple(match.row if match else None for match in found[place]) for place in best)
    if len(rows) > 1:
        raise SplitError(
            f"any of {listed(columns[place].name for place in best)} in `{source.paths[0]}` could name the files",
            "call the right one `file`, and the others something else",
        )
    return columns[best[0]]
