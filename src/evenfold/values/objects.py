"""Python objects that Arrow has no one type for, as text that says what each holds. It is never their `repr`."""

import dataclasses
import json
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from evenfold.values.missing import is_missing

_COLLECTIONS = (Mapping, Set, list, tuple)


def as_text(value: object) -> str | None:
    """Spell a scalar as it prints, a collection or vector as JSON, and a larger array or an image as a fingerprint."""
    plain = _plain(value)
    return plain if plain is None or isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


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
        return _plain_array(as_array(value))
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if _prints_its_repr(value) and getattr(value, "__dict__", None):
        return _plain({name: item for name, item in vars(value).items() if _is_data(item)} or repr(value))
    return str(value)


def _prints_its_repr(value: object) -> bool:
    return not any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])


def _is_data(attribute: object) -> bool:
    """Other attributes may lead back to the object itself, or to a whole data set."""
    return isinstance(attribute, (*_COLLECTIONS, str, bytes, int, float, np.generic)) or is_array(attribute)


def _plain_array(array: NDArray[Any]) -> Any:
    if not array.ndim:
        return _plain(array[()])
    if array.ndim == 1 or array.dtype.kind not in "biuf":
        return list(map(_plain, array))
    numbers = np.ascontiguousarray(array, np.float64) + 0.0  # Adding zero turns -0 into 0.
    return f"array {'x'.join(map(str, array.shape))} {xxhash.xxh3_128_hexdigest(numbers.tobytes())}"
