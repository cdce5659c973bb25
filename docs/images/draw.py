"""Draw the pictures of docs/model_selection.md from the splitters themselves."""

from pathlib import Path

import numpy as np

from evenfold import model_selection as splitters

ROWS, WIDTH = 24, 10
CLASSES, GROUPS = np.repeat([0, 1], [16, 8]), np.repeat(np.arange(8), [2, 4, 3, 3, 1, 5, 4, 2])
PICTURES = {
    "holdout": (splitters.ShuffleSplit(1, test_size=0.25, random_state=0), None),
    "kfold": (splitters.KFold(4, shuffle=True, random_state=0), None),
    "stratified": (splitters.StratifiedKFold(4), CLASSES),
    "grouped": (splitters.GroupKFold(4), GROUPS),
    "loo": (splitters.LeaveOneOut(), None),
    "time": (splitters.TimeSeriesSplit(4, gap=1), None),
}

for name, (cv, band) in PICTURES.items():
    lines = [] if band is None else [np.where(band % 2, "#5d6773", "#c9ced6")]  # The classes or groups.
    for train, test in list(cv.split(CLASSES, CLASSES, GROUPS if band is GROUPS else None))[:5]:
        lines.append(
            np.select([np.isin(range(ROWS), test), np.isin(range(ROWS), train)], ["#e08a1e", "#a9c4e2"], "none")
        )
    boxes = "".join(
        f'<rect x="{WIDTH * x}" y="{12 * y}" width="9" height="10" fill="{colour}"/>'
        for (y, x), colour in np.ndenumerate(lines)
    )
    size = f'width="{WIDTH * ROWS}" height="{12 * len(lines)}"'
    Path(__file__).with_name(f"{name}.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{boxes}</svg>\n'
    )
