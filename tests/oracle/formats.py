"""Wefter's dtypes as NumPy's."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def dtype_named(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, name, name))


def is_float(dtype: np.dtype[Any]) -> bool:
    return "float" in dtype.name


def from_bytes(data: bytes, dtype: str, shape: list[int]) -> Array:
    return np.frombuffer(data, dtype_named(dtype)).reshape(shape).copy()


def to_bytes(array: Array) -> Array:
    return np.frombuffer(array.tobytes(), np.uint8)
