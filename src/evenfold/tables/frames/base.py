"""What every table in memory can do."""

from collections.abc import Sequence
from typing import Any

from evenfold.core.arrays import BoolArray, IntArray, positions_of
from evenfold.errors import SplitError, option
from evenfold.tables.table import Table
from evenfold.values.column import Column, as_column, row_position

Rows = slice | IntArray
ALL = slice(None)


class Frame(Table):
    """A table in memory. One whose rows cannot be looked at cheaply has no names, and is never compared."""

    data: Any  # The user's own object.
    rows: int

    def values(self, place: int, rows: Rows = ALL) -> object:
        """Return some rows of the column at a place in `names`, in a form that `as_column` takes."""
        raise NotImplementedError

    def take(self, rows: IntArray) -> Any:
        """Return the rows at these positions, in the type that came in."""
        raise NotImplementedError

    def select(self, mask: BoolArray) -> Any:
        """Return the marked rows, in the type that came in."""
        return self.take(positions_of(mask))

    def detach(self) -> None:
        """Parts are taken when first asked for, so let go of an object that may be sorted in place meanwhile."""

    def check_aligned(self, other: object, what: str) -> None:
        """Refuse an object whose rows are known to be in another order."""

    def adopt(self, role: str, values: object) -> list[Column]:
        self.check_aligned(values, option(role))
        return super().adopt(role, values)

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        return self.rows, self._columns(places, ALL)

    def head(self, count: int) -> list[Column]:
        return self._columns(range(len(self.names)), slice(count))

    def take_rows(self, places: Sequence[int], rows: IntArray) -> list[Column]:
        columns = self._columns(places, rows)
        return [column.located(lambda row: row_position(int(rows[row]))) for column in columns]

    def _columns(self, places: Sequence[int], rows: Rows) -> list[Column]:
        return [as_column(str(self.names[place]), self.values(place, rows)) for place in places]


def unsplittable(data: object, hint: str = "give a data frame, an array or a list") -> SplitError:
    return SplitError(f"a {type(data).__name__} cannot be split", hint)
