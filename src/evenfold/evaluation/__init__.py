"""Scores with error bars that hold, from cross-validation or from predictions."""

from evenfold.evaluation.comparison import Comparison, compare
from evenfold.evaluation.predictions import score
from evenfold.evaluation.result import Evaluation
from evenfold.evaluation.run import evaluate

__all__ = ["Comparison", "Evaluation", "compare", "evaluate", "score"]
