"""Train, validation and test splits that are stratified, grouped and stable at once."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evenfold.errors import SplitError
from evenfold.version import __version__

if TYPE_CHECKING:
    from evenfold.adopting import adopt_files
    from evenfold.advice import Suggestion, suggest
    from evenfold.api import adopt, split
    from evenfold.checking import check
    from evenfold.evaluation import Comparison, Evaluation, compare, evaluate, score
    from evenfold.files import FileSplit, split_file
    from evenfold.lock.show import show_lock
    from evenfold.report.result import Report
    from evenfold.result import Split

__all__ = [
    "Comparison",
    "Evaluation",
    "FileSplit",
    "Report",
    "Split",
    "SplitError",
    "Suggestion",
    "__version__",
    "adopt",
    "adopt_files",
    "check",
    "compare",
    "evaluate",
    "score",
    "show_lock",
    "split",
    "split_file",
    "suggest",
]

_HOMES = {
    "adopting": ("adopt_files",),
    "advice": ("Suggestion", "suggest"),
    "api": ("adopt", "split"),
    "checking": ("check",),
    "evaluation": ("Comparison", "Evaluation", "compare", "evaluate", "score"),
    "files": ("FileSplit", "split_file"),
    "lock.show": ("show_lock",),
    "report.result": ("Report",),
    "result": ("Split",),
}


def __getattr__(name: str) -> Any:
    """Import each feature on first use."""
    if name == "model_selection":
        return import_module("evenfold.model_selection")
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = value = getattr(import_module(f"evenfold.{module}"), name)
            return value
    raise AttributeError(f"module 'evenfold' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
