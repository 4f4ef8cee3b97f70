"""Writes tests/fixtures/mlir.safetensors: MLIR's ops on tensors, other than linalg's, as NumPy has them."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

Array = NDArray[Any]

rng = np.random.default_rng(8)
x = np.array([2.5, -0.5, 0.49999997, -3.5, np.nan, 1.25, 7, 0.1], np.float32)
y, z, a, b, init, base = (rng.uniform(-3, 3, shape).astype(np.float32) for shape in [8, 8, (3, 4), (2, 4), (3, 2), 12])
i = np.array([7, -7, 7, -7, 0, -(2**31), 2**31 - 1, 96], np.int32)
j = np.array([2, 2, -2, -2, 5, 3, -4, 8], np.int32)
u, v = i.view(np.uint32), j.view(np.uint32)
mask = np.array([1, 0, 0, 1, 0, 1, 1, 0], bool)
# Those that the mask hides may be out of range.
index = np.array([11, 99, 4, 0, -77, 4, 7, 0], np.int32)


def assigned(target: Array, where: Any, value: Any) -> Array:
    copy = target.copy()
    copy[where] = value
    return copy


def results() -> dict[str, Any]:
    """Flat matrices are in column-major order, as in LLVM."""
    return {
        "arith.addf": x + y,
        "arith.addi": i + j,
        "arith.andi": i & j,
        "arith.ceildivsi": np.ceil(i / j).astype(i.dtype),
        "arith.cmpf": (x < y) | np.isnan(x) | np.isnan(y),
        "arith.cmpi": i <= j,
        "arith.constant": np.array([[1, 2], [3, 4]], np.int32),
        "arith.divf": x / y,
        "arith.divsi": np.trunc(i / j).astype(i.dtype),
        "arith.divui": u // v,
        "arith.floordivsi": i // j,
        "arith.maxf": np.maximum(x, y),
        "arith.maxsi": np.maximum(i, j),
        "arith.maxui": np.maximum(u, v),
        "arith.minf": np.minimum(x, y),
        "arith.minsi": np.minimum(i, j),
        "arith.minui": np.minimum(u, v),
        "arith.mulf": x * y,
        "arith.muli": i * j,
        "arith.negf": -x,
        "arith.ori": i | j,
        "arith.remf": np.fmod(x, y),
        "arith.remsi": np.fmod(i, j),
        "arith.remui": u % v,
        "arith.shli": i << 3,
        "arith.shrsi": i >> 3,
        "arith.shrui": u >> 3,
        "arith.subi": i - j,
        "arith.xori": i ^ j,
        "bufferization.clone": x,
        "math.absf": abs(x),
        "math.absi": abs(i),
        "math.atan": np.atan(x),
        "math.atan2": np.atan2(x, y),
        "math.ceil": np.ceil(x),
        "math.copysign": np.copysign(x, y),
        "math.cos": np.cos(x),
        "math.ctlz": (32 - np.frexp(u)[1]).astype(i.dtype),
        "math.ctpop": np.bitwise_count(u).astype(i.dtype),
        "math.cttz": np.where(u == 0, 32, np.frexp(u & -u)[1] - 1).astype(i.dtype),
        "math.exp": np.exp(x),
        "math.exp2": np.exp2(x),
        "math.expm1": np.expm1(x),
        "math.floor": np.floor(x),
        "math.fma": x.astype(np.float64) * y + z,
        "math.fpowi": x**j,
        "math.ipowi": i**3,
        "math.log": np.log(x),
        "math.log10": np.log10(x),
        "math.log1p": np.log1p(x),
        "math.log2": np.log2(x),
        "math.powf": x**y,
        "math.round": np.trunc(x + np.copysign(0.5, x, dtype=np.float64)),
        "math.roundeven": np.round(x),
        "math.rsqrt": 1 / np.sqrt(x),
        "math.sqrt": np.sqrt(x),
        "math.tan": np.tan(x),
        "math.tanh": np.tanh(x),
        "memref.alloc": np.zeros((2, 3)),
        "memref.copy": x,
        "memref.tensor_store": x,
        "tensor.collapse_shape": a.ravel(),
        "tensor.dim": np.int32(4),
        "tensor.empty": np.zeros((2, 3)),
        "tensor.expand_shape": a.reshape(3, 2, 2),
        "tensor.extract": a[2, 1],
        "tensor.from_elements": np.array([x[5], y[1]]),
        "tensor.insert": assigned(a, (2, 1), 7),
        "tensor.pack": np.pad(a, [(0, 1), (0, 2)]).reshape(2, 2, 2, 3).transpose(2, 0, 3, 1),
        "tensor.rank": np.int32(2),
        "tensor.splat": np.full((2, 3), 1.5),
        "tensor.unpack": a.ravel()[:10],
        "vector.bitcast": i.view(np.int8),
        "vector.broadcast": np.broadcast_to(x, (2, 8)),
        "vector.compressstore": assigned(base, slice(3, 3 + mask.sum()), x[mask]),
        "vector.contract": a @ b.T + init,
        "vector.contract <maxf>": np.maximum((a[:, None] * b).max(-1), init),
        "vector.extract_strided_slice": a[1:3, 2:4],
        "vector.flat_transpose": x.reshape(2, 4, order="F").T.ravel("F"),
        "vector.fma": x.astype(np.float64) * y + z,
        "vector.gather": assigned(x, mask, base[index[mask]]),
        "vector.matrix_multiply": (y.reshape(2, 4, order="F") @ z.reshape(4, 2, order="F")).ravel("F"),
        "vector.multi_reduction": a.sum(1) + init[:, 0],
        "vector.outerproduct": np.outer(x, y) + z,
        "vector.reduction": j.prod(dtype=j.dtype),
        "vector.reduction <xor>": np.bitwise_xor.reduce(i),
        "vector.scatter": assigned(base, index[mask], x[mask]),
        "vector.shuffle": np.concatenate([x, y])[[9, 0, 15]],
        "vector.splat": np.full((2, 3), 1.5),
        "vector.transpose": a.T,
    }


def main() -> None:
    fixture = {name: value for name, value in globals().items() if isinstance(value, np.ndarray)}
    with np.errstate(all="ignore"):
        for name, value in results().items():
            fixture[f"{name}/result"] = np.array(value, np.float32 if value.dtype == np.float64 else None, order="C")
    (Path(__file__).resolve().parents[1] / "fixtures/mlir.safetensors").write_bytes(save(fixture))


if __name__ == "__main__":
    main()
