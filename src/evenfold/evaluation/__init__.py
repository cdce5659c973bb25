"""Cross-validation with honest error bars."""

from evenfold.evaluation.comparison import Comparison, compare
from evenfold.evaluation.result import Evaluation
from evenfold.evaluation.run import evaluate

__all__ = ["Comparison", "Evaluation", "compare", "evaluate"]
