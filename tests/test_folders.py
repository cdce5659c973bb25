"""Folders of images and other files."""

from pathlib import Path

import pytest
from helpers import snapshot

from evenfold import SplitError, split_file


def make(names, content=None):
    for name in names:
        (path := Path("photos", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content or name).encode())


def animals(numbers):
    return [f"{'猫' if number % 4 else 'dog'}/{number}.jpg" for number in numbers]


def parts(out="out"):
    files = [name.split("/", 1) for name in snapshot(out) if "/" in name]
    assert len({name for _, name in files}) == len(files)
    return {name: part for part, name in files}


@pytest.mark.parametrize("how", ["copy", "hardlink", "symlink"])
def test_classes_are_stratified_and_hidden_files_skipped(how):
    make([*animals(range(40)), "dog/.DS_Store", ".git/config"])
    split_file("photos", "out", files=how)
    assert sorted(parts()) == sorted(animals(range(40)))
    assert len(list(Path("out/test/dog").iterdir())) == 2 and len(list(Path("out/test/猫").iterdir())) == 6
    assert all(Path("out", part, name).read_bytes() == name.encode() for name, part in parts().items())
    assert not split_file("photos", "out", files=how).changed


def test_lists_and_folds():
    make(animals(range(40)))
    split_file("photos", "out", files="list", test=0.2, folds=2)
    read = lambda name: Path(f"out/{name}.txt").read_text("utf-8").splitlines()
    assert sorted(read("fold0") + read("fold1")) == read("train") and len(read("test")) == 8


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


@pytest.mark.parametrize("pair", [("{}.jpg", "{}.xml"), ("images/{}.png", "masks/{}_mask.png")])
def test_files_with_one_stem_travel_together(pair):
    make(form.format(number) for form in pair for number in range(20))
    assert split_file("photos", "out").sizes == {"train": 16, "test": 4}
    assert all(len({parts()[form.format(number)] for form in pair}) == 1 for number in range(20))


def test_a_group_from_the_path():
    make(f"{kind}/patient{number // 3}_{number}.png" for kind in "ab" for number in range(30))
    split_file("photos", "out", group_pattern=r"patient(\d+)")
    assert len({(name.split("_")[0][2:], part) for name, part in parts().items()}) == 10
    with pytest.raises(SplitError, match="matches no path"):
        split_file("photos", "other", group_pattern="subject")


def test_equal_files_are_found_and_kept_together(cli):
    for number in range(20):
        make([f"a/{number}.jpg", f"b/copy{number}.jpg"], f"content {number}")
    cli("split", "photos", "-o", "out", "--duplicates", "apart")
    assert "leak (duplicate)" in cli("check", "out", status=1).stdout
    cli("split", "photos", "-o", "out", "--duplicates", "together", "--force")
    assert all(parts()[f"a/{number}.jpg"] == parts()[f"b/copy{number}.jpg"] for number in range(20))
    cli("check", "out")


def test_adopting_folders(cli):
    make([*(f"train/{name}" for name in animals(range(16))), *(f"test/{name}" for name in animals(range(16, 20)))])
    cli("split", "photos", status=2)
    cli("adopt", "photos", "--lock", "out/split.lock")
    Path("photos").rename("old")
    make(animals(range(30)))
    split_file("photos", "out")
    assert {parts()[name] for name in animals(range(16, 20))} == {"test"}


def test_another_tools_folders_are_never_mixed_in():
    make(animals(range(8)))
    Path("out/train").mkdir(parents=True)
    Path("out/train/old.jpg").touch()
    with pytest.raises(SplitError, match="did not write"):
        split_file("photos", "out", force=True)
