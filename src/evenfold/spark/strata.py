"""The columns to balance, read from their distinct values by the rules that apply locally."""

from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.core.units import Labels
from evenfold.errors import SplitError
from evenfold.options import Bins
from evenfold.spark.expressions import STRATUM, counts_table, look_up, named, with_count_below
from evenfold.spark.values import Ordered, distinct_texts, distinct_values, with_translation
from evenfold.values.classes import sort_classes
from evenfold.values.numbers import MANY_VALUES, Spread
from evenfold.values.strata import Strata, check_bins_used, flags_name, scale_for, strata_of

_NO_ROWS = np.empty(0, np.intp)


def with_strata(
    frame: DataFrame, source: DataFrame, names: list[str], bins: Bins, fineness: int
) -> tuple[DataFrame, list[Strata], list[Column]]:
    """Return the frame, its strata with totals only, and each row's features, which are null for a flag not set."""
    encoded: list[Strata] = []
    features, flags = [], {}
    for place, name in enumerate(names):
        code = f"{STRATUM}_{place}"
        kind = source.schema[name].dataType
        if isinstance(kind, T.NumericType):
            frame, strata = _numbers(frame, source, name, code, bins, fineness, alone=len(names) == 1)
        elif isinstance(kind, T.StringType | T.BooleanType):
            texts, counts = distinct_texts(source, named(name), name)
            classes, labels = sort_classes(texts)
            frame = with_translation(frame, code, named(name), texts, classes)
            strata = Strata(name, "classes", labels, Labels(_NO_ROWS, np.bincount(classes, counts).astype(np.int64)))
        else:
            raise SplitError(
                f"`{name}` holds {kind.simpleString()}, which `stratify` does not take on Spark",
                "cast it to text or numbers",
            )
        if len(names) > 1 and strata.is_flag:
            flags[name] = strata, F.col(code)
        else:
            features.append(F.col(code) + 1 + sum(len(each.names) for each in encoded))
            encoded.append(strata)
    if flags:
        used = [(strata, code) for strata, code in flags.values() if strata.set_code >= 0]
        first = 1 + sum(len(each.names) for each in encoded)
        features += [F.when(code == strata.set_code, first + place) for place, (strata, code) in enumerate(used)]
        totals = np.array([strata.labels.totals[strata.set_code] for strata, _ in used], np.int64)
        encoded.append(
            Strata(
                flags_name(list(flags)),
                "tags",
                [each.name for each, _ in used],
                Labels(_NO_ROWS, totals, rows=_NO_ROWS),
            )
        )
    check_bins_used(bins, encoded)
    return frame, encoded, features


def _numbers(
    frame: DataFrame, source: DataFrame, name: str, code: str, bins: Bins, fineness: int, alone: bool
) -> tuple[DataFrame, Strata]:
    kind = source.schema[name].dataType
    value = named(name).cast("long" if isinstance(kind, T.IntegralType) else "double")
    value = value if isinstance(kind, T.IntegralType) else F.when(~F.isnan(value), value + 0.0)
    if found := distinct_values(source, value):
        present = found[0].is_valid().to_numpy(zero_copy_only=False)
        values = found[0].drop_null().to_numpy()
        ascending = values.argsort()
        spread = Spread.of(values[ascending], found[1][present][ascending])
    else:
        ordered = Ordered(source, value)
        spread = Spread(ordered.rows, MANY_VALUES + 1, False, lambda: _too_many(name), ordered.at_each)
    scale = scale_for(spread, bins, fineness, alone, name)
    edges = scale.edges.astype(np.float32).astype(float) if isinstance(kind, T.FloatType) else scale.edges
    frame = with_count_below(frame, code, value, edges, "double" if edges.dtype.kind == "f" else "long")
    stratum = F.when(value.isNull(), len(edges) + 1).otherwise(F.col(code))
    if found:
        totals = np.bincount(edges.searchsorted(values), found[1][present], len(edges) + 2).astype(np.int64)
        totals[-1] = found[1][~present].sum()
    else:
        totals = counts_table(frame, [stratum], [len(edges) + 2])
    used = totals.nonzero()[0]
    frame = frame.withColumn(code, look_up((totals > 0).cumsum() - 1, stratum))
    return frame, strata_of(name, scale.kind, scale.labels(), _NO_ROWS, used, totals[used])


def _too_many(name: str) -> Any:
    raise SplitError(f"`{name}` has more than {MANY_VALUES:,} classes, the limit on Spark", "leave out `bins`")
