"""Writes tests/fixtures/linalg.safetensors: seeded operands for MLIR's named linalg ops, and what IREE makes of them.

It needs NumPy, safetensors, and release 3.3.0 of iree-base-compiler and iree-base-runtime, which has all of these ops.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

import iree.compiler
import iree.runtime
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

Array = NDArray[Any]

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures/linalg.safetensors"
COMPILER_FLAGS = ["--iree-llvmcpu-target-cpu=generic", "--iree-input-demote-f64-to-f32=false"]
# IREE cannot compile three of the ops until MLIR has written them out as a `linalg.generic`.
AS_GENERIC = "--iree-preprocessing-pass-pipeline=builtin.module(util.func(linalg-generalize-named-ops))"

SIZES = {"n": 2, "c": 3, "f": 4, "g": 2, "m": 2, "b": 2, "i": 9, "j": 10, "k": 7, "p": 3, "q": 4, "r": 2, "s": 3}
# Along each spatial axis: the size, stride and dilation of the window, and how many windows there are.
WINDOWS = {"d": (2, 2, 2, 2), "h": (3, 3, 2, 2), "w": (2, 2, 3, 3)}
# The dtypes of two operands and their accumulator, which the rows take in turn.
MIXES = ["int8 int16 int32", "float16 float32 float32", "int8 float16 float32", "float32 float32 float32"]
BYTES = "int8 int8 int32"

PRODUCTS = {
    "dot": "k,k,",
    "matvec": "ik,k,i",
    "vecmat": "k,kj,j",
    "matmul": "ik,kj,ij",
    "matmul_transpose_a": "ki,kj,ij",
    "matmul_transpose_b": "ik,jk,ij",
    "batch_matvec": "bik,bk,bi",
    "batch_vecmat": "bk,bkj,bj",
    "batch_matmul": "bik,bkj,bij",
    "batch_matmul_transpose_a": "bki,bkj,bij",
    "batch_matmul_transpose_b": "bik,bjk,bij",
    "batch_reduce_matmul": "bik,bkj,ij",
    "mmt4d": "cspr,fsqr,cfpq",
    "batch_mmt4d": "bcspr,bfsqr,bcfpq",
    "quantized_matmul": "ik,kj,ij",
    "quantized_batch_matmul": "bik,bkj,bij",
    "contract": "kbi,jk,jbi",
}
CONVOLUTIONS = """
    conv_1d conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d conv_2d_nchw_fchw conv_2d_nchw_fchw_q conv_2d_ngchw_fgchw
    conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q conv_2d_nhwc_hwcf
    conv_2d_nhwc_hwcf_q conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q conv_3d conv_3d_ncdhw_fcdhw conv_3d_ndhwc_dhwcf
    conv_3d_ndhwc_dhwcf_q depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc depthwise_conv_1d_nwc_wcm
    depthwise_conv_2d_nchw_chw depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q depthwise_conv_2d_nhwc_hwcm
    depthwise_conv_2d_nhwc_hwcm_q depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwc
    depthwise_conv_3d_ndhwc_dhwcm
"""
POOLS = """
    ncw_max ncw_sum nchw_max nchw_sum nwc_max nwc_min nwc_sum nwc_max_unsigned nwc_min_unsigned nhwc_max nhwc_min
    nhwc_sum nhwc_max_unsigned nhwc_min_unsigned ndhwc_max ndhwc_min ndhwc_sum
"""


@dataclass
class Row:
    """One use of an op. Its `ins` are tensors, and then `scalars`."""

    name: str
    ins: list[Array]
    init: Array
    scalars: list[Array] = field(default_factory=list)
    before: str = ""
    after: str = ""
    # The sizes, strides and dilations.
    window: Array | None = None


class Draw:
    """Operands that depend only on the op's name."""

    def __init__(self, name: str) -> None:
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))

    def __call__(self, shape: list[int], dtype: str = "float32", low: float = -2, high: float = 2) -> Array:
        if dtype.startswith("float"):
            return np.asarray(self.rng.uniform(low, high, shape), dtype)
        limits = np.iinfo(dtype)
        return np.asarray(self.rng.integers(limits.min, limits.max, shape, endpoint=True), dtype)


