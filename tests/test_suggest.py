import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import datasets

from evenfold import SplitError, split, split_file
from evenfold.advice import flattery, suggest, survey
from evenfold.advice.spelling import flags
from evenfold.cli import make_parser

TIES = {"group", "link", "time", "place", "similar"}


@pytest.fixture(autouse=True)
def a_smaller_model(monkeypatch):
    monkeypatch.setattr(flattery, "_TREES", 8)
    monkeypatch.setattr(flattery, "_ROWS", 3000)


def visits(patients=150, each=4, seed=0):
    """A patient's rows are alike, and the label cannot be learned from other patients."""
    random = np.random.default_rng(seed)
    patient = random.permutation(patients * each) % patients
    traits = random.normal(size=(patients, 4))[patient]
    table = pd.DataFrame(traits[:, :3] + random.normal(size=(len(patient), 3)) / 20, columns=list("abc"))
    return table.assign(patient=[f"P{number}" for number in patient], sick=traits[:, 3] > 0)


def days(count):
    return np.datetime64("2024-01-01") + np.asarray(count)


def sound(table, result):
    """Every answer must run, and the assumed one must pass its check."""
    for reason in result.reasons:
        assert not reason.answers or sum(answer.assumed for answer in reason.answers) == 1
        for answer in reason.answers:
            split(table, **answer.options)
    assert split(table, **result.options).report().ok
    json.dumps(result.to_dict())
    return result.options


@pytest.mark.parametrize(
    "name, target, expected",
    [
        ("ham10000_metadata.csv", "dx", {"group": "lesion_id"}),
        ("bike_hour.csv", "cnt", {"time": "dteday"}),
        ("housing.csv", "median_house_value", {"place": ["longitude", "latitude"]}),
        ("winequality-white.csv", "quality", {}),
    ],
)
def test_real_tables(real, cli, name, target, expected):
    result = suggest(real / name, target=target)
    assert {key: value for key, value in result.options.items() if key in TIES} == expected
    assert result.reasons[0].flattery.clear
    cli(*shlex.split(result.command)[1:], "--out", "parts")
    cli("check", "parts")


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes", "linnerud"])
def test_scikit_learns_sets_need_only_balance(name):
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    assert suggest(bunch.data.to_numpy(), target=bunch.target).options.keys() == {"stratify"}
    target = "Pulse" if name == "linnerud" else "target"
    assert suggest(bunch.frame, target=target).options == {"stratify": target}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.from_pandas, lambda table: table.to_dict("records")])
def test_a_hidden_entity_is_found_and_measured(make):
    result = suggest(table := make(visits()), target="sick")
    assert sound(table, result) == {"group": "patient", "stratify": "sick"}
    measured = result.reasons[0].flattery
    assert measured.clear and measured.random > 0.85 and measured.honest < 0.65
    assert repr(result).endswith("evenfold.split(data, group='patient', stratify='sick')")


def test_an_entity_that_does_not_matter_is_not_said_to():
    table = visits().assign(a=np.random.default_rng(1).normal(size=600), sick=lambda table: table["a"] > 0)
    assert not suggest(table, target="sick").reasons[0].flattery.clear


def test_a_large_table_is_sampled_by_whole_entities(monkeypatch):
    monkeypatch.setattr(survey, "_MOST_ROWS", 2000)
    monkeypatch.setattr(flattery, "_ROWS", 600)
    visits(5000).to_csv("visits.csv", index=False)
    result = suggest("visits.csv", target="sick")
    assert result.options["group"] == "patient" and result.reasons[0].flattery.random > 0.85


def test_the_coarser_of_two_entities_is_taken():
    table = visits(60, 8)
    table.insert(0, "visit_id", table["patient"] + np.where(table.groupby("patient").cumcount() < 4, "a", "b"))
    result = suggest(table)
    assert sound(table, result) == {"group": "patient"} and "keeps it whole too" in repr(result)


def test_an_entity_that_is_the_class_is_not_held_out():
    table = visits(12, 10).assign(who=lambda table: "name of " + table["patient"])
    assert suggest(table, target="who").options == {"stratify": "who"}


@pytest.mark.parametrize("stagger, expected", [(0, {"time": "day"}), (4, {"time": "day", "per": "store"})])
def test_series_are_split_in_time(stagger, expected):
    store, step = np.divmod(np.arange(600), 30)
    table = pd.DataFrame({"store": store, "day": days(step + stagger * store), "sales": store + np.sin(step / 3)})
    assert sound(table, suggest(table, target="sales")) == expected
    assert suggest(table.assign(sales=store % 2), target="sales").options["group"] == "store"


def test_an_index_of_times_needs_no_name():
    table = pd.DataFrame({"x": np.arange(99) % 7, "y": np.arange(99.0)}, index=days(range(99)))
    result = suggest(table, target="y")
    assert sound(table, result)["time"] is table.index and repr(result).endswith("split(data, time=data.index)")


