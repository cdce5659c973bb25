"""The front door for files: read, assign, stage, and swap the output in."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from evenfold.disk import guarded, os_errors_refused
from evenfold.errors import SplitError, option
from evenfold.options import Options, check_options
from evenfold.output.plan import Output, plan_outputs
from evenfold.output.staging import FORMAT, LOCK, OutputFolder
from evenfold.output.writers import writer_for
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.choose import assign
from evenfold.tables.files.source import Progress, Reading, Source, no_progress
from evenfold.tables.files.walk import MANIFEST
from evenfold.tables.opening import PathLike, open_source, stem_of
from evenfold.tables.roles import ROLES, gather
from evenfold.version import __version__

_SAME_RUN = ("input", "options", "assignment")


@dataclass(frozen=True, repr=False)
class FileSplit:
    """A split on disk. It prints as the balance table."""

    out: Path
    manifest: dict[str, Any]  # What split.json holds.
    changed: bool  # False if the same output was there already.
    assignment: Assignment

    @property
    def sizes(self) -> dict[str, int]:
        return self.manifest["sizes"]

    @property
    def notes(self) -> list[str]:
        return self.manifest["notes"]

    def __repr__(self) -> str:
        from evenfold.schemes.text import summary_text

        return summary_text(self.assignment.summary, self.notes)


def split_file(
    path: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    column: str | None = None,
    force: bool = False,
    report: PathLike | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> FileSplit:
    """Split files or a folder into `out`, as `evenfold split` does.

    Args:
        path: A file, several files or a pattern that make one table, or a folder.
        out: The output folder; by default `<input stem>_split`.
        column: Write one file, `data.EXT`, with the part in a column of this name.
        force: Replace another split's output, and start the folder's lock over.
        report: Also audit the split, and write the report to this HTML file.
        progress: Called now and then with a stage and the share of it that is done.
        **options: Those of `evenfold.split`, and the flags of docs/files.md, such as `separator` or `header`.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    reading = Reading.taken_from(options)
    if not paths:
        raise SplitError("no input was given", "name a file or a folder")
    with os_errors_refused():
        stem = stem_of(Path(paths[0]))
        folder = OutputFolder(Path(f"{'data' if set(stem) & set('*?') else stem}_split" if out is None else out))
        source = open_source(paths, reading, progress, skip=folder.path)
        options = source.complete({**options, "column": column})
        del options["column"]
        has_ids = any(options.get(role) is not None for role in ("key", "group"))
        own_lock = has_ids and not any(options.get(name) for name in ("lock", "stable", "hash", "time"))
        with ExitStack() as stack:
            checked = check_options(**options)
            if report is not None:
                from evenfold.report.page import check_report_path

                check_report_path(Path(report), source.paths)
            stack.enter_context(folder.opened())
            restart = force and not checked.lock and (folder.path / LOCK).exists()
            if own_lock:
                checked = check_options(**{**options, "lock": folder.stage / LOCK if restart else folder.path / LOCK})
            if checked.lock:
                stack.enter_context(guarded(folder.path / LOCK if own_lock else checked.lock))
            return _Run(source, folder, checked, column, force, own_lock, restart).run(report)


@dataclass(frozen=True)
class _Run:
    source: Source
    folder: OutputFolder
    options: Options
    column: str | None
    force: bool
    own_lock: bool  # The lock is the output folder's, and was not asked for by name.
    restart: bool  # The output folder's lock is being given up.

    def run(self, report: PathLike | None) -> FileSplit:
        with ThreadPoolExecutor(1) as pool:
            fingerprint = pool.submit(self.source.fingerprint)
            inputs = gather(self.source, self.options)
            assignment = assign(inputs, self.options)
            manifest = self._manifest(assignment, fingerprint.result())
        page = None
        if report is not None:
            from evenfold.audit.splits import audit_split

            page = audit_split(self.source, assignment, inputs)
        del inputs
        outputs = plan_outputs(assignment, self.column, self.source)
        earlier = self.folder.earlier
        same = earlier is not None and all(earlier.get(name) == manifest[name] for name in _SAME_RUN)
        state = self.folder.state()
        changed = not (same and state == "whole" and assignment.lock is None and not self.restart)
        if changed:
            under_lock = assignment.summary.lock is not None and assignment.summary.lock.new < len(assignment.cells)
            if earlier and not (self.force or (same and state != "edited") or (under_lock and "lock" in earlier)):
                raise SplitError(
                    f"`{self.folder.path}` holds " + ("parts that were edited" if same else "another split"),
                    f"choose another {option('out')}, or replace it with {option('force')}",
                )
            self._write(assignment, outputs, manifest)
        if page is not None and report is not None:
            page.to_html(report)
        return FileSplit(self.folder.path, manifest if changed or earlier is None else earlier, changed, assignment)

    def _manifest(self, assignment: Assignment, fingerprint: str) -> dict[str, Any]:
        chosen = {
            **self.options.to_dict(),
            **self.source.reading.given(),
            **({"column": self.column} if self.column else {}),
        }
        for role in (role for role in ROLES if isinstance(chosen.get(role), str)):
            chosen[role] = [chosen[role]]
        if self.own_lock:
            chosen["lock"] = LOCK
        summary = assignment.summary.to_dict()
        if self.restart:
            summary["notes"].append(
                f"{option('force')} started over: the earlier lock is gone, and rows may have moved."
            )
        return {
            "format": FORMAT,
            "evenfold": __version__,
            "input": {
                "names": [path.name for path in self.source.paths],
                "rows": len(assignment.cells),
                "fingerprint": fingerprint,
            },
            "options": json.loads(json.dumps(chosen, default=lambda values: "(values)")),
            "assignment": xxhash.xxh3_64_hexdigest(assignment.cells.astype("<i2").data),
            **summary,
        }

    def _write(self, assignment: Assignment, outputs: Sequence[Output], manifest: dict[str, Any]) -> None:
        writer = writer_for(self.source)
        names = writer.file_names(outputs)
        self.folder.check_room(names, self.source.paths, self.force)
        if (lock := self.options.lock) and lock.resolve() in {
            (self.folder.path / name).resolve() for name in (*names[:200], MANIFEST)
        }:
            raise SplitError(f"the lock `{lock}` has the name of an output file", f"call it {LOCK}")
        counts = writer.write(outputs, assignment.cells, self.folder.prepare(names))
        self.source.check_unchanged()
        if counts != [output.rows for output in outputs]:
            raise SplitError("the records written do not add up to those read", "nothing was changed; run again")
        manifest["notes"] += self.source.notes.values()
        with self.folder.committing(manifest, names):
            if assignment.lock and self.options.lock:
                assignment.lock.save(self.folder.path / LOCK if self.own_lock else self.options.lock)
            elif self.restart:
                (self.folder.path / LOCK).unlink()
