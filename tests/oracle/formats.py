"""Wefter's dtypes and their byte forms, in NumPy and ml_dtypes."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]

ML_NAMES = {"complex_float16": "complex32", "complex_bfloat16": "bcomplex32"}


def dtype_named(name: str) -> DType:
    return np.dtype(getattr(ml_dtypes, ML_NAMES.get(name, name), name))


def name_of(dtype: DType) -> str:
    return next((ours for ours, theirs in ML_NAMES.items() if theirs == dtype.name), dtype.name)


def is_float(dtype: DType) -> bool:
    return "float" in dtype.name


def is_integer(dtype: DType) -> bool:
    return "int" in dtype.name


def packed_bits(dtype: DType) -> int:
    """The bits of an element that shares its byte with others; 0 for any other."""
    return {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4_e2m1fn": 4}.get(dtype.name, 0)


def from_bytes(data: bytes, name: str, shape: list[int]) -> Array:
    dtype, codes = dtype_named(name), np.frombuffer(data, np.uint8)
    if bits := packed_bits(dtype):
        fields = np.unpackbits(codes, bitorder="little").reshape(-1, bits)
        codes = np.packbits(fields, axis=1, bitorder="little")[: int(np.prod(shape))]
    return codes.copy().view(dtype).reshape(shape)


def to_bytes(array: Array) -> Array:
    codes = np.frombuffer(array.tobytes(), np.uint8)
    if bits := packed_bits(array.dtype):
        return np.packbits(np.unpackbits(codes[:, None], axis=1, count=bits, bitorder="little"), bitorder="little")
    return codes
