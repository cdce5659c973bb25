"""Write `PART/images`, `PART/labels` and a `data.yaml`, as Ultralytics loads them."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from evenfold.core.sizes import TEST, TRAIN, UNUSED, VAL
from evenfold.errors import SplitError, option
from evenfold.output.folders.samples import Document, FolderWriter, Rows
from evenfold.tables.folders.folder import Folder
from evenfold.tables.folders.names import IMAGES, joined
from evenfold.tables.folders.samples import File, Sample
from evenfold.tables.folders.yolo import PLACES, Yolo, label_place


class YoloWriter(FolderWriter):
    def __init__(self, source: Folder) -> None:
        super().__init__(source)
        assert isinstance(source.dataset, Yolo)
        self.yolo, self.base = source.dataset, Path(source.contents.base).as_posix()
        folders = {sample.files[0].name.folder for sample in self.samples}
        steps = {folder: [step for step in folder.split("/") if step.lower() != "images"] for folder in folders}
        shared = len(os.path.commonprefix(list(steps.values())))  # noqa: RUF071  (these are lists of steps)
        self.inner = {folder: joined(*each[shared:]) for folder, each in steps.items()}  # Its path under `images`.

    def target(self, part: str, sample: Sample, file: File) -> str:
        main = sample.files[0].name
        side, name = "images", file.name.path.rpartition("/")[2]
        if file is sample.label:
            side, name = "labels", main.path.rpartition("/")[2].rpartition(".")[0] + ".txt"
        elif file.name.folder != main.folder:
            own = [step for step in file.name.folder.split("/") if step not in main.folder.split("/")]
            side = own[0] if own else "other"
        elif file is not sample.files[0] and file.name.extension in IMAGES:
            side = "other"  # Among the images, a mask would be taken for an image with no object.
        return joined(part, side, self.inner[main.folder], name)

    def line(self, sample: Sample) -> str:
        if not self.is_listing:
            return "./" + self.target(TRAIN, sample, sample.files[0])
        image = f"{self.base}/{sample.shown}"
        if sample.label and label_place(image.rpartition(".")[0]) + ".txt" != f"{self.base}/{sample.label.source}":
            raise SplitError(
                f"given a list, a trainer would not find `{sample.label.source}` for `{sample.shown}`",
                f"use {option('files', 'symlink')}, which lays out `images` and `labels` without copying",
            )
        return image

    def documents(self, parts: Rows, folds: Rows) -> Iterator[Document]:
        yield from super().documents(parts, folds)
        places = {part: f"{part}.txt" if self.is_listing else f"{part}/images" for part in parts if part != UNUSED}
        held = {part: place for part, place in places.items() if "/" not in part}
        resamples: dict[str, dict[str, str | list[str]]] = {
            fold: {TRAIN: [f"{other}.txt" for other in folds if other != fold], VAL: f"{fold}.txt"} for fold in folds
        }
        for part in places.keys() - held.keys():  # Such as `fold0/train`.
            fold, _, side = part.rpartition("/")
            resamples.setdefault(fold, {})[side] = places[part]
        for fold, sides in resamples.items():
            yield f"{fold}.yaml", partial(self._config, held | sides)
        main: dict[str, str | list[str]] = dict(held)
        if VAL not in held and resamples:
            main |= resamples[min(resamples)]
        elif VAL not in held:
            stand_in = TEST if TEST in held else next(part for part in (*held.keys() - {TRAIN}, TRAIN))
            main[VAL] = held[stand_in]
            self.source.notes["val"] = (
                f"Ultralytics needs a `val`, so data.yaml gives it {stand_in}. It picks its best epoch there, "
                f"which flatters that score; {option('val', 0.1)} keeps {stand_in} unseen."
            )
        yield "data.yaml", partial(self._config, main)

    def folders(self, parts: Rows) -> list[str]:
        return [f"{part}/labels" for part in parts]

    def _config(self, places: dict[str, str | list[str]]) -> list[str]:
        """Without a `path`, the places start at the file, so the output can be moved."""
        import yaml

        ordered = {part: places[part] for part in sorted(places, key=lambda part: (part != TRAIN, part != VAL, part))}
        settings = self.yolo.config.settings if self.yolo.config else {}
        kept = {key: value for key, value in settings.items() if key not in (*PLACES, *places)}
        classes = {"nc": len(self.yolo.names), "names": kept.get("names") or list(self.yolo.names)}
        return [yaml.safe_dump(ordered | kept | classes, sort_keys=False, allow_unicode=True)]
