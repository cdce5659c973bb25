"""What a scheme by time decides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.spark.expressions import UNTIL
from evenfold.spark.folds import Fold


@dataclass(frozen=True)
class Timed:
    frame: DataFrame  # With the name of each row's part in the column PART.
    parts: Sequence[str]  # The latest first.
    folds: Sequence[Fold] = ()
    notes: Callable[[DataFrame], list[str]] = lambda placed: []  # Given the frame with its cells.


def label_ends(frame: DataFrame) -> Column | None:
    """Return when each row's label is known, if `until` was given."""
    return F.col(UNTIL) if UNTIL in frame.columns else None
