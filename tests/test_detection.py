"""YOLO, COCO and VOC data sets."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest
import yaml
from folder_helpers import lines, make, notes_of

from evenfold import SplitError, split_file

NAMES = ["cat", "dog", "猫头鹰"]
# The classes of the objects in each of 60 images. Every sixth has none.
_draw = random.Random(0)
OBJECTS = [_draw.choices(range(3), [6, 3, 1], k=_draw.randint(1, 6)) if n % 6 else [] for n in range(60)]


def assert_balanced(numbers):
    """Require 12 test images, two of them empty, and each class's share of the objects."""
    assert len(numbers) == 12 and sum(not OBJECTS[n] for n in numbers) == 2
    found, totals = (Counter(kind for n in each for kind in OBJECTS[n]) for each in (numbers, range(60)))
    assert all(abs(found[kind] - total / 5) <= max(1, total / 50) for kind, total in totals.items())


def part_of(n):
    return "train" if n < 45 else "valid"


def make_yolo(image="images/{n}.jpg", label="labels/{n}.txt", config="train: images\nval: images\n"):
    for n, kinds in enumerate(OBJECTS):
        make([image.format(n=n, part=part_of(n))])
        if kinds or n % 12:
            make([label.format(n=n, part=part_of(n))], "".join(f"{kind} 0.5 0.5 0.2 0.1\n" for kind in kinds))
    if config is not None:
        make(["data.yaml"], f"{config}names: {NAMES}\nflip_idx: [0]\n")


def load_yolo(config, part):
    """Find images and labels by Ultralytics' rules, and return the classes in each image by its number."""
    settings = yaml.safe_load(Path(config).read_text("utf-8"))
    assert {"train", "val", "names"} <= set(settings) and "path" not in settings
    top, places, found = Path(config).parent.resolve(), settings[part], {}
    for place in places if isinstance(places, list) else [places]:
        listed = [line.replace("./", f"{top}/", 1) for line in lines(top / place)] if place.endswith(".txt") else None
        for image in map(Path, listed or (top / place).rglob("*.*")):
            assert image.is_absolute() and image.exists() and image.suffix == ".jpg"
            label = Path("/labels/".join(image.as_posix().rsplit("/images/", 1))).with_suffix(".txt")
            found[int(image.stem)] = [int(line.split()[0]) for line in lines(label)] if label.exists() else []
    assert all(kinds == OBJECTS[n] for n, kinds in found.items())
    return found


YOLO = {
    "plain": {},
    "nested": {"image": "ds/images/a/{n}.jpg", "label": "ds/labels/a/{n}.txt", "config": None},
    "side by side": {"image": "obj/{n}.jpg", "label": "obj/{n}.txt", "config": None},
    "ultralytics": {
        "image": "images/{part}/{n}.jpg",
        "label": "labels/{part}/{n}.txt",
        "config": "path: ../elsewhere\ntrain: images/train\nval: images/valid\n",
    },
    "roboflow": {
        "image": "{part}/images/{n}.jpg",
        "label": "{part}/labels/{n}.txt",
        "config": "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n",
    },
}


@pytest.mark.parametrize("how", ["copy", "list"])
@pytest.mark.parametrize("layout", YOLO)
def test_yolo_is_balanced_and_loads(layout, how, cli):
    make_yolo(**YOLO[layout])
    given = "photos/data.yaml" if how == "list" and Path("photos/data.yaml").exists() else "photos"
    split_file(given, "out", val=0.2, test=0.2, files=how, resplit=True)
    train, val, test = (load_yolo("out/data.yaml", part) for part in ("train", "val", "test"))
    assert sorted([*train, *val, *test]) == list(range(60))
    assert_balanced(test)
    assert how == "list" or sorted(path.name for path in Path("out/test").iterdir()) == ["images", "labels"]
    assert json.loads(cli("check", "out", "--json").stdout)["sizes"] == {"train": 36, "val": 12, "test": 12}


