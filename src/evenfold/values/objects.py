"""Python objects that Arrow has no one type for, as text that says what each holds. It is never their `repr`."""

import dataclasses
import json
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from evenfold.values.missing import is_missing

_DATA = (Mapping, Set, list, tuple, bytes, int, float, type(None))
_EAGER_LIBRARIES = ("numpy", "scipy", "PIL", "torch", "tensorflow", "jax", "jaxlib", "pandas", "polars", "pyarrow")


def as_text(value: object) -> str | None:
    """Spell a scalar as it prints, a collection or vector as JSON, and a larger array or an image as a fingerprint."""
    try:
        plain = _plain(value)
    except (RecursionError, ValueError, TypeError):
        return _identity(value)
    if plain is None:
        return None
    text = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def holds_itself(value: object) -> bool:
    """Say whether a list or dict leads back to itself, which would crash Arrow."""
    try:
        json.dumps(value, skipkeys=True, default=lambda other: None)
    except (RecursionError, ValueError):
        return True
    return False


def as_array(value: Any) -> NDArray[Any]:
    """Return the numbers of an array, a tensor on any device, a sparse matrix or a PIL image."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if str(value.dtype).endswith("bfloat16") else value
    elif hasattr(value, "toarray"):
        value = value.toarray()
    elif hasattr(value, "getpalette") and value.mode in ("P", "PA"):
        value = value.convert("RGBA" if value.has_transparency_data else "RGB")
    return np.asarray(value)


def is_array(value: object) -> bool:
    names = ("__array__", "__array_interface__", "toarray")
    return not isinstance(value, np.generic) and any(hasattr(type(value), name) for name in names)


def _plain(value: Any) -> Any:
    """Return a value as dicts, lists, text and None."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return None
    if isinstance(value, bytes | bytearray | memoryview):
        return value.hex()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(_plain, value), key=str)
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if hasattr(value, "ToBitString"):  # A fingerprint of RDKit's.
        return value.ToBitString()
    if is_array(value):
        return _plain_array(as_array(value)) if _is_in_memory(value) else _identity(value)
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if not _prints_itself(value) and getattr(value, "__dict__", None):
        return {name: _plain(item) if _is_data(item) else _identity(item) for name, item in vars(value).items()}
    return str(value)


def _identity(value: object) -> str:
    """What cannot be spelled equals only itself."""
    return f"{type(value).__name__} at {id(value):#x}"


def _is_in_memory(array: object) -> bool:
    """Reading any other array may start a long computation, or load a file."""
    return any(kind.__module__.partition(".")[0] in _EAGER_LIBRARIES for kind in type(array).__mro__)


def _prints_itself(value: object) -> bool:
    """Without a `__str__`, an object prints its `repr`, which may leave out most of what it holds."""
    return any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])


def _is_data(attribute: object) -> bool:
    """Other attributes may lead back to the object itself, or to a whole data set."""
    return isinstance(attribute, _DATA) or is_array(attribute) or _prints_itself(attribute)


def _plain_array(array: NDArray[Any]) -> Any:
    if not array.ndim:
        return _plain(array[()])
    if array.ndim == 1 or array.dtype.kind not in "biuf":
        return list(map(_plain, array))
    numbers = np.ascontiguousarray(array, np.float64) + 0.0  # Adding zero turns -0 into 0.
    return f"array {'x'.join(map(str, array.shape))} {xxhash.xxh3_128_hexdigest(numbers.tobytes())}"
