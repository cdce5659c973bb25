"""INT96, the old timestamp of Parquet, which has both nanoseconds and far years. No type in Arrow has both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evenfold.core.arrays import IntArray

_JULIAN_DAY_0 = -2_440_588 * 86_400_000_000  # In microseconds. INT96 cannot be written for an earlier time.
_MOST_MICROSECONDS = np.iinfo(np.int64).max // 1000 - 1  # Past these, nanoseconds wrap round without a word.


@dataclass
class Int96Times:
    """What the times need, of all the files seen so far."""

    far: bool = False  # One is outside the years 1677 to 2262.
    fine: bool = False  # One has nanoseconds.
    unwritable: bool = False

    def scan(self, in_nanoseconds: pq.ParquetFile, in_microseconds: pq.ParquetFile) -> None:
        """Look through one file, which has been opened once with each unit."""
        leaves = int96_leaves(in_nanoseconds.metadata)
        for nanos, micros in zip(_times_of(in_nanoseconds, leaves), _times_of(in_microseconds, leaves), strict=True):
            outside = np.abs(micros) > _MOST_MICROSECONDS
            self.far |= bool(outside.any())
            self.fine |= bool((nanos[~outside] % 1000).any())
            self.unwritable |= bool((micros < _JULIAN_DAY_0).any())


def int96_leaves(footer: pq.FileMetaData) -> list[str]:
    return [leaf.path for leaf in footer.schema if leaf.physical_type == "INT96"]


def _times_of(file: pq.ParquetFile, leaves: list[str]) -> Iterator[IntArray]:
    for batch in file.iter_batches(columns=leaves):
        yield from _times(batch.columns)


def _times(arrays: Sequence[pa.Array]) -> Iterator[IntArray]:
    """Yield the timestamps in these arrays, however nested, as integers."""
    for array in arrays:
        if pa.types.is_timestamp(array.type):
            yield array.cast(pa.int64()).fill_null(0).to_numpy()
        elif pa.types.is_nested(array.type):
            yield from _times(array.flatten() if pa.types.is_struct(array.type) else [array.values])
