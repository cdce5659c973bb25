"""Arrays in NumPy's own files, which is how a command line gives one vector for each row."""

import os
from pathlib import Path

import numpy as np

from evenfold.core.arrays import NumberArray
from evenfold.errors import SplitError
from evenfold.values.column import as_column


def names_array(given: object) -> bool:
    """Say whether an option's value is the path of a .npy file."""
    return isinstance(given, str | os.PathLike) and str(given).lower().endswith(".npy")


def read_array(path: object) -> NumberArray:
    try:
        return np.load(Path(str(path)).expanduser(), allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        reason = getattr(error, "strerror", None) or "it is not an array of numbers"
        raise SplitError(f"`{path}` cannot be read: {reason}", "give a file that `numpy.save` wrote") from error


def with_arrays(given: object) -> object:
    """Return the value of a column option, with a column in place of each .npy file that it names."""
    if isinstance(given, list | tuple) and given and (names_array(given[0]) or names_array(given[-1])):
        return [with_arrays(each) for each in given]
    return as_column(Path(str(given)).name, np.atleast_1d(read_array(given))) if names_array(given) else given
