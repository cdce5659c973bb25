"""A folder beside a lock, through which Spark and its driver hand each other tables."""

import atexit
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

_BATCH_ROWS = 1 << 20


class Scratch:
    """Lazy frames outlive a run, and the lock may be replaced, so the folder lasts as long as the process."""

    def __init__(self, session: SparkSession, lock: Path) -> None:
        folder = lock.resolve().parent
        self.session, self.path = session, Path(tempfile.mkdtemp(prefix=f".{lock.name}.", dir=folder))
        atexit.register(shutil.rmtree, self.path, ignore_errors=True)
        self.path.chmod(folder.stat().st_mode)  # Executors may run as another user.

    def keep(self, name: str, frame: DataFrame) -> DataFrame:
        """Compute a frame once, and return one that reads the result."""
        frame.write.parquet(self._address(name))
        return self.read(name, frame.schema.toDDL())

    def read(self, name: str, schema: str) -> DataFrame:
        pattern = re.sub(r"[][{}*?\\]", r"\\\g<0>", self._address(name))  # Spark reads a path as a pattern.
        return self.session.read.schema(schema).parquet(pattern)

    def batches(self, name: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Stream a kept frame through the driver."""
        for path in sorted((self.path / name).glob("*.parquet")):
            with pq.ParquetFile(path, pre_buffer=False, coerce_int96_timestamp_unit="us") as file:
                yield from map(pa.table, file.iter_batches(_BATCH_ROWS, columns=columns))

    def _address(self, name: str) -> str:
        return f"file:{(self.path / name).as_posix()}"
