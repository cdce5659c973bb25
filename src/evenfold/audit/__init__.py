"""What crosses between the parts of a split, and what differs between them, as plain data."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name not in ("check", "Report"):
        raise AttributeError(name)
    return getattr(import_module("evenfold.checking"), name)
