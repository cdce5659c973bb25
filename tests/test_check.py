"""The options of `check`, and the leaks that it finds unasked."""

import io
import itertools
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import people, snapshot
from PIL import Image
from test_audit import rows_found, survey

from evenfold import SplitError, check, split, split_file
from evenfold.audit import stacking


def finding(report, kind):
    return next(each for each in report.findings if each.kind == kind)


def halves(table, at=None):
    at = at or len(table) * 4 // 5
    return {"train": table[:at], "test": table[at:]}


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def photo(seed, side=64):
    coarse = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    return Image.fromarray(coarse).resize((side, side), Image.Resampling.BICUBIC)


def test_a_column_that_marks_the_part_hides_no_copy():
    table = survey(200)
    report = check({"train": table.assign(source="web", split=0), "test": table.assign(source="book", split=1)})
    assert rows_found(report, "duplicate") == 200 and "`source`, `split`" in report.notes[0]
    stacked = pd.concat([table.assign(source="web", split="train"), table.assign(source="book", split="test")])
    assert rows_found(check(stacked, part="split"), "duplicate") == 200


@pytest.mark.parametrize("how", ["order", "id", "parquet"])
def test_the_same_chats_saved_otherwise(how):
    chats = [
        {"meta": {"id": n, "lang": "en"}, "messages": [{"role": "user", "content": text, "weight": 1.5}]}
        for n, text in enumerate(survey(50)["text"])
    ]
    copies = chats[:10]
    if how == "order":
        copies = [{"messages": [dict(reversed(each["messages"][0].items()))], "meta": each["meta"]} for each in copies]
    elif how == "id":
        copies = [each | {"meta": {"id": n + 900, "lang": "en"}} for n, each in enumerate(copies)]
    pq.write_table(pa.Table.from_pylist(copies), "test.parquet")
    test = "test.parquet" if how == "parquet" else write_lines("test.jsonl", copies)
    assert rows_found(check([write_lines("train.jsonl", chats), test]), "duplicate") == 10


def test_missing_values_and_padded_groups():
    table = survey(100).assign(note=["x", None] * 50, who=[f"{n:04}" for n in range(100)])
    table.to_csv("train.csv", index=False, na_rep="NA")
    table[:8].assign(who=range(8)).to_csv("test.csv", index=False)
    report = check(["train.csv", "test.csv"], group="who")
    assert (rows_found(report, "duplicate"), rows_found(report, "group")) == (8, 8)


def test_arrays_and_images_are_compared_by_content():
    framed = [np.pad(np.asarray(photo(seed))[..., 0], 8) for seed in range(12)]
    assert check({"train": framed[:8], "test": framed[8:]}).ok
    assert rows_found(check({"train": framed[:8], "test": framed[6:]}), "duplicate") == 2
    assert (
        rows_found(check({"train": list(map(photo, range(8))), "test": list(map(photo, range(6, 9)))}), "duplicate")
        == 2
    )

    def stored(seed, path, side=64):
        photo(seed, side).save(buffer := io.BytesIO(), "png")
        return {"image": {"bytes": buffer.getvalue(), "path": path}}

    train = [stored(seed, f"{seed}.png") for seed in range(8)]
    report = check({"train": train, "test": [stored(9, "a.png"), stored(1, "b.png"), stored(2, "c.png", 48)]})
    assert (finding(report, "duplicate").positions, finding(report, "near_duplicate").positions) == ([1], [2])


