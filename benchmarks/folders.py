"""Folders of images, as a whole process."""

import json
import os
import sys

from benchmarks import data
from benchmarks.files import evenfold
from benchmarks.harness import Race, job

CLASSES, BOXES_IN_IMAGE = 80, 8
DATUMARO = """
import os
import sys, datumaro
dataset = datumaro.Dataset.import_from(sys.argv[1], "coco_instances")
dataset.transform("split", task="detection", splits=[("train", 0.8), ("test", 0.2)], seed=0)
dataset.export(sys.argv[2], "coco_instances", save_media=False)
"""


def boxes(images):
    """Return the image and the class of each box."""
    count = images * BOXES_IN_IMAGE
    return sorted(data.rng().integers(0, images, count).tolist()), data.labels(count, CLASSES).tolist()


def yolo_folder(images):
    def write(root):
        labels = [""] * images
        for image, kind in zip(*boxes(images), strict=True):
            labels[image] += f"{kind} 0.512345 0.412345 0.123456 0.234567\n"
        for side in ("images", "labels"):
            (root / side).mkdir(parents=True)
        for number, text in enumerate(labels):
            (root / "images" / f"frame_{number:06}.jpg").write_text(f"image {number}")
            (root / "labels" / f"frame_{number:06}.txt").write_text(text)
        (root / "data.yaml").write_text(f"train: images\nval: images\nnc: {CLASSES}\n")

    return data.cached(f"yolo-{images}", write)


def coco_file(images):
    def write(root):
        box = {"bbox": [10.5, 20.25, 30.0, 40.75], "area": 1222.5, "iscrowd": 0, "segmentation": []}
        document = {
            "info": {},
            "licenses": [],
            "categories": [{"id": kind + 1, "name": f"class {kind}", "supercategory": ""} for kind in range(CLASSES)],
            "images": [{"id": n, "file_name": f"{n:012}.jpg", "width": 640, "height": 480} for n in range(images)],
            "annotations": [
                {"id": number + 1, "image_id": image, "category_id": kind + 1, **box}
                for number, (image, kind) in enumerate(zip(*boxes(images), strict=True))
            ],
        }
        for folder in ("annotations", "images/all"):  # Datumaro wants both.
            (root / folder).mkdir(parents=True)
        (root / "annotations" / "instances_all.json").write_text(json.dumps(document))

    return data.cached(f"coco-{images}", write) / "annotations" / "instances_all.json"


@job("command: 100,000 YOLO samples, listed", images=100_000)
def _(images):
    def split(count):
        return evenfold("split", yolo_folder(count), "--files", "list", "--out", data.OUT)

    return Race(split(images), {"evenfold, a tenth of it": split(images // 10)}, "0.1x", reset=data.clear_output)


@job("command: a COCO file with 1M boxes", images=125_000)
def _(images):
    path = coco_file(images)
    peer = {"Datumaro": [os.environ.get("DATUMARO_PYTHON", sys.executable), "-c", DATUMARO, path, data.OUT]}
    return Race(evenfold("split", path, "--out", data.OUT), peer, "5x", reset=data.clear_output)
