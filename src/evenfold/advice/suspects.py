"""What may tie the rows of a table together: entities, time, place, copies and look-alikes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from evenfold.advice.survey import INDEX, Survey
from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, counted, shortened
from evenfold.evaluation.design import group_codes, time_codes
from evenfold.ties.alike import likenesses
from evenfold.ties.copies import Scope, find_copies
from evenfold.ties.images import holds_images
from evenfold.ties.pairs import NONE, pieces
from evenfold.ties.place import Length, Points, default_block
from evenfold.ties.text import WORD
from evenfold.values.column import Column
from evenfold.values.guesses import Entity, entities, looks_like_time
from evenfold.values.times import read_times

_MOST_ENTITIES, _MOST_LIKENESSES = 3, 3  # Each costs six fits of the quick model.
_FEWEST_TIMES, _MANY_TIMES = 4, 20  # Fewer cannot be cut into parts; and a column with many beats one of years.
_FEWEST_SITES = 10
_HEAD = 200  # Rows that show whether a column holds sentences.
_FEWEST_WORDS = 5  # For each row. Shorter texts are names or labels.
_MOST_WORDS, _MOST_IMAGES = 2_000_000, 2_000  # To compare. Either takes a second or two.
_STOCK_PHRASE = 0.2  # A column in which this share of the rows is one text holds a template or a category.
# The words for the two axes, x first. The rest of the two names must be equal, as in `pickup_lon` and `pickup_lat`.
_AXES = [
    (r"longitude|(?<![a-z])(lon|long|lng)(?![a-z])|经度", r"latitude|(?<![a-z])lat(?![a-z])|纬度"),
    ("easting", "northing"),
    (r"x(?=[_ ]?(coord|utm))|(?<=coord_)x$|(?<=utm_)x$", r"y(?=[_ ]?(coord|utm))|(?<=coord_)y$|(?<=utm_)y$"),
]


@dataclass(frozen=True, eq=False)
class Suspect:
    kind: str  # "entity", "time", "place", "copies" or "similar"
    places: tuple[int, ...]
    finding: str
    options: Mapping[str, object]  # They keep its rows from crossing. Empty if none is needed, or none would work.
    rows: IntArray  # The rows that were looked at, ascending.
    units: IntArray  # For each of those, a number from 0 that tied rows share. Times are numbered in order.


def find_suspects(survey: Survey) -> list[Suspect]:
    """Name candidates from the sample, then read just those in full."""
    place_of = {column.name: place for place, column in survey.sample.items()}
    named = {place_of[each.name]: each for each in entities(list(survey.sample.values()))[:_MOST_ENTITIES]}
    times, pairs = _like_times(survey), list(_named_like_coordinates(survey))
    whole = survey.whole(sorted({*named, *times, *(place for pair in pairs for place in pair)}))
    found = [*_entities(survey, whole, named), *_time(survey, whole, times), *_place(survey, whole, pairs)]
    copies = list(_copies(survey))
    return [*found, *copies, *_similar(survey, copies)]


def _entities(survey: Survey, whole: Mapping[int, Column], named: Mapping[int, Entity]) -> Iterator[Suspect]:
    for place, entity in named.items():
        units = group_codes([whole[place]])
        sizes = np.bincount(units)
        finding = (
            f"`{shortened(entity.name)}` looks like an entity: {entity.reason}. "
            f"{sizes[sizes > 1].sum():,} rows share theirs with another row."
        )
        yield Suspect("entity", (place,), finding, {"group": survey.names[place]}, np.arange(survey.rows), units)


def _like_times(survey: Survey) -> list[int]:
    counts = {place: column.series().n_unique() for place, column in survey.sample.items() if looks_like_time(column)}
    return sorted((at for at in counts if counts[at] >= _FEWEST_TIMES), key=lambda at: counts[at] < _MANY_TIMES)


def _time(survey: Survey, whole: Mapping[int, Column], places: Sequence[int]) -> Iterator[Suspect]:
    """Yield the first column that can order the rows, or else why the first cannot."""
    rows, refused = np.arange(survey.rows), []
    for place in places:
        column = whole[place]
        try:
            times, clock = read_times(column, None)
        except SplitError as error:
            finding = f"`{shortened(column.name)}` looks like a time, but cannot order the rows: {error.message}."
            refused.append(
                Suspect("time", (place,), f"{finding} To use it, {error.hint}.", {}, rows, np.zeros_like(rows))
            )
            continue
        span = f"from {clock.show(times.min().item())} to {clock.show(times.max().item())}"
        finding = f"`{shortened(column.name)}` is a time, {span}."
        given = survey.index if column.name == INDEX and survey.index is not None else survey.names[place]
        yield Suspect("time", (place,), finding, {"time": given}, rows, time_codes(times))
        return
    yield from refused[:1]


def _place(survey: Survey, whole: Mapping[int, Column], pairs: Sequence[tuple[int, int]]) -> Iterator[Suspect]:
    for pair in pairs:
        try:
            points = Points.of([whole[place] for place in pair])
            some = Points.of([survey.sample[place] for place in pair])
        except SplitError:  # They hold no coordinates, whatever they are called.
            continue
        if len(np.unique(some.x + 1j * some.y)) < _FEWEST_SITES:
            continue
        block = default_block(some, None)
        units = _alone_where_none(points.for_rows(points.blocks(Length.of("block", block).size)))
        x, y = (survey.names[place] for place in pair)
        finding = f"`{shortened(x)}` and `{shortened(y)}` are a place, and neighbours on a map tend to be alike."
        yield Suspect("place", pair, finding, {"place": [x, y], "block": block}, np.arange(survey.rows), units)
        return


def _named_like_coordinates(survey: Survey) -> Iterator[tuple[int, int]]:
    names = {at: re.sub("(?<=[a-z])(?=[A-Z])", "_", column.name).lower() for at, column in survey.sample.items()}
    for axes in _AXES:
        xs, ys = ({re.sub(word, "", name): at for at, name in names.items() if re.search(word, name)} for word in axes)
        yield from ((place, ys[rest]) for rest, place in xs.items() if rest in ys)


def _copies(survey: Survey) -> Iterator[Suspect]:
    ties = find_copies(survey.table, Scope(targets=survey.target_places)).ties
    if len(ties.rows):
        units = np.full(survey.rows, NONE)
        units[ties.rows] = ties.sets
        extra = len(ties.rows) - ties.count
        finding = f"{counted(extra, 'row')} {'is a copy' if extra == 1 else 'are copies'} of others."
        finding += " `split` keeps copies together unasked."
        yield Suspect("copies", (), finding, {}, np.arange(survey.rows), _alone_where_none(units))


def _similar(survey: Survey, copies: list[Suspect]) -> Iterator[Suspect]:
    sizes = {place: size for place, column in survey.sample.items() if (size := _rows_to_compare(column))}
    for place in list(sizes)[:_MOST_LIKENESSES]:
        chosen = survey.thinned(np.arange(len(survey.sample_rows)), sizes[place])
        column, rows = survey.sample[place].take(chosen), survey.sample_rows[chosen]
        folders = [path if path.is_dir() else path.parent for path in getattr(survey.table, "paths", ())]
        try:
            (tie,) = likenesses([column], None, list(dict.fromkeys(folders)))
        except SplitError:  # Such as the paths of images that are not here.
            continue
        present = tie.nodes != NONE
        if not present.any() or np.bincount(tie.nodes[present]).max() > max(_STOCK_PHRASE * len(rows), 2):
            continue
        chains = pieces(int(tie.nodes.max()) + 1, tie.first, tie.second)
        units = _alone_where_none(np.where(present, chains[tie.nodes], NONE))
        if copies and holds_whole(copies[0].units[rows], units):
            continue
        if tied := int(np.count_nonzero(np.bincount(units)[units] > 1)):
            among = "" if len(rows) == survey.rows else f" of a sample of {len(rows):,}"
            finding = f"In `{shortened(column.name)}`, {tied:,} rows{among} closely resemble another row."
            yield Suspect("similar", (place,), finding, {"similar": survey.names[place]}, rows, units)


def _rows_to_compare(column: Column) -> int:
    """Return how many rows to search for look-alikes, which is none unless they hold images or sentences."""
    if holds_images(column):
        return _MOST_IMAGES
    words = words_per_row(column)
    return int(_MOST_WORDS / words) + 2 if words >= _FEWEST_WORDS else 0


def words_per_row(column: Column) -> float:
    """Count the words in a column of sentences or of chats, from its first rows. Codes and paths have none."""
    if column.is_matrix or isinstance(column.values, np.ndarray) or column.objects is not None:
        return 0.0
    texts = as_texts(column.with_values(column.arrow[:_HEAD]))
    texts = texts.filter(texts.str.contains(r"\p{L} \p{L}|\p{Han}|\p{Hiragana}|\p{Katakana}"))
    words = texts.str.extract_all(WORD).list.len().sum()
    return float(words) / max(min(len(column), _HEAD), 1)


def is_prose(column: Column) -> bool:
    return words_per_row(column) >= _FEWEST_WORDS


def as_texts(column: Column) -> pl.Series:
    if pa.types.is_nested(column.arrow.type):
        return pl.Series([str(cell) for cell in column.arrow.to_pylist()], dtype=pl.String)
    values = column.series()
    return values.fill_null("") if values.dtype == pl.String else pl.Series([""] * len(values), dtype=pl.String)


def holds_whole(coarse: IntArray, fine: IntArray) -> bool:
    """Say whether each unit of `fine` lies within one unit of `coarse`."""
    outer = np.empty(int(fine.max()) + 1, coarse.dtype)
    outer[fine] = coarse
    return bool((outer[fine] == coarse).all())


def _alone_where_none(units: IntArray) -> IntArray:
    units, lone = units.astype(np.intp), units == NONE
    units[lone] = units.max() + 1 + np.arange(np.count_nonzero(lone))
    return units
