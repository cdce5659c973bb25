"""The front door for files: read, assign, and write the parts or the assignments."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenfold.asked import SizeLike
from evenfold.disk import os_errors_refused
from evenfold.errors import SplitError, option
from evenfold.file_run import FileRun, FileSplit
from evenfold.options import TOLERANCE, ColumnsLike, check_options
from evenfold.output.staging import LOCK, OutputFolder
from evenfold.tables.files.source import Progress, Reading, Source, no_progress
from evenfold.tables.opening import PathLike, open_source, stem_of

__all__ = ["FileSplit", "split_file"]

_ABOUT_THE_RUN = ("path", "out", "assignments", "force", "report", "progress")


def split_file(
    path: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    test: SizeLike | None = None,
    val: SizeLike | None = None,
    train: SizeLike | None = None,
    parts: Mapping[str, SizeLike] | None = None,
    folds: int | ColumnsLike | None = None,
    repeats: int = 1,
    pin: Mapping[str, Mapping[str, object]] | None = None,
    stratify: ColumnsLike | None = None,
    bins: int | Sequence[float] | str | None = None,
    tag_separator: str | None = None,
    key: ColumnsLike | None = None,
    group: ColumnsLike | None = None,
    link: ColumnsLike | None = None,
    duplicates: str | None = None,
    exact: bool = False,
    similar: ColumnsLike | None = None,
    threshold: float | None = None,
    pairs: object = None,
    place: ColumnsLike | None = None,
    block: float | str | None = None,
    buffer: float | str | None = None,
    tolerance: float = TOLERANCE,
    stable: bool = False,
    hash: str | None = None,
    lock: str | os.PathLike[str] | None = None,
    frozen: bool = False,
    on_conflict: str | None = None,
    time: ColumnsLike | None = None,
    time_format: str | None = None,
    until: ColumnsLike | None = None,
    gap: SizeLike | None = None,
    window: SizeLike | None = None,
    horizon: SizeLike | None = None,
    step: SizeLike | None = None,
    forward: bool = True,
    per: ColumnsLike | None = None,
    group_share: float | str | None = None,
    seed: int = 0,
    format: str | None = None,
    aligned: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    title_lines: int | None = None,
    quotes: bool | None = None,
    sheet: str | None = None,
    group_pattern: str | None = None,
    labels: str | None = None,
    resplit: bool | None = None,
    files: str | None = None,
    column: str | None = None,
    assignments: PathLike | None = None,
    force: bool = False,
    report: PathLike | None = None,
    progress: Progress = no_progress,
) -> FileSplit:
    """Split files or a folder into `out`, as `evenfold split` does.

    The arguments from `test` to `seed` are those of `evenfold.split`. With `key` or `group`, and no `lock`, `stable` or
    `time`, a lock is kept with the output. How the input is written is detected unless you say.

    Args:
        path: A file, several files or a pattern that make one table, or a folder.
        out: The output folder; by default `<input stem>_split`.
        format: The input's format, whatever its extension.
        aligned: The inputs are sides of one table, line for line.
        separator: What lies between two cells.
        encoding: How text is encoded, such as "cp1252".
        header: Whether the first record names the columns.
        title_lines: The number of lines above the header.
        quotes: False makes a quote a plain character.
        sheet: The sheet of a workbook.
        group_pattern: For a folder, a regular expression that takes the group from each path.
        labels: For a folder, a table that names its files.
        resplit: For a folder that is in parts already, pool them and split anew.
        files: For a folder: "copy", "hardlink", "symlink" or "list".
        column: Write one file, `data.EXT`, with the part in a column of this name.
        assignments: Write no parts, but only each row's key, part and fold, to this CSV or Parquet file.
        force: Replace another split's output, and start its lock over.
        report: Also audit the split, and write the report to this HTML file.
        progress: Called now and then with a stage and the share of it that is done.

    Raises:
        SplitError: If the request cannot be met. It says why, and nothing is written.

    >>> import pathlib, tempfile
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> _ = (folder / "rows.csv").write_text("id,x\\n" + "".join(f"{n},{n * n}\\n" for n in range(10)))
    >>> split_file(folder / "rows.csv", folder / "parts", key="id").sizes
    {'train': 8, 'test': 2}
    """
    given = {name: value for name, value in locals().items() if name not in _ABOUT_THE_RUN}
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    reading = Reading.taken_from(given)
    if not paths:
        raise SplitError("no input was given", "name a file or a folder")
    if assignments is not None and out is not None:
        raise SplitError(
            f"{option('assignments')} writes no parts, so it cannot go with {option('out')}",
            f"leave out one of them; to follow that folder's split, give {option('lock', str(Path(out) / LOCK))}",
        )
    with os_errors_refused(), ExitStack() as stack:
        target = Path(assignments or out or _default_folder(Path(paths[0])))
        source = open_source(paths, reading, progress, skip=None if assignments else target)
        given = source.complete(given)
        del given["column"]
        own_lock = target.with_suffix(".lock") if assignments else target / LOCK
        is_own = _locks_unasked(given)
        options = check_options(**{**given, "lock": own_lock} if is_own else given)
        if is_own and force and frozen:
            raise SplitError(
                f"{option('frozen')} keeps the lock that {option('force')} gives up", "leave out one of them"
            )

        def reopen(encoding: str) -> Source:
            return open_source(source.paths, replace(reading, encoding=encoding), progress)

        run = FileRun(source, options, column, force, None if report is None else Path(report), reopen)
        if assignments is None:
            run.folder = stack.enter_context(OutputFolder(target).opened())
        if options.lock:
            from evenfold.lock.turn import lock_turn

            run.turn = stack.enter_context(lock_turn(options.lock, start_over=is_own and force, in_output=is_own))
        return run.write_parts() if assignments is None else run.write_assignments(target)


def _locks_unasked(given: Mapping[str, Any]) -> bool:
    has_ids = given["key"] is not None or given["group"] is not None
    return has_ids and given["time"] is None and not (given["lock"] or given["stable"] or given["hash"])


def _default_folder(path: Path) -> str:
    """Name the output after the input. A data set's `data.yaml` stands for the folder that it is in."""
    stem = stem_of(path.parent if path.suffix.lower() in (".yaml", ".yml") else path)
    return f"{'data' if set(stem) & set('*?') else stem}_split"
