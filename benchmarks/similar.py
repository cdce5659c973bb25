"""Splits that keep look-alikes and neighbours on one side, against each field's own tool.

Our side makes a whole split. Apart from lohi-splitter and verde, the peers only find the pairs.
"""

import contextlib
import io
import re

import numpy as np
import pandas as pd

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job


def questions(count):
    """Texts of 8 to 24 words, drawn by Zipf's law. A tenth are another's with one word changed."""
    random, weights = data.rng(), 1 / np.arange(1, 50_001)
    words = random.choice(len(weights), (count, 24), p=weights / weights.sum())
    lengths, copies = random.integers(8, 25, count), count // 10
    words[:copies, 1:], lengths[:copies] = words[-copies:, 1:], lengths[-copies:]
    spelled = np.array([f"w{number}" for number in range(len(weights))], object)[words]
    return pd.DataFrame({"text": [" ".join(row[:length]) for row, length in zip(spelled, lengths, strict=True)]})


@job("similar: 100k texts", count=100_000)
def texts(count):
    from datasketch import MinHash, MinHashLSH

    table = questions(count)

    def peer():
        words = ([word.encode() for word in set(re.findall(r"\w+", text.lower()))] for text in table.text)
        index, found = MinHashLSH(threshold=0.75, num_perm=128), []
        for row, sketch in enumerate(MinHash.generator(words, num_perm=128)):
            found += [(other, row) for other in index.query(sketch)]
            index.insert(row, sketch, check_duplication=False)
        return found

    return Race(lambda: evenfold.split(table, similar="text"), {"datasketch": peer}, "5x")


@job("similar: 1M texts, against ten splits of 100k", count=1_000_000)
def many_texts(count):
    large, small = questions(count), questions(count // 10)
    return Race(
        lambda: evenfold.split(large, similar="text"),
        {"evenfold": lambda: [evenfold.split(small, similar="text") for _ in range(10)]},
        "1x",
    )


@job("similar: 100k vectors of 384 numbers", count=100_000)
def vectors(count):
    import faiss

    # Like a model's embeddings, these vary more in some directions than in others. A tenth are near copies.
    random, copies = data.rng(), count // 10
    matrix = random.standard_normal((count, 384), np.float32)
    matrix[:copies] = matrix[-copies:] + 0.5 * matrix[:copies]
    matrix = (matrix / np.arange(1, 385) ** 0.25 @ np.linalg.qr(random.normal(size=(384, 384)))[0]).astype(np.float32)
    faiss.normalize_L2(matrix)

    def peer():
        index = faiss.IndexFlatIP(384)
        index.add(matrix)
        return index.range_search(matrix, 0.8)

    rows = np.arange(count)
    return Race(lambda: evenfold.split(rows, similar=matrix, threshold=0.8), {"faiss": peer}, "1x")


@job("similar: 6,267 molecules", count=None)
def molecules(count):
    import lohi_splitter

    table = data.real("molecules/drd2.csv")[:count]
    bits = np.unpackbits(np.load(data.REAL / "molecules" / "drd2_bits.npy"), axis=1)[:count]

    def peer():
        with contextlib.redirect_stdout(io.StringIO()):
            return lohi_splitter.hi_train_test_split(list(table.smiles), 0.4, 0.7, 0.1, 0.4, verbose=False)

    return Race(
        lambda: evenfold.split(table, similar=bits, threshold=0.401, test=0.1, stratify="value"),
        {"lohi-splitter": peer},
        "10x",
        lambda ours, theirs: f"unused: {ours.sizes.get('unused', 0):,} against {len(table) - sum(map(len, theirs)):,}",
    )


@job("similar: 2,000 photos of 640 x 480", count=2000)
def photos(count):
    import imagehash
    from PIL import Image

    def write(folder):
        folder.mkdir()
        random = data.rng()
        for number in range(count):
            layers = (Image.fromarray(random.integers(0, 256, (side, side, 3), np.uint8)) for side in (6, 24, 200))
            coarse, middle, fine = (layer.resize((640, 480), Image.Resampling.BILINEAR) for layer in layers)
            Image.blend(Image.blend(coarse, middle, 0.4), fine, 0.15).save(folder / f"{number}.jpg")

    paths = sorted(map(str, data.cached(f"photos-640-{count}", write).iterdir()))

    def peer():
        bits = np.packbits([imagehash.phash(Image.open(path)).hash.ravel() for path in paths], axis=1).view(np.uint64)
        return np.argwhere(np.bitwise_count(bits ^ bits.T) <= 10)

    return Race(lambda: evenfold.split(paths, similar=paths), {"imagehash": peer}, "3x")


@job("place: 1M points, 5 folds of blocks", count=1_000_000)
def blocks(count):
    import verde

    random = data.rng()
    at = random.uniform((-124, 32), (-114, 42), (200, 2))[random.integers(200, size=count)]
    at += random.normal(0, 0.3, at.shape)
    table = pd.DataFrame(at, columns=["longitude", "latitude"])
    folds = verde.BlockKFold(spacing=0.45, n_splits=5, shuffle=True, random_state=0)

    def spread(result):
        sizes = [len(validate) for _, validate in result]
        return f"{min(sizes):,} to {max(sizes):,}"

    return Race(
        lambda: list(evenfold.split(table, place=["longitude", "latitude"], block="50km", folds=5).cv),
        {"verde": lambda: list(folds.split(at))},
        remark=lambda ours, theirs: f"folds of {spread(ours)} rows against {spread(theirs)}",
    )
