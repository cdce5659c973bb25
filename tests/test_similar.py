"""Splits by likeness, pairs and place. Every promise is checked against all pairs of rows."""

import json
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from test_finders import EDITS, cosine, jaccard, kilometres, photo

import evenfold
from evenfold import SplitError
from evenfold.ties.web import lightest_cover

PLACE = ["lon", "lat"]


def crossing(split, close):
    """Count the tied pairs that join two parts, or a fit and its fold."""
    part = split.part
    used = part != "unused"
    count = (close & (part[:, None] != part) & used[:, None] & used).sum()
    if split._summary.layout.folds:
        train = close[np.ix_(part == "train", part == "train")]
        count += sum(train[np.ix_(fit, validate)].sum() for fit, validate in split.cv)
    return count


def web(seed, rows=300, reach=0.09):
    """Random points that chain into one piece, as a table, the pairs of its ids, and the matrix of them."""
    rng = np.random.default_rng(seed)
    at = rng.random((rows, 2))
    close = np.linalg.norm(at[:, None] - at, axis=2) < reach
    table = pd.DataFrame(
        {"id": np.arange(rows) + 1000, "x": at[:, 0], "y": at[:, 1], "label": rng.integers(3, size=rows)}
    )
    return table.assign(owner=at[:, 0] // 0.05 * 100 + at[:, 1] // 0.05), np.argwhere(np.triu(close, 1)) + 1000, close


def towns(rows=1500):
    rng = np.random.default_rng(0)
    lon, lat = (rng.uniform(177, 183, rows) + 180) % 360 - 180, rng.uniform(60, 63, rows)
    return pd.DataFrame({"id": range(rows), "lon": lon, "lat": lat, "label": rng.integers(2, size=rows)})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"val": 0.15, "test": 0.15, "stratify": "label"},
        {"train": 0.5, "test": 0.2, "stratify": "x"},
        {"folds": 4, "stratify": "label"},
        {"folds": 3, "test": 0.2, "repeats": 2},
        {"group": "owner", "stratify": "label"},
        {"folds": "strip", "test": 0.2},
        {"pin": {"test": {"id": [1000, 1001]}, "train": {"id": [1002]}}, "test": 0.2},
        {"pin": {"test": {"id": list(range(1000, 1010))}}},
    ],
    ids=str,
)
def test_no_tie_crosses_however_long_the_chain(options):
    table, pairs, close = web(0)
    table["strip"] = table.x // 0.25
    split = evenfold.split(table, key="id", pairs=pairs, **options)
    assert crossing(split, close) == 0
    assert (split.part == "unused").mean() <= (0.4 if "train" in options else 0.25 if "pin" in options else 0.15)
    if "test" in options:
        assert split.sizes["test"] == pytest.approx(300 * options["test"], rel=0.15)
    if "group" in options:
        assert not set(split.train.owner) & set(split.test.owner)
    for part, columns in options.get("pin", {}).items():
        assert set(columns["id"]) <= set(split[part].id)


def test_folds_validate_every_row_once_and_can_be_pickled():
    table, pairs, _ = web(1)
    split = evenfold.split(table, pairs=pairs - 1000, folds=5)
    folds = list(pickle.loads(pickle.dumps(split.cv)))
    assert sorted(np.concatenate([validate for _, validate in folds])) == list(range(300))
    assert any(len(fit) + len(validate) < 300 for fit, validate in folds)
    assert "Each fit leaves out" in repr(split)


def test_chains_that_fit_lose_nothing():
    table, pairs, close = web(2, reach=0.04)
    split = evenfold.split(table, key="id", pairs=pairs, stratify="label")
    assert dict(split.sizes) == {"train": 240, "test": 60}
    assert crossing(split, close) == 0


def test_the_split_does_not_depend_on_the_order_of_rows_or_pairs():
    table, pairs, _ = web(3)
    first = evenfold.split(table, key="id", pairs=pairs, stratify="label")
    again = evenfold.split(table[::-1], key="id", pairs=pairs[::-1, ::-1], stratify="label")
    assert "unused" in first
    assert (first.part == again.part[::-1]).all()


@pytest.mark.parametrize("seed", range(10))
def test_the_cover_is_the_lightest(seed):
    rng = np.random.default_rng(seed)
    first, second, weights = rng.integers(4, size=8), rng.integers(4, 9, size=8), rng.integers(1, 4, size=9)

    def covers(nodes):
        return (np.isin(first, nodes) | np.isin(second, nodes)).all()

    found = lightest_cover(first, second, weights)
    subsets = (list(nodes) for size in range(1, 10) for nodes in combinations(range(9), size))
    assert covers(found)
    assert weights[found].sum() == min(weights[nodes].sum() for nodes in subsets if covers(nodes))


