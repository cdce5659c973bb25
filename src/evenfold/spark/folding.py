"""The folded form of an id (values/folding.py), as far as Spark's built-in functions reach.

Spark cannot normalise Unicode. Letter case, full-width forms and the accents of Latin, Greek and Cyrillic letters are
folded from tables, and other compatibility forms stay as they are. So do dates with a zone in an unusual spelling.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.spark.expressions import constant, settled
from evenfold.values.folding import FOLDABLE, folds_beyond_lower_case
from evenfold.values.ids import STAMP_EDITS
from evenfold.values.spellings import FULL_DATE, MONTHS, WEEKDAYS

_ALPHABETS = (range(0xA0, 0x500), range(0x1E00, 0x2000))
_WIDE = range(0xFF01, 0xFF5F)
_ACCENT = "[\u0300-\u036f]"
_CLOCK = r"[t ,]+([0-9][0-9]?)[:.]([0-9]{2})(?:[:.]([0-9]{2})(?:[.,]([0-9]{1,9})[0-9]*)?)? ?([ap]m)?$"


def edited(text: Column, edits: Sequence[tuple[str, str]]) -> Column:
    for old, new in edits:
        text = F.regexp_replace(text, old, new)
    return text


@cache
def _composed() -> dict[str, str]:
    """Return each small letter with accents, by each way to type it with some of them apart."""
    found: dict[str, str] = {}
    for letter in (chr(point) for points in _ALPHABETS for point in points):
        parts = unicodedata.normalize("NFD", letter)
        if letter.casefold() == letter == unicodedata.normalize("NFC", letter):
            found |= {unicodedata.normalize("NFC", parts[:cut]) + parts[cut:]: letter for cut in range(1, len(parts))}
    return found


def _looked_up(pieces: Column, table: dict[str, str]) -> Column:
    known = F.map_from_arrays(constant(list(table), "string"), constant(list(table.values()), "string"))
    return F.array_join(F.transform(pieces, lambda piece: F.coalesce(F.try_element_at(known, piece), piece)), "")


def letters_folded(text: Column) -> Column:
    """Fold the text that has letters beyond ASCII. Other text stays as it is."""
    wide = "".join(map(chr, _WIDE)) + "\u3000\u00a0"
    lower = F.lower(F.translate(text, wide, unicodedata.normalize("NFKC", wide)))
    folds = {letter: unicodedata.normalize("NFC", folded) for letter, folded in folds_beyond_lower_case().items()}
    letters = F.regexp_extract_all(lower, F.lit(f"(?s).{_ACCENT}*"), 0)
    return F.when(text.rlike(FOLDABLE), _looked_up(letters, folds | _composed())).otherwise(text)


def with_dates_folded(frame: DataFrame, name: str) -> DataFrame:
    text = F.col(name)
    weekday = f"^({'|'.join(WEEKDAYS)})[a-z]*,? "
    fields = edited(text, [(weekday, ""), (_CLOCK, ""), ("([0-9])(st|nd|rd|th)|日$", "$1"), ("[-/., 年月]+", " ")])
    a, b, c = (
        F.when(fields.rlike("^\\w+ \\w+ \\w+$"), F.split_part(fields, F.lit(" "), F.lit(at))) for at in (1, 2, 3)
    )
    day_first, month_first = _day(c, b, a), _day(c, a, b)
    clear = F.coalesce(_day(a, b, c), month_first, day_first).cast("string")
    ambiguous = F.regexp_replace(month_first.cast("string"), "(.+)-(.+)-(.+)", "$2/$3/$1")
    spelled = F.when(day_first != month_first, ambiguous).otherwise(clear)
    stamp = edited(F.concat(spelled, _clock(text)), STAMP_EDITS)
    return settled(frame, name, F.coalesce(F.when(text.rlike(FULL_DATE), stamp), text))


def _day(year: Column, month: Column, day: Column) -> Column:
    names = constant([name[:length] for name in MONTHS for length in (3, 4, 9)], "string")
    number = F.coalesce(month.try_cast("int"), ((F.array_position(names, month) + 2) / 3).cast("int"))
    return F.when(F.length(year) == 4, F.concat_ws("-", year, F.coalesce(number, F.lit(0)), day).try_cast("date"))


def _clock(text: Column) -> Column:
    hour, minute, second, fraction, half = (F.regexp_extract(text, _CLOCK, group) for group in range(1, 6))
    hour, minute, second = (F.concat(F.lit("0"), digits).cast("int") for digits in (hour, minute, second))
    hour = F.when(half == "", hour).otherwise(hour % 12 + 12 * (half == "pm").cast("int"))
    clock = F.format_string(" %02d:%02d:%02d.%s", hour, minute, second, fraction)
    return F.when((hour < 24) & (minute < 60) & (second < 60), clock)