def test_a_row_moved_by_hand_breaks_a_link(cli):
    people(300).assign(doctor=np.arange(300) // 3).drop(columns="patient").to_csv("all.csv", index=False)
    split_file("all.csv", "out", link="doctor")
    cli("check", "out")
    *kept, moved = Path("out/train.csv").read_text().splitlines(keepends=True)
    Path("out/train.csv").write_text("".join(kept))
    Path("out/test.csv").write_text(Path("out/test.csv").read_text() + moved)
    assert "leaks: link" in cli("check", "out", status=1).stdout


def test_a_row_moved_between_folds_is_found(cli):
    people(300).to_csv("all.csv", index=False)
    split_file("all.csv", "out", group="patient", test=0.2, folds=3)
    train = pd.read_csv("out/train.csv")
    row = train.index[train.duplicated("patient")][0]
    train.assign(fold=train["fold"].where(train.index != row, (train["fold"] + 1) % 3)).to_csv(
        "out/train.csv", index=False
    )
    found = finding(check("out"), "group")
    assert found.part == "train" and row in found.positions

    split_file("all.csv", "timed", time="id", folds=3, gap=2)
    assert check("timed").ok
    with Path("timed/fold1/train.csv").open("a") as file:
        file.write(
            Path("timed/test.csv" if Path("timed/test.csv").exists() else "all.csv").read_text().splitlines()[-1] + "\n"
        )
    assert finding(check("timed"), "time").part == "fold1/val"


@pytest.mark.parametrize("more", [{"folds": 2}, {"column": "part"}, {"column": "part", "folds": 2, "test": 0.2}])
def test_a_folder_without_headers(more):
    people(100).to_csv("all.csv", index=False, header=False)
    split_file("all.csv", "out", header=False, group="4", **more)
    report = check("out")
    assert report.checks["group"] == "passed" and len(report.sizes) == 2 and "Not in" not in str(report.notes)


def test_one_table_with_a_column_of_parts(cli):
    table = pd.concat([survey(300), survey(300)[:3]]).assign(
        split=["Training"] * 250 + ["dev"] * 20 + [None] * 10 + ["TEST"] * 23
    )
    report = check(table[::-1], part="split")
    assert report.sizes == {"Training": 250, "dev": 20, "TEST": 23}
    assert (report.findings[0].positions, report.leaking("Training")) == ([0, 1, 2], [247, 248, 249])
    table.to_csv("all.csv", index=False)
    assert (
        "line 302 of `all.csv` and line 2 of"
        in cli("check", "all.csv", "--part", "split", "--clean", "new", status=1).stdout
    )
    assert check("new/data.csv", part="split").sizes["Training"] == 247
    with pytest.raises(SplitError, match="too many to be parts"):
        check(table, part="a")


def test_on_and_ignore():
    table = survey(300)
    parts = {"train": table[:200], "test": table[195:].assign(a=0.5, b=table["b"] + 1)}
    assert check(parts).ok and rows_found(check(parts, ignore=["a", "b"]), "duplicate") == 5
    assert rows_found(check(parts, on=["c", "d"]), "duplicate") == 5
    parts["test"] = parts["test"][["text"]].rename(columns={"text": "question"})
    assert finding(check(parts, on={"train": "text", "test": "question"}), "duplicate").positions == list(range(5))
    with pytest.raises(SplitError, match="in `test`, there is no column `text`"):
        check(parts, on="text")


@pytest.mark.parametrize("streamed", [False, True])
def test_a_benchmark_inside_a_corpus(cli, monkeypatch, streamed):
    monkeypatch.setattr(stacking, "CORPUS_BYTES", 0 if streamed else 1 << 30)
    texts = survey(900)["text"]
    questions, pages = (texts[:100] + " " + texts[100:200].values + "?").tolist(), texts[200:].tolist()
    for number in (3, 40):
        pages[10 * number] += f" -- {questions[number].upper()} And so on."
    write_lines("corpus.jsonl", [{"url": number, "text": page} for number, page in enumerate(pages)])
    write_lines("quiz.jsonl", [{"question": question, "answer": 1} for question in questions])
    command = ["check", "train=corpus.jsonl", "test=quiz.jsonl", "--on", "text", "--on", "test=question"]
    report = json.loads(cli(*command, "--json", "--clean", "clean", "--report", "a.html", status=1).stdout)
    found = report["findings"][0]
    assert (found["kind"], found["positions"], found["other_positions"]) == ("contained", [3, 40], {"train": [30, 400]})
    assert found["examples"][0]["where"] == "line 4 of `quiz.jsonl` and line 31 of `corpus.jsonl`"
    assert report["checks"]["duplicate"] == ("not run" if streamed else "passed")
    lines = Path("corpus.jsonl").read_bytes().splitlines(keepends=True)
    assert snapshot("clean") == {
        "train.jsonl": b"".join(line for number, line in enumerate(lines) if number not in (30, 400)),
        "test.jsonl": Path("quiz.jsonl").read_bytes(),
    }
    cli("check", "clean", *command[3:])
    assert "exists already" in cli(*command, "--clean", "clean", status=2).stderr


def test_a_hidden_group_warns_and_can_fail():
    parts = halves(people(600))
    report = check(parts)
    found = finding(report, "hidden_group")
    assert (
        report.ok
        and report.verdict.startswith("This split may leak: hidden_group")
        and "group='patient'" in found.advice
    )
    assert found.positions == np.flatnonzero(parts["test"]["patient"].isin(parts["train"]["patient"])).tolist()
    assert not check(parts, fail_on="hidden_group", leaks_only=True).ok and not check(parts, fail_on="all").ok
    assert check(parts, ignore="patient", fail_on="hidden_group").ok
    afresh = {name: part.drop(columns="patient").assign(id=range(len(part))) for name, part in parts.items()}
    assert not rows_found(check(afresh), "hidden_group")
    with pytest.raises(SplitError, match="no check called `drif`"):
        check(parts, fail_on="drif")


def test_interleaved_needs_neighbours_that_are_alike():
    random = np.random.default_rng(0)
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=600), "noise": random.normal(size=600)})
    days = days.assign(sales=random.normal(size=600).cumsum())
    shuffled = halves(days.sample(frac=1, random_state=0))
    assert "time='day'" in finding(check(shuffled, target="sales"), "interleaved").advice
    assert check(shuffled).checks["interleaved"] == "warned"
    assert check(shuffled, target="noise").checks["interleaved"] == "passed"
    assert check(halves(days), target="sales").checks["interleaved"] == "passed"
    panel = pd.concat(days.assign(store_id=n, sales=random.normal(size=600).cumsum()) for n in range(12))
    assert check(halves(panel.sample(frac=1, random_state=0)), target="sales").checks["interleaved"] == "warned"