@pytest.mark.parametrize("options", [{}, {"folds": 3}, {"buffer": 0.9, "block": 0.1, "place": ["x", "y"]}], ids=str)
def test_too_little_left_is_refused(options):
    table, pairs, _ = web(0, rows=100, reach=2)
    with pytest.raises(SplitError, match="keeping tied rows apart would leave"):
        evenfold.split(table, key="id", **({} if "place" in options else {"pairs": pairs}), **options)


@pytest.mark.parametrize(
    "options", [{}, {"folds": 3, "test": 0.2}, {"train": 0.5, "test": 0.2}, {"group": "owner"}], ids=str
)
def test_under_a_lock_no_row_moves_and_no_tie_crosses(options):
    table, pairs, close = web(4, rows=400)
    before = np.empty(0, str)
    for rows in (300, 300, 350, 400, 400):
        some = pairs[(pairs < 1000 + rows).all(axis=1)]
        split = evenfold.split(table[:rows], key="id", pairs=some, lock="split.lock", stratify="label", **options)
        assert (split.part[: len(before)] == before).all()
        assert crossing(split, close[:rows, :rows]) == 0
        for row in range(len(before), rows) if len(before) and "group" not in options else ():
            resembled = set(before[close[row, : len(before)]]) - {"unused"}
            assert len(resembled) < 2 or split.part[row] == "unused"
            assert len(resembled) != 1 or split.part[row] in {*resembled, "unused"}
        before = split.part


@pytest.mark.parametrize("seed", range(25))
def test_any_mix_of_options_keeps_the_promises(seed):
    rng = np.random.default_rng(seed)
    table, pairs, close = web(seed, rows=120, reach=rng.choice([0.05, 0.1, 0.14]))
    table = table.assign(family=rng.integers(90, size=120), text=[f"t{each} u" for each in rng.integers(300, size=120)])
    choices = [
        [{}, {"test": 0.2, "val": 0.2}, {"folds": 3}, {"folds": 2, "test": 0.25}, {"train": 0.5, "test": 0.2}],
        [{"key": "id"}, {"key": "id", "group": "family"}, {"key": "id", "group": "owner"}],
        [{}, {"stratify": "label"}, {"stratify": ["label", "x"]}],
        [{}, {"similar": "text"}],
        [{}, {"place": ["x", "y"], "block": 0.1}, {"place": ["x", "y"], "block": 0.2, "buffer": 0.03}],
        [{}, {}, {"pin": {"test": {"id": [1000, 1001]}}}],
    ]
    options = {name: value for some in choices for name, value in rng.choice(some).items()}
    at, before = table[["x", "y"]].to_numpy(), np.empty(0, str)
    close |= np.linalg.norm(at[:, None] - at, axis=2) <= options.get("buffer", 0)
    if "block" in options:
        close |= (np.floor(at / options["block"])[:, None] == np.floor(at / options["block"])).all(axis=2)
    for name in {options.get("group"), options.get("similar")} - {None}:
        close |= table[name].to_numpy(str)[:, None] == table[name].to_numpy(str)
    for rows in (80, 100, 120):
        try:
            split = evenfold.split(
                table[:rows], pairs=pairs[(pairs < 1000 + rows).all(axis=1)], lock="a.lock", **options
            )
        except SplitError as error:
            assert "keeping tied rows apart" in error.message or "ties join all rows" in error.message
            return
        assert (split.part[: len(before)] == before).all()
        assert crossing(split, close[:rows, :rows]) == 0
        assert "pin" not in options or (split.part[:2] == "test").all()
        before = split.part


def test_a_new_text_follows_what_it_resembles_or_is_unused():
    texts = [" ".join(f"w{row}x{word}" for word in range(6)) for row in range(20)]
    table = pd.DataFrame({"id": range(20), "text": texts})
    first = evenfold.split(table, key="id", similar="text", threshold=0.5, lock="split.lock")
    tested, trained = first.test.text.iloc[0], first.train.text.iloc[0]
    new = pd.DataFrame(
        {"id": range(20, 24), "text": [f"{tested} more", tested, f"{trained} more", f"{tested} {trained}"]}
    )
    again = evenfold.split(pd.concat([table, new]), key="id", similar="text", threshold=0.5, lock="split.lock")
    assert again.part[20:].tolist() == ["test", "test", "train", "unused"]
    table.loc[first.indices("test")[0], "text"] = f"{trained} again"
    with pytest.raises(SplitError, match="locked apart"):
        evenfold.split(table, key="id", similar="text", threshold=0.5, lock="split.lock")


