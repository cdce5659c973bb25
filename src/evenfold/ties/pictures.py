"""From an image to the few numbers that say what it looks like."""

import io
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from evenfold.core.arrays import BoolArray, FloatArray, NumberArray

Picture = Path | bytes | Image.Image | NumberArray

SIDE, WAVES = 64, 16  # An image is shrunk to SIDE x SIDE, and described by its lowest WAVES x WAVES cosine terms.
_PLAIN = 0.6  # An image is plain if WAVES terms hold this share of its detail, or this share of it is level.
_FLAT = 12  # Grey levels by which JPEG's noise may vary a plain border.


def thumbnails(picture: Picture) -> list[NDArray[np.uint8]]:
    """Return an image in grey, SIDE pixels square. If it has plain borders, also return it without them.

    Both are needed: a border may have been added to a copy, or may be a sky that only one copy shows as plain.
    """
    if isinstance(picture, np.ndarray):
        grey = _grey(Image.fromarray(_as_bytes(picture)))
    elif isinstance(picture, Image.Image):
        grey = _grey(picture)
    else:
        with Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture) as image:
            image.draft("L", (SIDE, SIDE))  # JPEG can decode at a fraction of its size, and without its colours.
            grey = _grey(image)
    if (shrink := min(grey.size) // (2 * SIDE)) > 1:
        grey = grey.reduce(shrink)
    boxes = dict.fromkeys([(0, 0, *grey.size), _inside_borders(np.asarray(grey))])
    return [np.asarray(grey.crop(box).resize((SIDE, SIDE), Image.Resampling.BILINEAR)) for box in boxes]


def hashes(pixels: NDArray[np.uint8]) -> tuple[NDArray[np.int8], BoolArray]:
    """Return the hash of each thumbnail, and whether it is plain: a glyph, a page or a drawing, more than a photo.

    A hash is the lowest terms of the cosine transform. Finer waves are weaker in any image, so they are scaled up,
    and the strongest terms are clipped, so that a shared layout cannot outweigh what fills it.
    """
    waves = np.arange(WAVES)
    terms = (_cosines() @ pixels @ _cosines().T).astype(np.int64) * np.add.outer(waves, waves) >> 16
    sizes = np.sort(np.abs(terms).reshape(-1, WAVES**2), axis=1)
    # A symmetric image has few terms that are not noise, so the clip also stays within reach of the strongest.
    clips = np.maximum(sizes[:, 3 * WAVES**2 // 4], sizes[:, -1] // 64 + 1)[:, None, None]
    few_waves = np.square(sizes[:, -WAVES:]).sum(axis=1) > _PLAIN * np.square(sizes).sum(axis=1)
    steps = (np.abs(np.diff(pixels.astype(np.int16), axis=axis)) for axis in (1, 2))
    level = sum(np.count_nonzero(step <= 1, axis=(1, 2)) for step in steps) > _PLAIN * 2 * SIDE**2
    return (terms.clip(-clips, clips) * 127 / clips).astype(np.int8), few_waves | level


def turned(hashed: NDArray[np.int8]) -> Iterator[NDArray[np.int8]]:
    """Yield the hashes of the eight flips and quarter turns. A flip negates the odd waves along one axis."""
    same, flipped = np.ones(WAVES, np.int8), np.resize(np.array([1, -1], np.int8), WAVES)
    for terms, down, across in product((hashed, hashed.transpose(0, 2, 1)), (same, flipped), (same, flipped)):
        yield (terms * np.outer(down, across)).reshape(len(hashed), -1)


@cache
def _cosines() -> FloatArray:
    """The waves are whole numbers, and their sums stay below 2**53, so every processor gets the same terms."""
    return np.rint(1024 * np.cos(np.pi * np.outer(np.arange(WAVES), np.arange(SIDE) + 0.5) / SIDE))


def _grey(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip deep pixels at 255.
        return Image.fromarray(_as_bytes(np.asarray(image)))
    if image.has_transparency_data:  # A drawing may lie in its alpha channel alone.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L")


def _as_bytes(pixels: NumberArray) -> NDArray[np.uint8]:
    """Return pixels of any depth as bytes, with their channels last."""
    if pixels.ndim == 3 and pixels.shape[2] > 4 >= pixels.shape[0]:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.shape[2:] == (1,):
        pixels = pixels[:, :, 0]
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
    return np.rint((values - values.min()) * (255 / (np.ptp(values) or 1))).astype(np.uint8)


def _inside_borders(pixels: NDArray[np.uint8]) -> tuple[int, int, int, int]:
    """Return the box that is left when plain bars are taken from each side."""
    left, top, right, bottom = 0, 0, pixels.shape[1], pixels.shape[0]
    for _ in range(2):  # Bars above and below hide the plain columns of the image between them.
        inner = pixels[top:bottom, left:right]
        rows, columns = ((np.ptp(inner, axis=axis) > _FLAT).nonzero()[0] for axis in (1, 0))
        if len(rows) < 2 or len(columns) < 2:
            break
        box = left + int(columns[0]), top + int(rows[0]), left + int(columns[-1]) + 1, top + int(rows[-1]) + 1
        if box == (left, top, right, bottom):
            break
        left, top, right, bottom = box
    return left, top, right, bottom