def elementwise() -> Iterator[Row]:
    shape = [3, 5]
    out = np.zeros(shape, np.float32)
    for name in ["abs", "ceil", "erf", "exp", "floor", "negf", "reciprocal", "square", "tanh"]:
        yield Row(name, [Draw(name)(shape)], out)
    for name in ["log", "rsqrt", "sqrt"]:
        yield Row(name, [Draw(name)(shape, low=0.1)], out)
    yield Row("round", [np.arange(-7, 8, dtype=np.float32).reshape(shape) * np.float32(0.75)], out)
    for name, dtype in {"add": "float32", "sub": "int8", "mul": "int32", "max": "int16", "min": "float32"}.items():
        draw = Draw(name)
        yield Row(name, [draw(shape, dtype), draw(shape, dtype)], out.astype(dtype))
    for name, dtype in {"div": "int32", "div_unsigned": "uint32"}.items():
        draw = Draw(name)
        yield Row(name, [draw(shape, dtype), draw(shape, dtype) >> 9 | 1], out.astype(dtype))
    draw = Draw("others")
    yield Row("powf", [draw(shape, low=0.1), draw(shape)], out)
    yield Row("select", [draw(shape) > 0, draw(shape), draw(shape)], out)
    yield Row("copy", [draw(shape, low=-99, high=99)], out.astype(np.int32))
    yield Row("fill", [], out, [np.array(-7, np.int32)])
    yield Row("fill_rng_2d", [], out, [np.array(-3.0), np.array(5.0), np.array(42, np.int32)])
    yield Row("broadcast", [draw(shape)], np.zeros([3, 2, 5], np.float32), after="dimensions = [1]")
    yield Row("transpose", [draw([2, 3, 4])], np.zeros([4, 2, 3], np.float32), after="permutation = [2, 0, 1]")


def accumulating(name: str, shapes: list[list[int]], dtypes: str) -> Row:
    draw, is_quantized = Draw(name), name.startswith("quantized") or name.endswith("_q")
    x, y, init = map(draw, shapes, (BYTES if is_quantized else dtypes).split())
    return Row(name, [x, y], init, [draw([], "int8").astype(np.int32) for _ in range(2 * is_quantized)])


def products() -> Iterator[Row]:
    for (name, layouts), dtypes in zip(PRODUCTS.items(), cycle(MIXES)):
        row = accumulating(name, [[SIZES[axis] for axis in layout] for layout in layouts.split(",")], dtypes)
        if name == "contract":
            maps = [f"affine_map<(j, b, i, k) -> ({', '.join(layout)})>" for layout in layouts.split(",")]
            row.before = f"indexing_maps = [{', '.join(maps)}]"
        yield row


def sliding(name: str, layouts: list[str], dtypes: str, *, has_steps: bool = True) -> Row:
    """An op on an input, a window and an output with these layouts."""
    windows = {
        axis: (size, *(steps if has_steps else [1, 1]), count) for axis, (size, *steps, count) in WINDOWS.items()
    }
    spatial = [
        {axis: (count - 1) * stride + (size - 1) * gap + 1 for axis, (size, stride, gap, count) in windows.items()},
        {axis: size for axis, (size, *_) in windows.items()},
        {axis: count for axis, (*_, count) in windows.items()},
    ]
    shapes = [[(SIZES | sizes)[axis] for axis in layout] for layout, sizes in zip(layouts, spatial, strict=True)]
    row = accumulating(name, shapes, dtypes)
    row.window = np.array([windows[axis][:3] for axis in layouts[0] if axis in windows], np.int32).T.copy()
    if has_steps:
        strides, dilations = (f"dense<{steps.tolist()}> : tensor<{len(steps)}xi64>" for steps in row.window[1:])
        row.before = f"{{strides = {strides}, dilations = {dilations}}}"
    return row


