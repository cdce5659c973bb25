"""The parts of a split, written again without some of their rows."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, option
from evenfold.output.plan import Output
from evenfold.output.writers import writer_for
from evenfold.tables.files.source import Source
from evenfold.tables.table import Table


def check_cleanable(folder: Path, tables: Mapping[str, Table]) -> None:
    """Refuse, before any work, what `write_without` cannot do."""
    if not all(isinstance(table, Source) for table in tables.values()):
        raise SplitError(
            f"{option('clean')} can only copy tables that are in files",
            f'drop the rows at report.leaking("train") in Python, or split a folder anew with {option("resplit")}',
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SplitError(f"`{folder}` exists already", f"give {option('clean')} a new or empty folder")


def write_without(folder: Path, tables: Mapping[str, Table], dropped: Mapping[str, IntArray]) -> None:
    """Write each table in its own format, less its `dropped` rows. Nothing appears until all is written."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".evenfold-") as stage:
        (draft := Path(stage, "clean")).mkdir()
        for name, source in tables.items():
            assert isinstance(source, Source)
            kept = np.ones(source.read([])[0], bool)
            kept[dropped.get(name, [])] = False
            if not kept.any():
                raise SplitError(f"every {source.noun} of {name} leaks, so none would be left", "split the data again")
            writer, outputs = (
                writer_for(source),
                [Output(re.sub(r"[^\w-]", "_", name), int(kept.sum()), kept.__getitem__)],
            )
            for parent in {(draft / file).parent for file in writer.file_names(outputs)}:
                parent.mkdir(parents=True, exist_ok=True)
            writer.write(outputs, np.zeros(len(kept), np.int8), draft)
            source.check_unchanged()
        folder.mkdir(exist_ok=True)
        for entry in draft.iterdir():
            entry.replace(folder / entry.name)
