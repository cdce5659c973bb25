"""Digests of single values: numbers, times and text. Each depends on its own cell alone.

A number's digest is the bits of its float, so a column of numbers costs almost nothing. `content` mixes them.
"""

from enum import Enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evenfold.core.arrays import BoolArray, FloatArray, IntArray
from evenfold.values.missing import MISSING, NO_NUMBER, SPACES
from evenfold.values.spellings import FULL_DATE, MONTHS, WEEKDAYS, cast_all, plain_numbers
from evenfold.values.text import bytes_of, hash_bytes, openings, tidy


class Care(Enum):
    """How finely cells are told apart. Cells that are equal at one level are equal at those below it."""

    EXACT = 3
    USUAL = 2
    ROUGH = 1


ABSENT = np.float64("nan").view(np.uint64)

_EXACT_FLOATS = 2.0**53  # From here on, a float cannot tell whole numbers apart.
_EXACT_SINGLES = 2.0**24  # The same for a float of 32 bits.
_FLOAT_DIGITS = 17  # No float needs more, so a longer decimal is a code.
_TIME_SALT, _AMBIGUOUS_SALT = 0xA0761D6478BD642F, 0xE7037ED1A0B428DB  # Any constants that set times apart from numbers.
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_DATE_LENGTHS = range(len("1/1/2024"), len("Wednesday, September 30th, 2024 12:30:00.123456789 pm +08:00") + 1)
_STAMP_TYPES = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")]


def _as_opening(text: str) -> int:
    return int.from_bytes(text.encode(), "little")


# What a byte may be part of, as bits. Zero pads a short cell, and the bytes beyond ASCII spell units and `年`.
_DIGIT, _NUMBER_START, _NOT_IN_NUMBER, _DATE_MARK, _DATE_INITIAL = 1, 2, 4, 8, 16
_EACH_BYTE = 0x0101010101010101


def _roles_of_bytes() -> NDArray[np.uint8]:
    digits, beyond_ascii = b"0123456789", bytes(range(0x80, 0x100))
    initials = "".join(name[0] for name in (*MONTHS, *WEEKDAYS)).encode()
    roles = np.full(256, _NOT_IN_NUMBER, np.uint8)
    roles[list(digits + b"\0+-.,' $%eEinfatyINFATY" + beyond_ascii)] = 0
    roles[list(digits)] |= _DIGIT
    roles[list(digits + b"+-.,$" + bytes(sign.encode()[0] for sign in "€£¥"))] |= _NUMBER_START
    roles[list(b"-/. " + beyond_ascii)] |= _DATE_MARK
    roles[list(initials + initials.upper())] |= _DATE_INITIAL
    return roles


_ROLES = _roles_of_bytes()
_DATE_WORDS = [_as_opening(name[:3]) for name in (*MONTHS, *WEEKDAYS)]
_WORDS = {"true": 1.0, "false": 0.0, "inf": np.inf, "infinity": np.inf}
_USUAL_WORDS = _WORDS | dict.fromkeys(NO_NUMBER, np.nan)
# `Na` is sodium, so with exact care a word counts only in the letter cases that programs write.
_EXACT_WORDS = {
    spelling: number
    for word, number in (_WORDS | dict.fromkeys(MISSING, np.nan)).items()
    for spelling in (word, word.upper(), *(each for each in ("True", "False", "NaN") if each.lower() == word))
}


def widened(singles: NDArray[np.float32]) -> FloatArray:
    """Return 32-bit floats as the doubles that their shortest digits spell, which is what a text file holds."""
    return pa.array(singles).cast(pa.string()).cast(pa.float64()).to_numpy()


def number_digests(numbers: NDArray[np.generic], care: Care) -> IntArray:
    if care is Care.ROUGH:
        return _rough_numbers(numbers)
    doubles = (widened(numbers) if numbers.dtype == np.float32 else numbers.astype(np.float64)) + 0.0  # type: ignore[arg-type]
    digests = doubles.view(np.uint64)
    if len(rows := (~(np.abs(doubles) < _EXACT_FLOATS)).nonzero()[0]):
        if numbers.dtype.kind == "f":
            finite = rows[np.isfinite(doubles[rows])]
            digits = pa.array([f"{number:.0f}" for number in doubles[finite].tolist()], pa.large_string())
            digests[rows[np.isnan(doubles[rows])]] = ABSENT
            digests[finite] = hash_bytes(digits)
        else:
            digests[rows] = hash_bytes(pa.array(numbers[rows]).cast(pa.large_string()))
    return digests


