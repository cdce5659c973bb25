"""One run's turn at a lock. Every door opens, guards and saves a lock through `lock_turn`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from evenfold.disk import guarded, keep_copy, os_errors_refused, spare_name
from evenfold.lock import store
from evenfold.lock.store import Header, Lock


@dataclass
class Turn:
    """A lock that no other run can touch. A door may fill in what it knows before the split begins."""

    path: Path
    start_over: bool = False  # Ignore the file, and keep it under another name.
    in_output: bool = False  # The lock is an output folder's own, and was not asked for by name.
    encoding: str | None = None  # What the input was decoded from, if that is not plain from its bytes.
    _pending: tuple[Header, Iterable[pa.Table]] | None = field(default=None, repr=False)

    @cached_property
    def header(self) -> Header | None:
        """The header as this turn found it, or None if there is no lock yet."""
        if self.start_over or not self.path.exists():
            return None
        with store.opened(self.path) as (header, _):
            return header

    @cached_property
    def lock(self) -> Lock | None:
        """The whole lock as this turn found it."""
        return None if self.header is None else Lock.load(self.path)

    @cached_property
    def backup(self) -> Path | None:
        """Where the lock that is being given up will be kept."""
        return spare_name(self.path) if self.start_over and self.path.exists() else None

    @property
    def changed(self) -> bool:
        return self._pending is not None

    def learn(self, lock: Lock) -> None:
        """Go on from a fuller account of the same lock."""
        self.header, self.lock = lock.header, lock

    def propose(self, header: Header, tables: Iterable[pa.Table]) -> None:
        """Set what `save` will write."""
        self._pending = header, tables

    def save(self) -> None:
        """Write what was proposed, if anything, in one step."""
        pending, self._pending = self._pending, None
        if pending is not None:
            if self.backup is not None:
                keep_copy(self.path, self.backup)
            store.write(self.path, *pending)


@contextmanager
def lock_turn(path: Path, *, start_over: bool = False, in_output: bool = False) -> Iterator[Turn]:
    """Wait for the lock, and save it at the end unless the body fails."""
    # Nobody can write in a read-only folder, as in CI, so a lock there needs no guard.
    is_read_only = path.exists() and not os.access(path.resolve().parent, os.W_OK)
    with os_errors_refused() if is_read_only else guarded(path):
        turn = Turn(path, start_over, in_output)
        yield turn
        turn.save()
