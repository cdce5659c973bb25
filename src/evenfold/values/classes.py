"""Class labels: their order, which is by value so that neither row order nor file format matters."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from evenfold.core.arrays import IntArray, code_type
from evenfold.values.missing import NO_NUMBER, SPACES


def sort_classes(distinct: pa.Array) -> tuple[IntArray, list[Any]]:
    """Return the class of each distinct value, and the labels in order. Blank and null are one class, None."""
    values = [_label(value) for value in distinct.to_pylist()]
    labels = sorted(set(values), key=_sort_key)
    place = {label: index for index, label in enumerate(labels)}
    return np.array([place[value] for value in values], code_type(len(labels))), labels


def _label(value: Any) -> Any:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip(SPACES)) or None
    return None if value != value else value


def _sort_key(label: Any) -> tuple[int, float, str]:
    """Sort numbers by value, then text, then what one reader would call missing and another text."""
    if label is None:
        return 3, 0, ""
    text = str(label)
    if text.lower() in NO_NUMBER:
        return 2, 0, text
    if text[:1] in "0123456789+-.":
        try:
            if not math.isnan(number := float(text)):
                return 0, number, text
        except ValueError:
            pass
    return 1, 0, text


def case_twins(labels: Sequence[Any]) -> list[str]:
    """Return the labels that differ from another only in letter case."""
    spellings: dict[str, list[str]] = {}
    for label in labels:
        if isinstance(label, str):
            spellings.setdefault(label.casefold(), []).append(label)
    return [label for twins in spellings.values() if len(twins) > 1 for label in twins]
