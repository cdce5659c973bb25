"""Give each part its rows of the table of labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.output.plan import Extra, Output
from evenfold.output.writers import writer_for
from evenfold.tables.folders.folder import Folder
from evenfold.tables.folders.label_table import NEW_PATH, LabelTable


@dataclass(frozen=True)
class LabelRows:
    folder: Folder
    in_folders: bool  # The rows go to `train/labels.csv`; otherwise to `train_labels.csv`.

    def file_names(self, outputs: Sequence[Output]) -> list[str]:
        if (labels := self.folder.labels) is None:
            return []
        return writer_for(labels.source).file_names([self._rows_of(output, labels, []) for output in outputs])

    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> None:
        if (labels := self.folder.labels) is None:
            return
        # A writer takes an added value from the row's cell. Here each sample is a cell, so each can have its own.
        paths = [Extra(NEW_PATH, [sample.key for sample in self.folder.samples])] if self._paths_change(labels) else []
        parts = []
        for output in outputs:
            extras = [Extra(extra.name, np.array(extra.values)[cells].tolist()) for extra in output.extras]
            parts.append(self._rows_of(output, labels, [*paths, *extras]))
        writer_for(labels.source).write(parts, labels.owners.clip(0), folder)

    def _rows_of(self, output: Output, labels: LabelTable, extras: Sequence[Extra]) -> Output:
        chosen = output.select(slice(None))[labels.owners] & (labels.owners >= 0)
        stem = labels.source.paths[0].name.removesuffix(labels.source.suffix)
        name = f"{output.name}{'/' if self.in_folders else '_'}{stem}"
        return Output(name, int(chosen.sum()), chosen.__getitem__, extras)

    def _paths_change(self, labels: LabelTable) -> bool:
        """Say whether pooling parts has made the table's names of the files untrue."""
        mains = [sample.files[0] for sample in self.folder.samples if sample.files and sample.files[0].part]
        if not mains or not self.in_folders or NEW_PATH in self.folder.names:
            return False
        has_folders = any("/" in str(name) or "\\" in str(name) for name in labels.naming.arrow.to_pylist())
        return has_folders or any(main.as_named != main.name.path for main in mains)
