"""A progress bar that only appears on long work, and only where someone is watching."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 0.5  # Seconds. A bar on shorter work would only flicker.

_open_bar: ContextVar["Bar | None"] = ContextVar("open_bar", default=None)


class Bar:
    """Call it with what is being done, and the share of that which is done."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._display: Progress | None = None

    def __call__(self, stage: str, done: float) -> None:
        if self._watched and self._display is None and time.monotonic() - self._started > _PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            self._display = Progress(console=Console(stderr=True), transient=True)
            self._display.add_task(stage, total=1)
            self._display.start()
        if self._display:
            # Rich takes a full bar for finished, but another stage may follow.
            self._display.update(self._display.task_ids[0], description=stage, completed=min(done, 0.999))

    def __enter__(self) -> Self:
        self._token = _open_bar.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        _open_bar.reset(self._token)
        if self._display:
            self._display.stop()


@contextmanager
def stage(name: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. It moves the bar that is open, or else one of its own."""
    if (bar := _open_bar.get()) is not None:
        yield lambda done: bar(name, done)
    else:
        with Bar() as own:
            yield lambda done: own(name, done)
