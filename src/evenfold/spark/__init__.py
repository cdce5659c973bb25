"""The same split on Spark. Spark counts and applies; the driver decides, with the code that decides locally."""

from typing import Any

from evenfold.errors import SplitError
from evenfold.options import Options
from evenfold.result import Split

try:
    import pyspark  # noqa: F401
except ImportError as error:
    raise SplitError(
        "Spark frames need PySpark, and Java 17",
        'in a clone of evenfold, run: pip install ".[spark]" (the extra evenfold[spark])',
    ) from error


def split_on_spark(frame: Any, options: Options) -> Split:
    from evenfold.spark import by_balance, by_hash, by_time
    from evenfold.spark.result import SparkSplit
    from evenfold.spark.table import SparkTable

    table = SparkTable(frame, options)
    scheme = by_time if options.time is not None else by_hash if options.stable else by_balance
    return SparkSplit(frame, *scheme.assign(table, options))
