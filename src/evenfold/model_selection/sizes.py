"""The sizes of a hold-out, read as scikit-learn reads them: in floats, with test rounded up and train down."""

import math
import numbers
from dataclasses import dataclass

from evenfold.core.sizes import TEST, UNUSED, Layout, exact_share
from evenfold.errors import SplitError, counted
from evenfold.model_selection.base import BadArgument

Size = float | int | None


@dataclass(frozen=True)
class Sizes:
    count: int
    train: int
    test: int
    spare: int = 0  # The rows of train that scikit-learn would lose to rounding.

    @classmethod
    def of(cls, count: int, test_size: Size, train_size: Size, default_test_size: float) -> "Sizes":
        if test_size is None and train_size is None:
            test_size = default_test_size
        test = None if test_size is None else math.ceil(_rows("test_size", test_size, count))
        train = count - (test or 0) if train_size is None else math.floor(_rows("train_size", train_size, count))
        test = count - train if test is None else test
        shares = [exact_share(size) for size in (test_size, train_size) if size is not None and size < 1]
        takes_all = len(shares) == 2 and math.isclose(sum(shares), 1)
        spare = 0
        if takes_all:
            train, spare = count - test, max(count - test - train, 0)
        if test + train > count or (sum(shares) > 1 and not takes_all) or not train:
            problem = "ask for more than there is" if train else "leave train empty"
            raise SplitError(
                f"with {counted(count, 'sample')}, test_size={test_size} and train_size={train_size} {problem}",
                "change the sizes",
            )
        return cls(count, train, test, spare)

    @property
    def layout(self) -> Layout:
        if unused := self.count - self.train - self.test:
            return Layout((TEST, UNUSED), (self.test, unused, self.train))
        return Layout((TEST,), (self.test, self.train))


def _rows(name: str, size: float, count: int) -> float:
    """Return the rows that a count or a share asks for, before rounding."""
    if isinstance(size, numbers.Integral) and 0 < size < count:
        return int(size)
    if isinstance(size, numbers.Real) and 0 < size < 1:
        return size * count
    raise BadArgument(
        f"{name}={size!r} is not possible with {counted(count, 'sample')}",
        f"give a share between 0 and 1, or a count below {count:,}",
    )