def test_a_time_that_cannot_be_used_is_explained():
    table = pd.DataFrame({"date": days(range(99)), "y": np.arange(99.0)})
    result = suggest(table.assign(date=table["date"].where(table["y"] != 7)), target="y")
    assert result.options == {"stratify": "y"} and "no time in row 7" in " ".join(repr(result).split())


@pytest.mark.parametrize(
    "x, y, found",
    [("pickupLng", "pickupLat", True), ("Easting", "Northing", True), ("long_term", "lat", False), ("x", "y", False)],
)
def test_a_place_is_known_by_a_pair_of_names(x, y, found):
    points = np.random.default_rng(0).uniform(10, 12, (400, 2))
    table = pd.DataFrame(
        {y: points[:, 1], x: points[:, 0], "day": days(np.arange(400) % 50), "rain": np.sin(5 * points).sum(axis=1)}
    )
    options = sound(table, suggest(table, target="rain"))
    assert options.get("place") == ([x, y] if found else None) and ("time" in options) != found


def test_a_place_is_not_held_out_beside_entities_that_move_about():
    lon, lat = np.random.default_rng(0).uniform(10, 12, (2, 600))
    result = suggest(table := visits().assign(lon=lon, lat=lat), target="sick")
    assert sound(table, result) == {"group": "patient", "stratify": "sick"}
    assert result.reasons[1].answers[0].options.keys() == {"place", "block", "stratify"}


def test_reworded_texts_are_found():
    random = np.random.default_rng(0)
    words = ["".join(each) for each in random.choice(list("abcdefghij"), (900, 5))]
    texts = [" ".join(random.choice(words, 12)) for _ in range(100)]
    table = pd.DataFrame({"text": [f"{text} {end}" for end in ("too", "so", "now") for text in texts]})
    result = suggest(table := table.assign(label=np.tile(random.integers(0, 2, 100), 3)), target="label")
    assert sound(table, result)["similar"] == "text" and result.reasons[-1].flattery.clear


def test_a_folder_with_labels():
    table = visits(20, 3).assign(file=[f"scan{row}.bin" for row in range(60)])
    Path("scans").mkdir()
    for name in table["file"]:
        Path("scans", name).write_text(name)
    table.to_csv("labels.csv", index=False)
    result = suggest("scans", target="sick", labels=Path("labels.csv"))
    assert result.command == "evenfold split scans --labels labels.csv --group patient --stratify sick"
    assert "group" not in suggest("scans", labels="labels.csv", group_pattern=r"scan(\d)").options


def test_targets_of_each_kind():
    rare = suggest(table := pd.DataFrame({"y": ["odd"] * 3 + ["usual"] * 97}), target="y")
    assert sound(table, rare) and "lack it 51% of the time" in rare.reasons[0].finding
    tags = pd.DataFrame({"y": ["a", "b", "c", "a|b", "b|c", "a|c", "a|b|c"] * 9})
    assert suggest(tags, target="y").options == {"stratify": "y", "tag_separator": "|"}
    Path("commas.csv").write_text(
        "x;y\n" + "".join(f"{row};{row % 9},{row % 7}\n".replace(",0", "") for row in range(99))
    )
    assert suggest("commas.csv", target="y").options == {"stratify": "y"}
    assert suggest(pd.DataFrame({"y": list("abcdefghij")}), target="y").options == {}
    assert suggest(range(10), target=[0, 1] * 5).command == "evenfold split FILE --stratify TARGET"


def test_the_command_keeps_the_way_that_the_file_was_read():
    visits().to_csv("-my visits.csv", header=False, index=False, sep="|")
    result = suggest("-my visits.csv", target="5", header=False, separator="|")
    assert split_file("-my visits.csv", header=False, **result.options).changed
    words = make_parser().parse_args(shlex.split(result.command, posix=os.name != "nt")[1:])
    assert (words.header, words.group) == (False, ["4"])


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
def test_any_column_name_comes_through_a_shell_as_it_is():
    names = [
        "a b",
        "it's",
        "$HOME `x` $(y)",
        "a;b|c&",
        "*",
        "-n",
        "",
        "类别",
        "two\nlines",
        "\x1b[1m",
        "a\\b!",
        "~",
        "=x",
    ]
    line = flags({"stratify": names})
    assert line.isprintable()
    echo = shlex.join([sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"])
    words = json.loads(subprocess.run(["bash", "-c", f"{echo} {line}"], capture_output=True, check=True).stdout)
    assert make_parser().parse_args(["split", "FILE", *words]).stratify == names


@pytest.mark.parametrize(
    "data, more, message",
    [
        (visits(), {"target": "sik"}, "did you mean `sick`"),
        (visits(), {"target": np.zeros(5)}, "5 values for 600 rows"),
        (visits(), {"group": "patient"}, "does not take `group`"),
        (visits()[:1], {}, "too few rows"),
        ("nothing.csv", {}, "no file"),
    ],
)
def test_what_is_refused(data, more, message):
    with pytest.raises(SplitError, match=message):
        suggest(data, **more)
