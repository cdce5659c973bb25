"""Images that look alike: resized, recompressed, brightened, flipped, turned or framed copies."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray
from PIL import Image

from evenfold.core.arrays import BoolArray, IntArray, threaded
from evenfold.errors import SplitError, counted, listed, shortened
from evenfold.progress import stage
from evenfold.ties.pairs import Edges, Likeness, collect, nodes_of
from evenfold.ties.pictures import SIDE, Picture, hashes, thumbnails, turned
from evenfold.ties.products import Matrix, high_products, refuse_too_many
from evenfold.values.column import Column, is_text, plain_type
from evenfold.values.missing import is_missing
from evenfold.values.objects import as_array, is_array

THRESHOLD = 0.8  # Among the photos tried, copies were nearly all above 0.9, and no others reached 0.6.
MOST_IMAGES = 200_000  # Every pair is compared in eight positions.
_PLAIN_STRICTNESS = 4  # Plain images resemble each other by chance, so two of them may differ this many times less.
_MARGIN = 1e-3  # Far more than a product of floats can be off by.
_BATCH = 32  # Images that one thread decodes at a time.
_PATH = re.compile(r"[^\n]*\.(jpe?g|jfif|png|gif|bmp|tiff?|webp|avif|p[bgpn]m|jp2|heic|dcm)", re.IGNORECASE)


@dataclass(frozen=True)
class _Hashed:
    """The images of some rows. Each has one or two views: as it is, and without its borders."""

    digests: dict[int, int]  # By row. They are equal where the views are.
    failures: dict[int, str]  # By row.
    rows: IntArray  # These three have an entry for each view.
    hashes: NDArray[np.int8]
    plain: BoolArray


def holds_images(column: Column) -> bool:
    """Say whether a column holds images: their paths, their bytes, their pixels, or Hugging Face's dictionaries."""
    if isinstance(column.values, np.ndarray) or column.is_matrix or pa.types.is_primitive(column.arrow.type):
        return False
    if column.objects is not None:
        return any(map(_is_image, islice(filterfalse(is_missing, column.objects), 10)))
    if is_text(plain_type(column.arrow.type)):
        texts = [text.strip() for text in _first_values(column, 100) if text.strip()]
        return 2 * sum(map(_is_image, texts)) > len(texts)
    return any(map(_is_image, _first_values(column, 10)))


def image_pairs(
    column: Column, threshold: float | None = None, *, strict: bool = True, folders: Sequence[Path] = ()
) -> Likeness:
    """Tie the images whose perceptual hashes correlate by `threshold`.

    Args:
        column: A column of which `holds_images` is true.
        threshold: From 0 to 1, or None for the default.
        strict: Refuse an image that cannot be decoded. Otherwise it is tied to nothing, and named in the reading.
        folders: Where a relative path is looked for, before the working folder.
    """
    threshold = THRESHOLD if threshold is None else threshold
    refuse_too_many(len(column), "images", MOST_IMAGES)
    batches = []
    with stage("reading images") as advance:
        for batch in threaded(lambda start: _hash(column, start, folders), range(0, len(column), _BATCH)):
            if strict and batch.failures:
                raise SplitError(
                    f"`{column.name}` has an image that cannot be read: {next(iter(batch.failures.values()))}",
                    "repair or remove it; a path must be whole, or start from the table's folder or the working one",
                )
            batches.append(batch)
            advance(len(batches) * _BATCH / len(column))
    digests = {row: digest for batch in batches for row, digest in batch.digests.items()}
    present = np.isin(np.arange(len(column)), list(digests))
    nodes, examples = nodes_of(np.fromiter(digests.values(), np.uint64), present)
    with stage("comparing images") as advance:
        linked = collect(nodes, _compare(batches, nodes, examples, threshold, advance) if digests else [])
    reading = f"`{column.name}` was read as images: rows are tied if their perceptual hashes agree by {threshold:g}."
    if failures := [failure for batch in batches for failure in batch.failures.values()]:
        reading += f" {counted(len(failures), 'image')} could not be read: {listed(failures, 3)}."
    return Likeness("images", column.name, reading, "a look-alike of", *linked)


