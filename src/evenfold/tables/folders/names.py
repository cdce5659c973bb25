"""What a file's name says: its folder, stem and extension, and the core that it shares with the rest of its sample."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


IMAGES = _set("jpg jpeg jfif png bmp gif tif tiff webp avif heic jp2 dng mpo pgm ppm pbm pfm")
DOCUMENTS = _set("txt csv tsv json jsonl xml yaml yml toml md rst html xlsx names data log cfg py ipynb sh")
_WRAPPERS = _set("gz bz2 xz zst")  # These follow another extension, as in `.nii.gz`.

# Files are paired without these words. They settle a doubt, and tell which file of a sample is the main one.
_INPUT_WORDS = _set("image img imaging photo rgb input source src volume raw noisy low lr blur before")
_LABEL_WORDS = _set(
    "label lbl mask annotation ann anno gt groundtruth truth seg segmentation trimap depth target output "
    "clean high hr sharp after"
)
_SIDE_WORDS = _INPUT_WORDS | _LABEL_WORDS
VAGUE_WORDS = _set("raw noisy low blur before clean high sharp after")  # These name classes as often as sides.

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LAST_TOKEN = re.compile(r"(.*[^-_. ])[-_. ]+([^-_. ]+)", re.DOTALL)
_GLUED_TOKEN = re.compile(r"(.*\d)([a-zA-Z]+\d?)", re.DOTALL)  # As in `0001x2`.
_SIDE_PREFIX = re.compile(rf"(?:(?:{'|'.join(sorted(_SIDE_WORDS))})s?[-_. ]*)+(?=\d)", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_MOST_TOKENS = 3  # In one suffix, as in `_gtFine_labelIds`.
_LEAST_SHARE = 1 / 3  # Of the samples, that have a suffix which no bare name vouches for.
_SERIES = 10  # Numbered suffixes, such as bands, are sides only where names outnumber them this many times.
MOST_SIDES = 16  # More files or folders of one name than this are a series, not the sides of one sample.


class Name(NamedTuple):
    path: str
    folder: str
    stem: str
    extension: str  # In lower case and without a dot; of a double extension, the one that tells the format.

    @classmethod
    def of(cls, path: str) -> "Name":
        folder, _, file = path.rpartition("/")
        stem, extension = _without_extension(file)
        if "." in stem:
            shorter, inner = _without_extension(stem)
            if extension in _WRAPPERS and inner:
                stem, extension = shorter, inner
            elif inner in IMAGES:  # As in `1.jpg.json`.
                stem = shorter
        return cls(path, folder, stem, extension)


def _without_extension(file: str) -> tuple[str, str]:
    stem, _, extension = file.rpartition(".")
    return (stem, extension.lower()) if stem and not extension.isdigit() else (file, "")


@lru_cache(maxsize=4096)
def side_words(text: str) -> frozenset[str]:
    """Return the words in a path that are usual for one side of a sample, such as `image` or `mask`."""
    words = (word.lower() for word in _WORD.findall(text))
    return _SIDE_WORDS.intersection(word.removesuffix("s") for word in words)


def has_label_word(text: str) -> bool:
    return not _LABEL_WORDS.isdisjoint(side_words(text))


def has_digit(text: str) -> bool:
    return _DIGIT.search(text) is not None


def joined(*pieces: str) -> str:
    """Join pieces of a relative path, any of which may be empty."""
    return "/".join(filter(None, pieces))


def portable(name: str) -> str:
    """Spell a name alike under any locale, and on macOS, which may keep accents apart from their letters."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", os.fsencode(name).decode("utf-8", "backslashreplace"))


def find_cores(stems: Collection[str]) -> dict[str, str]:
    """Map each distinct stem to what is left without the affixes that mark a side, such as `_mask` and `_0000`."""
    cores = {stem: stem for stem in stems}
    if all(map(str.isdigit, cores)):
        return cores
    for stem in cores:
        if prefix := _SIDE_PREFIX.match(stem):
            cores[stem] = stem[prefix.end() :]
    suffixes = _word_suffixes(set(cores.values()))
    if suffixes:
        cores = {stem: _stripped(core, suffixes) for stem, core in cores.items()}
    shorter = _attached(set(cores.values()), suffixes)
    return {stem: shorter.get(core, core) for stem, core in cores.items()} if shorter else cores


def _word_suffixes(stems: set[str]) -> set[str]:
    """Find the last words that recur in the way that sides do: a few of them, each on many of the same names."""
    found: set[str] = set()
    for _ in range(_MOST_TOKENS):
        ends = [match.groups() for match in map(_LAST_TOKEN.fullmatch, stems) if match and match[2][0].isalpha()]
        counts, names = Counter(word for _, word in ends), len({rest for rest, _ in ends})
        new = {word for word, count in counts.items() if count > 1 and count >= _LEAST_SHARE * names}
        if len(new) > max(names, _MOST_TOKENS):  # Such as `cat_a` to `cat_z` and `dog_a` to `dog_z`.
            new = set()
        series = {word for word in new if has_digit(word)}
        if len(series) > max(_MOST_TOKENS, names / _SERIES):  # Such as `cat_img1` to `cat_img9`.
            new -= series
        new.update(word for word in counts if word.lower().removesuffix("s") in _SIDE_WORDS)
        if not new:
            break
        found |= new
        stems = {_stripped(stem, found) for stem in stems}
    return found


def _stripped(stem: str, suffixes: Collection[str]) -> str:
    while (match := _LAST_TOKEN.fullmatch(stem)) and match[2] in suffixes:
        stem = match[1]
    return stem


def _attached(cores: set[str], suffixes: Collection[str]) -> dict[str, str]:
    """Shorten the cores that are another core and one more token, as `s_1_0000` is beside `s_1`."""
    ends: dict[str, tuple[str, str]] = {}
    for core in cores:
        if match := _LAST_TOKEN.fullmatch(core):
            ends[core] = _stripped(match[1], suffixes) if suffixes else match[1], match[2]
        if (glued := _GLUED_TOKEN.fullmatch(core)) and glued[1] in cores:
            ends[core] = glued[1], glued[2]
    children = Counter(rest for rest, _ in ends.values() if rest in cores)
    # One `3.jpg` must not swallow `3_1.jpg` to `3_900.jpg`, nor `cat.jpg` all of `cat_1.jpg` and so on.
    parents = {rest for rest, count in children.items() if count <= max(MOST_SIDES, len(children))}
    tokens = Counter(token for rest, token in ends.values() if rest in parents)
    common = {token for token, count in tokens.items() if count > 1 and count >= _LEAST_SHARE * len(parents)}
    shorter = {}
    for core, (rest, token) in ends.items():
        if rest in parents:
            if has_digit(rest) or (token[0].isalpha() and tokens[token] > 1):
                shorter[core] = rest
        elif token in common and token.startswith("00") and core not in parents and has_digit(rest):
            shorter[core] = rest  # The channels of a case that has no label.
    return shorter