def test_gap_until_and_per():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=100), "x": np.arange(100) / 7})
    days = days.assign(known=days["day"] + pd.Timedelta(days=5))
    parts = {"train": days[:77], "test": days[80:]}
    assert check(parts, time="day", gap="3d").ok
    assert check(parts, time="day", gap="4d").leaking("train") == [76]
    found = finding(check(parts, time="day", until="known"), "time")
    assert (found.positions, found.other_positions) == ([0, 1], {"train": [75, 76]})
    users = days.assign(user=np.arange(100) // 10)
    last = users.index % 10 == 9
    assert check({"train": users[~last], "test": users[last]}, time="day", per="user").ok
    last[[38, 39]] = True, False
    found = finding(check({"train": users[~last], "test": users[last]}, time="day", per="user"), "time")
    assert found.positions == [3] and "`user` 3" in found.message


def test_similar_pairs_and_place_fail():
    table = survey(200).assign(x=np.arange(200) * 10.0, z=0.0)
    reworded = table[:2].assign(text=table["text"] + " " + table["text"] + " " + table["text"].str[:4], a=9.5, x=5000.0)
    parts = {"train": table[:150], "test": pd.concat([table[150:], reworded])}
    assert finding(check(parts, similar="text"), "similar").positions == [50, 51]
    assert finding(check(halves(table), key="row_id", pairs=[(3, 170), (4, 5)]), "pairs").other_positions == {
        "train": [3]
    }
    named = table.assign(split=["test", "train"] * 100)
    assert finding(check(named, part="split", pairs=[(4, 7), (1, 3)]), "pairs").positions == [2]
    assert check(halves(table), place=["x", "z"], block=400).ok
    assert not check(halves(table), place=["x", "z"], block=300).ok
    report = check(halves(table), place=["x", "z"], buffer=25)
    assert finding(report, "place").positions == [0, 1] and "<h2>Map" in report.to_html()


def test_vectors_in_a_file_follow_the_rows_of_the_table():
    vectors = np.random.default_rng(0).normal(size=(100, 32))
    vectors[8] = vectors[3]
    np.save("v.npy", vectors)
    survey(100).assign(split=[None, "train", "test", "train"] * 24 + ["test"] * 4).to_csv("all.csv", index=False)
    assert check("all.csv", part="split", similar="v.npy").ok  # Row 8 is in no part.
    vectors[6] = vectors[3]
    np.save("v.npy", vectors)
    assert finding(check("all.csv", part="split", similar="v.npy"), "similar").positions == [1]
    split_file("all.csv", "out", similar="v.npy", threshold=0.9)
    assert check("out").checks["similar"] == "not run" and "`similar`" in check("out").notes[0]
    with pytest.raises(SplitError, match="do not keep the order"):
        check("out", similar="v.npy")


@pytest.mark.parametrize("seed", range(6))
def test_the_order_check_agrees_with_comparing_every_pair(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"t": random.integers(0, 60, 80), "user": random.integers(0, 1 + seed % 2 * 6, 80)})
    table["end"], gap = table["t"] + random.integers(0, 6, 80), 1 + seed
    later = table["t"] + random.integers(0, 12, 80) > 50
    train, test = table[~later].to_numpy()[:, None], table[later].to_numpy()[None]
    clash = (train[..., 1] == test[..., 1]) & ((train[..., 0] >= test[..., 0] - gap) | (train[..., 2] >= test[..., 0]))
    found = finding(
        check({"train": table[~later], "test": table[later]}, time="t", until="end", gap=gap, per="user"), "time"
    )
    assert found.positions == np.flatnonzero(clash.any(axis=0)).tolist()
    assert found.other_positions["train"] == np.flatnonzero(clash.any(axis=1)).tolist()


