"""Folders of images and other files."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from folder_helpers import lines, make, notes_of, parts
from helpers import snapshot

from evenfold import SplitError, split_file


def animals(numbers):
    return [f"{'猫' if number % 4 else 'dog'}/{number}.jpg" for number in numbers]


def classes_in_test(out="out"):
    return Counter(name.split("/")[-2] for name, part in parts(out).items() if part == "test")


@pytest.mark.parametrize("how", ["copy", "hardlink", "symlink"])
def test_classes_are_stratified_and_hidden_files_skipped(how):
    make([*animals(range(40)), "dog/.DS_Store", ".git/config"])
    split_file("photos", "out", files=how)
    assert sorted(parts()) == sorted(animals(range(40)))
    assert classes_in_test() == {"dog": 2, "猫": 6}
    assert all(Path("out", part, name).read_bytes() == name.encode() for name, part in parts().items())
    assert not split_file("photos", "out", files=how).changed


@pytest.mark.parametrize("forms", ["{}.jpg", "ds/{}.jpg", "images/{}.jpg masks/{}.png", "{}.jpg {}.json"])
@pytest.mark.parametrize("sizes", [(50, 50), (100, 30, 10), (5,) * 12, (40, 10, 20, 5, 15, 25, 30, 10)])
def test_classes_that_are_numbered_alike_are_balanced(forms, sizes):
    names = [f"kind{'abcdefghijkl'[kind]}/{number}" for kind, size in enumerate(sizes) for number in range(size)]
    make(form.format(name) for form in forms.split() for name in names)
    assert split_file("photos", "out").sizes["test"] == sum(sizes) // 5
    found = classes_in_test()
    assert [found[kind] for kind in sorted(found)] == [size // 5 * len(forms.split()) for size in sizes]


def test_lists_and_folds():
    make(animals(range(40)))
    split_file("photos", "out", files="list", test=0.2, folds=2)
    assert sorted(lines("out/fold0.txt") + lines("out/fold1.txt")) == lines("out/train.txt")
    assert sorted(lines("out/train.txt") + lines("out/test.txt")) == sorted(animals(range(40)))


def test_growth_moves_no_file_even_with_the_output_inside_the_input():
    make(animals(range(40)))
    split_file("photos", "photos/out")
    before = parts("photos/out")
    make(animals(range(40, 60)))
    Path("photos/dog/0.jpg").unlink()
    Path("photos/out/train/mine.txt").write_text("keep")
    assert split_file("photos", "photos/out").sizes == {"train": 47, "test": 12}
    del before["dog/0.jpg"]
    assert before.items() < parts("photos/out").items() and len(parts("photos/out")) == 60


def test_a_renamed_class_moves_nothing():
    make(animals(range(80)))
    split_file("photos", "out")
    before = parts()
    Path("photos/dog").rename("photos/dogs")
    split_file("photos", "out")
    assert parts() == {name.replace("dog", "dogs"): part for name, part in before.items()}


def test_a_split_with_a_lock_of_format_1_goes_on_and_its_masks_join_their_images():
    fixture = Path(__file__).parent / "fixtures" / "folder-1"
    before = dict(name.split("/", 1)[::-1] for name in json.loads(fixture.with_suffix(".json").read_text())["files"])
    for name, part in before.items():
        make([name], root=f"out/{part}")
    for suffix in (".json", ".lock"):
        shutil.copy(fixture.with_suffix(suffix), f"out/split{suffix}")
    make(f"{kind}/{n}{end}.png" for kind in ("cat", "dog") for n in range(15) for end in ("", "_mask"))
    assert sum(split_file("photos", "out").sizes.values()) == 30
    wanted = {name: before[name.replace("_mask", "")] for name in before}
    assert wanted != before and wanted.items() < parts().items()


PAIRS = [
    "{}.jpg {}.xml",
    "{}.png {}_mask.png",
    "images/{}.png masks/{}_mask.png",
    "ds/images/{}.jpg ds/labels/{}.txt",
    "imagesTr/s_{}_0000.nii.gz labelsTr/s_{}.nii.gz",
    "train_images/{}.png train_masks/{}.png",
]


@pytest.mark.parametrize("forms", PAIRS)
def test_sizes_count_samples_and_none_is_torn(forms, cli):
    make(form.format(number) for form in forms.split() for number in range(20))
    result = split_file("photos", "out", test=4)
    assert result.sizes == {"train": 16, "test": 4} and "One has 2 files" in notes_of(result)
    found = parts()
    assert all(len({found[form.format(number)] for form in forms.split()}) == 1 for number in range(20))
    cli("check", "out")


def test_files_that_may_be_pairs_stay_together():
    make(f"{side}/{number}.png" for side in ("dunkel", "hell") for number in range(30))
    assert "may be pairs" in notes_of(split_file("photos", "out"))
    found = parts()
    assert all(found[f"dunkel/{number}.png"] == found[f"hell/{number}.png"] for number in range(30))


def test_what_describes_the_data_is_never_dealt_and_what_is_unpaired_is_named():
    about = ["data.yaml", "classes.txt", "labels.csv", "README.dataset.txt", "LICENSE", "images/_annotations.json"]
    make([*about, *(f"{side}/{number}.png" for side in ("images", "masks") for number in range(9)), "images/9.png"])
    result = split_file("photos", "out")
    assert sum(result.sizes.values()) == 10 and not set(about) & set(parts())
    assert "1 file, such as `images/9.png`" in notes_of(result) and "in no part: 6 files" in notes_of(result)


def test_documents_are_samples_where_they_are_the_data():
    make([*(f"{kind}/{kind}{number}.txt" for kind in ("ham", "spam") for number in range(10)), "README.txt", "a.csv"])
    assert split_file("photos", "out").sizes == {"train": 16, "test": 4}


def test_every_part_has_every_class_folder():
    make(f"{kind}/{kind}{n}.jpg" for kind, size in {"ant": 2, "bee": 15, "cow": 15}.items() for n in range(size))
    assert "allow_empty=True" in notes_of(split_file("photos", "out", val=0.1, test=0.1))
    folders = lambda: [sorted(path.name for path in Path("out", part).iterdir()) for part in ("train", "val", "test")]
    assert folders() == [["ant", "bee", "cow"]] * 3
    shutil.rmtree("photos/ant")
    split_file("photos", "out", val=0.1, test=0.1)
    assert folders() == [["bee", "cow"]] * 3


def test_a_group_from_the_path():
    make(f"{kind}/patient{number // 3}_{number}.png" for kind in "ab" for number in range(30))
    split_file("photos", "out", group_pattern=r"patient(\d+)")
    assert len({(name.split("_")[0][2:], part) for name, part in parts().items()}) == 10
    with pytest.raises(SplitError, match="matches no path"):
        split_file("photos", "other", group_pattern="subject")


def test_groups_whose_frames_are_numbered_alike_are_not_chained():
    make(f"{video}/{number * 300}.png" for video in ("lake", "road", "park", "town", "hill") for number in range(8))
    split_file("photos", "out", group_pattern=r"(\w+)/")
    assert list(classes_in_test().values()) == [8]


@pytest.mark.parametrize(("size", "how"), [(10, "copy"), (1_100_000, "copy"), (40_000, "hardlink")])
def test_equal_files_stay_together(size, how, cli):
    for number in range(10):  # They differ only in the middle, so their ends do not tell them apart.
        make([f"a/{number}.jpg", f"b/copy{number * 7 + 50}.jpg"], str(number).center(size))
    assert split_file("photos", "out", files=how).sizes["test"] == 4
    found = parts()
    assert all(found[f"a/{number}.jpg"] == found[f"b/copy{number * 7 + 50}.jpg"] for number in range(10))
    cli("check", "out")
    split_file("photos", "apart", files=how, duplicates="apart")
    assert "duplicate" in cli("check", "apart", status=1).stdout


def test_equal_labels_and_empty_files_are_no_copies():
    make(f"images/{number}.png" for number in range(10))
    make((f"images/{number}.png" for number in range(10, 20)), "")
    make((f"masks/{number}.png" for number in range(20)), "blank, and larger than any of the images")
    assert split_file("photos", "out").sizes == {"train": 16, "test": 4}


@pytest.mark.parametrize("options", [{}, {"stable": True}])
def test_copies_of_one_photo_stay_together(options, cli):
    make(f"{number}_jpg.rf.{number * 3 + copy:032x}.jpg" for number in range(30) for copy in range(3))
    split_file("photos", "out", **options)
    assert len({(name.split("_")[0], part) for name, part in parts().items()}) == 30
    cli("check", "out")
    split_file("photos", "apart", duplicates="apart")
    assert "_jpg.rf." in cli("check", "apart", status=1).stdout


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_and_not_waited_for():
    make(animals(range(8)))
    os.mkfifo("photos/dog/9.jpg")
    with pytest.raises(SplitError, match="not a plain file"):
        split_file("photos", "out")


def test_another_tools_folders_are_never_mixed_in():
    make(animals(range(8)))
    Path("out/train").mkdir(parents=True)
    Path("out/train/old.jpg").touch()
    with pytest.raises(SplitError, match="did not write"):
        split_file("photos", "out", force=True)


SPLITS = [
    ("{part}/{kind}/{n}.jpg", "{kind}/{n}.jpg"),
    ("ds/{part}/{kind}/{n}.jpg", "ds/{kind}/{n}.jpg"),
    ("{kind}/{part}/{n}.jpg", "{kind}/{n}.jpg"),
    ("images/{part}2017/{n}.jpg masks/{part}2017/{n}.png", "images/{n}.jpg masks/{n}.png"),
    ("{part}_images/{n}.jpg {part}_masks/{n}.png", "images/{n}.jpg masks/{n}.png"),
    ("seg_{part}/seg_{part}/{kind}/{n}.jpg", "seg/{kind}/{n}.jpg"),
]


def spelled(forms, numbers=range(20)):
    fields = [{"part": "train" if n < 15 else "valid", "kind": ["cat", "dog"][n % 2], "n": n} for n in numbers]
    return [form.format(**each) for form in forms.split() for each in fields]


@pytest.mark.parametrize(("forms", "pooled"), SPLITS)
def test_a_split_is_known_checked_adopted_and_split_anew(forms, pooled, cli):
    make(spelled(forms))
    assert "--resplit" in cli("split", "photos", status=2).stderr
    assert json.loads(cli("check", "photos", "--json").stdout)["sizes"] == {"train": 15, "val": 5}
    cli("split", "photos", "--resplit", "--test", "0.5", "-o", "anew")
    assert Counter(parts("anew").values())["test"] * 2 == len(parts("anew")) and set(parts("anew")) == set(
        spelled(pooled)
    )
    cli("adopt", "photos", "--lock", "out/split.lock")
    make(spelled(pooled, range(20, 30)), root="grown")
    make(spelled(pooled), root="grown")
    split_file("grown", "out")
    assert {parts()[name] for name in spelled(pooled, range(15, 20))} == {"val"}


def test_classes_named_like_parts_are_classes():
    make(f"{kind}/{kind}{number}.jpg" for kind in ("freight_train", "test_tube", "train", "bus") for number in range(5))
    assert split_file("photos", "out").sizes == {"train": 16, "test": 4}


def test_parts_that_number_their_own_files_lose_none_and_do_not_leak(cli):
    names = [f"{part}/{side}/{n}.png" for part in ("train", "test") for side in ("images", "masks") for n in range(10)]
    make(names)
    cli("check", "photos")
    assert "Renamed" in notes_of(split_file("photos", "out", resplit=True))
    written = {name: data.decode() for name, data in snapshot("out").items() if "/" in name}
    assert sorted(written.values()) == sorted(names)
    assert all(
        written[name.replace("images", "masks")] == data.replace("images", "masks") for name, data in written.items()
    )
    cli("check", "out")


def test_check_names_a_torn_sample_and_a_crossing_group(cli):
    make(f"{'train' if n < 8 else 'test'}/images/p{n // 3}_{n}.png" for n in range(12))
    make(f"{'train' if n < 8 else 'test'}/masks/p{n // 3}_{n}.png" for n in range(12))
    cli("check", "photos")
    assert "test/images/p2_8.png" in cli("check", "photos", "--group-pattern", r"p(\d+)", status=1).stdout
    Path("photos/train/masks/p0_1.png").rename("photos/test/masks/p0_1.png")
    for given in (["photos"], ["photos/train", "photos/test"]):
        found = cli("check", *given, status=1).stdout
        assert "test/masks/p0_1.png" in found and "leak (duplicate)" not in found
    assert "now in one: 1 sample" in notes_of(split_file("photos", "out", resplit=True))
    cli("check", "out")


def table(rows, header="file,dx,patient"):
    Path("labels.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


@pytest.mark.parametrize("form", ["{:03}.jpg", "{:03}", "{}", "scans/{:03}.jpg", "C:\\data\\scans\\{:03}.jpg"])
def test_a_table_of_labels_is_balanced_grouped_and_split(form, cli):
    make(f"scans/{number:03}.jpg" for number in range(1, 61))
    rows = [(60 - n, form.format(n), "ab"[(n - 1) // 2 % 3 > 0], (n - 1) // 2) for n in range(1, 61)]
    table(rows, ",image,dx,patient")
    cli("split", "photos", "--labels", "labels.csv", "--stratify", "dx", "--group", "patient", "-o", "out")
    test = [line.split(",") for line in lines("out/test/labels.csv")[1:]]
    assert Counter(row[2] for row in test) == {"a": 4, "b": 8} and set(Counter(row[3] for row in test).values()) == {2}
    assert sorted(path.name for path in Path("out/test/scans").iterdir()) == [f"{60 - int(r[0]):03}.jpg" for r in test]
    assert len(lines("out/train/labels.csv")) == 49
    cli("check", "out")


def test_a_row_for_each_box_counts_boxes_and_sizes_count_images():
    make(f"{number}.jpg" for number in range(52))
    table(
        [
            *((f"{n}.jpg", kind, box) for n in range(50) for box, kind in enumerate("aab"[: 1 + n % 5 // 2])),
            ("x", "a", 0),
        ]
    )
    result = split_file("photos", "out", labels=Path("labels.csv"), stratify="dx")
    assert result.sizes == {"train": 40, "test": 10}
    assert Counter(line.split(",")[1] for line in lines("out/test/labels.csv")[1:]) == {"a": 16, "b": 2}
    assert "2 images, such as `50.jpg`" in notes_of(result) and "1 row of `labels`, such as `x`" in notes_of(result)
    with pytest.raises(SplitError, match=r"`2.jpg` has a second `patient` in line 5"):
        split_file("photos", "other", labels="labels.csv", group="patient")


def test_files_with_rows_of_their_own_are_counted_apart_and_kept_together():
    names = [f"{number}_{eye}" for number in range(20) for eye in ("left", "right")]
    make(f"{name}.jpeg" for name in names)
    table((name, "a", 0) for name in names)
    assert split_file("photos", "out", labels="labels.csv", folds=2, test=8).sizes == {"train": 32, "test": 8}
    assert len({line.split("_")[0] for line in lines("out/test/labels.csv")[1:]}) == 4
    folds = {line.split(",")[0] + ".jpeg" for line in lines("out/train/labels.csv") if line.endswith(",1")}
    assert folds == set(lines("out/fold1.txt"))


def test_labels_give_a_time_and_follow_a_new_split(cli):
    names = [f"{part}/{number}.jpg" for part in ("train", "test") for number in range(10)]
    make(names)
    table(((name, f"2024-01-{day + 1:02}") for day, name in enumerate(names)), "path,day")
    split_file("photos", "out", labels="labels.csv", resplit=True, time="day")
    rows = [line.split(",") for line in lines("out/test/labels.csv")[1:]]
    assert [Path("out/test", row[2]).read_text() for row in rows] == [row[0] for row in rows] == names[16:]
    cli("check", "out")


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("nothing", "a", "b")], {"labels": "labels.csv"}, "no column of `labels.csv` names the files"),
        ([("1.jpg", "a", "b")], {"labels": "labels.csv"}, "could be any of several files"),
        ([], {"stratify": "dx"}, "give a table with `labels`"),
        ([], {"column": "part"}, "does not apply"),
    ],
)
def test_refusals(rows, options, message):
    make(f"{kind}/{number}.jpg" for kind in ("cat", "dog") for number in range(5))
    table(rows)
    with pytest.raises(SplitError, match=message):
        split_file("photos", "out", **options)


def test_what_a_split_wrote_about_its_parts_is_not_pooled_with_them():
    make(f"{number}.jpg" for number in range(20))
    split_file("photos", test=0.2, folds=2, out="first")
    result = split_file("first", resplit=True, out="out")
    assert set(parts()) == {f"{number}.jpg" for number in range(20)} and "In no sample" not in notes_of(result)


def test_a_split_into_lists_cannot_be_pooled():
    make(f"{number}.jpg" for number in range(20))
    split_file("photos", files="list", val=0.2, test=0.2, out="first")
    with pytest.raises(SplitError, match="holds lists of files"):
        split_file("first", resplit=True)
