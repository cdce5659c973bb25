"""Rows that must go to a part, with all that they are tied to."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.sizes import ANY_FOLD, NEW, TRAIN, Layout
from evenfold.schemes.settling import pin_clash_error, pinned_cell
from evenfold.spark.expressions import KEPT, RANK, SOMEWHERE, WORKING, constant, look_up
from evenfold.spark.ids import with_alike
from evenfold.spark.table import SparkTable, column_names
from evenfold.ties.ids import Identity, no_such_value_error
from evenfold.values.column import as_column

PIN = f"{WORKING}pin"
_OTHER_PIN = f"{WORKING}other_pin"


def with_pins(frame: DataFrame, table: SparkTable, spread: bool) -> DataFrame:
    """Add the number of the pin that holds each row, or null. With `spread`, a pin holds the row's whole unit."""
    pins, marked, numbers = table.options.pin or {}, frame, []
    for number, columns in enumerate(pins.values()):
        tests = []
        for place, (column, values) in enumerate(columns.items()):
            name = column_names(table.source, "pin", column)[0]
            marked = with_alike(marked, f"{PIN}{number}_{place}", [name], 0, table.options.exact)
            tests.append(_has_any(marked, F.col(f"{PIN}{number}_{place}"), name, values, table.options.exact))
        numbers.append(F.when(reduce(or_, tests), number))
    each = F.array(*numbers)
    marked = marked.withColumns({PIN: F.array_min(each), _OTHER_PIN: F.array_max(each)})
    if spread:
        marked = marked.where(F.col(PIN).isNotNull()).groupBy(RANK)
        marked = marked.agg(F.min(PIN).alias(PIN), F.max(_OTHER_PIN).alias(_OTHER_PIN))
    if len(pins) > 1 and (clash := marked.where(F.col(PIN) != F.col(_OTHER_PIN)).select(PIN, _OTHER_PIN).first()):
        raise pin_clash_error(list(pins)[clash[1]], SOMEWHERE, list(pins)[clash[0]])
    return frame.join(marked.select(RANK, PIN), RANK, "left") if spread else marked


def with_pinned_cells(frame: DataFrame, parts: Sequence[str], layout: Layout, locked: bool) -> DataFrame:
    """Settle the rows that `with_pins` has marked. Refuse a pin that would move a locked row."""
    kept, cell = F.col(KEPT), look_up([pinned_cell(part, layout) for part in parts], F.col(PIN), "int")
    in_train = (kept >= layout.first_train) | (kept == ANY_FOLD)
    there = (kept == cell) | (in_train & look_up([part == TRAIN for part in parts], F.col(PIN), "boolean"))
    if locked and (clash := frame.where((kept != NEW) & F.col(PIN).isNotNull() & ~there).select(PIN).first()):
        raise pin_clash_error(parts[clash[0]], SOMEWHERE, None)
    return frame.withColumn(KEPT, F.when(kept == NEW, F.coalesce(cell, kept)).otherwise(kept))


def _has_any(frame: DataFrame, hashes: Column, name: str, values: Sequence[object], exact: bool) -> Column:
    """Mark the rows that have any of these values. Refuse a value that no row has."""
    ids = (Identity.of("group", [as_column(name, [value])], 0, exact) for value in values)
    wanted = [int(each.alike.view(np.int64)[0]) for each in ids]
    test = F.array_contains(constant(wanted, "long"), hashes)
    present = {found for (found,) in frame.where(test).select(hashes).distinct().collect()}
    if absent := [value for value, hashed in zip(values, wanted, strict=True) if hashed not in present]:
        raise no_such_value_error(name, absent[0])
    return test
