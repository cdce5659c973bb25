"""The same split on Spark. Spark counts and applies; the driver decides, with the code that decides locally."""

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


def split_on_spark(frame: Any, options: Options) -> Split:
    from evenfold.spark import by_balance, by_hash, by_time
    from evenfold.spark.result import SparkSplit
    from evenfold.spark.table import SparkTable

    table = SparkTable(frame, options)
    scheme = by_time if options.time is not None else by_hash if options.stable else by_balance
    return SparkSplit(frame, *scheme.assign(table, options))