def _rough_numbers(numbers: NDArray[np.generic]) -> IntArray:
    """Round small numbers to 32 bits, which is all that a `float32` shares with its own text."""
    if numbers.dtype.kind != "f":
        return numbers.astype(np.float64).view(np.uint64)
    with np.errstate(over="ignore", invalid="ignore"):
        singles = numbers.astype(np.float32, copy=False)
        doubles = np.add(singles, 0.0, dtype=np.float64)
    if len(rows := (~(np.abs(singles) < _EXACT_SINGLES)).nonzero()[0]):
        large = widened(singles[rows]) if numbers.dtype == np.float32 else numbers[rows]
        doubles[rows] = np.where(np.isnan(large), np.nan, large)
    return doubles.view(np.uint64)


def time_digests(times: pa.Array) -> IntArray:
    """Digest dates or timestamps by their nanoseconds since 1970, which may wrap round without harm."""
    if pa.types.is_date(times.type):
        times = times.cast(pa.timestamp("ms"))
    counts = times.cast(pa.int64()).fill_null(0).to_numpy().view(np.uint64)
    return counts * _NANOSECONDS[times.type.unit] ^ _TIME_SALT


def text_digests(texts: pa.Array, care: Care) -> IntArray:
    """Digest large text that has no nulls: as the number, date, boolean or missing value that it spells, if any."""
    if care is Care.ROUGH and (numbers := _all_numbers(texts)) is not None:
        return number_digests(numbers, care)
    texts = pc.utf8_trim(texts, SPACES) if care is Care.EXACT else tidy(texts)
    digests, unread = np.empty(len(texts), np.uint64), np.ones(len(texts), bool)
    for read, candidates in zip((_spelled_words, _spelled_dates, _spelled_numbers), _candidates(texts), strict=True):
        if len(rows := (candidates & unread).nonzero()[0]):
            places, found = read(_some(texts, rows), care)
            digests[rows[places]], unread[rows[places]] = found, False
    rows = unread.nonzero()[0]
    digests[rows] = hash_bytes(_some(texts, rows))
    return digests


def _some(texts: pa.Array, rows: IntArray) -> pa.Array:
    return texts if len(rows) == len(texts) else texts.take(rows)


def _all_numbers(texts: pa.Array) -> FloatArray | None:
    """Return the usual column of a text file at once: plain numbers, some of which may be blank."""
    blank = np.diff(bytes_of(texts)[1]) == 0
    numbers = cast_all(pc.if_else(blank, None, texts) if blank.any() else texts, pa.float64())
    return None if numbers is None else numbers.to_numpy(zero_copy_only=False)


def _candidates(texts: pa.Array) -> tuple[BoolArray, BoolArray, BoolArray]:
    """Mark, from their first eight bytes, the cells that may spell a word, a date and a number."""
    opening, lengths = openings(texts)
    roles = _ROLES.take(opening.astype("<u8", copy=False).view(np.uint8)).view("<u8")
    first = roles.astype(np.uint8)
    has_digit_first = first & _DIGIT != 0
    # A date has two marks early on, or a month's name; a decimal number has one mark among digits.
    dates = has_digit_first & (roles & _DATE_MARK * _EACH_BYTE != 0) & (np.bitwise_count(roles & _EACH_BYTE) <= 6)
    named = (first & _DATE_INITIAL).nonzero()[0]
    dates[named] = np.isin(opening[named] & 0xFFFFFF | 0x202020, _DATE_WORDS)  # That bit lowers a letter's case.
    dates &= (lengths >= _DATE_LENGTHS.start) & (lengths < _DATE_LENGTHS.stop)
    numbers = (first & _NUMBER_START != 0) & (roles & _NOT_IN_NUMBER * _EACH_BYTE == 0)
    return (lengths <= 8) & ~has_digit_first, dates, numbers


def _spelled_words(texts: pa.Array, care: Care) -> tuple[IntArray, IntArray]:
    """Like the next readers, return the places of the cells that could be read, and the digests of those."""
    words = _EXACT_WORDS if care is Care.EXACT else _USUAL_WORDS
    found = pc.index_in(texts, pa.array(words, texts.type))
    numbers = np.array(list(words.values()))[found.drop_null().to_numpy()]
    return pc.indices_nonzero(found.is_valid()).to_numpy(), number_digests(numbers, care)


