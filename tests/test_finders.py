"""Each finder of ties, against a slow and obvious comparison of all pairs."""

import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from evenfold import SplitError
from evenfold.ties import overlaps, pairs, products, vectors
from evenfold.ties.alike import likenesses
from evenfold.ties.images import holds_images, image_pairs
from evenfold.ties.place import Length, Points, block_tie, buffer_tie, default_block
from evenfold.values.column import as_column


def find(values, threshold=None):
    (tie,) = likenesses([as_column("x", values)], threshold, [])
    return tie


def tied(tie):
    """Return the ties as a matrix of rows by rows."""
    count = tie.nodes.max() + 1
    linked = np.diag(np.arange(count + 1) < count)
    linked[tie.first, tie.second] = linked[tie.second, tie.first] = True
    return linked[np.ix_(tie.nodes, tie.nodes)]


def chains(tie):
    return connected_components(sparse.csr_array(tied(tie)))[1]


def jaccard(bits):
    common = bits.astype(float) @ bits.T.astype(float)
    return common / np.maximum(np.add.outer(common.diagonal(), common.diagonal()) - common, 1)


def cosine(matrix):
    units = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-300)
    return units @ units.T


def kilometres(lon, lat):
    lon, lat = np.radians(lon), np.radians(lat)
    across = np.outer(np.cos(lat), np.cos(lat)) * np.sin(np.subtract.outer(lon, lon) / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(np.minimum(np.sin(np.subtract.outer(lat, lat) / 2) ** 2 + across, 1)))


def families(rng, rows, width, density):
    parents = rng.random((12, width)) < density * rng.random((12, 1)) * 2
    return parents[rng.integers(12, size=rows)] ^ (rng.random((rows, width)) < density * rng.random((rows, 1)) / 2)


def as_texts(bits):
    return [" ".join(f"w{word}" for word in row.nonzero()[0]) for row in bits]


@pytest.mark.parametrize("seed", range(8, 24))
def test_texts_are_tied_exactly_when_they_share_enough_words(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(overlaps, "_FILING_COST", seed % 3 * 2 or 1)
    monkeypatch.setattr(overlaps, "_BATCH", 512)
    bits = families(rng, 400, rng.choice([8, 30, 200]), rng.choice([0.1, 0.3]))
    threshold = rng.choice([0.3, 0.5, 0.75, 0.8, 1.0])
    assert (tied(find(as_texts(bits), threshold)) == (jaccard(bits) >= threshold)).all()


@pytest.mark.parametrize("seed", range(12))
def test_crowds_lose_no_tie_and_invent_none(seed, monkeypatch):
    monkeypatch.setattr(overlaps, "CROWD", 8)
    monkeypatch.setattr(pairs, "MOST_PAIRS", 100 if seed % 4 == 0 else pairs.MOST_PAIRS)
    bits = families(np.random.default_rng(seed), 500, (12, 40, 100)[seed % 3], 0.2)
    bits[:, 0] = True
    tie, truth = find(as_texts(bits), 0.7), jaccard(bits) >= 0.7
    assert tied(tie)[truth].all()
    assert (chains(tie) == connected_components(sparse.csr_array(truth))[1]).all()


def test_copies_and_form_letters_make_no_pairs():
    letters = [f"your order number {number} has been shipped and will arrive soon" for number in range(20_000)]
    tie = find(letters + ["the very same text"] * 20_000)
    assert tie.nodes.max() == 1
    assert len(tie.first) == 0


def test_form_letters_with_several_fields_are_joined_without_listing_their_pairs(monkeypatch):
    monkeypatch.setattr(overlaps, "_MANY_PAIRS", 100_000)
    tie = find([f"order {row % 100} of x{row // 100} has been shipped and will arrive" for row in range(8000)])
    assert tie.nodes.max() == 0


def test_too_many_partly_alike_texts_are_refused(monkeypatch):
    monkeypatch.setattr(overlaps, "_LEAST_WORK", 0)
    monkeypatch.setattr(overlaps, "_WORK_PER_MEMBER", 5)
    with pytest.raises(SplitError, match="partly alike"):
        find(as_texts(np.random.default_rng(0).random((900, 30)) < 0.5))


def test_words_ignore_case_order_width_and_punctuation():
    texts = [
        "How do I reset my card?",
        "ＨＯＷ do i RESET card, my",
        "我想取消这个订单",
        "我想要取消这个订单",
        "今天天气很好",
    ]
    tie = find([*texts, None, "", " ", "👍", "👍", "👎"])
    assert np.argwhere(np.triu(tied(tie), 1)).tolist() == [[0, 1], [2, 3], [8, 9]]


def test_chats_are_read_as_their_text():
    chats = [[{"role": "user", "content": text}] for text in ("a b c d e f g", "a b c d e f h", "x y z")]
    assert chains(find(chats)).tolist() == [0, 0, 1]


@pytest.mark.parametrize("seed", range(6))
def test_fingerprints_are_tied_by_tanimoto(seed, monkeypatch):
    monkeypatch.setattr(products, "_TILE", (32, 64))
    bits, threshold = families(np.random.default_rng(seed), 300, 64, 0.15), (0.4, 0.5, 0.7)[seed % 3]
    wide = sparse.hstack([sparse.csr_array(bits), sparse.csr_array((300, 5000), dtype=bool)])
    strings = ["".join(map(str, row)) for row in bits.astype(int)]
    for form in (bits, bits.astype(np.uint8), bits.astype(float).tolist(), sparse.csr_array(bits), wide, strings):
        tie = find(form, threshold)
        assert tie.kind == "fingerprints"
        assert (tied(tie) == (jaccard(bits) >= threshold)).all()


@pytest.mark.parametrize("sample", [20, 2000])
def test_vectors_are_tied_by_cosine_in_any_form(sample, monkeypatch):
    monkeypatch.setattr(products, "_TILE", (64, 128))
    monkeypatch.setattr(vectors, "_SAMPLE", sample * 2)
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(400, 8)) @ rng.normal(size=(8, 40))
    matrix[:150] = matrix[150:300] + 0.6 * rng.normal(size=(150, 40))
    matrix[5], matrix[6] = 0, matrix[7]
    spelled = [str(row) for row in matrix.tolist()]
    for form in (matrix, matrix * 1e200, list(matrix), pl.Series(matrix), sparse.csr_array(matrix), spelled):
        assert (tied(find(form, 0.97)) == (cosine(matrix) >= 0.97)).all()