def test_a_buffer_drops_training_rows_and_keeps_tested_ones():
    table = towns()
    near = kilometres(table.lon.to_numpy(), table.lat.to_numpy()) <= 8
    plain = evenfold.split(table, place=PLACE, block="40km", stratify="label")
    buffered = evenfold.split(table, place=PLACE, block="40km", buffer="8km", stratify="label")
    assert (plain.indices("test") == buffered.indices("test")).all()
    assert ((buffered.part == "unused") == (near[plain.part == "test"].any(axis=0) & (plain.part == "train"))).all()
    assert crossing(evenfold.split(table, place=PLACE, buffer="8km", val=0.1, test=0.1, folds=4), near) == 0


def test_folds_are_even_after_a_buffer_has_taken_rows_from_train():
    split = evenfold.split(towns(), place=PLACE, block="40km", buffer="15km", test=0.2, folds=3)
    assert np.ptp([len(validate) for _, validate in split.cv]) <= 2


def test_a_lock_remembers_the_block_that_was_chosen():
    table, options = towns(), {"key": "id", "place": PLACE, "buffer": "3km", "lock": "split.lock"}
    first = evenfold.split(table[:150], **options)
    again = evenfold.split(table, **options)
    assert (again.part[:150] == first.part).all()
    assert again._assignment.block == first._assignment.block
    assert crossing(again, kilometres(table.lon.to_numpy(), table.lat.to_numpy()) <= 3) == 0


def test_the_plot_has_a_map():
    split = evenfold.split(towns(300), place=PLACE, block="50km", buffer="5km", test=0.2, folds=3)
    dots = split.plot().axes[-1].collections[0]
    assert len(dots.get_offsets()) == 300
    assert np.ptp(dots.get_offsets()[:, 0]) < 7
    assert len(np.unique(dots.get_facecolors(), axis=0)) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"place": ["lat", "lon"], "block": "5km"}, "longitude first"),
        ({"place": ["lon", "id"], "block": "5km"}, "no longitude and latitude"),
        ({"place": "lon"}, "two columns, not 1"),
        ({"place": PLACE, "block": "5 parsecs"}, "not a length"),
        ({"place": PLACE, "block": -1}, "not a length"),
        ({"place": PLACE, "block": "5km", "buffer": 1}, "only one of"),
        ({"place": PLACE, "block": "30000km"}, "smaller `block`"),
        ({"similar": PLACE, "threshold": 75}, "not a likeness"),
        ({"similar": "absent.npy"}, "cannot be read"),
        ({"pairs": [(0, 200)]}, "no position from 0 to 199"),
        ({"pairs": [(0, 200)], "key": "id"}, "no value of `id`"),
        ({"pairs": [(0, 1, 0.9)]}, "not a list of pairs"),
        ({"pairs": 5}, "not a list of pairs"),
        ({"similar": [None] * 200}, "empty in every row"),
        ({"similar": pd.date_range("2024", periods=200)}, "neither text"),
    ],
    ids=str,
)
def test_refusals(options, message):
    with pytest.raises(SplitError, match=message):
        evenfold.split(towns(200).assign(lon=lambda table: table.lon % 360 - 100), **options)


def as_parts(split):
    return {"train": split.train, "test": split.test}


def written_parts(folder):
    parts = [pd.read_csv(path).assign(part=path.stem) for path in sorted(folder.glob("*.csv"))]
    return pd.concat(parts).sort_values("id").part.to_numpy()


def test_the_command_line_takes_vectors_and_pairs_in_any_form(cli, tmp_path):
    rng = np.random.default_rng(0)
    vectors = (rng.normal(size=(40, 16)).repeat(3, axis=0) + 0.1 * rng.normal(size=(120, 16))).round(3)
    table = pd.DataFrame(vectors).add_prefix("e_").assign(id=[f"r{row:03}" for row in range(120)])
    table.assign(vector=list(map(str, vectors.tolist()))).to_csv("rows.csv", index=False)
    np.save("vectors.npy", vectors)
    pairs = np.argwhere(np.triu(cosine(vectors) >= 0.9, 1))
    pd.DataFrame(table.id.to_numpy()[pairs[np.diff(pairs).ravel() == 1]]).to_csv("pairs.csv", index=False, header=False)
    found = []
    for number, flags in enumerate(["--similar e_*", "--similar vector", "--similar vectors.npy", "--pairs pairs.csv"]):
        assert "was read as" in cli("split", "rows.csv", "--key", "id", "--out", number, *flags.split()).stdout
        found.append(written_parts(tmp_path / str(number)))
    assert (found[0].reshape(40, 3) == found[0][::3, None]).all()
    assert all((each == found[0]).all() for each in found)


@pytest.mark.parametrize("text", ["1,2\n3,4\n", "a,b\n1,2\n3,4\n", "a;b;\r\n1;2;\r\n3;4;\r\n"])
@pytest.mark.parametrize("key", [None, np.arange(10)], ids=["positions", "keys"])
def test_a_file_of_pairs_may_have_a_header_or_not(text, key, tmp_path):
    (tmp_path / "pairs.csv").write_text(text)
    assert "2 pairs" in evenfold.split(np.arange(10), key=key, pairs="pairs.csv").notes[0]


