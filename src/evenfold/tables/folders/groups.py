"""Which samples of a folder belong together."""

import os
import re
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, option
from evenfold.tables.folders.pairing import unite
from evenfold.tables.folders.samples import Sample

# Locks and stable splits hash the text of a group, so these two patterns must not change. They pair nothing.
_TOP_SIDE = re.compile(r"(jpeg)?images?|imgs?|labels?|masks?|ann(otations?)?|gt|ground_?truth|seg\w*", re.IGNORECASE)
_SIDE_SUFFIX = re.compile(r"[_-](mask|seg|segmentation|label|gt)$", re.IGNORECASE)
_ROBOFLOW = re.compile(r"(.+)\.rf\.[0-9a-zA-Z]+\.\w+", re.DOTALL)


def own_groups(samples: Sequence[Sample]) -> list[str]:
    """Return a group for each sample that holds it alone: the stem of its path."""
    stems = [os.path.splitext(sample.key)[0] for sample in samples]  # noqa: PTH122  (a Path for each file is slow)
    tops = {folder.partition("/")[0] for folder in {file.name.folder for sample in samples for file in sample.files}}
    if sum(bool(_TOP_SIDE.fullmatch(top)) for top in tops) > 1:
        return [_SIDE_SUFFIX.sub("", stem.split("/", 1)[-1]) for stem in stems]
    return stems


def pattern_groups(samples: Sequence[Sample], text: str) -> list[str | None]:
    """Return what a pattern finds in the first of each sample's paths that it matches."""
    shown = option("group_pattern", text)
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise SplitError(f"{shown} is not a regular expression: {error}", r"an example is 'patient(\d+)'") from None
    groups: list[str | None] = []
    for sample in samples:
        paths = sorted(file.as_named for file in sample.files) or [sample.key]
        match = next(filter(None, map(pattern.search, paths)), None)
        groups.append("/" + "/".join(match.groups("") or [match[0]]) if match else None)
    if not any(groups):
        raise SplitError(f"{shown} matches no path, such as `{samples[0].key}`", "paths are written with `/`")
    return groups


def photos(samples: Sequence[Sample]) -> list[str | None]:
    """Return the photo that each of Roboflow's images was made from: `1_jpg` for `1_jpg.rf.HASH.jpg`."""
    matches = (
        _ROBOFLOW.fullmatch(sample.files[0].as_named if sample.files else sample.key) if ".rf." in sample.key else None
        for sample in samples
    )
    return [match[1] if match else None for match in matches]


def leaders(count: int, marks: Iterable[Sequence[Hashable]]) -> IntArray | None:
    """Return one row for each set of rows that equal marks connect, or None if they connect none."""
    pairs = []
    for each in marks:
        first: dict[Hashable, int] = {}
        pairs += [
            (first[mark], row)
            for row, mark in enumerate(each)
            if mark is not None and first.setdefault(mark, row) != row
        ]
    if not pairs:
        return None
    found, united = np.arange(count), unite(pairs)
    found[list(united)] = list(united.values())
    return found