def test_vectors_on_the_threshold_are_tied_whatever_the_other_rows():
    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.normal(size=(64, 64)))[0]
    cosines = 0.9 + rng.normal(size=32) * 2e-6
    matrix = np.vstack([turn[:32], cosines[:, None] * turn[:32] + np.sqrt(1 - cosines**2)[:, None] * turn[32:]])
    together = tied(find(matrix.astype(np.float32))).diagonal(32)
    assert together[cosines >= 0.9].all()
    assert together.tolist() == [tied(find(matrix[[row + 32, row]].astype(np.float32)))[0, 1] for row in range(32)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.array([[1.0, 2], [np.nan, 1]]), "missing or infinite number in row 1"),
        ([[1.0, 2, 3], [1.0, 2]], "2 numbers in row 1"),
        ([str(np.arange(2000.0))] * 2, "`...` among its numbers"),
        (np.arange(5.0), "one number for each row"),
        (["Brc1ccc(CNCCN2CCN(Cc3cc4ccccc4)CC2)cc1"] * 2, "no words to compare"),
        ([b"\x00\x01", b"\x02"], "neither text"),
    ],
)
def test_what_cannot_be_compared_is_refused(values, message):
    with pytest.raises(SplitError, match=re.escape(message)):
        find(values)


def photo(seed):
    rng = np.random.default_rng(seed)
    layers = [Image.fromarray(rng.integers(0, 200, (side, side, 3), np.uint8)) for side in (4, 12, 30)]
    coarse, middle, fine = (layer.resize((160, 120), Image.Resampling.BICUBIC) for layer in layers)
    return Image.blend(Image.blend(coarse, middle, 0.4), fine, 0.2)


