"""The parts of a split that was written as one file, with the part in a column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evenfold.columns.column import Column
from evenfold.columns.table import Table, find
from evenfold.core.arrays import IntArray


class _Rows(Table):
    def __init__(self, columns: Sequence[Column], rows: IntArray) -> None:
        self.columns, self.rows, self.names = columns, rows, [column.name for column in columns]

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        def some(column: Column) -> Column:
            return replace(
                column, values=column.arrow.take(self.rows), locate=lambda row: column.locate(self.rows[row])
            )

        return len(self.rows), [some(self.columns[place]) for place in places]


def divide_by_column(table: Table, options: Mapping[str, Any], parts: Sequence[str]) -> dict[str, Table]:
    """`options` are those in the split's manifest."""
    columns = table.everything()
    added = [find(table.names, name, "column")[0] for name in (options["column"], *["fold"] * ("folds" in options))]
    names, rest = columns[added[0]].series(), [column for place, column in enumerate(columns) if place not in added]
    return {part: _Rows(rest, (names == part).arg_true().to_numpy()) for part in parts}
