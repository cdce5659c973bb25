"""Rows in one block of the map are one unit. The grid is that of ties/place.py."""

import math
from dataclasses import dataclass, replace

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.core.units import number_units
from evenfold.errors import SplitError, counted, option
from evenfold.spark.expressions import (
    COPY,
    OWN_RANK,
    RANK,
    SOMEWHERE,
    WORKING,
    collect,
    named,
    to_spark,
    unsigned,
    words,
)
from evenfold.spark.table import SparkTable
from evenfold.ties.base import components
from evenfold.ties.place import EARTH_RADIUS, Length, Points
from evenfold.ties.units import joint_ranks
from evenfold.values.column import as_column

_BLOCK, _HOME, _JOINT = (f"{WORKING}{name}" for name in ("block", "home", "joint"))


@dataclass(frozen=True)
class Blocked:
    frame: DataFrame  # With the ranks of the new units.
    unit_count: int
    notes: list[str]


def join_blocks(frame: DataFrame, table: SparkTable, single_rows: bool) -> Blocked:
    """Join the units that share a block. With `single_rows`, no unit can lie in two."""
    assert table.options.block is not None
    side = Length.of("block", table.options.block)
    points, block, placeless = _read_place(table, side)
    own = unsigned(F.col(OWN_RANK if COPY in frame.columns else RANK))
    frame = frame.withColumn(_BLOCK, block).drop(COPY)
    if single_rows:
        frame = frame.withColumn(_HOME, F.col(_BLOCK))
    else:  # Each unit has one block for its home, and ties its other blocks to that one.
        frame = frame.join(frame.groupBy(RANK).agg(F.min(_BLOCK).alias(_HOME)), RANK)
    pairs = frame.where(F.col(_HOME).isNotNull()).groupBy(F.coalesce(_BLOCK, _HOME).alias(_BLOCK), _HOME)
    ends = (unsigned(end(own)).alias(end.__name__) for end in (F.min, F.max))
    found = collect(pairs.agg(*ends), "the blocks", f"give a larger {option('block')}")

    of_pair, blocks = number_units(words(found[_BLOCK]))
    count, piece = components(len(blocks), [(of_pair, blocks.searchsorted(words(found[_HOME])))])
    # The least rank of a piece, and whether it has a second, are all that its joint rank depends on.
    ranks, first = np.unique(np.append(words(found["min"]), words(found["max"])), return_index=True)
    joint = joint_ranks(ranks, np.tile(piece[of_pair], 2)[first])[piece]
    if placeless:
        count += frame.where(F.col(_HOME).isNull()).select(RANK).distinct().count()
    frame = frame.join(to_spark(frame, **{_HOME: blocks, _JOINT: joint}), _HOME, "left")

    notes = [f"{points.reading}: {counted(len(blocks), 'block')} of side {side.text} stay whole."]
    if placeless:
        notes.append(f"`{points.name}` is empty in {counted(placeless, 'row')}, which it ties to no other.")
    return Blocked(frame.withColumn(RANK, F.coalesce(_JOINT, RANK)).drop(_BLOCK, _HOME, _JOINT), count, notes)


def _read_place(table: SparkTable, side: Length) -> tuple[Points, Column, int]:
    """Return the corners of the map, each row's block, and the number of rows that have no place."""
    names = table.roles["place"]
    if len(names) != 2 or not all(isinstance(table.source.schema[name].dataType, T.NumericType) for name in names):
        raise SplitError(
            f"on Spark, {option('place')} takes two columns of numbers", "give x or longitude, and then y or latitude"
        )
    x, y = (named(name).cast("double") for name in names)
    present = (F.abs(x) < math.inf) & (F.abs(y) < math.inf)
    count, *ends = table.source.where(present).agg(F.count("*"), F.min(x), F.max(x), F.min(y), F.max(y)).collect()[0]
    corners = (as_column(name, each) for name, each in zip(names, np.array(ends, float).reshape(2, 2), strict=True))
    points = Points.of([replace(column, locate=lambda row: SOMEWHERE) for column in corners], [side])
    points.blocks(side.size)  # This refuses a block that is too small.
    grid = _on_globe(x, y, side.size) if points.on_globe else (F.floor(x / side.size), F.floor(y / side.size))
    return points, F.when(present, F.xxhash64(*grid)), table.counts["rows"] - count


def _on_globe(x: Column, y: Column, side: float) -> tuple[Column, Column]:
    bands = max(round(math.pi * EARTH_RADIUS / side), 1)
    up = F.least(F.floor((y + 90) / 180 * bands), F.lit(bands - 1))
    around = F.greatest(F.floor(2 * bands * F.sin(math.pi * (up + 0.5) / bands) + 0.5001), F.lit(1))
    turns = (x + 180) / 360
    return F.when(F.abs(y) == 90, 0).otherwise(F.floor((turns - F.floor(turns)) * around)), up
