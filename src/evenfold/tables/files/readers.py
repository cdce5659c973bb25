"""The reader for some table files."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from evenfold.errors import SplitError
from evenfold.tables.files.formats import FORMATS, format_of, suffix_of
from evenfold.tables.files.shards import refuse_logged_tables
from evenfold.tables.files.source import Progress, Reading, Source, no_progress


def open_table(
    paths: Sequence[Path], reading: Reading, progress: Progress = no_progress, root: Path | None = None
) -> Source:
    """Open files as one table. `root` is the folder that was given for them, if one was."""
    require_files(paths)
    formats = [format_of(path, reading.format) for path in paths]
    if odd := [path for path, name in zip(paths, formats, strict=True) if name != formats[0]]:
        raise SplitError(f"`{odd[0]}` and `{paths[0]}` are in different formats", "convert one of them")
    if formats[0] != "parquet":
        return reader_of(formats[0])(paths, suffix_of(paths[0]), reading, progress)
    refuse_logged_tables(paths)
    return reader_of("parquet")(paths, ".parquet" if root else suffix_of(paths[0]), reading, progress, root)


def reader_of(name: str) -> Any:
    """Return the class that reads a format. Its module is loaded only now."""
    return getattr(import_module(f"evenfold.tables.files.{FORMATS[name].module}"), FORMATS[name].reader)


def require_files(paths: Sequence[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise SplitError(f"there is no file `{path}`", "check the path")
        if not path.is_file():
            raise SplitError(f"`{path}` is not a plain file", "give files, or one folder; a pipe cannot be read twice")