def encoded(image, kind="JPEG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


EDITS = {
    "resized": lambda image: image.resize((image.width * 2 // 3, image.height // 2)),
    "recompressed": lambda image: Image.open(io.BytesIO(encoded(image, quality=25))),
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "flipped": ImageOps.mirror,
    "turned": lambda image: image.rotate(90, expand=True),
    "letterboxed": lambda image: ImageOps.pad(image, (320, 320), color=(114, 114, 114)),
}


def test_edited_copies_of_an_image_are_tied_in_any_form(tmp_path):
    images = [edit(photo(seed)) for seed in range(4) for edit in (lambda image: image, *EDITS.values())]
    paths = [tmp_path / f"{number}.png" for number in range(len(images))]
    files = [encoded(image, "PNG") for image in images]
    for path, data in zip(paths, files, strict=True):
        path.write_bytes(data)
    tensors = [np.moveaxis(np.asarray(image), 2, 0) / 255 for image in images]
    deep = [encoded(Image.fromarray(np.asarray(each.convert("L")).astype(np.uint16) * 200), "PNG") for each in images]
    hub = [{"bytes": data, "path": None} for data in files]
    for form in (images, paths, list(map(str, paths)), files, tensors, deep, hub):
        assert chains(find(form)).tolist() == np.repeat(range(4), 7).tolist()


def test_digits_and_pages_do_not_chain():
    from sklearn.datasets import load_digits

    digits = load_digits().images
    blocky = digits[:300].repeat(8, axis=1).repeat(8, axis=2)
    rng, pages = np.random.default_rng(0), [Image.new("L", (200, 250), 255) for _ in range(12)]
    for draw in map(ImageDraw.Draw, pages):
        draw.rectangle((10, 10, 190, 30), fill=60)
        draw.text((10, 40), "\n".join("".join(rng.choice(list("abcdefgh  "), 32)) for _ in range(14)), fill=0)
    assert np.bincount(chains(find(digits))).max() <= 10
    assert np.bincount(chains(find(blocky))).max() <= 10
    assert np.bincount(chains(find(pages))).max() == 1


def test_an_image_that_cannot_be_decoded_is_named(tmp_path):
    whole = encoded(photo(0))
    (tmp_path / "a.jpg").write_bytes(whole)
    (tmp_path / "torn.jpg").write_bytes(whole[:700])
    column = as_column("image", ["a.jpg", None, "torn.jpg", "gone.jpg", "a.jpg"])
    with pytest.raises(SplitError, match=r"torn\.jpg"):
        image_pairs(column, folders=[tmp_path])
    tie = image_pairs(column, strict=False, folders=[tmp_path])
    assert tie.nodes.tolist() == [0, -1, -1, -1, 0]
    assert "2 images could not be read" in tie.reading


def test_other_columns_are_not_taken_for_images():
    sound = [{"bytes": b"RIFF0000WAVEfmt ", "path": "a.wav"}]
    for values in (["see a.png", "hello", "there"], [[0.5, 1.0]], sound, [None], np.eye(3), np.arange(3)):
        assert not holds_images(as_column("x", values))


def test_real_copies_are_found_and_nothing_else(real):
    paths = sorted((real / "vision" / "raccoon").glob("*.jpg"))
    numbers = pd.Series([int(path.stem.partition("-")[2]) for path in paths])
    found = sorted(sorted(each) for _, each in numbers.groupby(chains(find(paths))) if len(each) > 1)
    assert found == [[11, 116], [21, 45], [50, 52, 74], [51, 85], [65, 98], [83, 120]]
    photos = [Image.open(path).convert("RGB") for path in paths[:100]]
    for name, edit in EDITS.items():
        assert tied(find([*paths[:100], *(encoded(edit(each)) for each in photos)])).diagonal(100).mean() >= 0.97, name


def points(lon, lat, *lengths):
    return Points.of([as_column("lon", np.array(lon, float)), as_column("lat", np.array(lat, float))], lengths)


@pytest.mark.parametrize(
    ("west", "east", "south", "north"), [(178, 182, -1, 1), (-180, 180, 88, 90), (-2, 2, -90, -89)]
)
def test_distances_hold_at_the_poles_and_the_date_line(west, east, south, north):
    rng, side, reach = np.random.default_rng(0), Length.of("block", "50km"), Length.of("buffer", "10 km")
    lon, lat = (rng.uniform(west, east, 700) + 180) % 360 - 180, rng.uniform(south, north, 700)
    here, apart, among = points(lon, lat, side), kilometres(lon, lat), rng.random(700) < 0.2
    twins = buffer_tie(here, reach).twins(among)
    assert ((twins >= 0) == (apart[:, among] <= 10).any(axis=1)).all()
    assert (apart[twins >= 0, twins[twins >= 0]] <= 10).all()
    blocks = block_tie(here, side).nodes
    assert 30 < apart[blocks[:, None] == blocks].max() < 100
    again = block_tie(points(lon[::-1] % 360, lat[::-1], side), side).nodes[::-1]
    assert (again == blocks).all()


def test_a_plane_has_square_blocks_and_a_buffer_that_includes_its_edge():
    one = Length.of("block", 1)
    here = points([-0.5, 0, 0.5, 1.5, np.nan], [0, 0, 0.9, 0.9, 0], one)
    assert block_tie(here, one).nodes.tolist() == [0, 1, 1, 2, -1]
    assert buffer_tie(here, one).twins(np.arange(5) == 3).tolist() == [-1, -1, 3, 3, -1]


@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
def test_a_default_block_leaves_enough_blocks(scale):
    here = Points.of([as_column("xy", np.random.default_rng(0).normal(size=(3000, 2)) * scale)])
    sizes = np.bincount(block_tie(here, Length.of("block", default_block(here, None))).nodes)
    assert 100 <= len(sizes) < 700
    assert sizes.max() <= 301
