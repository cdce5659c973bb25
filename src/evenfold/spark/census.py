"""The facts about ids that a split's notes report. They are gathered only if notes are read."""

from collections.abc import Sequence

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.errors import shortened
from evenfold.schemes.census import hidden_group
from evenfold.schemes.rows import Census
from evenfold.spark.expressions import CELL, KEY, VALUE, WORKING, named
from evenfold.spark.ids import with_alike, with_hash
from evenfold.spark.table import ID_COLUMNS, SparkTable, column_names
from evenfold.tables.roles import Inputs
from evenfold.ties.ids import Identity
from evenfold.values.column import as_column

_TYPED = f"{WORKING}typed"


def take_census(table: SparkTable, placed: DataFrame) -> Census:
    counts, groups = table.counts, table.roles["group"]
    lacking = counts["rows"] - counts["group"] if groups else 0
    spellings = _two_spellings(table, groups)
    return Census(
        missing={table.id_name: lacking} if lacking else {},
        spelled_na={names[0]: count for role, names in table.ids.items() if (count := _spelled_na(table, role))},
        twins={table.id_name: spellings} if spellings else {},
        repeated_key=_repeated_key(table),
        crossing_field=_crossing_field(placed, groups, table.options.exact),
        hidden_group=_hidden_group(table),
    )


def _has_text(table: SparkTable, names: Sequence[str]) -> bool:
    return any(isinstance(table.source.schema[name].dataType, T.StringType) for name in names)


def _spelled_na(table: SparkTable, role: str) -> int:
    if len(table.ids[role]) > 1 or not _has_text(table, table.ids[role]):
        return 0
    hashed = Identity.of(role, [as_column("", ["NA"])], table.options.seed).hashes.view(np.int64)[0]
    return table.frame.where(F.col(ID_COLUMNS[role]) == int(hashed)).count()


def _two_spellings(table: SparkTable, names: Sequence[str]) -> list[str]:
    """Return two ways in which one group is typed, or nothing if each is typed in one way."""
    if table.options.exact or not _has_text(table, names):
        return []
    groups = with_alike(table.source.select(*map(named, names)).distinct(), VALUE, names, 0, exact=False)
    groups = with_hash(groups, _TYPED, names, 0, fold_case=True, form="typed")
    fields = F.struct(*map(named, names))
    ends = groups.groupBy(VALUE).agg(
        F.min_by(fields, _TYPED), F.max_by(fields, _TYPED), F.count_distinct(_TYPED).alias("ways")
    )
    found = ends.where(F.col("ways") > 1).orderBy(VALUE).first()
    return sorted(", ".join(map(shortened, each)) for each in found[1:3]) if found else []


def _repeated_key(table: SparkTable) -> tuple[str, int] | None:
    if "key" not in table.ids:
        return None
    keys = table.frame.select(KEY).distinct().count() if "group" in table.ids else table.counts["units"]
    return (" + ".join(table.ids["key"]), keys) if keys < table.counts["rows"] else None


def _crossing_field(placed: DataFrame, names: Sequence[str], exact: bool) -> str | None:
    """Of a group such as site and patient, only the finest column is meant to stay whole."""
    if len(names) < 2:
        return None

    def values_and_crossings(name: str) -> tuple[int, int]:
        values = with_alike(placed, VALUE, [name], 0, exact).where(F.col(VALUE).isNotNull()).groupBy(VALUE)
        crossing = values.agg((F.min(CELL) != F.max(CELL)).alias("crosses"))
        return tuple(crossing.agg(F.count("*"), F.count_if("crosses")).collect()[0])

    found = {name: values_and_crossings(name) for name in names}
    finest = max(names, key=lambda name: found[name][0])
    return finest if found[finest][1] else None


def _hidden_group(table: SparkTable) -> str | None:
    if table.roles["group"] or table.roles["time"]:
        return None
    places = {role: [table.source.columns.index(name) for name in names] for role, names in table.roles.items()}
    places["pin"] = [
        table.source.columns.index(column_names(table.source, "pin", name)[0])
        for columns in (table.options.pin or {}).values()
        for name in columns
    ]
    return hidden_group(Inputs(table.head, table.options, table.counts["rows"], places))