def test_yolo_keeps_its_settings_and_has_a_config_for_each_fold():
    make_yolo()
    assert "Ultralytics needs a `val`" in notes_of(split_file("photos", "plain"))
    settings = yaml.safe_load(Path("plain/data.yaml").read_text("utf-8"))
    assert settings["names"] == NAMES and settings["flip_idx"] == [0]
    split_file("photos", "out", test=0.2, folds=3)
    train, val, test = (load_yolo("out/fold1.yaml", part) for part in ("train", "val", "test"))
    assert len(val) == 16 and sorted([*train, *val, *test]) == list(range(60))


@pytest.mark.parametrize("how", ["copy", "list"])
def test_the_folds_of_a_yolo_split_are_checked(how, cli):
    make_yolo()
    Path("l.csv").write_text("file,site\n" + "".join(f"{n}.jpg,s{n % 3}\n" for n in range(60)))
    split_file("photos", "out", folds="site", labels="l.csv", files=how)
    assert list(json.loads(cli("check", "out", "--json").stdout)["sizes"].values()) == [20, 20, 20]


def test_a_picture_beside_a_yolo_data_set_is_no_background():
    make_yolo()
    make(["runs/results.png"])
    result = split_file("photos", "out")
    assert sum(result.sizes.values()) == 60 and "runs/results.png" in notes_of(result)


def test_yolo_classes_come_from_a_list_and_captions_are_no_labels():
    make_yolo(config=None)
    make(["labels/classes.txt"], "\r\n".join(NAMES))
    split_file("photos", "out")
    assert yaml.safe_load(Path("out/data.yaml").read_text("utf-8"))["names"] == NAMES
    make((f"{n}.jpg" for n in range(10)), root="captions")
    make((f"{n}.txt" for n in range(10)), "2 dogs on a sofa", root="captions")
    assert "objects" not in repr(split_file("captions", "other"))


def test_yolo_parts_may_be_lists_and_an_image_in_two_is_a_leak(cli):
    make_yolo(config="train: a.txt\nval: [b.txt]\n")
    make(["a.txt"], "".join(f"./images/{n}.jpg\n" for n in range(46)))
    make(["b.txt"], "".join(f"./images/{n}.jpg\n" for n in range(45, 60)))
    assert "--resplit" in cli("split", "photos", status=2).stderr
    assert "images/45.jpg" in cli("check", "photos/data.yaml", status=1).stdout


@pytest.mark.parametrize(
    "line", ["0 0.5 0.5 0.2", "cat .5 .5 .2 .2", "3 .5 .5 .2 .2", "-1 .5 .5 .2 .2", "0 120 80 40 40", "0 nan .5 .2 .2"]
)
def test_a_malformed_yolo_label_is_refused_with_its_line(line):
    make_yolo()
    make(["labels/7.txt"], f"\ufeff0.0 0.1 0.1 0.9 0.1 0.5 0.9\r\n\r\n{line}\r\n")
    with pytest.raises(SplitError, match=r"7\.txt`, line 3,"):
        split_file("photos", "out")
    assert not Path("out").exists()


def coco(numbers=range(60), name="{n}.jpg", order=(0, 1, 2)):
    """Ids start again in each file. `order` gives the id of each class."""
    boxes = [(place, order[kind]) for place, n in enumerate(numbers) for kind in OBJECTS[n]]
    return {
        "info": {"year": 2024},
        "images": [{"id": place, "file_name": name.format(n=n), "n": n} for place, n in enumerate(numbers)],
        "annotations": [
            {"id": place, "image_id": image, "category_id": kind, "bbox": [1, 2.5, 3, 4]}
            for place, (image, kind) in enumerate(boxes)
        ],
        "categories": [
            *({"id": order[kind], "name": name} for kind, name in enumerate(NAMES)),
            {"id": 9, "name": "yak"},
        ],
        "own key": [1],
    }


