"""What a lock knows of a Spark frame's rows. Spark joins; only the doubtful units come to the driver."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from evenfold.core.arrays import IntArray
from evenfold.lock.base import BaseLedger, Overlap
from evenfold.lock.places import ASIDE, PLACE, TRAINING
from evenfold.lock.store import ROW, UNKNOWN
from evenfold.lock.verdict import Claims, Matches, Verdict
from evenfold.spark.expressions import RANK, collect, to_spark
from evenfold.spark.scratch import Scratch
from evenfold.values.column import Column, as_column

_SPELLINGS = f"row long, {RANK} long, value long"


class Evidence:
    """`joined` has a row for each id of each row, and for each absent entry.

    Its columns are the `role` and `id`; from the table, the unit's rank, the `row` to name in a message, what the
    row `says` and the id's `fields`; and from the lock, the `place`, `loose` and `digest`.
    """

    def __init__(self, ledger: BaseLedger, joined: DataFrame, scratch: Scratch) -> None:
        self.ledger, self.scratch = ledger, scratch
        self.joined = joined.withColumn("absent", F.col(RANK).isNull())
        absent, known = F.col("absent"), F.col("place").isNotNull()
        self.steady = F.coalesce(F.col("says") == F.col("digest"), F.lit(False))
        self.vacant = (F.col("digest") != UNKNOWN) & ~self.steady
        tests = {
            "absent": absent,
            "unspelled": absent & (F.col("loose") == UNKNOWN),
            "new": ~known,
            "known": known & ~absent,
            "steady": self.steady,
            "vacant": self.vacant,
            "strays": F.col("says").isNotNull() & ~self.steady,
        }
        ids = self.joined.dropDuplicates(["role", "id"])
        totals = ids.groupBy("role").agg(*(F.count_if(test).alias(name) for name, test in tests.items()))
        self.counts = {row["role"]: row for row in totals.collect()}  # Of distinct ids, by role.

    @property
    def overlap(self) -> Overlap:
        own = self.counts[self.ledger.own]
        known = own["known"]
        return Overlap(
            known + own["new"], known + own["absent"], known, self._total("known") > 0, self._total("steady") > 0
        )

    def claims(self) -> DataFrame:
        """Return the places that known ids claim for their units."""
        # A row's group may have gone to train while the row was away, but never the other way.
        place = F.when(F.col("role") != ROW, F.col("place")).when(F.col("place") >= TRAINING, TRAINING)
        present = self.joined.where(~F.col("absent"))
        return present.select(RANK, "role", "row", place.alias("place")).where(F.col("place") > ASIDE)

    def doubts(self, clashing: DataFrame) -> tuple[IntArray, Verdict, Sequence[Matches]]:
        """Number the units that ids alone do not settle. Return their ranks, their claims by id, and the matches."""
        matches = [*self._by_spelling(), *self._by_content()]
        ranks = np.unique(np.concatenate([_collected(clashing)[RANK], *(each.pairs[RANK] for each in matches)]))
        verdict = Verdict(len(ranks))
        if len(ranks):
            claims = self.claims().join(to_spark(self.joined, **{RANK: ranks}), RANK)
            found = _collected(claims.groupBy(RANK, "role", "place").agg(F.min("row").alias("row")))
            for (role,), some in found.sort("role").group_by("role", maintain_order=True):
                rows, places = some["row"].to_numpy(), some["place"].to_numpy().astype(PLACE)
                verdict.add(Claims(str(role), "id", rows, ranks.searchsorted(some[RANK]), places))
        numbered = (each.pairs.with_columns(unit=ranks.searchsorted(each.pairs[RANK])) for each in matches)
        return ranks, verdict, [replace(each, pairs=pairs) for each, pairs in zip(matches, numbered, strict=True)]

    def _by_spelling(self) -> Iterator[Matches]:
        for role, counts in self.counts.items():
            if role == ROW or not counts["absent"]:
                continue
            ids = self.joined.where(F.col("role") == role)
            doubtful = F.col("place").isNull()
            if role == "key":  # Two keys may have been respelled as one.
                doubtful |= F.count("*").over(Window.partitionBy("id")) > 1
            new = ids.withColumn("doubtful", doubtful).where("doubtful").dropDuplicates(["id"])
            self.scratch.keep(f"new-{role}", new.select("row", RANK, fields_name(role)))
            # Only the driver can read ids loosely, so the new ones pass through it.
            (folder := self.scratch.path / f"spellings-{role}").mkdir()
            for number, batch in enumerate(self.scratch.batches(f"new-{role}")):
                found = self.ledger.spellings(role, fields_of(batch, role), guess=counts["unspelled"] > 0)
                strays = batch.select(["row", RANK]).take(found["at"].to_numpy())
                values = found["value"].to_numpy().view(np.int64)
                pq.write_table(strays.append_column("value", [values]), folder / f"{number}.parquet")
            absent = ids.where("absent").withColumn("value", F.coalesce(F.nullif("loose", F.lit(UNKNOWN)), "id"))
            pairs = self.scratch.read(folder.name, _SPELLINGS).join(_by_place(absent), "value")
            found = _collected(pairs).with_columns(shared=False)
            yield Matches(role, "spelling", found, counts["new"], counts["absent"])

    def _by_content(self) -> Iterator[Matches]:
        if not self._total("strays") or not self._total("vacant"):
            return
        held = self.joined.where(self.steady).select(F.col("says").alias("value"), F.lit(True).alias("shared"))
        vacant = _by_place(self.joined.where(self.vacant).withColumnRenamed("digest", "value"))
        vacant = vacant.join(held.distinct(), "value", "left").fillna({"shared": False})
        strays = self.joined.where(~self.steady).select("row", RANK, F.col("says").alias("value")).distinct()
        if len(pairs := _collected(strays.join(vacant, "value"))):
            unheld = vacant.where(~F.col("shared")).select("value").distinct().count()
            chance = self.ledger.content.chance(mostly_steady=self._total("strays") < self._total("steady"))
            yield Matches(self.ledger.own, "content", pairs, self._total("strays"), unheld, chance)

    def _total(self, name: str) -> int:
        return sum(counts[name] for counts in self.counts.values())


def fields_name(role: str) -> str:
    """Name the struct column that holds the fields of a role's id."""
    return f"fields_of_{role}"


def fields_of(batch: pa.Table, role: str) -> list[Column]:
    return [as_column(role, values) for values in batch[fields_name(role)].flatten()]


def _by_place(vacant: DataFrame) -> DataFrame:
    return vacant.groupBy("value", "place").agg(F.count_if("absent").alias("absent"), F.count("*").alias("entries"))


def _collected(frame: DataFrame) -> pl.DataFrame:
    return pl.DataFrame(collect(frame, "the rows whose ids have changed or clash"))