def test_rounded_numbers_are_near_only_where_chance_cannot_explain_it():
    table = pd.DataFrame(np.random.default_rng(0).lognormal(0, 3, (20_000, 4)), columns=list("abcd"))
    rounded = table[:1000].map(lambda number: float(f"{number:.7g}"))
    report = check({"train": table[:15_000], "test": pd.concat([rounded, table[15_000:]])})
    assert finding(report, "near_duplicate").positions == list(range(1000))
    assert check(halves(table[["a"]])).checks["near_duplicate"] == "not run"


def test_exact_and_duplicates():
    parts = {
        "train": [{"smiles": "c1ccccc1", "n": 1}, {"smiles": "CCO", "n": 2}],
        "test": [{"smiles": "C1CCCCC1", "n": 3}],
    }
    assert not check(parts, group="smiles").ok and check(parts, group="smiles", exact=True).ok
    answers = halves(pd.DataFrame(np.random.default_rng(0).integers(0, 3, (300, 4)), columns=list("abcd")))
    assert check(answers).ok and not check(answers, duplicates="together").ok
    report = check({"train": survey(100), "test": survey(100)[:9]}, duplicates="apart")
    assert report.ok and report.checks["duplicate"] == "warned"


def test_several_targets_are_all_left_out():
    table = survey(300)
    parts = {"train": table[:200], "test": table[190:].assign(y=7, kind="w")}
    assert check(parts, target="y").ok and rows_found(check(parts, target=["y", "kind"]), "duplicate") == 10


def test_text_that_one_part_stores_as_codes():
    x = np.append(np.arange(5000) % 7, 100 + np.arange(500)) + 0.5
    table = pd.DataFrame({"x": x, "y": 0.5, "site": [f"s{each}" for each in x]})
    for name, part in halves(table, 5000).items():
        part.to_csv(f"{name}.csv", index=False)
    assert check(["train.csv", "test.csv"], place=["x", "y"], buffer=50, group="site").ok


def test_ids_that_one_part_lacks_are_not_passed():
    table = survey(100).assign(who=[f"p{n}" for n in range(80)] + [None] * 20, file=[f"{n}.jpg" for n in range(100)])
    report = check(halves(table[["who", "file", "kind"]]), group="who")
    assert (report.checks["group"], report.checks["near_duplicate"]) == ("not run", "not run")


