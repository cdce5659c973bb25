"""What all splitters share: the protocol, its arguments, and the seed."""

import numbers
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from evenfold.core.arrays import BoolArray, IntArray, positions_of
from evenfold.errors import SplitError

Pair = tuple[IntArray, IntArray]
RandomState = int | np.random.RandomState | np.random.Generator | None


class BadArgument(SplitError, TypeError):
    """scikit-learn raises either of `ValueError` and `TypeError` for an argument of the wrong kind."""


class Splitter(BaseCrossValidator):
    n_splits: int
    _takes_groups = False

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        """Yield the positions of the training rows and of the test rows of each split."""
        if groups is not None and not self._takes_groups:
            warnings.warn(f"The groups parameter is ignored by {type(self).__name__}", UserWarning, stacklevel=2)
        return self._pairs(row_count(X, y, groups), y, groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return self.n_splits

    def _pairs(self, rows: int, y: Any, groups: Any) -> Iterator[Pair]:
        raise NotImplementedError


class GroupSplitter(Splitter):
    """With metadata routing on, these ask for `groups` unprompted."""

    __metadata_request__split: ClassVar[dict[str, bool]] = {"groups": True}
    _takes_groups = True


def row_count(*arrays: Any) -> int:
    """Return the common length of the arrays that are not None."""
    counts = [_length(array) for array in arrays if array is not None]
    if not counts:
        raise BadArgument("there is nothing to split: X is None", "pass the data")
    if len(set(counts)) > 1:
        raise SplitError(f"the inputs have inconsistent numbers of samples: {counts}", "give one value for each row")
    return counts[0]


def _length(array: Any) -> int:
    shape = getattr(array, "shape", None)
    if shape is None and hasattr(array, "__len__"):
        return len(array)
    if shape is None and hasattr(array, "__array__"):
        shape = np.asarray(array).shape
    if not shape:
        raise BadArgument(f"a {type(array).__name__} has no rows", "give an array, a list or a data frame")
    return int(shape[0])


def count_argument(name: str, value: Any, least: int) -> int:
    if not isinstance(value, numbers.Integral) or value < least:
        raise SplitError(f"{name}={value!r} is not possible", f"give a whole number from {least} up")
    return int(value)


def replayed_state(random_state: RandomState) -> np.random.RandomState | None:
    """Return the state that scikit-learn would draw from, or None for a seed that it would refuse."""
    try:
        return check_random_state(random_state)
    except ValueError:
        return None


def seed_of(random_state: RandomState) -> int:
    """Return a seed for the engine: an integer as it is, or else a draw. None draws from NumPy's global state."""
    if isinstance(random_state, numbers.Integral) and 0 <= int(random_state) < 1 << 64:
        return int(random_state)
    source = np.random if random_state is None else random_state
    if hasattr(source, "bytes"):
        return int.from_bytes(source.bytes(8), "little")
    raise BadArgument(
        f"random_state={random_state!r} is not a seed", "give an int from 0, a RandomState, a Generator or None"
    )


def against_rest(test: BoolArray) -> Pair:
    return positions_of(~test), positions_of(test)
