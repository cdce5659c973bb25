"""The plot of scores and their intervals."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from evenfold.evaluation.measurement import Measurement
from evenfold.report import COLOURS
from evenfold.report.figure import NotebookFigure, label_rows

_MOST_TICKS = 500  # More would only make a solid bar.


def scores_figure(models: Mapping[str, Measurement]) -> Figure:
    figure = NotebookFigure(figsize=(7, 1.3 + 0.5 * len(models)), layout="constrained")
    axes = figure.subplots()
    for place, each in enumerate(models.values()):
        if len(ticks := each.scores[:_MOST_TICKS]) > 1:
            axes.plot(ticks, np.full(len(ticks), place + 0.2), "|", color=COLOURS[-1])
        axes.plot(each.interval, [place, place], "-", each.mean, place, "o", color=COLOURS[0])
    shown = "each split, the mean" if len(each.scores) > 1 else "the score"
    label_rows(axes, [str(name) for name in models], f"{each.metric.name}: {shown} and its 95% interval")
    return figure
