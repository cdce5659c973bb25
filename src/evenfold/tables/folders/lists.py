"""Lists of names, such as `train.txt`, that say which part each sample is in."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from evenfold.core.sizes import TRAIN, VAL
from evenfold.tables.folders.pooling import part_in
from evenfold.tables.folders.samples import AMBIGUOUS, Dataset, File, Finder


def read_lines(path: Path) -> list[str]:
    """Return the lines of a small text file that are not blank."""
    lines = path.read_text("utf-8-sig", "surrogateescape").splitlines()
    return [line.strip() for line in lines if line.strip()]


def rows_listed(finder: Finder, lines: Iterable[str]) -> list[int]:
    """Return the samples that these lines name. A line may go on after the name, as with a class."""
    matches = (finder.find(line) or finder.find(line.split()[0]) for line in lines)
    return [match.row for match in matches if match and match is not AMBIGUOUS]


def follow_lists(dataset: Dataset, known_parts: Collection[str] = ()) -> None:
    """Take the samples' parts from the lists beside them, where no folder tells them."""
    texts = [file for file in dataset.asides if file.name.extension == "txt"]
    lists = _by_part([file for file in texts if file.name.folder.endswith("ImageSets/Main")] or texts, known_parts)
    if (len(lists) < 2 and not known_parts) or any(sample.parts for sample in dataset.samples):
        return
    finder, rows = Finder(dataset.samples), {}
    for part, files in lists.items():
        rows[part] = rows_listed(finder, (line for file in files for line in read_lines(dataset.root / file.source)))
    if set_parts(dataset, rows, known_parts):
        dataset.take(file for files in lists.values() for file in files)
        dataset.take(file for file in dataset.asides if "ImageSets" in file.source)


def _by_part(files: Collection[File], known_parts: Collection[str]) -> dict[str, list[File]]:
    lists: dict[str, list[File]] = defaultdict(list)
    for file in files:
        part, rest = (file.name.stem, "") if file.name.stem in known_parts else part_in(file.name.stem)
        if part and rest in ("", "list", "files", "images"):  # Not VOC's lists for one class, such as `cat_val`.
            lists[part].append(file)
    if TRAIN not in lists and (whole := [file for file in files if file.name.stem == "trainval"]):
        lists[TRAIN] = whole
    return lists


def set_parts(dataset: Dataset, rows: Mapping[str, Collection[int]], known_parts: Collection[str]) -> bool:
    """Put these rows in these parts, if they make a split. A part that only repeats an earlier one is none."""
    distinct: dict[frozenset[int], str] = {}
    for part in sorted(rows, key=lambda part: (part != TRAIN, part == VAL)):
        if rows[part]:
            distinct.setdefault(frozenset(rows[part]), part)
    if len(distinct) < (1 if known_parts else 2):  # A split into folds alone has one part.
        return False
    for row, sample in enumerate(dataset.samples):
        sample.parts = frozenset(part for each, part in distinct.items() if row in each)
    return True