def test_a_split_by_place_passes_its_own_check(cli, tmp_path):
    towns().to_csv("towns.csv", index=False)
    cli("split", "towns.csv", "--place", "lon", "--place", "lat", "--buffer", "4km", "--out", "out")
    assert json.loads((tmp_path / "out" / "split.json").read_text())["options"]["block"].endswith("km")
    cli("check", "out")


def test_check_fails_a_random_split_and_passes_a_tied_one():
    table = towns(400).assign(
        text=[f"a{row // 2} b{row // 2} c{row // 2} d{row % 2 or ''}{row // 2} e f g" for row in range(400)]
    )
    pairs = np.arange(400).reshape(2, -1).T
    for options in (
        {"similar": "text"},
        {"pairs": pairs, "key": "id"},
        {"place": PLACE, "block": "30km", "buffer": "5km"},
    ):
        assert not evenfold.check(as_parts(evenfold.split(table)), **options).ok
        split = evenfold.split(table, **options)
        assert evenfold.check(as_parts(split), **options).ok
        assert split.report().ok


def test_a_folder_keeps_edited_photos_together(cli, tmp_path):
    (tmp_path / "photos").mkdir()
    for seed in range(10):
        for name, edit in EDITS.items():
            edit(photo(seed)).save(tmp_path / "photos" / f"{name}{seed}.jpg")
    cli("split", "photos", "--similar", "image", "--out", "out")
    tested = [path.stem[-1] for path in (tmp_path / "out" / "test").rglob("*.jpg")]
    assert (len(tested), len(set(tested))) == (12, 2)


def test_molecules(real):
    table = pd.read_csv(real / "molecules" / "drd2.csv")
    bits = np.unpackbits(np.load(real / "molecules" / "drd2_bits.npy"), axis=1)
    split = evenfold.split(table, similar=bits, threshold=0.401, test=0.1, stratify="value")
    test, train = (bits[split.indices(part)].astype(np.float32) for part in ("test", "train"))
    common = (test @ train.T).astype(float)
    assert (common / (np.add.outer(test.sum(axis=1), train.sum(axis=1)) - common)).max() < 0.401
    assert split.sizes["unused"] <= 125
    assert split.sizes["test"] == pytest.approx(627, rel=0.05)
    assert split.test.value.mean() == pytest.approx(table.value.mean(), abs=0.03)


def test_questions(real):
    from sklearn.feature_extraction.text import CountVectorizer

    table = pd.concat([pd.read_csv(real / f"banking77_{part}.csv") for part in ("train", "test")])
    split = evenfold.split(table, similar="text", stratify="category")
    words = CountVectorizer(binary=True, token_pattern=r"\w+", dtype=np.float32).fit(table.text)
    test, train = words.transform(split.test.text), words.transform(split.train.text)
    common = train @ test.T.toarray()
    assert (common < 0.75 * (train.sum(axis=1).A + test.sum(axis=1).A.T - common)).all()
    assert (split.test.category.value_counts() - table.category.value_counts() / 5).abs().max() <= 2


def test_chinese_sentences(real):
    lines = (real / "text" / "stsb_zh_pairs.tsv").read_text("utf-8").splitlines()
    texts = [
        text
        for line in lines
        for text in line.split("\t")[:2]
        if all("一" <= each <= "鿿" or each in "。，" for each in text)
    ]
    close = (
        jaccard(
            pd.Series(["|".join(text.replace("。", "").replace("，", "")) for text in texts])
            .str.get_dummies()
            .to_numpy()
        )
        >= 0.75
    )
    assert crossing(evenfold.split(texts, similar=texts), close) == 0 < crossing(evenfold.split(texts), close)


def test_rephrased_problems(real):
    vectors = np.load(real / "text" / "gsm8k_then_rephrased_minilm.npy")
    split = evenfold.split(vectors, similar=vectors, threshold=0.8)
    assert crossing(split, cosine(vectors.astype(float)) >= 0.8) == 0
    assert dict(split.sizes) == {"train": 2110, "test": 528}


def test_houses(real):
    from sklearn.neighbors import BallTree

    table = pd.read_csv(real / "housing.csv")
    split = evenfold.split(table, place=["longitude", "latitude"], block="50km", buffer="10km", folds=5)
    at, sizes = np.radians(table[["latitude", "longitude"]].to_numpy()), np.array([len(rows) for _, rows in split.cv])
    assert sizes.max() <= 1.02 * sizes.min()
    for fit, validate in split.cv:
        assert BallTree(at[fit], metric="haversine").query(at[validate])[0].min() * 6371 > 10