def test_a_folder_of_images_is_reported_by_file_name(cli):
    images = {f"train/{'ab'[n % 2]}/{n}.png": photo(n) for n in range(8)}
    images |= {"test/a/same.png": photo(0), "test/b/small.jpg": photo(1, 48), "test/b/new.png": photo(9)}
    for name, image in images.items():
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        image.save(Path("photos", name))
    printed = cli("check", "photos", "--report", "a.html", status=1).stdout
    assert "(train 8, test 3 images)" in printed and "1 image of test" in printed
    assert "`test/a/same.png` and `train/a/0.png`" in printed and "`test/b/small.jpg` and `train/b/1.png`" in printed
    assert check("photos", similar="image").checks["similar"] == "failed"


def test_a_corpus_in_several_files():
    question = "How many moons does the planet Neptune have?"
    write_lines("pages-0.jsonl", [{"text": "Nothing."}, {"text": "Less."}])
    write_lines("pages-1.jsonl", [{"text": f"Quiz: {question} Sixteen."}])
    report = check({"train": "pages-*.jsonl", "test": [{"text": question}]}, on="text")
    assert report.leaking("train") == [2] and "line 1 of `pages-1.jsonl`" in report.findings[0].examples[0].where
    assert not check(["train=pages-*.jsonl", write_lines("test.jsonl", [{"text": question}])], on="text").ok


# Sound splits of the real tables, and the warnings that are true of them.
SOUND = {
    "housing.csv": ({"stratify": "median_house_value"}, set()),
    "titanic_train.csv": ({"stratify": "Survived", "key": "PassengerId", "group": "Ticket"}, set()),
    "ham10000_metadata.csv": ({"stratify": "dx", "key": "image_id", "group": "lesion_id"}, set()),
    "emotions_labels.csv": ({"stratify": "*-*", "key": "row_id"}, set()),
    "goemotions_tags.csv": ({"stratify": "tags", "tag_separator": "|", "key": "id"}, set()),
    "bike_hour.csv": ({"time": "dteday"}, {"drift"}),
    "winequality-white.csv": ({"stratify": "quality"}, set()),
    "gsm8k_test.jsonl": ({}, {"near_duplicate"}),
    "banking77_test.csv": ({"stratify": "category"}, {"near_duplicate"}),
    "molecules/drd2.csv": ({"stratify": "value"}, set()),
    "panels/movielens_ratings.csv": ({"group": "userId"}, set()),
    "untidy/penguins.json": ({"stratify": "Species"}, set()),
    "air_quality_uci.csv": ({"time": "Date"}, {"drift"}),
}


def test_sound_splits_of_real_tables_pass_with_few_false_warnings(real):
    """With EXAMPLES=80 this makes 104 splits."""
    false, seeds = [], range(int(os.environ.get("EXAMPLES", 10)) // 10)
    for number, (seed, (name, (options, true))) in enumerate(itertools.product(seeds, SOUND.items())):
        split_file(real / name, f"out{number}", test=0.15 + seed / 100, seed=seed, **options)
        report = check(f"out{number}")
        assert report.ok, report
        if wrong := {each.kind for each in report.findings} - true:
            false.append((name, seed, wrong))
    assert len(false) <= len(seeds) * len(SOUND) // 10, false


def test_titanics_coincidences_pass(real):
    table = pd.read_csv(real / "titanic_train.csv")[
        ["PassengerId", "Pclass", "Sex", "Age", "SibSp", "Parch", "Survived"]
    ]
    assert check(halves(table), key="PassengerId").ok


def test_real_tables_get_the_warnings_that_they_deserve(real):
    assert split(pd.read_csv(real / "ham10000_metadata.csv"), stratify="dx").report().checks["hidden_group"] == "warned"
    assert split(pd.read_csv(real / "bike_hour.csv"), stratify="cnt").report().checks["interleaved"] == "warned"
