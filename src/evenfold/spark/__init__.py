"""The same split on Spark. Spark counts and applies; the driver decides, with the code that decides locally."""

from contextlib import nullcontext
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
    from evenfold.spark import by_time
    from evenfold.spark.result import SparkSplit
    from evenfold.spark.rows import SparkRows
    from evenfold.spark.table import SparkTable

    table = SparkTable(frame, options)
    if options.time is not None:
        return SparkSplit(frame, *by_time.assign(table, options))
    with lock_turn(options.lock) if options.lock else nullcontext() as turn:
        rows = SparkRows(table, options, turn)
        summary = split_rows(rows)
    return SparkSplit(frame, rows.frame, summary)
