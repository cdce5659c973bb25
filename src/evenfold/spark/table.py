"""A Spark frame with its ids hashed, and the counts that every scheme starts from."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.errors import SplitError, option, shortened
from evenfold.options import HASHES, Options
from evenfold.spark.content import plain
from evenfold.spark.expressions import CELL, GROUP, KEY, RANK, SOMEWHERE, named
from evenfold.spark.ids import Form, with_hash
from evenfold.tables.frames import Frame, as_frame
from evenfold.tables.roles import ROLES
from evenfold.tables.table import find
from evenfold.ties.ids import groupless_error, missing_key_error, parted_key_error
from evenfold.ties.units import LONE
from evenfold.values.guesses import FIRST_ROWS
from evenfold.values.ids import float_id_error

ID_COLUMNS = {"group": GROUP, "key": KEY}
_ONE_COLUMN = ("time", "until", "fold_by")
_UNSUPPORTED = ("link", "similar", "pairs", "buffer", "repeats", "tag_separator")


class SparkTable:
    def __init__(self, frame: DataFrame, options: Options) -> None:
        _refuse_unsupported(frame, options)
        self.roles = {role: column_names(frame, role, getattr(options, role)) for role in ROLES}
        self.ids = {role: self.roles[role] for role in ID_COLUMNS if self.roles[role]}
        self.source = frame
        self.options = options
        # The stable hash has no exact form: with it, `exact` only lets twins part.
        form: Form | None = "typed" if options.exact and not options.stable else None
        for role, names in self.ids.items():
            frame = with_hash(frame, ID_COLUMNS[role], names, options.seed, fold_case=role == "group", form=form)
        if self.ids:
            hashes = [F.col(ID_COLUMNS[role]) for role in self.ids]
            frame = frame.withColumn(RANK, F.coalesce(*hashes[:1], *(key.bitwiseXOR(LONE) for key in hashes[1:])))
        self.frame = frame

    @property
    def id_name(self) -> str:
        return " + ".join(next(iter(self.ids.values())))

    @cached_property
    def head(self) -> Frame:
        """Some rows, by which columns are sized up."""
        return as_frame(self.source.limit(FIRST_ROWS).select(*map(plain, self.source.schema)).toArrow())

    @cached_property
    def counts(self) -> Any:
        """Count rows, units and missing ids in one pass, and refuse ids that cannot be used."""
        sums = {"rows": F.count("*"), **{role: F.count(ID_COLUMNS[role]) for role in self.ids}}
        names = [name for each in self.ids.values() for name in each]
        kinds = [self.source.schema[name].dataType for name in names]
        floats = [name for name, kind in zip(names, kinds, strict=True) if isinstance(kind, T.DoubleType | T.FloatType)]
        peaks = {f"peak{place}": F.max(F.abs(F.nanvl(named(name), F.lit(0.0)))) for place, name in enumerate(floats)}
        if not self.ids:
            return self._checked(self.frame.agg(F.count("*").alias("rows")).first(), floats)
        if len(names) == 1 and isinstance(kinds[0], T.IntegralType):
            # Integer ids tend to be dense, so a word of bits stands for up to 64 of them in the shuffle.
            value = named(names[0]).cast("long")
            words, sums[next(iter(self.ids))] = self.source.groupBy(F.shiftright(value, 6)), F.count(value)
            sums["units"] = F.bit_count(
                F.bit_or(F.call_function("shiftleft", F.lit(1).cast("long"), value.bitwiseAND(63).cast("int")))
            )
        else:
            # Nearly every rank is alone, so merging before the shuffle would only cost time.
            narrow = self.frame.select(
                RANK, *(ID_COLUMNS[role] for role in self.ids), *map(named, dict.fromkeys(floats))
            )
            words, sums["units"] = narrow.repartition(RANK).groupBy(RANK), F.max(F.lit(1))
        partial = words.agg(*(value.alias(name) for name, value in (sums | peaks).items()))
        totals = [*(F.sum(name).alias(name) for name in sums), *(F.max(name).alias(name) for name in peaks)]
        return self._checked(partial.agg(*totals).first(), floats)

    def _checked(self, counts: Any, floats: Sequence[str]) -> Any:
        if not counts["rows"]:
            raise SplitError("the table has no rows", "check that this is the right input")
        for place, name in enumerate(floats):
            if (counts[f"peak{place}"] or 0) >= 2**53:
                raise float_id_error(name, counts[f"peak{place}"])
        if "key" in self.ids and counts["key"] < counts["rows"]:
            raise missing_key_error(" + ".join(self.ids["key"]), counts["rows"] - counts["key"])
        if "key" not in self.ids and "group" in self.ids and counts["group"] < counts["rows"]:
            raise groupless_error(self.id_name, SOMEWHERE)
        return counts

    def check_keys_whole(self, frame: DataFrame, reason: str, by: str = CELL) -> None:
        """Refuse a key whose rows differ in the column `by`."""
        parted = frame.groupBy(KEY).agg((F.min(by) != F.max(by)).alias("parted")).where("parted").first()
        if parted:
            raise parted_key_error(" + ".join(self.ids["key"]), self.describe("key", KEY, parted[KEY]), reason)

    def check_keys_in_one_group(self) -> None:
        if len(self.ids) > 1:
            reason = f"its rows differ in `{self.id_name}`, and Spark does not link groups"
            self.check_keys_whole(self.frame, reason, by=RANK)

    def describe(self, role: str, column: str, value: int) -> str:
        """Return the id of a row that has this value in a working column."""
        row = self.frame.where(F.col(column) == value).select(*map(named, self.ids[role])).first()
        return ", ".join(map(shortened, row))


def column_names(frame: DataFrame, role: str, given: Any) -> list[str]:
    listing = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str) for name in listing):
        raise SplitError(f"on Spark, {option(role)} takes column names only", "add the values as a column first")
    names = list(dict.fromkeys(frame.columns[place] for name in listing for place in find(frame.columns, name, role)))
    if role in _ONE_COLUMN and len(names) > 1:
        raise SplitError(f"{option(role)} takes one column", "join them into one column first")
    return names


def _refuse_unsupported(frame: DataFrame, options: Options) -> None:
    given = options.given
    refused = {
        "a stream": frame.isStreaming,
        **{option(name): given(name) for name in _UNSUPPORTED},
        option("hash", options.stable): options.stable in HASHES[1:],
        f"{option('place')} without {option('block')}": given("place") and not given("block"),
        **{
            f"{option('place')} with {option(name)}": given("place") and given(name)
            for name in ("lock", "pin", "fold_by")
        },
        f"{option('per')} with {option('forward', False)}": given("per") and given("forward"),
    }
    if name := next((name for name, asked in refused.items() if asked), None):
        raise SplitError(
            f"{name} is not supported on Spark", "split the columns that it needs locally, and join the result"
        )
    if options.key is None and options.group is None and options.time is None:
        raise SplitError(
            f"on Spark, rows have no fixed order, so {option('key')} or {option('group')} is required",
            "name the column, or columns together, that identify a row",
        )
