"""Copies on Spark. It counts what ties/copies.py counts, and the same functions judge those counts."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.core.arrays import IntArray
from evenfold.core.chance import DOUBT_TO_JOIN, Evidence, beyond_chance, unseen_count
from evenfold.errors import option
from evenfold.spark.content import plain, with_digests
from evenfold.spark.expressions import RANK, WORKING, collect, look_up, named, to_spark
from evenfold.spark.table import SparkTable
from evenfold.tables.frames import as_frame
from evenfold.ties import copies as local
from evenfold.ties.cells import Scope
from evenfold.ties.copies import FIRST_WEIGHED, further_columns
from evenfold.values import variety
from evenfold.values.column import Column as LocalColumn
from evenfold.values.variety import HEAD, Naming, is_varied, naming_by, possible_ids, shortest_telling, telling_columns

_PROBE, _CONTENT, _SET = (f"{WORKING}{name}" for name in ("probe", "content", "set"))
_FEW_SUSPECTS = 10_000  # With more, picking them out costs more than it saves.
_CAUTION = 32  # A false suspect costs a pass, so the probe is chosen as if for this many times the rows.
_FEW_CELLS, _FEW_BYTES = 2_000_000, 100_000_000  # A table within both is light for any driver.
_PHRASE = variety.PHRASE.replace(r"\p{Han}", r"\p{IsHan}")  # Java's name for that script.

_Proved = tuple[list[int], IntArray]  # The places of some columns, and the joint digests that copies have in them.


def find_copies(table: SparkTable) -> pa.Table | None:
    """Return the rows that are copies, counted by their rank and by each set that they are in; or None if none are."""
    return _Search(table).run()


class _Search:
    def __init__(self, table: SparkTable) -> None:
        self.table, self.options, self.rows = table, table.options, table.counts["rows"]
        self.fields = list(table.source.schema)
        place_of = {field.name: place for place, field in enumerate(self.fields)}
        self.targets = [place_of[name] for name in table.roles["stratify"]]
        left_out = {*self.targets, *(place_of[name] for name in table.roles["key"])}
        self.places = [place for place in range(len(self.fields)) if place not in left_out]

    def run(self) -> pa.Table | None:
        if not self.places or (suspects := self._suspects()) is None:
            return None
        no_ids = [place for place in self.places if place not in self.possible_ids]
        if no_ids and _repeated(self._with_set(suspects, no_ids), _SET).isEmpty():
            return None
        if self._is_small():
            return self._on_driver()
        found = self._judge()
        return self._members(suspects, found) if found else None

    def _is_small(self) -> bool:
        row_bytes = sum(head.arrow.nbytes for head in self.heads) / len(self.heads[0])
        return self.rows * len(self.fields) <= _FEW_CELLS and self.rows * row_bytes <= _FEW_BYTES

    def _on_driver(self) -> pa.Table | None:
        """The local search spares many passes, and can also tell when columns depend on each other."""
        rows = self.table.frame.select(*map(plain, self.fields), RANK).toArrow()
        keys, times = ([rows.column_names.index(name) for name in self.table.roles[role]] for role in ("key", "time"))
        all_equal = self.options.duplicates == "together"
        scope = Scope(keys, self.targets, times, exact=self.options.exact, all_equal=all_equal)
        ties = local.find_copies(as_frame(rows.drop_columns(RANK)), scope).ties
        entries = {
            RANK: rows[RANK].take(ties.rows),
            _SET: ties.sets.astype(np.int64),
            "count": np.ones(len(ties.rows), np.int64),
        }
        return pa.table(entries) or None

    def _judge(self) -> list[_Proved]:
        """Rows whose content is too plain to prove them copies may be proved so by an equal id or target too."""
        content, perhaps, surely = ([at for at in self.places if self.namings[at] == each] for each in Naming)
        found: list[_Proved] = []
        by_content, count = np.empty(0, np.int64), 0
        for more in further_columns(perhaps, surely, self.targets):
            if not content and not set(more) & set(perhaps):
                continue
            places = [*content, *more]
            frame = self._with_set(self.table.source, places).withColumn(_CONTENT, _joint_digest(content))
            if self.options.duplicates == "together" and more == perhaps:
                proved, none_left = _collected(_repeated(frame, _SET))[_SET].to_numpy(), True
            else:
                proved, none_left = self._proved(frame, places, by_content, count)
            if len(proved):
                found.append((places, proved))
                count += len(proved)
            if not more and none_left:
                break
            by_content = by_content if more else proved
        return found

    @cached_property
    def heads(self) -> Sequence[LocalColumn]:
        return self.table.head.head(HEAD)

    @cached_property
    def possible_ids(self) -> list[int]:
        times = self.table.roles["time"]
        return [at for at in possible_ids(self.heads, self.places) if self.fields[at].name not in times]

    @cached_property
    def namings(self) -> dict[int, Naming]:
        namings = dict.fromkeys(self.places, Naming.NO)
        if maybe := self.possible_ids:
            facts = self._digested(self.table.source, maybe).agg(*map(self._facts, maybe)).collect()[0]
            for place, each in zip(maybe, facts, strict=True):
                namings[place] = _naming(self.fields[place].name, self.rows, *each)
        return namings

    def _facts(self, place: int) -> Column:
        """Measure a column that may be an id: its distinct values, its span if all are whole, and if all are codes."""
        value, span, is_code = named(self.fields[place].name), F.lit(None).cast("double"), F.lit(False)
        if isinstance(self.fields[place].dataType, T.StringType):
            is_code = _always(value.rlike(variety.CODE) & ~value.rlike(variety.FRACTION_OR_DATE))
        else:
            number = value.cast("double")
            span = F.when(_always(~F.isnan(number) & (number == F.rint(number))), F.max(number) - F.min(number))
        return F.struct(F.count_distinct(_digest(place)), span, is_code)

    def _suspects(self) -> DataFrame | None:
        """Return at least the rows that a few telling columns cannot tell apart, or None if there are none."""
        frame = self.table.frame
        if not (telling := telling_columns(self.heads, self.places, _CAUTION * self.rows)):
            return frame
        frame = self._digested(frame, telling).withColumn(_PROBE, _joint_digest(telling))
        probes = _repeated(frame, _PROBE).limit(_FEW_SUSPECTS).toArrow()[_PROBE].to_numpy()
        if len(probes) == _FEW_SUSPECTS:
            return self.table.frame
        return frame.join(to_spark(frame, **{_PROBE: probes}), _PROBE, "semi") if len(probes) else None

    def _digested(self, frame: DataFrame, places: Sequence[int]) -> DataFrame:
        return with_digests(frame, {_digest(place): self.fields[place] for place in places}, self.options.exact)

    def _with_set(self, frame: DataFrame, places: Sequence[int]) -> DataFrame:
        return self._digested(frame, places).withColumn(_SET, _joint_digest(places))

    def _proved(self, frame: DataFrame, places: list[int], known: IntArray, found: int) -> tuple[IntArray, bool]:
        """Return the sets of equal rows that chance cannot explain, and whether that is all of them.

        Rows whose content is among the `known` sets are copies already.
        """
        places = list(dict.fromkeys([*telling_columns(self.heads, places, 1 << 32), *places]))
        for some in dict.fromkeys([tuple(places[:FIRST_WEIGHED]), tuple(places)]):
            sets = self._sets(frame, some, known).persist()
            try:
                count, distinct_rows = sets.agg(F.count_if("tied"), F.sum("rows")).collect()[0]
                proved = self._weigh(sets, some, count, distinct_rows, found) if count else np.empty(0, np.int64)
            finally:
                sets.unpersist()
            if len(proved) == count:
                break
        return proved, len(proved) == count

    def _sets(self, frame: DataFrame, places: Sequence[int], known: IntArray) -> DataFrame:
        """Return each set of equal rows: whether it is `tied`, the `rows` that it counts as, and its cells."""
        digests = (F.max(_digest(place)).alias(_digest(place)) for place in places)
        lengths = (F.max(_telling_length(self.fields[place])).alias(f"length{place}") for place in places)
        sets = frame.groupBy(_SET, _CONTENT).agg(F.count("*").alias("size"), *digests, *lengths)
        sets = sets.join(to_spark(frame, **{_CONTENT: known, "known": known}), _CONTENT, "left")
        tied = (F.col("size") > 1) & F.col("known").isNull()
        cells = (F.struct(F.col(_digest(at)).alias("digest"), F.col(f"length{at}").alias("length")) for at in places)
        rows = F.when(tied, 1).otherwise(F.col("size"))
        return sets.select(_SET, tied.alias("tied"), rows.alias("rows"), F.array(*cells).alias("cells"))

    def _weigh(self, sets: DataFrame, places: Sequence[int], count: int, distinct_rows: int, found: int) -> IntArray:
        """Return the copies among `count` tied sets, by the share that each of their values has in its column."""
        cells = sets.select(_SET, "tied", "rows", F.posexplode("cells")).select(_SET, "tied", "rows", "pos", "col.*")
        values = cells.groupBy("pos", "digest").agg(F.sum("rows").alias("count"))
        rare = (F.count_if(F.col("count") == times) for times in (1, 2))
        unseen, shortest = [], []
        for at, distinct, singletons, doubletons in sorted(values.groupBy("pos").agg(F.count("*"), *rare).collect()):
            all_different = singletons == distinct_rows and is_varied(distinct_rows, self.rows)
            unseen.append(unseen_count(singletons, doubletons, all_different))
            # Whenever such an id repeats, all else repeats with it.
            always = self.namings.get(places[at]) is Naming.SURELY and all_different
            shortest.append(-1 if always else min(shortest_telling(distinct, self.rows), np.iinfo(np.int32).max))
        share = F.greatest(F.col("count") - 1, look_up(unseen, F.col("pos"), "double")) / distinct_rows
        decisive = F.col("length") >= look_up(shortest, F.col("pos"))
        product = F.product(F.when(decisive, 0.0).otherwise(share)).alias("product")
        shares = cells.where("tied").join(values, ["pos", "digest"])
        weighed = shares.groupBy(_SET).agg(product, F.min(share).alias("rarest"))
        # Sets that would fail even if all others passed stay on the cluster. Coincidences may number millions.
        ceiling = DOUBT_TO_JOIN * (found + count) / distinct_rows
        hopeful = _collected(weighed.where(F.col("product") * self.rows <= ceiling))
        chances = Evidence(hopeful["product"].to_numpy(), hopeful["rarest"].to_numpy()).chances(self.rows)
        return hopeful[_SET].to_numpy()[beyond_chance(chances, distinct_rows, DOUBT_TO_JOIN, found)]

    def _members(self, frame: DataFrame, found: Sequence[_Proved]) -> pa.Table:
        frame = self._digested(frame, sorted({place for places, _ in found for place in places}))
        names = [f"{_SET}{number}" for number in range(len(found))]
        for name, (places, proved) in zip(names, found, strict=True):
            frame = frame.join(to_spark(frame, **{name: proved}), _joint_digest(places) == F.col(name), "left")
        return _collected(frame.where(F.coalesce(*names).isNotNull()).groupBy(RANK, *names).count())


def _digest(place: int) -> str:
    return f"{WORKING}digest{place}"


def _joint_digest(places: Sequence[int]) -> Column:
    return F.xxhash64(F.lit(0), *map(_digest, places))


def _repeated(frame: DataFrame, name: str) -> DataFrame:
    return frame.select(name).repartition(name).groupBy(name).count().where(F.col("count") > 1).select(name)


def _always(test: Column) -> Column:
    return F.bool_and(F.coalesce(test, F.lit(False)))


def _naming(name: str, rows: int, distinct: int, span: float | None, is_code: bool) -> Naming:
    return naming_by(name, rows, distinct, lambda: span, lambda: is_code)


def _telling_length(field: T.StructField) -> Column:
    """Return what `shortest_telling` is compared with: a phrase's length, 0 for an object, and -1 for all else."""
    value = plain(field)
    if isinstance(field.dataType, T.StringType):
        return F.when(value.rlike(_PHRASE), F.length(value)).otherwise(-1)
    is_object = isinstance(field.dataType, T.BinaryType | T.ArrayType | T.MapType | T.StructType | T.UserDefinedType)
    return F.when(value.isNotNull(), 0).otherwise(-1) if is_object else F.lit(-1)


def _collected(frame: DataFrame) -> pa.Table:
    return collect(frame, "the rows that are copies", f"drop them first, or use {option('duplicates', 'apart')}")
