"""Matplotlib figures. They are made without pyplot, so they need no screen and leave no global state."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import PercentFormatter

from evenfold.core.arrays import IntArray
from evenfold.errors import printable, shortened
from evenfold.report import COLOURS
from evenfold.report.folds import FoldMap
from evenfold.report.map import draw_map
from evenfold.schemes.summary import Balance, Summary, by_part
from evenfold.values.column import Column

_CHINESE_FONTS = (
    "Microsoft YaHei",
    "PingFang SC",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "SimHei",
    "WenQuanYi Zen Hei",
)
_MOST_LABELS, _MOST_BALANCES = 15, 4
_MAP_HEIGHT = 5.5  # Inches.


class NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a figure by itself only once pyplot has been used."""
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def split_figure(
    summary: Summary, folds: FoldMap | None, place: Sequence[Column] = (), cells: IntArray | None = None
) -> Figure:
    """Draw a split. Given its `place` columns and each row's cell, the map comes last."""
    balances = [each.coarse() for each in summary.balances[:_MOST_BALANCES]]
    heights = [1.2, *(0.9 + 0.28 * min(len(each.labels), _MOST_LABELS) for each in balances)]
    heights += [0.9 + 0.2 * len(folds.fit)] if folds else []
    heights += [_MAP_HEIGHT] if place else []
    figure = NotebookFigure(figsize=(8, sum(heights)), layout="constrained")
    top, *rest = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    left = 0
    for number, (name, rows) in enumerate(summary.sizes.items()):
        top.barh(0, rows, left=left, color=COLOURS[number % len(COLOURS)], label=f"{name} {rows:,}")
        left += rows
    top.set_axis_off()
    top.legend(ncols=5, frameon=False, loc="upper center", bbox_to_anchor=(0.5, 0), prop={"family": _fonts()})
    for axes, balance in zip(rest, balances, strict=False):
        _draw_balance(axes, balance, summary)
    if folds:
        _draw_folds(rest[len(balances)], folds)
    if place and cells is not None:
        draw_map(rest[-1], place, cells, summary.layout.cell_names)
    return figure


def _draw_balance(axes: Axes, balance: Balance, summary: Summary) -> None:
    counts, sizes, texts = by_part(balance.counts, summary.layout), list(summary.sizes.values()), balance.texts()
    shown = balance.largest(_MOST_LABELS)
    for place, size in enumerate(sizes):
        offset = 0.8 * ((place + 0.5) / len(sizes) - 0.5)
        axes.barh(
            np.arange(len(shown)) + offset,
            counts[shown, place] / max(size, 1),
            0.8 / len(sizes),
            color=COLOURS[place % len(COLOURS)],
        )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    more = f" (the largest {len(shown)} of {len(texts):,})" * (len(shown) < len(texts))
    label_rows(axes, [texts[row] for row in shown], f"{shortened(balance.name, 40)}: share of each part{more}")


def _draw_folds(axes: Axes, folds: FoldMap) -> None:
    colours = [1 - np.array(matplotlib.colors.to_rgb(colour)) for colour in ("#a9c4e2", COLOURS[1])]
    axes.imshow(
        1 - folds.fit[..., None] * colours[0] - folds.validate[..., None] * colours[1],
        aspect="auto",
        interpolation="nearest",
    )
    axes.set_xticks(np.linspace(0, folds.fit.shape[1] - 1, len(folds.ticks)), folds.ticks, fontsize=8)
    title = f"rows of train {'in time' if folds.by_time else 'in input order'}: fitted on (blue), validated on (orange)"
    label_rows(axes, list(folds.names), title)


def label_rows(axes: Axes, labels: list[str], title: str) -> None:
    plain: dict[str, Any] = {
        "parse_math": False,
        "usetex": False,
        "fontfamily": _fonts(),
    }  # A `$` in a label is a dollar.
    axes.set_yticks(range(len(labels)), [printable(shortened(label, 30)) for label in labels], **plain)
    axes.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    axes.set_title(printable(title), loc="left", fontsize=10, **plain)
    axes.spines[["top", "right"]].set_visible(False)


def _fonts() -> list[str]:
    installed = set(get_font_names())
    return [*matplotlib.rcParams["font.family"], *(name for name in _CHINESE_FONTS if name in installed)]
