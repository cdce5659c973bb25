"""COCO: JSON files that list images and their objects, with or without the images beside them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evenfold.errors import SplitError, counted
from evenfold.tables.folders.coco_file import CocoFile, looks_like_coco
from evenfold.tables.folders.names import Name, joined
from evenfold.tables.folders.pooling import part_in
from evenfold.tables.folders.samples import AMBIGUOUS, Dataset, File, Finder, Match, Sample

_MOST_FILES = 64  # A folder with more JSON files than this has one for each sample.


@dataclass
class Coco(Dataset):
    documents: Sequence[CocoFile] = ()
    document_files: list[File] = field(default_factory=list)  # Those with one name are the parts of one document.

    format = "coco"
    has_objects = True


def find_coco_files(root: Path, files: Sequence[File]) -> list[File]:
    candidates = [file for file in files if file.name.extension == "json"]
    counts = Counter(file.name.folder for file in candidates)
    return [
        file for file in candidates if counts[file.name.folder] <= _MOST_FILES and looks_like_coco(root / file.source)
    ]


def read_coco(dataset: Dataset, files: list[File]) -> Coco | None:
    """Make a sample of each image that these COCO files list, or return None if there are none."""
    if not files:
        return None
    dataset.take(files)
    documents = [CocoFile(dataset.root / file.source) for file in files]
    coco = Coco(**vars(dataset), documents=documents, document_files=_in_parts(files))
    coco.samples = [each for sample in coco.samples for each in sample.by_image()]
    locator = _Locator(coco.samples)
    absent: dict[str, Sample] = {}
    for number, (document, file) in enumerate(zip(documents, coco.document_files, strict=True)):
        for place, name in enumerate(document.file_names):
            sample = locator.find(name, file) or absent.setdefault(name, Sample(name, []))
            sample.records = [*sample.records, (number, place)]
            sample.objects = max(sample.objects, document.objects[place], key=len)
            if file.part:
                sample.parts |= {file.part}
    listed = [sample for sample in coco.samples if sample.records]
    coco.keep(listed, "unlisted", "as no COCO file lists them")
    if listed and absent:
        coco.notes["absent"] = (
            f"Listed but not in the folder, so split in the JSON alone: {counted(len(absent), 'image')}, "
            f"such as `{next(iter(absent))}`."
        )
    coco.samples += absent.values()
    return coco


def _in_parts(files: list[File]) -> list[File]:
    """Take the part out of names such as `instances_train2017.json`, if the files are of more than one part."""
    found = [part_in(file.name.stem) for file in files]
    if len({file.part or part for file, (part, _) in zip(files, found, strict=True)} - {""}) < 2:
        return files
    return [
        File(file.source, Name.of(joined(file.name.folder, f"{rest or 'annotations'}.json")), file.part or part)
        for file, (part, rest) in zip(files, found, strict=True)
    ]


class _Locator:
    """Finds the image that a `file_name` means: beside the JSON, else in the JSON's part, else anywhere."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.beside = {file.source: sample for sample in samples for file in sample.files}
        self.samples: dict[str, list[Sample]] = defaultdict(list, {"": list(samples)})
        for sample in samples:
            for part in sample.parts:
                self.samples[part].append(sample)
        self.finders: dict[str, Finder] = {}

    def find(self, name: str, document: File) -> Sample | None:
        if not self.beside:
            return None
        if sample := self.beside.get(joined(document.source.rpartition("/")[0], name)):
            return sample
        for part in dict.fromkeys((document.part, "")):
            if part not in self.finders:
                self.finders[part] = Finder(self.samples[part])
            match = self.finders[part].find(name)
            if match is AMBIGUOUS and "/" not in name:
                raise SplitError(
                    f"`{name}` in `{document.source}` could be any of several files",
                    "split the JSON alone, or put it in the folder of its images",
                )
            if match and _is_whole(match, name):
                return self.samples[part][match.row]
        return None


def _is_whole(match: Match, name: str) -> bool:
    """Say whether a match is not merely a namesake, as `batch_1/7.jpg` is of a missing `batch_2/7.jpg`."""
    if match.file is None:
        return False
    ours, theirs = match.file.source.split("/")[-2::-1], name.split("/")[-2::-1]
    is_absolute = name.startswith(("/", "..")) or ":" in name
    return is_absolute or not ours or not theirs or ours[0] == theirs[0] or ours[0].lower() == "images"