def convolutions() -> Iterator[Row]:
    for name, dtypes in zip(CONVOLUTIONS.split(), cycle(MIXES)):
        match name.removesuffix("_q").split("_"):
            case ["conv", dims]:
                yield sliding(name, ["dhw"[-int(dims[0]) :]] * 3, dtypes, has_steps=False)
            case ["conv", _, image, kernel]:
                yield sliding(name, [image, kernel, image.replace("c", "f")], dtypes)
            case [*_, image, kernel]:
                yield sliding(name, [image, kernel, image + "m" * kernel.endswith("m")], dtypes)


def pools() -> Iterator[Row]:
    for name, dtypes in zip(POOLS.split(), cycle(["int8 int8 int32", "float16 float16 float32"])):
        layout = name.split("_")[0]
        kernel = "".join(axis for axis in layout if axis in WINDOWS)
        row = sliding(
            f"pooling_{name}", [layout, kernel, layout], "uint8 uint8 uint32" if "unsigned" in name else dtypes
        )
        row.ins[1].fill(0)
        if row.init.dtype != np.float32:
            # Within the range of the input, so that either may win.
            row.init = row.init.astype(row.ins[0].dtype).astype(row.init.dtype)
        yield row


def signless(x: Array) -> Array:
    return x.view(x.dtype.name.removeprefix("u"))


def element_type(x: Array) -> str:
    return "i1" if x.dtype == bool else f"{signless(x).dtype.kind}{8 * x.itemsize}"


def tensor_type(x: Array) -> str:
    return f"tensor<{'x'.join([*map(str, x.shape), element_type(x)])}>"


def program(row: Row) -> str:
    """An operand of zeros is one of which the op reads only the shape. It is no argument: unused ones crash IREE."""
    tensors = {f"%in{index}": x for index, x in enumerate(row.ins)} | {"%init": row.init}
    scalars = {f"%in{index}": x for index, x in enumerate(row.scalars, len(row.ins))}
    parameters = [f"{name}: {tensor_type(x)}" for name, x in tensors.items() if x.any()]
    lines = [f"{name} = tensor.empty() : {tensor_type(x)}" for name, x in tensors.items() if not x.any()]
    lines += [f"{name} = arith.constant {x} : {element_type(x)}" for name, x in scalars.items()]
    types, result = [*map(tensor_type, row.ins), *map(element_type, row.scalars)], tensor_type(row.init)
    names = [f"%in{index}" for index in range(len(types))]
    return f"""
    func.func @main({", ".join(parameters)}) -> {result} {{
        {" ".join(lines)}
        %result = linalg.{row.name} {row.before} ins({", ".join(names)} : {", ".join(types)}) outs(%init : {result})
            {row.after or f"-> {result}"}
        return %result : {result}
    }}"""


def computed(row: Row) -> Array:
    flags = COMPILER_FLAGS + [AS_GENERIC] * (row.name in ("select", "fill", "batch_reduce_matmul"))
    binary = iree.compiler.compile_str(program(row), target_backends=["llvm-cpu"], extra_args=flags)
    module = iree.runtime.load_vm_flatbuffer(binary, driver="local-sync")
    result = module.main(*(signless(x) for x in [*row.ins, row.init] if x.any()))
    return np.array(result.to_host()).view(row.init.dtype)


def main() -> None:
    fixture = {}
    for row in [*elementwise(), *products(), *convolutions(), *pools()]:
        operands = [x for x in row.ins if x.any()] + row.scalars
        parts = dict(zip("xyzw", operands, strict=False)) | {"result": computed(row), "window": row.window}
        parts["init"] = row.init if row.init.any() else None
        fixture |= {f"{row.name}/{part}": value for part, value in parts.items() if value is not None}
    FIXTURE.write_bytes(save(fixture))


if __name__ == "__main__":
    main()
