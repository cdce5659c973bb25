"""Which split suits this table? It finds what ties rows together, and measures how much that matters."""

from evenfold.advice.result import Suggestion
from evenfold.advice.run import suggest

__all__ = ["Suggestion", "suggest"]
