"""The map of a split by place: each row as a dot in the colour of its part or fold."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.core.ranks import permutation
from evenfold.core.sizes import TEST, TRAIN, UNUSED
from evenfold.errors import printable, shortened
from evenfold.report import COLOURS
from evenfold.ties.place import Points
from evenfold.values.column import Column

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DOTS = 50_000  # More would only cover each other.
_MOST_NAMES = 12
_UNUSED_COLOUR = "#c9c9c9"


def draw_map(axes: "Axes", place: Sequence[Column], codes: IntArray, names: Sequence[str]) -> None:
    """Draw each row that has a place. `codes` gives the number of its part or fold in `names`."""
    from matplotlib import colormaps, colors
    from matplotlib.lines import Line2D

    points = Points.of(place)
    # In a random order, so that no part is always drawn over the others.
    shown = permutation(len(points.x), 0)[:_MOST_DOTS]
    x, y = _unwrapped(points.x[shown]) if points.on_globe else points.x[shown], points.y[shown]
    # Parts take the colours that they have in every other picture, which lists them from train to test.
    used = sorted((name for name in names if name != UNUSED), key=lambda name: (name != TRAIN, name == TEST))
    palette = (
        COLOURS if len(used) < len(COLOURS) else [colormaps["tab20"](step) for step in (*range(14), *range(16, 20))]
    )
    shades = [_UNUSED_COLOUR if name == UNUSED else palette[used.index(name) % len(palette)] for name in names]
    size = float(np.clip(40_000 / len(shown), 2, 30))
    axes.scatter(x, y, size, colors.to_rgba_array(shades)[codes[points.present][shown]], linewidths=0, rasterized=True)
    # A degree of longitude is shorter than one of latitude, by the cosine of the latitude.
    axes.set_aspect(1 / max(np.cos(np.radians(np.median(y))), 0.2) if points.on_globe else 1, adjustable="datalim")
    if points.on_globe:
        axes.xaxis.set_major_formatter(lambda degrees, _: f"{(degrees + 180) % 360 - 180:.7g}")
    keys = [Line2D([], [], linestyle="", marker="o", color=shade) for shade in shades[:_MOST_NAMES]]
    legend = axes.legend(keys, [printable(shortened(name, 20)) for name in names[:_MOST_NAMES]], loc="upper right")
    title = axes.set_title(printable(shortened(points.name)), loc="left", fontsize=10)
    for text in (title, *legend.get_texts()):
        text.set(parse_math=False, usetex=False)  # A `$` in a name is a dollar.
    axes.spines[["top", "right"]].set_visible(False)


def map_figure(place: Sequence[Column], codes: IntArray, names: Sequence[str]) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 5.5), layout="constrained")
    draw_map(figure.subplots(), place, codes, names)
    return figure


def map_png(place: Sequence[Column], codes: IntArray, names: Sequence[str]) -> bytes:
    map_figure(place, codes, names).savefig(buffer := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
    return buffer.getvalue()


def _unwrapped(longitudes: FloatArray) -> FloatArray:
    """Keep points on both sides of the date line next to each other."""
    return min((longitudes + 180) % 360 - 180, longitudes % 360, key=lambda each: round(np.ptp(each) / 10))
