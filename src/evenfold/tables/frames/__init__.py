"""Tables in memory: read their columns, and take their rows in the type that came in. No library is imported here."""

from collections.abc import Callable, Mapping

from evenfold.errors import SplitError
from evenfold.tables.frames.arrays import ArrayFrame, SparseFrame
from evenfold.tables.frames.arrow import ArrowFrame, DuckDBFrame, read_stream
from evenfold.tables.frames.base import Frame, unsplittable
from evenfold.tables.frames.bundles import Bundle, is_bundle, refuse_listed_bundle
from evenfold.tables.frames.hugging_face import hugging_face_frame
from evenfold.tables.frames.pandas import PandasFrame, is_reordered
from evenfold.tables.frames.polars import PolarsFrame
from evenfold.tables.frames.sequences import SequenceFrame
from evenfold.tables.frames.torch import torch_frame

__all__ = ["Frame", "as_frame", "as_rows", "is_reordered", "library_of"]

_READERS: dict[str, Callable[[object], Frame]] = {
    "numpy": ArrayFrame,
    "scipy": SparseFrame,
    "pandas": PandasFrame,
    "polars": PolarsFrame,
    "pyarrow": ArrowFrame,
    "datasets": hugging_face_frame,
    "torch": torch_frame,
    "duckdb": DuckDBFrame,
}


def library_of(data: object) -> str:
    """Name the library of an object, or of its base class, without importing anything."""
    for kind in type(data).__mro__:
        if (library := kind.__module__.partition(".")[0].lstrip("_")) in _READERS or library == "pyspark":
            return library
    return "builtins"


def as_frame(data: object) -> Frame:
    """Wrap a table, an array or a list; or a tuple or dict of them, whose rows belong together."""
    if library_of(data) == "builtins" and is_bundle(data):
        return Bundle(data, as_rows)
    refuse_listed_bundle(data)
    return as_rows(data)


def as_rows(data: object) -> Frame:
    """Wrap one table, array or list. The items of a tuple are its rows, as they are in scikit-learn."""
    if (library := library_of(data)) in _READERS:
        return _READERS[library](data)
    if hasattr(data, "__arrow_c_stream__"):
        return ArrowFrame(read_stream(data))
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise SplitError(f"a {type(data).__name__} cannot be split", "use evenfold.split_file for a path")
    if isinstance(data, bytes | Mapping) or not (hasattr(data, "__len__") and hasattr(data, "__getitem__")):
        raise unsplittable(data)
    return ArrayFrame(data) if hasattr(data, "shape") else SequenceFrame(data)
