"""A progress bar that only appears on long work, and only where someone is watching."""

import sys
import time
from typing import Any, Self

_PATIENCE = 0.5  # Seconds.


class Bar:
    """Call it with what is being done, and the share of that which is done."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._display: Any = None

    def __call__(self, stage: str, done: float) -> None:
        if self._watched and self._display is None and time.monotonic() - self._started > _PATIENCE:
            from rich.console import Console
            from rich.progress import Progress

            self._display = Progress(console=Console(stderr=True), transient=True)
            self._display.add_task(stage, total=1)
            self._display.start()
        if self._display:
            self._display.update(0, description=stage, completed=min(done, 0.999))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._display:
            self._display.stop()
