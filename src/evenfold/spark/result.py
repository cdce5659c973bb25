"""A split whose parts are lazy Spark frames."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenfold.errors import SplitError, listed
from evenfold.result import FrameSplit, NoSuchPart, Split
from evenfold.schemes.summary import Summary
from evenfold.spark.expressions import CELL, look_up, named


class SparkSplit(Split[DataFrame]):
    _source: DataFrame
    _placed: DataFrame

    def __init__(self, source: DataFrame, placed: DataFrame, summary: Summary) -> None:
        super().__init__(summary, _source=source, _placed=placed)

    @property
    def assigned(self) -> DataFrame:
        """The input with two more columns: `part`, and `fold`, which is -1 for none."""
        if taken := [name for name in self._source.columns if name.lower() in ("part", "fold")]:
            raise SplitError(f"the table already has a column {listed(taken)}", "rename it before splitting")
        layout, cell = self._summary.layout, F.col(CELL)
        part, fold = look_up(layout.cell_parts, cell, "string"), look_up(layout.cell_folds, cell, "int")
        return self._placed.select(*map(named, self._source.columns), part.alias("part"), fold.alias("fold"))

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
