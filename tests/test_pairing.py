"""Which files make one sample."""

import random

import pytest

from evenfold.tables.folders.names import Name
from evenfold.tables.folders.pairing import pair_files, unite

# The files of one sample, the main one first. `{n}` is its number, `{h}` a hash, and `{c}` a class.
SAMPLES = [
    "{n}.jpg {n}.xml",
    "{n}.jpg {n}.jpg.json",
    "{n}.png {n}_mask.png",
    "{n}_sat.jpg {n}_roads.png",
    "{h}.png {h}_edges.png",
    "ds/images/{n}.jpg ds/labels/{n}.txt",
    "a/b/images/{n}.png a/b/masks/{n}.png",
    "imagesTr/s_{n}_0000.nii.gz imagesTr/s_{n}_0001.nii.gz labelsTr/s_{n}.nii.gz",
    "imagesTr/s_{n:04}_0000.nii.gz imagesTr/s_{n:04}_0001.nii.gz labelsTr/s_{n:04}.nii.gz",
    "train_images/{h}_01.jpg train_masks/{h}_01_mask.gif",
    "bilder/{h}.png umrisse/{h}.png",
    "low/{n}.png high/{n}.png",
    "bilder/{n}.jpg umrisse/{n}.png",
    "图片/{n}.jpg 标注/{n}.json",
    "photos/{h}.png photos/outlines/{h}.png",
    "A/{n}.png B/{n}.png label/{n}.png",
    "LR/{n:04}x2.png HR/{n:04}.png",
    "images/image_{n}.png masks/mask_{n}.png",
    "volume-{n}.nii segmentation-{n}.nii",
    "pages/img_{n}.jpg boxes/gt_img_{n}.txt",
    "scans/page{n}.jpg texts/transcript{n}.txt",
    "images/{n}_training.tif 1st_manual/{n}_manual1.gif mask/{n}_training_mask.gif",
    "leftImg8bit/{c}/{c}_{n:06}_leftImg8bit.png gtFine/{c}/{c}_{n:06}_gtFine_color.png "
    "gtFine/{c}/{c}_{n:06}_gtFine_labelIds.png gtFine/{c}/{c}_{n:06}_gtFine_polygons.json",
    "case_{n:03}/imaging.nii.gz case_{n:03}/segmentation.nii.gz",
    "B_{n}/B_{n}_t1.nii.gz B_{n}/B_{n}_t2.nii.gz B_{n}/B_{n}_flair.nii.gz B_{n}/B_{n}_seg.nii.gz",
    "{h}/images/{h}.png {h}/masks/a{n}.png {h}/masks/b{n}.png",
    "images/{c}/{m}.jpg masks/{c}/{m}.png",
    "{c}/images/{m}.png {c}/masks/{m}.png",
    "{c}/{m}.jpg {c}/{m}.xml",
    "images/{c}/{h}.jpg labels/{h}.txt",
    "images/{c}_{n}.jpg annotations/trimaps/{c}_{n}.png annotations/xmls/{c}_{n}.xml",
    "wavs/{h}.wav texts/{h}.normalized.txt texts/{h}.original.txt",
    "{n}.ome.tif {n}.seg.nrrd",
    # These have one file each.
    "{c}/{m}.jpg",
    "{c}/{c}_{m}.jpg",
    "{c}/IMG_{m:04}.jpg",
    "{c}.{m}.jpg",
    "{c}/{h}.jpg",
    "{n}_{c}.jpg",
    "patient{m}_{k}.png",
    "with_mask{k}/{m}.jpg",
    "{m}_jpg.rf.{h}.jpg",
]


def samples_of(forms, count):
    draw = random.Random(0)
    fields = [
        {"n": n, "m": n // 3, "k": n % 3, "c": ["cat", "dog", "owl"][n % 3], "h": f"{draw.getrandbits(48):012x}"}
        for n in range(count)
    ]
    return [[form.format(**each) for form in forms.split()] for each in fields]


def paired(paths):
    return [[name.path for name in sample] for sample in pair_files(sorted(map(Name.of, paths))).samples]


@pytest.mark.parametrize("count", [12, 90])
@pytest.mark.parametrize("forms", SAMPLES)
def test_samples_are_found_with_the_main_file_first(forms, count):
    wanted = samples_of(forms, count)
    found = paired(path for sample in wanted for path in sample)
    assert sorted(map(sorted, found)) == sorted(map(sorted, wanted))
    assert sorted(sample[0] for sample in found) == sorted(sample[0] for sample in wanted)


@pytest.mark.parametrize("forms", ["{n}.png {n}_edges.png", "images/{n}.png masks/{n}.png", "x/{n}.jpg y/{n}.txt"])
def test_samples_may_lack_a_side(forms):
    wanted = [sample[: 1 if number % 5 else 2] for number, sample in enumerate(samples_of(forms, 50))]
    assert paired(path for sample in wanted for path in sample) == sorted(wanted)


def test_a_rare_second_mask_joins_its_sample():
    paths = [f"b ({n}){end}.png" for n in range(30) for end in ("", "_mask")]
    assert ["b (4).png", "b (4)_mask.png", "b (4)_mask_1.png"] in paired([*paths, "b (4)_mask_1.png"])


@pytest.mark.parametrize(
    "paths",
    [
        ["cat.jpg", "dog.jpg", *(f"{kind}_{n}.jpg" for kind in ("cat", "dog") for n in range(9))],
        ["3.jpg", *(f"{kind}_{n}.jpg" for kind in range(5) for n in range(40))],
        [f"{kind}/{kind}_{letter}.jpg" for kind in ("cat", "dog") for letter in "abcdefgh"],
        [f"{kind}/{kind}_img{n}.jpg" for kind in "abcdefghijkl" for n in range(9)],
        [f"{kind}/{n}.jpg" for kind, count in {"high": 9, "low": 20}.items() for n in range(count)],
        [f"s{person}/{n}.pgm" for person in range(40) for n in range(10)],
    ],
)
def test_a_series_is_not_one_sample(paths):
    assert len(paired(paths)) == len(paths)


@pytest.mark.parametrize("forms", ["dunkel/{n}.png hell/{n}.png", "t1/{h}.png t2/{h}.png", "dark_{n}.png lit_{n}.png"])
def test_files_that_may_be_pairs_are_kin(forms):
    wanted = samples_of(forms, 20)
    kin = pair_files([Name.of(path) for sample in wanted for path in sample]).kin
    assert all(kin[first] == kin[second] for first, second in wanted) and len(set(kin.values())) == 20


def test_unite_agrees_with_a_search():
    draw = random.Random(0)
    for _ in range(50):
        pairs = [(draw.randrange(30), draw.randrange(30)) for _ in range(25)]
        sets = [{item} for item in {item for pair in pairs for item in pair}]
        for pair in pairs:
            touched = [each for each in sets if not each.isdisjoint(pair)]
            sets = [*(each for each in sets if each not in touched), set().union(*touched)]
        leaders = unite(pairs)
        assert all({leaders[item] for item in each} == {leaders[min(each)]} <= each for each in sets)
