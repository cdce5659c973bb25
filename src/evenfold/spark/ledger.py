"""A lock on Spark. It is joined, never collected; the driver only streams the new file together."""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenfold.core.sizes import NEW, Layout
from evenfold.disk import guarded
from evenfold.lock import store
from evenfold.lock.ledger import cells_of_places, clash_error, no_match_error, places_of
from evenfold.lock.terms import Terms
from evenfold.options import Options
from evenfold.spark.expressions import CELL, KEPT, RANK, look_up, to_spark
from evenfold.spark.table import ID_COLUMNS, SparkTable

__all__ = ["NEW", "SparkLedger"]


class SparkLedger:
    """Lazy frames outlive this run, and the lock may be replaced, so they read copies in a folder beside it."""

    def __init__(self, table: SparkTable, options: Options, path: Path, scratch: Path) -> None:
        self.table, self.options, self.path, self.scratch = table, options, path, scratch
        self.own = "key" if "key" in table.ids else "group"
        self.terms, self.known, self.changed = Terms.of(options, table.ids), path.exists(), True
        self.kept = self.absent = 0
        if self.known:
            with store.opened(path) as (terms, file):
                for _ in file.iter_batches():  # Reading a page verifies its checksum.
                    pass
            self.terms, self.options = terms.honour(options, table.ids)
            self.changed = self.terms != terms
            self.before = self._snapshot("before")

    @classmethod
    @contextmanager
    def opened(cls, table: SparkTable, options: Options) -> Iterator["SparkLedger"]:
        assert options.lock is not None
        with guarded(path := options.lock.resolve()):
            scratch = Path(tempfile.mkdtemp(prefix=f".{path.name}.", dir=path.parent))
            atexit.register(shutil.rmtree, scratch, ignore_errors=True)
            scratch.chmod(path.parent.stat().st_mode)  # Executors may run as another user.
            yield cls(table, options, path, scratch)

    def recall(self, frame: DataFrame, layout: Layout) -> DataFrame:
        """Add the cell that the lock gives each row, through any id of its unit, or NEW."""
        cells_of_places([tuple(row) for row in self.before.select("part", "fold").distinct().collect()], layout)
        entries = self._with_cells(self.before, layout)
        found = self._ids(self.table.frame, RANK).join(entries, ["role", "id"])
        units = found.groupBy(RANK).agg(
            F.min(CELL).alias(KEPT), F.max(CELL).alias("other"), F.count_if(F.col("role") == self.own).alias("rows")
        )
        matched, self.kept, clashing = units.agg(
            F.count("*"), F.sum("rows"), F.max(F.when(F.col(KEPT) != F.col("other"), F.col(RANK)))
        ).first()
        if not matched:
            raise no_match_error(self.options)
        if clashing is not None:
            members = found.where(F.col(RANK) == clashing).dropDuplicates([CELL]).select(CELL, "role", "id").collect()
            raise clash_error({layout.cell_names[cell]: self._name(role, id_) for cell, role, id_ in members})
        own = self.before.where(F.col("role") == self.own)
        self.absent = own.join(self._ids(self.table.frame, RANK), ["role", "id"], "anti").count()
        return frame.join(units.select(RANK, KEPT), RANK, "left").fillna({KEPT: NEW})

    def record(self, frame: DataFrame, layout: Layout) -> DataFrame:
        """Save the lock, and return the table with each row's cell read back from it."""
        parts, folds = zip(*places_of(layout), strict=True)
        new = self._ids(frame, CELL).distinct()
        new = new.join(self.before, ["role", "id"], "anti") if self.known else new
        place = look_up(parts, F.col(CELL), "string").alias("part"), look_up(folds, F.col(CELL), "short").alias("fold")
        new.select("role", "id", *place).write.parquet(f"file:{self.scratch.as_posix()}/new")
        files = [path for path in sorted(self.scratch.glob("new/*.parquet")) if pq.read_metadata(path).num_rows]
        if files or self.changed:
            store.write(self.path, self.terms, _tables([*self.scratch.glob("before.parquet"), *files]))
        shutil.rmtree(self.scratch / "new")
        entries = self._with_cells(self._snapshot("after"), layout).where(F.col("role") == self.own)
        return self.table.frame.join(
            entries.select(F.col("id").alias(ID_COLUMNS[self.own]), CELL), ID_COLUMNS[self.own], "left"
        )

    def _name(self, role: str, id_: int) -> str:
        return f"`{' + '.join(self.table.ids[role])}` = `{self.table.describe(role, ID_COLUMNS[role], id_)}`"

    def _ids(self, frame: DataFrame, beside: str) -> DataFrame:
        each = (
            frame.select(F.lit(role).alias("role"), F.col(ID_COLUMNS[role]).alias("id"), beside)
            for role in self.table.ids
        )
        return reduce(lambda a, b: a.union(b), each).where(F.col("id").isNotNull())

    def _with_cells(self, entries: DataFrame, layout: Layout) -> DataFrame:
        parts, folds = zip(*places_of(layout), strict=True)
        cells = to_spark(entries, part=parts, fold=folds, **{CELL: range(len(parts))})
        return entries.join(cells, ["part", "fold"]).select("role", "id", CELL)

    def _snapshot(self, name: str) -> DataFrame:
        copy = shutil.copyfile(self.path, self.scratch / f"{name}.parquet")
        return self.table.frame.sparkSession.read.parquet(f"file:{copy.as_posix()}")


def _tables(paths: list[Path]) -> Iterator[pa.Table]:
    for path in paths:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            yield from (pa.table(batch).cast(store.SCHEMA) for batch in file.iter_batches(1 << 20))
