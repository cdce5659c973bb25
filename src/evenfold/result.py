"""The result of a split."""

import html
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from evenfold.core.arrays import IntArray, look_up
from evenfold.core.sizes import TEST, TRAIN, UNUSED, VAL
from evenfold.cv import Folds
from evenfold.errors import SplitError, listed
from evenfold.schemes.assignment import Assignment
from evenfold.schemes.summary import Summary
from evenfold.tables.frames import Frame, as_frame
from evenfold.tables.roles import Inputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from evenfold.report.folds import FoldMap
    from evenfold.report.result import Report

T = TypeVar("T")
U = TypeVar("U")


class NoSuchPart(SplitError, AttributeError, KeyError):
    """Also the errors that `hasattr` and look-ups by name expect."""


class Split(Generic[T]):
    """An immutable split. It unpacks as train, val, named parts and test, and prints as a small table.

    >>> from evenfold import split
    >>> s = split(list(range(10)), test=2, folds=4)
    >>> s.sizes, len(s.cv)
    ({'train': 8, 'test': 2}, 4)
    >>> s.take(list("abcdefghij")).test == ["abcdefghij"[row] for row in s.test]
    True
    """

    _summary: Summary
    _parts: dict[str, T]

    def __init__(self, summary: Summary, **state: object) -> None:
        vars(self).update(state, _summary=summary, _parts={})

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Split is immutable")

    @property
    def train(self) -> T:
        """The rows to fit on."""
        return self[TRAIN]

    @property
    def val(self) -> T:
        """The rows to tune on, if they were asked for."""
        return self[VAL]

    @property
    def test(self) -> T:
        """The rows to measure the finished model on."""
        return self[TEST]

    @property
    def sizes(self) -> Mapping[str, int]:
        """The number of rows in each part."""
        return self._summary.sizes

    @property
    def notes(self) -> list[str]:
        """What you should know about this split."""
        return list(self._summary.notes)

    def __getitem__(self, name: str) -> T:
        """Return a part's rows, in input order."""
        if name not in self._parts:
            self._parts[name] = self._rows(self._known(name))
        return self._parts[name]

    def __contains__(self, name: object) -> bool:
        return name in self._summary.layout.parts

    def __iter__(self) -> Iterator[T]:
        return iter(self.named().values())

    def named(self) -> dict[str, T]:
        """Return the parts by name, without `unused`. `DatasetDict(s.named())` gives a Hugging Face dict."""
        return {name: self[name] for name in self._summary.layout.parts if name != UNUSED}

    def __repr__(self) -> str:
        from evenfold.schemes.text import summary_text

        return summary_text(self._summary)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def to_dict(self) -> dict[str, Any]:
        """Return the sizes, balance and notes as JSON values."""
        return self._summary.to_dict()

    def plot(self) -> "Figure":
        """Draw the sizes, the balance of each column, the folds and, with `place`, the map."""
        from evenfold.report.figure import split_figure

        if isinstance(self, FrameSplit):
            return split_figure(self._summary, self._fold_map(), self._inputs.place, self._assignment.cells)
        return split_figure(self._summary, self._fold_map())

    def indices(self, name: str) -> IntArray:
        """Return the positions of a part's rows."""
        return self._local._assignment.indices(self._known(name))

    @cached_property
    def part(self) -> NDArray[np.str_]:
        """Each row's part name."""
        return _frozen(look_up(np.array(self._summary.layout.cell_parts), self._local._assignment.cells))

    @cached_property
    def fold(self) -> IntArray:
        """Each row's fold number. Held-out rows have -1, so `fold != k` would train on them: prefer `cv`."""
        if not self._local._assignment.resamples.numbers_suffice:
            raise SplitError(
                "these folds overlap, or leave rows out of their fits, so one number for each row would leak", "use .cv"
            )
        return _frozen(self._local._assignment.folds())

    @property
    def cv(self) -> Folds:
        """The folds, as a scikit-learn splitter over `train`. It has a length, and yields pairs of positions."""
        local = self._local
        if not local._assignment.resamples:
            raise NoSuchPart("this split has no folds", "ask for them, as in folds=5")
        return Folds(local._assignment, getattr(local._frame, "index", None), local._inputs)

    def take(self, other: U) -> "Split[U]":
        """Divide another array or table, with one row for each row of this one, in the same way."""
        local, frame = self._local, as_frame(other)
        if frame.rows != local._frame.rows:
            raise SplitError(f"this split has {local._frame.rows:,} rows, not {frame.rows:,}", "pass all of the rows")
        local._frame.check_aligned(other, "the argument")
        return FrameSplit(frame, local._assignment, local._inputs)

    def report(self) -> "Report":
        """Audit this split for leaks and drift."""
        from evenfold.report.result import report_split

        local = self._local
        return report_split(local._inputs, local._assignment)

    @property
    def _local(self) -> "FrameSplit[T]":
        raise NotImplementedError

    def _fold_map(self) -> "FoldMap | None":
        from evenfold.report.folds import fold_map

        return fold_map(self._local._assignment)

    def _rows(self, name: str) -> T:
        return self._local._frame.select(self._local._assignment.mask(name))

    def _known(self, name: str) -> str:
        if name not in self:
            raise NoSuchPart(f"this split has no part `{name}`", f"its parts are {listed(self.sizes, 12)}")
        return name


class FrameSplit(Split[T]):
    """A split of a table in this process's memory."""

    _frame: Frame
    _assignment: Assignment
    _inputs: Inputs

    def __init__(self, frame: Frame, assignment: Assignment, inputs: Inputs) -> None:
        frame.detach()
        super().__init__(assignment.summary, _frame=frame, _assignment=assignment, _inputs=inputs)

    @property
    def _local(self) -> "FrameSplit[T]":
        return self


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
