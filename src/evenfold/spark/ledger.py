"""A lock on Spark. It is joined, never collected; the driver only streams the new file together."""

import shutil
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.sizes import NEW, TRAIN, Layout
from evenfold.lock import store
from evenfold.lock.base import BaseLedger
from evenfold.lock.content import SAMPLE_ROWS
from evenfold.lock.places import ASIDE, TRAINING, Places
from evenfold.lock.spellings import loose_hashes
from evenfold.lock.store import ROW, UNKNOWN
from evenfold.lock.turn import Turn
from evenfold.options import Options
from evenfold.spark.evidence import Evidence, fields_name, fields_of
from evenfold.spark.expressions import CELL, KEPT, RANK, look_up, named, to_spark
from evenfold.spark.scratch import Scratch
from evenfold.spark.stored_digests import DIGESTED, with_digest
from evenfold.spark.table import ID_COLUMNS, SparkTable
from evenfold.tables.frames import as_frame

_DIGEST = "_evenfold_digest"
_STORED = "role string, id long, part string, fold short, loose long, digest long"


class SparkLedger(BaseLedger):
    def __init__(self, turn: Turn, table: SparkTable, options: Options) -> None:
        self.table, session = table, table.frame.sparkSession
        names = [field.name for field in table.source.schema if isinstance(field.dataType, DIGESTED)]
        sample = as_frame(table.source.select(*map(named, names)).limit(SAMPLE_ROWS).toArrow())
        super().__init__(turn, options, table.ids, sample, table.roles["stratify"])
        self.scratch, self.own_column = Scratch(session, turn.path), ID_COLUMNS[self.own]
        self.stored = session.createDataFrame([], _STORED) if self.started else self._snapshot()
        ids = self._ids([names[place] for place in self.content.places])
        self.joined = self.scratch.keep("joined", ids.join(self._entries(), ["role", "id"], "full"))

    @cached_property
    def places(self) -> Places:
        parts = () if self.started else self.stored.select("part").distinct().collect()
        return Places().including(sorted(part for (part,) in parts))

    def recall(self, frame: DataFrame, layout: Layout) -> DataFrame:
        """Add each row's cell, or NEW, ANY_FOLD or IN_UNUSED."""
        if self.started:
            return frame.withColumn(KEPT, F.lit(NEW))
        evidence = Evidence(self, self.joined, self.scratch)
        highest, lowest = F.max("place"), F.min(F.nullif("place", F.lit(TRAINING)))
        units = evidence.claims().groupBy(RANK).agg(highest.alias("claimed"), (lowest != highest).alias("clash"))
        ranks, verdict, matches = evidence.doubts(units.where("clash").select(RANK))
        judged = self.judge(verdict, matches, evidence.overlap, self._describe)

        rows, earlier = self.recognised(verdict)
        seen = pl.DataFrame({"id": rows, "earlier": earlier}).group_by("id").min()
        own = self.joined.where((F.col("role") == self.own) & F.col(RANK).isNotNull())
        own = own.join(to_spark(frame, id=seen["id"].to_numpy(), earlier=seen["earlier"].to_numpy()), "id", "left")
        own = own.join(units, RANK, "left").join(to_spark(frame, **{RANK: ranks, "judged": judged}), RANK, "left")
        was, settled = F.coalesce("place", "earlier"), F.nullif(F.coalesce("judged", "claimed"), F.lit(ASIDE))
        now = F.when(was == ASIDE, ASIDE).otherwise(settled)
        own = self.scratch.keep("recalled", own.select("id", "place", was.alias("was"), now.alias("now")))
        stranger = F.min(F.when(F.col("was").isNull(), F.col("id")))
        total, by_id, known, example, used = own.agg(
            F.count("*"), F.count("place"), F.count("was"), stranger, F.collect_set("now")
        ).collect()[0]
        self.count(total, by_id, known - by_id, lambda: self._describe(self.own, example))
        cell = F.coalesce(look_up(self.places.to_cells(layout, used), F.col("now")), F.lit(NEW))
        return frame.join(own.select(F.col("id").alias(self.own_column), cell.alias(KEPT)).distinct(), self.own_column)

    def record(self, frame: DataFrame, layout: Layout) -> DataFrame:
        """Propose the lock that holds every row where it is now. Return the table with the cells that it holds."""
        places = self.places.including(layout.held)
        cells = self.scratch.keep("cells", frame.select(self.own_column, CELL).distinct())
        now = look_up(places.of_cells(layout, self.with_folds), F.col(CELL))
        self.scratch.keep("entries", self._updated(self.joined.join(cells, self.own_column, "left"), now, places))
        marks = (batch["changed"].to_numpy() for batch in self.scratch.batches("entries", ["changed"]))
        self.propose(self._tables(), not self.content.comparable or any(each.any() for each in marks))
        return self.table.frame.join(cells, self.own_column, "left")

    def _entries(self) -> DataFrame:
        """Return the lock's entries, with a number for each place and no nulls."""
        held = F.array_position(F.array(*map(F.lit, self.places.held)), F.col("part")) - 1
        is_upgrade = self.before is not None and self.before.format == 1
        values = {
            "place": F.when(F.col("part") == TRAIN, TRAINING + 1 + F.col("fold")).otherwise(held),
            "loose": F.lit(UNKNOWN) if is_upgrade else F.coalesce("loose", "id"),
            "digest": F.coalesce("digest", F.lit(UNKNOWN)) if self.content.comparable else F.lit(UNKNOWN),
        }
        stored = self.stored if self.content.comparable else self.stored.where(F.col("role") != ROW)
        return stored.select("role", "id", *(value.cast("long").alias(name) for name, value in values.items()))

    def _ids(self, digested: list[str]) -> DataFrame:
        """Return a row for each id of each row, as `Evidence` describes."""
        frame, hashes = self.table.frame, {role: F.col(ID_COLUMNS[role]) for role in self.table.ids}
        digest_role = None if not digested else "key" if self._keys_are_single() else ROW
        if digested:
            frame = with_digest(frame, _DIGEST, digested)
        if digest_role == ROW:
            hashes[ROW] = F.xxhash64(self.own_column, _DIGEST)

        def of_role(role: str) -> Column:
            says = F.col(_DIGEST) if role == digest_role else F.lit(None).cast("long")
            values = {"role": F.lit(role), "id": hashes[role], "row": hashes[self.own if role == ROW else role]}
            return F.struct(*(value.alias(name) for name, value in values.items()), says.alias("says"))

        fields = (
            F.struct(*(named(name).alias(f"field{place}") for place, name in enumerate(names))).alias(fields_name(role))
            for role, names in self.table.ids.items()
        )
        each = F.inline(F.array(*map(of_role, hashes)))
        return frame.select(each, RANK, self.own_column, *fields).where(F.col("id").isNotNull())

    def _updated(self, joined: DataFrame, now: Column, places: Places) -> DataFrame:
        """Return the entries after this run. A null `loose` is left for the driver to take."""
        alike = ["place", "loose", "digest", "says", *map(fields_name, self.table.ids)]
        entries = joined.groupBy("role", "id").agg(
            F.max(now).alias("now"), *(F.first(each).alias(each) for each in alike)
        )
        # An absent entry that is an earlier id of a row that has moved goes with it.
        moved = entries.where((F.col("now") != F.col("place")) & (F.col("place") > ASIDE))
        for name in () if self.started else ("loose", "digest"):
            moves = moved.where(F.col(name) != UNKNOWN).groupBy("role", name, "place").agg(F.max("now").alias("moved"))
            entries = entries.join(moves, ["role", name, "place"], "left")
            entries = entries.withColumn(f"by_{name}", F.col("moved")).drop("moved")
        place = F.col("now") if self.started else F.coalesce("now", "by_digest", "by_loose", "place")
        digest = F.coalesce("says", "digest", F.lit(UNKNOWN))
        loose = F.when(F.col("role") == ROW, F.col("id")).otherwise(F.coalesce("loose", F.lit(UNKNOWN)))
        unspelled = (loose == UNKNOWN) & F.col("now").isNotNull()
        values = {
            "part": F.coalesce(look_up(places.held, place, "string"), F.lit(TRAIN)),
            "fold": F.greatest(place - TRAINING - 1, F.lit(-1)).cast("short"),
            "loose": F.when(~unspelled, loose),
            "digest": F.nullif(digest, F.lit(UNKNOWN)),
            "changed": unspelled | ~place.eqNullSafe(F.col("place")) | ~digest.eqNullSafe(F.col("digest")),
            **{name: F.when(unspelled, F.col(name)) for name in map(fields_name, self.table.ids)},
        }
        return entries.select("role", "id", *(value.alias(name) for name, value in values.items()))

    def _tables(self) -> Iterator[pa.Table]:
        for batch in self.scratch.batches("entries"):
            ids, loose = batch["id"].to_numpy(), batch["loose"].fill_null(UNKNOWN).to_numpy().copy()
            for role in self.table.ids:
                rows = np.flatnonzero(
                    batch["loose"].is_null().to_numpy() & (pl.Series(batch["role"]) == role).to_numpy()
                )
                if len(rows):
                    loose[rows] = loose_hashes(fields_of(batch.take(rows), role), self.options.seed).view(np.int64)
            columns = {name: batch[name] for name in store.SCHEMA.names} | {"loose": pa.array(loose, mask=loose == ids)}
            yield pa.table(columns).cast(store.SCHEMA)

    def _keys_are_single(self) -> bool:
        counts = self.table.counts
        if len(self.table.ids) == 1:
            return self.own == "key" and counts["units"] == counts["rows"]
        return self.table.frame.select(self.own_column).distinct().count() == counts["rows"]

    def _describe(self, role: str, hashed: int) -> str:
        role = self.own if role == ROW else role
        return f"`{' + '.join(self.table.ids[role])}` = `{self.table.describe(role, ID_COLUMNS[role], hashed)}`"

    def _snapshot(self) -> DataFrame:
        with store.opened(self.turn.path) as (_, file):
            for _ in file.iter_batches():  # Reading a page verifies its checksum.
                pass
        shutil.copyfile(self.turn.path, self.scratch.path / "before")
        return self.scratch.read("before", _STORED)
