"""A split whose parts are lazy Spark frames."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenfold.errors import SplitError, listed
from evenfold.result import FrameSplit, NoSuchPart, Split
from evenfold.schemes.summary import Summary
from evenfold.spark.expressions import CELL, look_up, named
from evenfold.spark.folds import Fold, FramePairs


class SparkSplit(Split[DataFrame]):
    _source: DataFrame
    _placed: DataFrame
    _folds: FramePairs
    _numbers_suffice: bool

    def __init__(
        self, source: DataFrame, placed: DataFrame, summary: Summary, folds: Sequence[Fold], numbers_suffice: bool
    ) -> None:
        pairs = FramePairs(folds, source.columns)
        super().__init__(summary, _source=source, _placed=placed, _folds=pairs, _numbers_suffice=numbers_suffice)

    @property
    def cv(self) -> FramePairs:  # type: ignore[override]
        """The folds. It has a length, and yields a frame to fit on and a frame to validate on for each."""
        if not self._folds:
            raise NoSuchPart("this split has no folds", "ask for them, as in folds=5")
        return self._folds

    @property
    def assigned(self) -> DataFrame:
        """The input with two more columns: `part`, and `fold`, which is -1 for none.

        Where folds overlap or leave rows out of their fits, one number for each row would leak, so there is no `fold`.
        """
        if taken := [name for name in self._source.columns if name.lower() in ("part", "fold")]:
            raise SplitError(f"the table already has a column {listed(taken)}", "rename it before splitting")
        layout, cell = self._summary.layout, F.col(CELL)
        part, fold = look_up(layout.cell_parts, cell, "string"), look_up(layout.cell_folds, cell, "int")
        added = [part.alias("part"), fold.alias("fold")] if self._numbers_suffice else [part.alias("part")]
        return self._placed.select(*map(named, self._source.columns), *added)

    def _rows(self, name: str) -> DataFrame:
        cells = self._summary.layout.cells_of(name)
        return self._placed.where(F.col(CELL).between(cells[0], cells[-1])).select(*map(named, self._source.columns))

    @property
    def _local(self) -> FrameSplit[DataFrame]:
        raise NoSuchPart(
            "the rows of a Spark frame have no positions", "use .assigned, which has part and fold columns"
        )

    def _fold_map(self) -> None:
        return None