def _hash(column: Column, start: int, folders: Sequence[Path]) -> _Hashed:
    some = slice(start, start + _BATCH)
    values = column.arrow[some].to_pylist() if column.objects is None else column.objects[some]
    digests, failures, rows, views = {}, {}, [], []
    for row, value in enumerate(values, start):
        picture = None
        try:
            if (picture := _picture(value, folders)) is None:
                continue
            found = thumbnails(picture)
        except Exception as error:  # Pillow's decoders raise errors of many kinds on damaged files.
            reason = getattr(error, "strerror", None) or re.sub(r" (<.*>|'.*')$", "", str(error))
            failures[row] = f"{picture if isinstance(picture, Path) else column.locate(row)} ({shortened(reason)})"
        else:
            digests[row] = xxhash.xxh3_64_intdigest(b"".join(view.tobytes() for view in found))
            rows += [row] * len(found)
            views += found
    return _Hashed(digests, failures, np.array(rows, int), *hashes(np.array(views, np.uint8).reshape(-1, SIDE, SIDE)))


def _picture(value: object, folders: Sequence[Path]) -> Picture | None:
    if isinstance(value, dict):
        value = value["bytes"] or value["path"]
    if is_missing(value) or (isinstance(value, str) and not value.strip()):
        return None
    if isinstance(value, str | Path):
        path = Path(str(value).strip()).expanduser()
        return path if path.is_absolute() else next((each / path for each in folders if (each / path).exists()), path)
    return value if isinstance(value, bytes | Image.Image) else as_array(value)


def _compare(
    batches: Sequence[_Hashed], nodes: IntArray, examples: IntArray, threshold: float, advance: Callable[[float], None]
) -> Iterator[Edges]:
    rows = np.concatenate([batch.rows for batch in batches])
    hashed, plain = (
        np.concatenate([batch.hashes for batch in batches]),
        np.concatenate([each.plain for each in batches]),
    )
    squares = np.square(hashed, dtype=np.int32).sum(axis=(1, 2), dtype=np.int64)
    if not (chosen := (examples[nodes[rows]] == rows) & (squares > 0)).any():
        return
    owners, hashed, plain, squares = nodes[rows[chosen]], hashed[chosen], plain[chosen], squares[chosen]
    lengths = np.sqrt(squares)

    def as_units(terms: NDArray[np.int8]) -> Matrix:
        return np.divide(terms.reshape(len(terms), -1), lengths[:, None], dtype=np.float32)

    def advance_turn(turn: int, done: float) -> None:
        advance((turn + done) / 8)

    upright = as_units(hashed)
    for turn, terms in enumerate(turned(hashed)):
        for found in high_products(as_units(terms), upright, threshold - _MARGIN, partial(advance_turn, turn)):
            first, second = found.first, found.second
            exact = np.einsum("ij,ij->i", terms[first], hashed[second].reshape(-1, terms.shape[1]), dtype=np.int32)
            allowed = (1 - threshold) / np.where(plain[first] & plain[second], _PLAIN_STRICTNESS, 1)
            tied = exact >= (1 - allowed - 1e-9) * (lengths[first] * lengths[second])
            yield owners[first[tied]], owners[second[tied]]


def _first_values(column: Column, count: int) -> list[Any]:
    """Return the first few values that are not missing."""
    rows = column.arrow.is_valid().to_numpy(zero_copy_only=False).nonzero()[0][:count]
    return [column.value_at(row) for row in rows]


def _holds_numbers(value: object) -> bool:
    while isinstance(value, list) and value:
        value = value[0]
    return isinstance(value, int | float)


def _is_image(value: object) -> bool:
    """Judge an array by its shape, a path by its ending, and bytes by their start."""
    if isinstance(value, dict) and value.keys() == {"bytes", "path"}:  # Sounds and videos are kept like this too.
        value = value["bytes"] or value["path"]
    if isinstance(value, list):
        value = np.array(value, object) if _holds_numbers(value) else None
    if is_array(value):
        shape = as_array(value).shape
        return (len(shape) == 2 and min(shape) > 1) or (len(shape) == 3 and min(shape[0], shape[2]) <= 4)
    if not isinstance(value, bytes):
        return isinstance(value, str | Path) and bool(_PATH.fullmatch(str(value)))
    try:
        Image.open(io.BytesIO(value)).close()
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return True
