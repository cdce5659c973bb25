"""One split of files: assign the rows, decide whether what is on disk may be replaced, and replace it."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from evenfold.disk import checksum, spare_name
from evenfold.errors import SplitError, listed, option, printable
from evenfold.options import Options
from evenfold.output.plan import plan_outputs
from evenfold.output.staging import FORMAT, LOCK, Manifest, OutputFolder
from evenfold.output.writers import writer_for
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.choose import assign
from evenfold.tables.files.source import Source
from evenfold.tables.files.walk import MANIFEST
from evenfold.tables.roles import ROLES, Inputs, gather
from evenfold.version import __version__

if TYPE_CHECKING:
    from evenfold.adopting import EarlierSplit
    from evenfold.lock.turn import Turn
    from evenfold.report.result import Report

_SAME_RUN = ("input", "options", "assignment")
_SAME_HASHES = ("stable", "key", "group", "exact", "seed", "sizes", "folds", "group_pattern")
_NOT_RECORDED = ("frozen", "on_conflict")  # They say what a run may do, and not what the split is.
# Reading a large folder back would double the time of copying it, so its edits are known by size alone.
_MOST_SUMMED_FILES, _MOST_SUMMED_BYTES = 1000, 1 << 28


@dataclass(frozen=True, repr=False)
class FileSplit:
    """A split on disk. It prints as the balance table.

    Attributes:
        out: The folder of parts, or the file of assignments.
        manifest: What `split.json` holds.
        notes: What you should know about this split.
        changed: False if the same output was there already.
        report: The audit, if one was asked for.

    >>> from evenfold import split_file
    >>> _ = Path("ten.csv").write_text("id\\n" + "\\n".join("0123456789"))
    >>> result = split_file("ten.csv", test=2)
    >>> result.sizes, result.out.name
    ({'train': 8, 'test': 2}, 'ten_split')
    """

    out: Path
    manifest: Manifest
    notes: list[str]
    changed: bool
    assignment: Assignment
    report: "Report | None" = None

    @property
    def sizes(self) -> dict[str, int]:
        """The number of rows in each part."""
        return self.manifest["sizes"]

    def __repr__(self) -> str:
        from evenfold.schemes.text import summary_text

        table = summary_text(self.assignment.summary, self.notes)
        return table if self.report is None else f"{table}\n\nreport: {printable(self.report.verdict)}"


@dataclass
class FileRun:
    """The door opens `folder` and `turn`, where the run has them, before it calls a `write_` method."""

    source: Source
    options: Options
    column: str | None
    force: bool
    report_path: Path | None
    reopen: Callable[[str], Source]  # Given an encoding.
    folder: OutputFolder | None = None
    turn: "Turn | None" = None

    def __post_init__(self) -> None:
        if self.report_path is not None:
            from evenfold.report.page import check_report_path

            check_report_path(self.report_path, self.source.paths)

    def write_parts(self) -> FileSplit:
        folder = self.folder
        assert folder is not None
        inputs, assignment, manifest = self._assign()
        report = self._audit(assignment, inputs)
        del inputs  # Its columns may be large, and writing needs none.
        earlier, (edited, is_whole) = folder.earlier, folder.survey()
        is_same = earlier is not None and all(earlier.get(name) == manifest[name] for name in _SAME_RUN)
        if not self.force and edited:
            raise SplitError(
                f"`{folder.path}` holds parts that were edited: {listed(edited)}",
                f"move those away and run again, which writes them anew, or choose another {option('out')}",
            )
        if not self.force and not is_same:
            self._check_replaceable(manifest)
        changed = bool(edited or not is_whole or not is_same or self._old_lock or (self.turn and self.turn.changed))
        if changed:
            self._write(folder, assignment, manifest)
        stored = manifest if changed or earlier is None else earlier
        return self._finish(FileSplit(folder.path, stored, self._notes(assignment), changed, assignment, report))

    def write_assignments(self, path: Path) -> FileSplit:
        from evenfold.output.assignments import assignments_table, check_assignments_path, write_assignments

        check_assignments_path(path, self.source.paths)
        self._check_lock_apart([path])
        inputs, assignment, manifest = self._assign()
        table, report = assignments_table(assignment, inputs, self.column), self._audit(assignment, inputs)
        self.source.check_unchanged()
        is_locked = self.turn is not None and self.turn.header is not None
        changed = write_assignments(path, table, self.force, is_locked or bool(self.options.stable), self._save_lock)
        manifest["notes"] = self._notes(assignment)
        return self._finish(FileSplit(path, manifest, manifest["notes"], changed, assignment, report))

    @cached_property
    def _earlier(self) -> "EarlierSplit | None":
        if self.folder is None or self.folder.earlier is None:
            return None
        from evenfold.adopting import EarlierSplit

        return EarlierSplit(self.folder.path, self.folder.earlier)

    @property
    def _old_lock(self) -> Path | None:
        """The output folder's own lock, if `force` gives it up for a split that has none."""
        if self.folder is None or self.turn is not None or not self.force:
            return None
        return self.folder.path / LOCK if (self.folder.path / LOCK).exists() else None

    def _assign(self) -> tuple[Inputs, Assignment, Manifest]:
        with ThreadPoolExecutor(1) as pool, self._changes_refused():
            fingerprint = pool.submit(self.source.fingerprint)
            inputs = self._gather()
            if self.turn and self._earlier:
                self._earlier.complete_lock(self.turn)
            assignment = assign(inputs, self.options, self.turn)
            return inputs, assignment, self._manifest(assignment, fingerprint.result())

    @contextmanager
    def _changes_refused(self) -> Iterator[None]:
        """The input is read more than once, so one that changes meanwhile can cause any fault. Name the true cause."""
        try:
            yield
        except Exception:
            self.source.check_unchanged()
            raise

    def _gather(self) -> Inputs:
        """Read the columns. Where ids must last, they are decoded as the user or the lock says, never by a guess."""
        if self.turn is None and not self.options.stable:
            return gather(self.source, self.options)
        from evenfold.lock.encoding import check_no_guess, given_encoding

        # A guess may be needed from the header on, or only once the ids have been read.
        inputs = self._gather_as_remembered() or gather(self.source, self.options)
        inputs = self._gather_as_remembered() or inputs
        check_no_guess(inputs)
        if self.turn:
            self.turn.encoding = given_encoding(inputs)
        return inputs

    def _gather_as_remembered(self) -> Inputs | None:
        """If the input needs a guess, and the lock remembers an encoding in which its ids can be read, use that."""
        from evenfold.lock.encoding import has_unread_ids

        remembered = self.turn and self.turn.header and self.turn.header.encoding
        if not remembered or not self.source.encoding_guessed:
            return None
        source = self.reopen(remembered)
        if has_unread_ids(inputs := gather(source, self.options)):
            return None
        self.source = source
        return inputs

    def _manifest(self, assignment: Assignment, fingerprint: str) -> Manifest:
        chosen = {**self.options.to_dict(), **self.source.reading.given()}
        if assignment.block is not None:
            chosen["block"] = assignment.block
        chosen = {name: value for name, value in chosen.items() if name not in _NOT_RECORDED}
        chosen |= {role: [chosen[role]] for role in ROLES if isinstance(chosen.get(role), str)}
        if self.column:
            chosen["column"] = self.column
        if self.turn and self.turn.in_output:
            chosen["lock"] = self.turn.path.name
        if "pin" in chosen:  # As text, which is how the command line gives them.
            chosen["pin"] = json.loads(json.dumps(chosen["pin"], default=str))
        names = [path.name for path in self.source.paths]
        return {
            "format": FORMAT,
            "evenfold": __version__,
            "input": {"names": names, "rows": len(assignment.cells), "fingerprint": fingerprint},
            "options": json.loads(json.dumps(chosen, default=lambda values: "(values)")),
            "reading": self.source.detected().given(),
            "assignment": xxhash.xxh3_64_hexdigest(assignment.cells.astype("<i2").data),
            **assignment.summary.to_dict(),
        }

    def _notes(self, assignment: Assignment) -> list[str]:
        return [*assignment.summary.notes, *self.source.notes.values()]

    def _audit(self, assignment: Assignment, inputs: Inputs) -> "Report | None":
        if self.report_path is None:
            return None
        from evenfold.report.result import report_split

        return report_split(inputs, assignment)

    def _check_replaceable(self, manifest: Manifest) -> None:
        """Refuse to replace an earlier split, unless this one keeps its rows in place."""
        earlier, turn = self._earlier, self.turn
        if earlier is None or (self.options.stable and self._grows(earlier, manifest)):
            return
        if turn and turn.header:
            return earlier.check_continued_by(turn.path, turn.in_output)
        if turn and earlier.manifest["options"].get("lock") == manifest["options"]["lock"]:
            raise SplitError(
                f"`{earlier.folder}` holds another split, and its lock `{turn.path}` is missing",
                f"restore the lock, or {earlier.remake(turn.path)}, or start over with {option('force')}",
            )
        raise SplitError(
            f"`{earlier.folder}` holds another split",
            f"choose another {option('out')}, or replace it with {option('force')}",
        )

    def _grows(self, earlier: "EarlierSplit", manifest: Manifest) -> bool:
        """Say whether this stable split is the earlier one again, of a later state of the same table."""
        then, now = earlier.manifest["options"], manifest["options"]
        if any(then.get(name) != now.get(name) for name in _SAME_HASHES):
            return False
        if not (columns := set(earlier.columns)):
            return earlier.manifest["input"].get("names") == manifest["input"]["names"]
        names = set(map(str, self.source.all_names()))
        return 2 * len(columns & names) > min(len(columns), len(names))

    def _write(self, folder: OutputFolder, assignment: Assignment, manifest: Manifest) -> None:
        writer, outputs = writer_for(self.source), plan_outputs(assignment, self.column, self.source)
        names = writer.file_names(outputs)
        folder.check_room(names, self.source.paths, self.force)
        self._check_lock_apart([folder.path / top for top in {name.partition("/")[0] for name in (*names, MANIFEST)}])
        with self._changes_refused():
            counts = writer.write(outputs, assignment.cells, folder.prepare(names))
        self.source.check_unchanged()
        if counts != [output.rows for output in outputs]:
            raise SplitError("the records written do not add up to those read", "nothing was changed; run again")
        if old_lock := self._old_lock:
            kept = spare_name(old_lock)
            self.source.notes["lock"] = f"{option('force')} started over with no lock. The old one is `{kept.name}`."
        manifest["notes"] = self._notes(assignment)

        def settle_lock() -> None:
            self._save_lock()
            if self.turn:
                manifest["lock_checksum"] = checksum(self.turn.path)
            elif old_lock:
                old_lock.replace(kept)

        folder.commit(manifest, names, self._sums_output(names), settle_lock)

    def _check_lock_apart(self, outputs: list[Path]) -> None:
        if self.turn and any(self.turn.path.resolve().is_relative_to(path.resolve()) for path in outputs):
            raise SplitError(
                f"the lock `{self.turn.path}` has the name of an output, or lies in one",
                f"keep it beside the output, as {LOCK}",
            )

    def _sums_output(self, names: list[str]) -> bool:
        if self.source.format != "folder":
            return True
        is_small = (
            len(names) <= _MOST_SUMMED_FILES and sum(size for size, *_ in self.source.stamps) <= _MOST_SUMMED_BYTES
        )
        return is_small and self.source.reading.files not in ("hardlink", "symlink")

    def _save_lock(self) -> None:
        if self.turn:
            self.turn.save()

    def _finish(self, result: FileSplit) -> FileSplit:
        if result.report is not None and self.report_path is not None:
            result.report.to_html(self.report_path)
        return result