def load_coco(path):
    loaded = pytest.importorskip("pycocotools.coco").COCO(path)
    assert list(loaded.dataset) == list(coco()) and {each["name"] for each in loaded.cats.values()} == {*NAMES, "yak"}
    assert len(loaded.anns) == len(loaded.dataset["annotations"]) and len(loaded.imgs) == len(loaded.dataset["images"])
    for number, image in loaded.imgs.items():
        kinds = [loaded.cats[each["category_id"]]["name"] for each in loaded.imgToAnns[number]]
        assert kinds == [NAMES[kind] for kind in OBJECTS[image["n"]]]
    return {image["n"]: image["file_name"] for image in loaded.imgs.values()}


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"separators": (",", ":"), "ensure_ascii": False}])
def test_a_coco_file_alone(style, cli):
    Path("all.json").write_text(json.dumps(coco(), **style), "utf-8-sig")
    split_file("all.json", "out", test=0.2, folds=2)
    train, test = load_coco("out/train.json"), load_coco("out/test.json")
    assert_balanced(test)
    assert sorted([*train, *test]) == list(range(60))
    assert load_coco("out/fold0/train.json") | load_coco("out/fold0/val.json") == train
    cli("check", "out")
    assert ".jpg" in cli("check", "train=out/train.json", "test=out/fold0/val.json", status=1).stdout


@pytest.mark.parametrize(
    ("document", "image", "written", "images"),
    [
        ("_annotations.coco.json", "{n}.jpg", "_annotations.coco.json", ""),
        ("annotations/all.json", "images/{n}.jpg", "annotations/all.json", "images"),
        ("{part}/_annotations.coco.json", "{part}/{n}.jpg", "_annotations.coco.json", ""),
        ("annotations/instances_{part}2017.json", "{part}2017/{n}.jpg", "annotations/instances.json", ""),
        ("{part}.json", "images/{n}.jpg", "annotations.json", "images"),
    ],
)
def test_a_coco_folder(document, image, written, images, cli):
    make(image.format(n=n, part=part_of(n)) for n in range(60))
    pieces = (
        {"train": coco(range(45)), "valid": coco(range(45, 60), order=(2, 0, 1))} if "{" in document else {"": coco()}
    )
    for part, content in pieces.items():
        make([document.format(part=part)], json.dumps(content))
    if len(pieces) > 1:
        cli("split", "photos", status=2)
        assert json.loads(cli("check", "photos", "--json").stdout)["sizes"] == {"train": 45, "val": 15}
    split_file("photos", "out", resplit=True)
    for part in ("train", "test"):
        found = load_coco(f"out/{part}/{written}")
        assert sorted(found.values()) == sorted(path.name for path in Path("out", part, images).glob("*.jpg"))
    assert_balanced(found)
    cli("check", "out")


def test_coco_names_follow_images_that_are_renamed():
    for part, numbers in {"train": range(30), "test": range(30, 60)}.items():
        content = coco(numbers)
        for image in content["images"]:
            image["file_name"] = f"{image['id']}.jpg"
            make([f"{part}/{image['file_name']}"], str(image["n"]))
        make([f"{part}/labels.json"], json.dumps(content))
    split_file("photos", "out", resplit=True)
    for part in ("train", "test"):
        found = load_coco(f"out/{part}/labels.json")
        assert all(Path("out", part, name).read_text() == str(n) for n, name in found.items())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"image_id": 2,', '"image_id": 99,', "the image 99"),
        ('"image_id": 2,', '"image": 2,', "without `image_id`"),
        ('"category_id": 2,', '"category_id": 7,', "the category 7"),
        ('"id": 3, "file_name"', '"id": 2, "file_name"', "a second image with the id 2"),
        ('"image_id": 2,', '"image_id": 2', "not valid JSON"),
        ("2.5", '"wide"', "not COCO's"),
    ],
)
def test_a_malformed_coco_record_is_refused_with_its_line(old, new, message):
    text = json.dumps(coco()).replace("}, {", "},\n  {")
    Path("all.json").write_text(text.replace(old, new, 1))
    line = text.count("\n", 0, text.index(old)) + 1
    with pytest.raises(SplitError, match=f"`all.json`, line {line}, .*{message}"):
        split_file("all.json", "out")


