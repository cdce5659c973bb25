"""A lock on Spark. It is joined, never collected: the driver sees only doubtful units, and streams the new file."""

import atexit
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.sizes import NEW, TRAIN, Layout
from evenfold.lock import store
from evenfold.lock.base import BaseLedger, Overlap
from evenfold.lock.content import SAMPLE_ROWS
from evenfold.lock.places import ASIDE, PLACE, TRAINING, Places
from evenfold.lock.spellings import loose_hashes
from evenfold.lock.store import ROW, UNKNOWN
from evenfold.lock.turn import Turn
from evenfold.lock.verdict import Claims, Matches, Verdict
from evenfold.options import Options
from evenfold.spark.expressions import CELL, KEPT, RANK, collect, look_up, named, to_spark
from evenfold.spark.stored_digests import DIGESTED, with_digest
from evenfold.spark.table import ID_COLUMNS, SparkTable
from evenfold.tables.frames import as_frame
from evenfold.values.column import as_column

_DIGEST = "_evenfold_digest"
_BATCH_ROWS = 1 << 20
_ENTRIES = "role string, id long, part string, fold short, loose long, digest long"


class SparkLedger(BaseLedger):
    """Lazy frames outlive this run, and the lock may be replaced, so they read copies in a folder beside it."""

    def __init__(self, turn: Turn, table: SparkTable, options: Options) -> None:
        self.table, self.session = table, table.frame.sparkSession
        fields = [field.name for field in table.source.schema if isinstance(field.dataType, DIGESTED)]
        sample = as_frame(table.source.select(*map(named, fields)).limit(SAMPLE_ROWS).toArrow())
        super().__init__(turn, options, table.ids, sample, table.roles["stratify"])
        folder = turn.path.resolve().parent
        self.scratch = Path(tempfile.mkdtemp(prefix=f".{turn.path.name}.", dir=folder))
        atexit.register(shutil.rmtree, self.scratch, ignore_errors=True)
        self.scratch.chmod(folder.stat().st_mode)  # Executors may run as another user.
        self.digest_columns = [fields[place] for place in self.content.places]
        self.digest_role = None if not self.digest_columns else "key" if self._keys_are_single() else ROW
        self.stored = self.session.createDataFrame([], _ENTRIES) if self.started else self._snapshot("before")

    @cached_property
    def places(self) -> Places:
        return Places().including(sorted(part for (part,) in self.stored.select("part").distinct().collect()))

    def recall(self, frame: DataFrame, layout: Layout) -> DataFrame:
        """Add each row's cell, or NEW, ANY_FOLD or IN_UNUSED."""
        if self.started:
            return frame.withColumn(KEPT, F.lit(NEW))
        ids = self._ids(self.table.frame, RANK).join(self._entries, ["role", "id"], "left")
        # A row's group may have gone to train while the row was away, but never the other way.
        place = F.when(F.col("role") != ROW, F.col("place")).when(F.col("place") >= TRAINING, TRAINING)
        claims = ids.select(RANK, "role", "row", place.alias("place")).where(F.col("place") > ASIDE)
        lowest = F.min(F.when(F.col("place") != TRAINING, F.col("place")))
        units = claims.groupBy(RANK).agg(F.max("place").alias("claimed"), (lowest != F.max("place")).alias("clash"))
        overlap, vacant = self._overlap(ids), self._vacant(ids)
        matches = [*self._by_spelling(ids, vacant), *self._by_content(ids, vacant)]
        ranks, verdict, matches = self._doubtful(claims, units.where("clash").select(RANK), matches)
        judged = to_spark(frame, **{RANK: ranks, "judged": self.judge(verdict, matches, overlap, self._describe)})

        rows, earlier = self.recognised(verdict)
        seen = pl.DataFrame({"id": rows, "earlier": earlier}).group_by("id").min()
        own = ids.where(F.col("role") == self.own).join(to_spark(frame, **seen.to_arrow().to_pydict()), "id", "left")
        was = F.coalesce("place", "earlier")
        total, by_id, known, stranger = own.agg(
            F.count("*"), F.count("place"), F.count(was), F.min(F.when(was.isNull(), F.col("id")))
        ).collect()[0]
        self.count(total, by_id, known - by_id, lambda: self._describe(self.own, stranger))

        aside = own.where(was == ASIDE).select(F.col("id").alias(ID_COLUMNS[self.own]), F.lit(ASIDE).alias(KEPT))
        settled = F.nullif(F.coalesce("judged", "claimed"), F.lit(ASIDE)).alias(CELL)
        units = units.join(judged, RANK, "full").select(RANK, settled)
        frame = frame.join(units, RANK, "left").join(aside.distinct(), ID_COLUMNS[self.own], "left")
        used = [place for (place,) in units.select(CELL).dropna().distinct().collect()]
        cell = look_up(self.places.to_cells(layout, used), F.coalesce(KEPT, CELL))
        return frame.withColumn(KEPT, F.coalesce(cell, F.lit(NEW))).drop(CELL)

    def record(self, frame: DataFrame, layout: Layout) -> DataFrame:
        """Save the lock, and return the table with each row's cell read back from it."""
        places = self.places.including(layout.held)
        place_of_cells = places.of_cells(layout, self.with_folds)
        ids = self._ids(frame, look_up(place_of_cells, F.col(CELL)).alias("now"))
        for role in self._roles:
            self._updated(role, ids, places).write.parquet(self._address("new", role))
        files = {role: sorted((self.scratch / "new" / role).glob("*.parquet")) for role in self._roles}
        marks = (batch["changed"] for paths in files.values() for batch in _batches(paths, ["changed"]))
        changed = not self.content.comparable or any(each.to_numpy().any() for each in marks)
        self.propose(self._tables(files), changed)
        self.turn.save()
        own = self._read("new", self.own).select(F.col("id").alias(ID_COLUMNS[self.own]), "cell")
        cells = look_up(places.to_cells(layout, ()), F.col("cell"))
        return self.table.frame.join(own.select(ID_COLUMNS[self.own], cells.alias(CELL)), ID_COLUMNS[self.own], "left")

    @property
    def _roles(self) -> list[str]:
        """The roles to write. Entries of rows outlive a run that needs none."""
        return [*self.table.ids, ROW]

    @cached_property
    def _entries(self) -> DataFrame:
        """The lock's entries, with a number for each place and no nulls."""
        held = F.array_position(F.array(*map(F.lit, self.places.held)), F.col("part")) - 1
        place = F.when(F.col("part") == TRAIN, TRAINING + 1 + F.col("fold")).otherwise(held)
        upgrading = self.before is not None and self.before.format == 1
        loose = F.lit(UNKNOWN) if upgrading else F.coalesce("loose", "id")
        digest = F.coalesce("digest", F.lit(UNKNOWN)) if self.content.comparable else F.lit(UNKNOWN)
        stored = self.stored if self.content.comparable else self.stored.where(F.col("role") != ROW)
        values = {"place": place, "loose": loose, "digest": digest}
        return stored.select("role", "id", *(value.cast("long").alias(name) for name, value in values.items()))

    def _ids(self, frame: DataFrame, beside: Column | str) -> DataFrame:
        """Return a row for each id of each row, with what the row `says` if the id's entry keeps that."""
        hashes = {role: F.col(ID_COLUMNS[role]) for role in self.table.ids}
        if self.digest_role is not None:
            frame = with_digest(frame, _DIGEST, self.digest_columns)
        if self.digest_role == ROW:
            hashes[ROW] = F.xxhash64(hashes[self.own], _DIGEST)

        def of_role(role: str) -> DataFrame:
            says = F.col(_DIGEST) if role == self.digest_role else F.lit(None).cast("long")
            values = {"role": F.lit(role), "id": hashes[role], "row": hashes[self.own if role == ROW else role]}
            return frame.select(*(value.alias(name) for name, value in values.items()), says.alias("says"), beside)

        return reduce(lambda a, b: a.union(b), map(of_role, hashes)).where(F.col("id").isNotNull())

    def _overlap(self, ids: DataFrame) -> Overlap:
        own = F.when(F.col("role") == self.own, F.col("id"))
        in_table, in_both, any_role, any_digest = ids.agg(
            F.count_distinct(own),
            F.count_distinct(F.when(F.col("place").isNotNull(), own)),
            F.count("place"),
            F.count_if(F.col("says") == F.col("digest")),
        ).collect()[0]
        in_lock = self.stored.where(F.col("role") == self.own).count()
        return Overlap(in_table, in_lock, in_both, bool(any_role), bool(any_digest))

    def _vacant(self, ids: DataFrame) -> DataFrame | None:
        """Return the entries whose id is absent or whose row has changed, if there are any."""
        present = ids.groupBy("role", "id").agg(F.min("says").alias("says"), F.lit(False).alias("absent"))
        entries = self._entries.join(present, ["role", "id"], "left").fillna({"absent": True})
        changed = (F.col("digest") != UNKNOWN) & ~F.col("digest").eqNullSafe(F.col("says"))
        entries.where(F.col("absent") | changed).drop("says").write.parquet(self._address("vacant"))
        vacant = self._read("vacant")
        return None if vacant.isEmpty() else vacant

    def _by_spelling(self, ids: DataFrame, vacant: DataFrame | None) -> Iterator[Matches]:
        for role in self.table.ids if vacant is not None else ():
            assert vacant is not None
            absent = vacant.where((F.col("role") == role) & F.col("absent"))
            count, guess = absent.agg(F.count("*"), F.count_if(F.col("loose") == UNKNOWN)).collect()[0]
            if not count:
                continue
            new = ids.where((F.col("role") == role) & F.col("place").isNull()).select("id", RANK).distinct()
            new.join(self._spelled(role), "id").write.parquet(self._address("strays", role))
            # Only the driver can read ids loosely, so the new ones pass through it.
            folder = self.scratch / "strays" / role
            for number, batch in enumerate(_batches(sorted(folder.glob("*.parquet")))):
                columns = [as_column(name, batch[name]) for name in batch.column_names[2:]]
                found = self.spellings(role, columns, bool(guess))
                strays = batch.select(["id", RANK]).take(found["at"].to_numpy()).rename_columns(["row", RANK])
                strays = strays.append_column("value", [found["value"].to_numpy().view(np.int64)])
                (folder / "values").mkdir(exist_ok=True)
                pq.write_table(strays, folder / "values" / f"{number}.parquet")
            if (folder / "values").exists():
                absent = absent.withColumn("value", F.coalesce(F.nullif("loose", F.lit(UNKNOWN)), "id"))
                pairs = self._read("strays", role, "values").join(_by_place(absent), "value")
                yield Matches(
                    role, "spelling", _collected(pairs.withColumn("shared", F.lit(False))), new.count(), count
                )

    def _by_content(self, ids: DataFrame, vacant: DataFrame | None) -> Iterator[Matches]:
        if self.digest_role is None or vacant is None:
            return
        rows, steady = ids.where(F.col("role") == self.digest_role), F.col("says").eqNullSafe(F.col("digest"))
        held = rows.where(steady).select(F.col("says").alias("value"), F.lit(True).alias("shared")).distinct()
        vacant = _by_place(vacant.where(F.col("digest") != UNKNOWN).withColumnRenamed("digest", "value"))
        vacant = vacant.join(held, "value", "left").fillna({"shared": False})
        strays = rows.where(~steady).select("row", RANK, F.col("says").alias("value")).distinct()
        if len(pairs := _collected(strays.join(vacant, "value"))):
            unheld = vacant.where(~F.col("shared")).select("value").distinct().count()
            yield Matches(self.own, "content", pairs, strays.count(), unheld, self.content.chance)

    def _doubtful(
        self, claims: DataFrame, clashing: DataFrame, matches: Sequence[Matches]
    ) -> tuple[np.ndarray, Verdict, list[Matches]]:
        """Number the units that ids alone do not settle. Return their ranks, claims by id, and matches."""
        ranks = np.unique(np.concatenate([each[RANK] for each in (_collected(clashing), *(m.pairs for m in matches))]))
        claims = claims.join(to_spark(claims, **{RANK: ranks}), RANK)
        found = _collected(claims.groupBy(RANK, "role", "place").agg(F.min("row").alias("row")))
        verdict = Verdict(len(ranks))
        for role in self._roles:
            some = found.filter(role=role)
            rows, places = some["row"].to_numpy(), some["place"].to_numpy().astype(PLACE)
            verdict.add(Claims(role, "id", rows, ranks.searchsorted(some[RANK]), places))
        for each in matches:
            each.pairs.insert_column(0, pl.Series("unit", ranks.searchsorted(each.pairs[RANK])))
        return ranks, verdict, list(matches)

    def _updated(self, role: str, ids: DataFrame, places: Places) -> DataFrame:
        """Return a role's entries after this run, with the text of each id whose loose form the driver must take."""
        present = (
            ids.where(F.col("role") == role).groupBy("id").agg(F.max("now").alias("now"), F.min("says").alias("says"))
        )
        entries = self._entries.where(F.col("role") == role).join(present, "id", "full")
        # An absent entry that is an earlier id of a row that has moved goes with it.
        moved = entries.where((F.col("now") != F.col("place")) & (F.col("place") > ASIDE))
        for name in ("loose", "digest"):
            moves = moved.where(F.col(name) != UNKNOWN).groupBy(name, "place").agg(F.max("now").alias(f"by_{name}"))
            entries = entries.join(moves, [name, "place"], "left")
        place, digest = (
            F.coalesce("now", "by_digest", "by_loose", "place"),
            F.coalesce("says", "digest", F.lit(UNKNOWN)),
        )
        loose = F.col("id") if role == ROW else F.coalesce("loose", F.lit(UNKNOWN))
        unspelled = (loose == UNKNOWN) & F.col("now").isNotNull()
        values = {
            "cell": place,
            "part": F.coalesce(look_up(places.held, place, "string"), F.lit(TRAIN)),
            "fold": F.greatest(place - TRAINING - 1, F.lit(-1)).cast("short"),
            "loose": F.when(~unspelled, loose),
            "digest": F.nullif(digest, F.lit(UNKNOWN)),
            "changed": unspelled | ~place.eqNullSafe(F.col("place")) | ~digest.eqNullSafe(F.col("digest")),
        }
        entries = entries.select("id", *(value.alias(name) for name, value in values.items()))
        return entries if role == ROW else entries.join(self._spelled(role), "id", "left")

    def _tables(self, files: dict[str, list[Path]]) -> Iterator[pa.Table]:
        for role, paths in files.items():
            for batch in _batches(paths):
                ids, loose = batch["id"].to_numpy(), batch["loose"].fill_null(UNKNOWN).to_numpy().copy()
                if len(rows := batch["loose"].is_null().to_numpy().nonzero()[0]):
                    fields = [
                        as_column(name, batch[name].take(rows)) for name in batch.column_names if name.isdecimal()
                    ]
                    loose[rows] = loose_hashes(fields, self.options.seed).view(np.int64)
                columns = [
                    pa.repeat(role, len(ids)),
                    ids,
                    batch["part"],
                    batch["fold"],
                    pa.array(loose, mask=loose == ids),
                ]
                yield pa.table([*columns, batch["digest"]], store.SCHEMA.names).cast(store.SCHEMA)

    def _spelled(self, role: str) -> DataFrame:
        """Return each id of a role beside its fields, which are called 0, 1 and so on."""
        fields = [named(name).alias(str(place)) for place, name in enumerate(self.table.ids[role])]
        return self.table.frame.select(F.col(ID_COLUMNS[role]).alias("id"), *fields).dropDuplicates(["id"])

    def _keys_are_single(self) -> bool:
        if "key" not in self.table.ids or "group" not in self.table.ids:
            return "key" in self.table.ids and self.table.counts["units"] == self.table.counts["rows"]
        return self.table.frame.select(ID_COLUMNS["key"]).distinct().count() == self.table.counts["rows"]

    def _describe(self, role: str, hashed: int) -> str:
        role = self.own if role == ROW else role
        return f"`{' + '.join(self.table.ids[role])}` = `{self.table.describe(role, ID_COLUMNS[role], hashed)}`"

    def _snapshot(self, name: str) -> DataFrame:
        with store.opened(self.turn.path) as (_, file):
            for _ in file.iter_batches():  # Reading a page verifies its checksum.
                pass
        shutil.copyfile(self.turn.path, self.scratch / name)
        return self._read(name, schema=_ENTRIES)

    def _address(self, *names: str) -> str:
        return f"file:{self.scratch.joinpath(*names).as_posix()}"

    def _read(self, *names: str, schema: str | None = None) -> DataFrame:
        reader = self.session.read if schema is None else self.session.read.schema(schema)
        return reader.parquet(
            re.sub(r"[][{}*?\\]", r"\\\g<0>", self._address(*names))
        )  # Spark reads a path as a pattern.


def _by_place(vacant: DataFrame) -> DataFrame:
    return vacant.groupBy("value", "place").agg(F.count_if("absent").alias("absent"))


def _collected(frame: DataFrame) -> pl.DataFrame:
    return pl.DataFrame(collect(frame, "the rows whose ids have changed or clash"))


def _batches(paths: Sequence[Path], columns: list[str] | None = None) -> Iterator[pa.Table]:
    for path in paths:
        with pq.ParquetFile(path, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
            yield from map(pa.table, file.iter_batches(_BATCH_ROWS, columns=columns))
