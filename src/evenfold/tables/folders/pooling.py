"""From the files under a root to samples, noting which part each is in if the data set is a split already."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from evenfold.core.sizes import TEST, TRAIN, VAL
from evenfold.errors import counted
from evenfold.tables.folders.names import DOCUMENTS, IMAGES, Name, joined
from evenfold.tables.folders.pairing import pair_files
from evenfold.tables.folders.samples import Dataset, File, Sample

_SPELLINGS = {TRAIN: "train(?:ing)?", VAL: "val(?:id(?:ation)?)?|dev", TEST: "test(?:ing)?|holdout"}
# A whole word, where a capital also starts one (`trainA`), with any year after it (`train2017`).
_PART_WORD = re.compile(
    "(?<![a-zA-Z])(?:" + "|".join(f"(?P<{part}>(?i:{word}))" for part, word in _SPELLINGS.items()) + r")(?![a-z])\d*"
)
_ABOUT = re.compile(r"(readme|licen[cs]e|copying|citation|changelog)(\..*)?|_?(classes|darknet)", re.IGNORECASE)
_FEW = 5  # Up to this many documents of one kind in a folder describe the data. More of them are data.
_FEW_AMONG_DOCUMENTS = 2  # In all, where the data are documents themselves.


def part_in(name: str) -> tuple[str, str]:
    """Return the one part that a name mentions, or "", and the rest of the name."""
    matches = list(_PART_WORD.finditer(name))
    if len(matches) != 1:
        return "", name
    before, after = name[: matches[0].start()].rstrip("-_. "), name[matches[0].end() :].lstrip("-_. ")
    return str(matches[0].lastgroup), "_".join(filter(None, (before, after)))


def files_in_parts(paths: Sequence[str]) -> list[File]:
    """Take the folder that names a part out of each path, if there are folders for train and for another part."""
    names = [Name.of(path) for path in paths if not path.endswith(".cache")]  # Ultralytics leaves these behind.
    folders = {folder: _without_part(folder) for folder in {name.folder for name in names}}
    beside: dict[tuple[str, str], set[str]] = defaultdict(set)
    for part, place, _ in folders.values():
        beside[place].add(part)
    # The rest of the names must agree: `freight_train` and `test_tube` are classes.
    if not any(TRAIN in parts and len(parts) > 1 for parts in beside.values()):
        return [File(name.path, name, "") for name in names]
    files = []
    for name in names:
        part, _, inner = folders[name.folder]
        files.append(File(name.path, Name.of(joined(inner, name.path.rpartition("/")[2])), part))
    return files


def _without_part(folder: str) -> tuple[str, tuple[str, str], str]:
    """Return a folder's part, where the name of that part stands, and the folder without it."""
    steps = folder.split("/")
    for place, step in enumerate(steps):
        part, rest = part_in(step)
        if part:
            above = "/".join(steps[:place])
            inside = steps[place + 2 :] if steps[place + 1 : place + 2] == [step] else steps[place + 1 :]
            return part, (above, rest.lower()), joined(above, rest, *inside)
    return "", (folder, "/"), folder


def gather_samples(root: Path, files: Sequence[File], *, trust_names: bool) -> Dataset:
    by_name: dict[str, list[File]] = defaultdict(list)
    for file in files:
        by_name[file.name.path].append(file)
    pairing = pair_files([each[0].name for each in by_name.values()], trust_names=trust_names)
    is_aside = _asides(pairing.samples)
    dataset, renamed = Dataset(root, [], []), []
    for names, core, aside in zip(pairing.samples, pairing.cores, is_aside, strict=True):
        own = by_name[names[0].path] if len(names) == 1 else [file for name in names for file in by_name[name.path]]
        if aside:
            dataset.asides += own
            continue
        first, *others = _namesakes(own)
        kin = pairing.kin.get(names[0].path)
        dataset.samples.append(Sample.of(first, core, kin))
        for each in others:
            renamed.append(Sample.of([_renamed(file, by_name) for file in each], core, kin and (kin, each[0].part)))
    if renamed:
        dataset.samples += renamed
        dataset.notes["renamed"] = (
            f"Renamed, since another part has the same name: {counted(len(renamed), 'sample')}, "
            f"such as `{renamed[0].shown}` to `{renamed[0].key}`."
        )
    return dataset


def _namesakes(files: list[File]) -> list[list[File]]:
    """Part the files of one name by part, if each part numbers its own. Otherwise they are one sample, torn."""
    if len(files) == 1 or not any(file.part for file in files):
        return [files]
    slots = Counter(
        (name.folder, part_in(name.stem)[1], "image" if name.extension in IMAGES else name.extension)
        for _, name, _ in files
    )
    by_part: dict[tuple[str, int], list[File]] = defaultdict(list)
    seen: Counter[tuple[str, str]] = Counter()
    for file in files:
        seen[file.part, file.name.path] += 1  # `train2014` and `train2017` are one part, and may share a name too.
        by_part[file.part, seen[file.part, file.name.path]].append(file)
    if len(by_part) == 1 or max(slots.values()) == 1:
        return [files]
    return [by_part[key] for key in sorted(by_part, key=lambda key: (key[0] != TRAIN, key))]


def _renamed(file: File, taken: dict[str, list[File]]) -> File:
    name = file.name
    while name.path in taken:
        name = Name.of(joined(name.folder, f"{file.part or 'other'}_{name.path.rpartition('/')[2]}"))
    taken[name.path] = []
    return file._replace(name=name)


def _asides(samples: Sequence[Sequence[Name]]) -> list[bool]:
    """Mark what describes the data, and label files that have nothing to label."""
    kinds = Counter(names[0].extension for names in samples)
    labels = {name.extension for names in samples if names[0].extension not in DOCUMENTS for name in names[1:]}
    usual = max(kinds, key=lambda kind: (kind not in labels & DOCUMENTS, kinds[kind], kind in IMAGES), default="")
    in_folder = Counter((names[0].folder, names[0].extension) for names in samples)

    def is_aside(name: Name) -> bool:
        if name.extension in IMAGES:
            return False
        if _ABOUT.fullmatch(name.stem) or "ImageSets" in name.folder:
            return True
        if name.extension == usual or (usual not in IMAGES and name.extension not in DOCUMENTS):
            return False
        if usual in DOCUMENTS:
            return kinds[name.extension] <= _FEW_AMONG_DOCUMENTS
        count = in_folder[name.folder, name.extension] if name.extension in DOCUMENTS else kinds[name.extension]
        return name.extension in labels or count <= _FEW

    return [is_aside(names[0]) for names in samples]