def test_taco_has_the_size_asked_for_and_each_class_its_share(real):
    coco_tools = pytest.importorskip("pycocotools.coco")
    whole = json.loads((path := real / "vision" / "taco_annotations.json").read_text())["annotations"]
    totals = Counter(each["category_id"] for each in whole)
    images = Counter(kind for kind, _ in {(each["category_id"], each["image_id"]) for each in whole})
    common, errors = [kind for kind in totals if images[kind] >= 5], []
    for seed in range(10):
        split_file(path, f"out{seed}", test=0.2, seed=seed)
        train, test = (coco_tools.COCO(f"out{seed}/{part}.json") for part in ("train", "test"))
        assert 297 <= len(test.imgs) <= 303 and len(train.imgs) + len(test.imgs) == 1500 and len(test.cats) == 60
        found = Counter(each["category_id"] for each in test.dataset["annotations"])
        assert all(0 < found[kind] < totals[kind] for kind in common)
        errors += [abs(found[kind] / totals[kind] - 0.2) for kind in common]
    assert sum(errors) / len(errors) <= 0.02


def test_coco128_is_split_anew_with_every_label(real):
    source = real / "vision" / "coco128"
    split_file(source / "data.yaml", "out", val=0.1, test=0.1, resplit=True, files="symlink")
    labels = {path.stem: path.read_bytes() for path in source.glob("labels/*/*.txt")}
    images = list(Path("out").glob("*/images/*.jpg"))
    assert len(images) == 256
    for image in images:
        label = image.parents[1] / "labels" / f"{image.stem}.txt"
        assert (label.read_bytes() if label.exists() else None) == labels.get(image.stem)


def make_voc(image="VOC2007/JPEGImages/{n}.jpg", label="VOC2007/Annotations/{n}.xml"):
    item = "<object><name>{}</name><part><name>paw</name></part><bndbox><xmin>1</xmin></bndbox></object>\n"
    for n, kinds in enumerate(OBJECTS):
        make([image.format(n=n)])
        make([label.format(n=n)], f"<annotation>\n{''.join(item.format(NAMES[kind]) for kind in kinds)}</annotation>")


def voc_set(name):
    return list(map(int, lines(f"out/ImageSets/Main/{name}.txt")))


def test_voc_stays_one_tree_that_its_lists_divide(cli):
    make_voc()
    for name, numbers in {"train": range(40), "val": range(40, 60), "trainval": range(60), "cat_val": [1]}.items():
        make([f"VOC2007/ImageSets/Main/{name}.txt"], "".join(f"{n}\n" for n in numbers))
    cli("split", "photos", status=2)
    assert json.loads(cli("check", "photos", "--json").stdout)["sizes"] == {"train": 40, "val": 20}
    assert "paw" not in repr(split_file("photos", "out", val=0.2, test=0.2, resplit=True))
    assert_balanced(voc_set("test"))
    assert sorted(voc_set("train") + voc_set("val")) == sorted(voc_set("trainval"))
    assert sorted(voc_set("trainval") + voc_set("test")) == list(range(60))
    assert all(
        Path(f"out/JPEGImages/{n}.jpg").exists() and Path(f"out/Annotations/{n}.xml").exists() for n in range(60)
    )
    assert json.loads(cli("check", "out", "--json").stdout)["sizes"] == {"train": 36, "val": 12, "test": 12}


def test_voc_labels_beside_their_images():
    make_voc("{n}.jpg", "{n}.xml")
    split_file("photos", "out")
    assert_balanced(voc_set("test"))
    assert {path.name for path in Path("out/test").iterdir()} == {
        f"{n}.{end}" for n in voc_set("test") for end in ("jpg", "xml")
    }


@pytest.mark.parametrize("line", ["<object></object>", "<object><name>a</object>", "<object><bndbox><xmin>x</xmin>"])
def test_a_malformed_voc_label_is_refused_with_its_line(line):
    make_voc()
    make(["VOC2007/Annotations/7.xml"], f"<annotation>\n{line}\n</annotation>")
    with pytest.raises(SplitError, match=r"7\.xml`, line 2,"):
        split_file("photos", "out")
