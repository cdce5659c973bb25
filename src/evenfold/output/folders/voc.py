"""Write a VOC data set with its `ImageSets`."""

from collections.abc import Iterator
from functools import partial

from evenfold.core.sizes import TRAIN, VAL
from evenfold.output.folders.samples import Document, FolderWriter, Rows, fold_sides
from evenfold.tables.folders.folder import Folder
from evenfold.tables.folders.samples import File, Sample

_IMAGES = "JPEGImages/"


class VocWriter(FolderWriter):
    """VOC's own layout stays one tree, which only the lists divide. Any other gets a folder for each part too."""

    def __init__(self, source: Folder) -> None:
        super().__init__(source)
        is_standard = all(_IMAGES in sample.key for sample in self.samples)
        self.is_one_tree = is_standard and len(set(map(_image_id, self.samples))) == len(self.samples)
        self.has_part_folders &= not self.is_one_tree

    def target(self, part: str, sample: Sample, file: File) -> str:
        if self.is_one_tree:
            return file.name.path.removeprefix(sample.key.partition(_IMAGES)[0])
        return super().target(part, sample, file)

    def line(self, sample: Sample) -> str:
        if self.is_one_tree and not self.is_listing:
            return self.target(TRAIN, sample, sample.files[0])
        return super().line(sample)

    def documents(self, parts: Rows, folds: Rows) -> Iterator[Document]:
        yield from super().documents(parts, folds)
        sets = {part.replace("/", "_"): rows for part, rows in (parts | fold_sides(folds)).items()}
        sets["trainval"] = sorted([*parts.get(TRAIN, ()), *parts.get(VAL, ())])
        masked = {
            row for row, each in enumerate(self.samples) if any("SegmentationClass" in f.source for f in each.files)
        }
        for name, rows in sets.items():
            yield f"ImageSets/Main/{name}.txt", partial(self.lines, self._id, rows)
            if masked:
                yield f"ImageSets/Segmentation/{name}.txt", partial(self.lines, self._id, sorted(masked & set(rows)))

    def folders(self, parts: Rows) -> list[str]:
        return []

    def _id(self, sample: Sample) -> str:
        return _image_id(sample, as_it_came=self.is_listing)


def _image_id(sample: Sample, *, as_it_came: bool = False) -> str:
    """Return an image's path under the folder of images, without its extension."""
    path = sample.shown if as_it_came else sample.key
    return (path.partition(_IMAGES)[2] or path.rpartition("/")[2]).rpartition(".")[0]
