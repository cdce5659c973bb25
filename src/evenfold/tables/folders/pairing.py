"""Which files make one sample, told from their names alone.

Files of one folder are one sample if their names have one core. Folders are then compared. Two that share their names
are *sides* (images and masks) if their files differ in kind, or if the names are too particular to be equal by chance.
Two that are merely numbered alike may be classes, so their files stay samples of their own, and are *kin*.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import TypeVar

from evenfold.tables.folders.names import (
    DOCUMENTS,
    IMAGES,
    MOST_SIDES,
    VAGUE_WORDS,
    Name,
    find_cores,
    has_label_word,
    side_words,
)

T = TypeVar("T", bound=Hashable)

_MOST_KIN = 6  # Tying more folders than this by number would leave too few units to balance.
_SPARSE = 10  # Numbers that run past this many times the count of files are ids, not a numbering.
_NEARLY_ALL = 0.9
_NUMBER = re.compile(r"\d+")
_LAST_NUMBER = re.compile(r"(\d{1,18})\D*$")
_HEAD = re.compile(r"\D*")


@dataclass(frozen=True)
class Pairing:
    samples: list[list[Name]]  # The main file comes first in each.
    cores: list[str]  # For each sample, what the names of its files share.
    kin: dict[str, Hashable]  # For the paths of files that may be pairs, a value that is the same among them.


@dataclass(frozen=True)
class _Look:
    """What sets some files apart from others of the same name."""

    kinds: frozenset[tuple[str, str]]  # Affix and format.
    words: frozenset[str]

    def differs_from(self, other: "_Look") -> bool:
        return self.words != other.words or self.kinds.isdisjoint(other.kinds)


@dataclass
class _Folder:
    path: str
    files: dict[str, list[Name]] = field(default_factory=dict)  # By core.

    @cached_property
    def look(self) -> _Look:
        return _look((core, name) for core, names in self.files.items() for name in names)

    @cached_property
    def extensions(self) -> set[str]:
        return {name.extension for names in self.files.values() for name in names}

    @cached_property
    def is_numbered(self) -> bool:
        """Whether the names are a few words and a count, such as `1` or `img_0001`."""
        if len({_NUMBER.sub("", core) for core in self.files}) > max(2, len(self.files) / _SPARSE):
            return False
        numbers = (int(match[1]) for match in map(_LAST_NUMBER.search, self.files) if match)
        return 2 * sum(number <= _SPARSE * len(self.files) for number in numbers) >= len(self.files)


def pair_files(files: Sequence[Name], *, trust_names: bool = True) -> Pairing:
    """Gather files into samples.

    Without `trust_names`, equal names alone never make sides: the caller has groups that say more.
    """
    folders = _index(files)
    sides, kin = _compare(folders, trust_names)
    found: dict[tuple[str, str], list[Name]] = {}
    for folder in folders.values():
        family = sides.get(folder.path, folder.path)
        for core, names in folder.files.items():
            found[family, core] = [*found[family, core], *names] if (family, core) in found else names
    if len(folders) > 1:
        _join_strays(found, lambda core, names: core)
    _join_strays(found, lambda core, names: _without_head(core) if len(names) == 1 else "")
    for (_, core), names in found.items():
        if len(names) > 1:
            names.sort(key=lambda name: _precedence(core, name))
    places = sorted(found, key=lambda place: found[place][0].path)
    samples, cores = [found[place] for place in places], [core for _, core in places]
    return Pairing(samples, cores, _kin(found, kin) if trust_names else {})


def unite(pairs: Iterable[tuple[T, T]]) -> dict[T, T]:
    """Map each item of some pairs to one item of its connected set."""
    leaders: dict[T, T] = {}

    def leader(item: T) -> T:
        while (above := leaders.setdefault(item, item)) != item:
            leaders[item] = item = leaders[above]
        return item

    for first, second in pairs:
        top = leader(first)
        leaders[leader(second)] = top
    return {item: leader(item) for item in leaders}


def _index(names: Sequence[Name]) -> dict[str, _Folder]:
    """Sort files by folder and core. A folder that is one sample counts as a core of the folder above it."""
    cores = find_cores([name.stem for name in names])
    cases = _case_folders(names)
    folders: dict[str, _Folder] = {}
    for name in names:
        path, core = name.folder, cores[name.stem]
        if path in cases:
            path, _, core = cases[path].rpartition("/")
        if path not in folders:
            folders[path] = _Folder(path)
        folders[path].files.setdefault(core, []).append(name)
    return folders


def _case_folders(names: Sequence[Name]) -> dict[str, str]:
    """Find folders that are one sample each, such as `case_7/` with `scan.nii` and `organs.nii`.

    There are more of them than files in each. They repeat their files' names, or have a file named after themselves.
    Return the case for each folder in one.
    """
    files: dict[str, list[Name]] = defaultdict(list)
    for name in names:
        files[name.folder].append(name)
    files.pop("", None)
    cases: dict[str, str] = {}
    few = {folder: each for folder, each in files.items() if 1 < len(each) <= len(files)}
    repeats = Counter(name.stem for each in few.values() for name in each)
    for folder, each in few.items():
        common = [name.stem for name in each if repeats[name.stem] >= max(len(each), len(few) / 2)]
        if len({_NUMBER.sub("", stem) for stem in common}) > 1:
            cases[folder] = folder
    named = {
        above
        for folder, each in files.items()
        if len(each) == 1 and (above := folder.rpartition("/")[0]).rpartition("/")[2] == each[0].stem
    }
    inner = {folder: above for folder in files if (above := folder.rpartition("/")[0]) in named}
    return cases | inner if len(named) > 1 else cases


def _look(files: Iterable[tuple[str, Name]]) -> _Look:
    traits = {(name.folder, _affix(core, name), name.extension) for core, name in files}
    kinds = frozenset((affix, "image" if extension in IMAGES else extension) for _, affix, extension in traits)
    return _Look(kinds, frozenset().union(*(side_words(folder) - VAGUE_WORDS for folder, _, _ in traits)))


def _affix(core: str, name: Name) -> str:
    return "" if core == name.stem else name.stem.replace(core, "", 1)


def _precedence(core: str, name: Name) -> tuple[bool, bool, bool, int, bool, str]:
    affix = _affix(core, name)
    text = f"{name.folder}/{affix}"
    is_photo = name.extension in ("jpg", "jpeg")  # Masks are saved without loss.
    return name.extension in DOCUMENTS, has_label_word(text), not side_words(text), len(affix), not is_photo, name.path


def _compare(folders: dict[str, _Folder], trust_names: bool) -> tuple[dict[str, str], dict[str, str]]:
    """Return one name for each set of folders that are sides, and one for each set that are sides or kin."""
    sides: list[tuple[str, str]] = []
    kin: list[tuple[str, str]] = []

    def compare(family: Sequence[_Folder]) -> None:
        for first, second in combinations(family, 2) if len(family) <= MOST_SIDES else _twins(family):
            shared = len(first.files.keys() & second.files.keys())
            if 2 * shared < min(len(first.files), len(second.files)):
                continue
            if first.look.differs_from(second.look) or (trust_names and _names_agree(first, second, shared)):
                sides.append((first.path, second.path))
            elif len(family) <= _MOST_KIN or not first.is_numbered:
                kin.append((first.path, second.path))

    for family in _families(folders.values()):
        compare(family)
    paired = {path for pair in sides for path in pair}
    if len(rest := [folder for folder in folders.values() if folder.path not in paired]) <= _MOST_KIN:
        compare(rest)
    leaders = unite(sides)
    return leaders, unite((leaders.get(first, first), leaders.get(second, second)) for first, second in kin)


def _families(folders: Collection[_Folder]) -> list[list[_Folder]]:
    """Gather folders whose paths differ in one place. A folder also belongs with those just inside it."""
    families: dict[tuple[str | None, ...], list[_Folder]] = defaultdict(list)
    for folder in folders:
        steps = folder.path.split("/") if folder.path else []
        for place in range(len(steps) + 1):
            families[*steps[:place], None, *steps[place + 1 :]].append(folder)
    return [family for family in families.values() if len(family) > 1]


def _twins(family: Sequence[_Folder]) -> Iterator[tuple[_Folder, _Folder]]:
    """Among many folders, yield only pairs with the very same names, if those are not a numbering."""
    seen: dict[frozenset[str], _Folder] = {}
    for folder in family:
        first = seen.setdefault(frozenset(folder.files), folder)
        if first is not folder and len(folder.files) > len(family) and not folder.is_numbered:
            yield first, folder


def _names_agree(first: _Folder, second: _Folder, shared: int) -> bool:
    """Say whether two folders with files of one kind share their names in a way that chance does not explain."""
    most = max(len(first.files), len(second.files))
    if shared == most and first.extensions.isdisjoint(second.extensions):
        return True
    is_series = _NUMBER.sub("", first.path) == _NUMBER.sub("", second.path)  # Such as `video1` and `video2`.
    is_hinted = side_words(first.path) != side_words(second.path)
    return shared >= max(2, _NEARLY_ALL * most) and (is_hinted or not (is_series or first.is_numbered))


def _without_head(core: str) -> str:
    return core if core[:1].isdigit() else _HEAD.sub("", core, 1)


def _join_strays(samples: dict[tuple[str, str], list[Name]], key_of: Callable[[str, list[Name]], str]) -> None:
    """Merge samples from anywhere in the tree that have one key, if no two of them look the same."""
    keys = [key_of(core, names) for (_, core), names in samples.items()]
    repeated = {key for key, count in Counter(keys).items() if key and 1 < count <= MOST_SIDES}
    buckets: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for key, place in zip(keys, samples, strict=True):
        if key in repeated:
            buckets[key].append(place)
    for places in buckets.values():
        looks: list[_Look] = []
        for place in places:
            look = _look((place[1], name) for name in samples[place])
            if not all(map(look.differs_from, looks)):
                break
            looks.append(look)
        else:
            samples[places[0]] = [name for place in places for name in samples.pop(place)]


def _kin(samples: dict[tuple[str, str], list[Name]], families: dict[str, str]) -> dict[str, Hashable]:
    """Mark the samples of folders that are numbered alike, and those of two series in one folder, as `a_1`, `b_1`."""
    kin: dict[str, Hashable] = {}
    series: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for (family, core), names in samples.items():
        if family in families:
            kin[names[0].path] = families[family], core
        elif not core[:1].isdigit() and (number := _without_head(core)):
            series[family][core.removesuffix(number)][number] = names[0].path
    for family, by_head in series.items():
        if len(by_head) == 2 and len({frozenset(paths) for paths in by_head.values()}) == 1:
            kin |= {path: (family, number) for paths in by_head.values() for number, path in paths.items()}
    return kin