def _spelled_numbers(texts: pa.Array, care: Care) -> tuple[IntArray, IntArray]:
    places, parsed = np.arange(len(texts)), cast_all(texts, pa.float64())
    if parsed is None:
        texts = plain_numbers(texts, styled=care is not Care.EXACT)
        places, texts = pc.indices_nonzero(texts.is_valid()).to_numpy(), texts.drop_null()
        parsed = texts.cast(pa.float64())
    numbers = parsed.to_numpy()
    if care is Care.ROUGH:
        return places, number_digests(numbers, care)
    lengths = pc.binary_length(texts).to_numpy()
    before = (
        1 + (numbers < 0) + (np.abs(numbers) < 1)
    )  # The point, a sign and a leading zero are not digits that count.
    doubtful = (
        (np.abs(numbers) >= _EXACT_FLOATS) | (lengths > _FLOAT_DIGITS + before) | ((numbers == 0) & (lengths > 3))
    )
    rows = np.arange(len(texts)) if care is Care.EXACT else doubtful.nonzero()[0]
    codes = _codes(_some(texts, rows), care)
    is_code = np.zeros(len(texts), bool)
    is_code[rows] = codes.is_valid().to_numpy(zero_copy_only=False)
    digests = number_digests(np.where(is_code, 0, numbers), care)
    digests[is_code] = hash_bytes(codes.drop_null())
    return places, digests


def _codes(texts: pa.Array, care: Care) -> pa.Array:
    """Return the text of the numbers that a float would confuse with others, and null for the rest."""
    long = rf"^[+-]?0*([1-9]\d{{15,}}\.?0*|(\.0*)?[1-9](\.?\d){{{_FLOAT_DIGITS - 1},}}\.?\d*[1-9]0*)$"
    hexadecimal = r"^\d+[eE]\d\d+$"
    padded = r"|^0\d" if care is Care.EXACT else ""
    found = pc.if_else(pc.match_substring_regex(texts, f"{long}|{hexadecimal}{padded}"), texts, None)
    # Sixteen digits below 2**53 are an exact float, and must agree with one.
    found = pc.if_else(_is_exact_float(found), None, found)
    found = pc.replace_substring_regex(found, r"^\+|\.0*$|(\.\d*[1-9])0+$", r"\1")
    return found if care is Care.EXACT else pc.replace_substring_regex(found, r"^(-?)0+([1-9]\d*(\.|$))", r"\1\2")


def _is_exact_float(texts: pa.Array) -> pa.Array:
    small = pc.less(pc.abs(texts.cast(pa.float64())), _EXACT_FLOATS)
    return pc.and_(small, pc.match_substring_regex(texts, r"^[+-]?0*[1-9]\d{15}\.?0*$"))


def _spelled_dates(texts: pa.Array, care: Care) -> tuple[IntArray, IntArray]:
    if (times := _iso_times(texts)) is not None:
        return np.arange(len(texts)), time_digests(times)
    places = pc.indices_nonzero(pc.match_substring_regex(texts, FULL_DATE)).to_numpy()
    texts = texts.take(places)
    if (times := _iso_times(texts)) is not None:
        return places, time_digests(times)
    import polars as pl

    from evenfold.values.dates import read_alone

    dates = read_alone(pl.Series(texts))
    places, dates = places[dates["time"].is_not_null().to_numpy()], dates.drop_nulls("time")
    nanoseconds = (time_digests(dates["time"].to_arrow()) ^ _TIME_SALT) + dates["nanoseconds"].to_numpy().view(
        np.uint64
    )
    salts = np.where(dates["ambiguous"].to_numpy(), np.uint64(_AMBIGUOUS_SALT), np.uint64(_TIME_SALT))
    return places, nanoseconds ^ salts


def _iso_times(texts: pa.Array) -> pa.Array | None:
    """Read the usual spelling quickly, if every cell has it. An hour without minutes is not taken for a time."""
    has_minutes = pc.equal(pc.find_substring(texts, ":"), len("2024-01-31 12"))
    if not pc.all(pc.or_(has_minutes, pc.equal(pc.binary_length(texts), len("2024-01-31"))), min_count=0).as_py():
        return None
    texts = pc.ascii_upper(texts)
    return next((times for kind in _STAMP_TYPES if (times := cast_all(texts, kind)) is not None), None)
