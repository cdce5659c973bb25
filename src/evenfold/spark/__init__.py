"""The same split on Spark. Spark counts and applies; the driver decides, with the code that decides locally."""

from contextlib import nullcontext
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from evenfold.errors import SplitError
from evenfold.options import Options
from evenfold.result import Split


class _NoSpark(SplitError, ImportError):
    pass


if find_spec("pyspark") is None:
    raise _NoSpark(
        "Spark frames need the extra evenfold[spark], and Java 17", 'in a clone, run: pip install ".[spark]"'
    )


def split_on_spark(frame: Any, options: Options) -> Split[Any]:
    from evenfold.lock.turn import lock_turn
    from evenfold.schemes.choose import split_rows
    from evenfold.spark.by_time import split_by_time
    from evenfold.spark.folds import folds_of_cells, measure_folds
    from evenfold.spark.result import SparkSplit
    from evenfold.spark.rows import SparkRows
    from evenfold.spark.table import SparkTable

    table = SparkTable(frame, options)
    if options.time is not None:
        return split_by_time(table)
    with lock_turn(options.lock) if options.lock else nullcontext() as turn:
        rows = SparkRows(table, turn)
        summary = split_rows(rows)
    folds = folds_of_cells(rows.frame, summary.layout, rows.ties_cross_folds)
    if rows.ties_cross_folds:
        summary = replace(summary, measure_folds=lambda: measure_folds(folds))
    return SparkSplit(frame, rows.frame, summary, folds, numbers_suffice=not rows.ties_cross_folds)
