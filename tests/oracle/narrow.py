"""Writes tests/fixtures/codecs.json: how ml_dtypes decodes and encodes each format of up to 16 bits.

The tables are large, so the fixture holds their hashes. tests/suite/codecs.rs builds the same probes.
"""

import json
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from formats import Array, dtype_named, is_float, to_bytes

INTEGERS = [f"{sign}int{bits}" for sign in ["", "u"] for bits in [2, 4, 8, 16]]
EIGHT_BITS = ["e3m4", "e4m3", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
FLOATS = [
    "float4_e2m1fn",
    "float6_e2m3fn",
    "float6_e3m2fn",
    *(f"float8_{name}" for name in EIGHT_BITS),
    "float16",
    "bfloat16",
]


def fnv(array: Array) -> str:
    state = 0xCBF29CE484222325
    for byte in to_bytes(array).tolist():
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return f"{state:016x}"


def probes(values: Array) -> Array:
    """Each finite size, the tie above it and that tie's float32 neighbours; some extremes; and all of it negated."""
    sizes = np.unique(np.abs(values[np.isfinite(values)])).astype(np.float64)
    last_gap = sizes[-1] if sizes[0] > 0 else sizes[-1] - sizes[-2]
    ties = ((sizes + np.append(sizes[1:], sizes[-1] + last_gap)) / 2).astype(np.float32)
    around = [sizes.astype(np.float32), np.nextafter(ties, np.float32(0)), ties, np.nextafter(ties, np.float32(np.inf))]
    extremes = np.array([0, 1e-45, np.finfo(np.float32).max, np.inf, np.nan], np.float32)
    positive = np.concatenate([np.stack(around, 1).ravel(), extremes])
    return np.concatenate([positive, -positive])


def describe(name: str) -> dict[str, Any]:
    dtype = dtype_named(name)
    bits = ml_dtypes.finfo(dtype).bits if is_float(dtype) else ml_dtypes.iinfo(dtype).bits
    values = np.arange(2**bits).astype(f"u{dtype.itemsize}").view(dtype).astype(np.float32)
    decoded = fnv(np.where(np.isnan(values), np.float32(np.nan), values))
    if not is_float(dtype):
        return {
            "bits": bits,
            "decoded": decoded,
            "encoded": fnv(np.arange(-70_000, 70_000, dtype=np.int32).astype(dtype)),
        }
    info = ml_dtypes.finfo(dtype)
    limits = [float(limit) for limit in [info.eps, info.max, info.smallest_normal, info.smallest_subnormal]]
    return {"bits": bits, "decoded": decoded, "encoded": fnv(probes(values).astype(dtype)), "limits": limits}


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        lines = [f"  {json.dumps(name)}: {json.dumps(describe(name))}" for name in INTEGERS + FLOATS]
    (Path(__file__).resolve().parents[1] / "fixtures/codecs.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
