"""Writes tests/fixtures/ops/FAMILY.safetensors: what NumPy and PyTorch make of a file of the op table.

Run it with the name of a file of engine/src/cases/ops/ after changing that: `python ops.py basic`.
It needs the packages in requirements.txt.
"""

import base64
import importlib
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from safetensors.numpy import save

from formats import Array, dtype_named, from_bytes, is_float, is_integer, name_of, to_bytes

ROOT = Path(__file__).resolve().parents[2]


def widened(x: Array) -> Array:
    if is_float(x.dtype):
        return x.astype(np.float64)
    if is_integer(x.dtype) and x.dtype != np.uint64:
        return x.astype(np.int64)
    return x.astype(np.complex128) if x.dtype == np.complex64 else x


def expected(formulas: ModuleType, name: str, inputs: list[Array]) -> Array:
    """Works in 64 bits, and rounds or wraps once to the dtype under test."""
    op, tested = name.split("/")
    if op in formulas.ON_STORED:
        return np.asarray(formulas.ON_STORED[op](*inputs))
    result, dtype = np.asarray(formulas.FORMULAS[op](*map(widened, inputs))), dtype_named(tested)
    if result.dtype == np.complex128:
        return result.astype(
            dtype_named(f"complex_{tested}".replace("_float32", "64").replace("_float64", "128"))
            if is_float(dtype)
            else dtype
        )
    if result.dtype == np.float64 and dtype == np.complex64:
        return result.astype(np.float32)
    if tested == "float8_e4m3fn" and result.dtype == np.float64:
        result = np.clip(result, -448, 448)
    return result.astype(dtype) if result.dtype in (np.float64, np.int64) else result


def cases(*arguments: str) -> Iterator[tuple[str, list[Array]]]:
    """The name and inputs of each case that inputs.rs prints."""
    # Building the whole workspace reuses what the tests have compiled.
    subprocess.run(["cargo", "build", "--workspace", "--example", "oracle-inputs"], cwd=ROOT, check=True)
    for line in subprocess.check_output([ROOT / "target/debug/examples/oracle-inputs", *arguments]).splitlines():
        case: dict[str, Any] = json.loads(line)
        yield case["name"], [from_bytes(bytes(x["bytes"]), x["dtype"], x["shape"]) for x in case["inputs"]]


def described(x: Array) -> dict[str, object]:
    return {"dtype": name_of(x.dtype), "shape": x.shape, "bytes": base64.b64encode(to_bytes(x).tobytes()).decode()}


def main(family: str) -> None:
    formulas = importlib.import_module(f"formulas.{family}")
    fixture, portable = {}, {}
    for name, inputs in cases(family):
        with np.errstate(all="ignore"):
            result = expected(formulas, name, inputs)
        fixture["/".join([name, name_of(result.dtype), *map(str, result.shape)])] = to_bytes(result)
        if name in getattr(formulas, "FOR_JAVASCRIPT", ()):
            portable[name.split("/")[0]] = [described(x) for x in [result, *inputs]]
    if portable:
        lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(tensors)}" for name, tensors in portable.items())
        (ROOT / f"tests/fixtures/ops/{family}.json").write_text(f"{{\n{lines}\n}}\n")
    (ROOT / f"tests/fixtures/ops/{family}.safetensors").write_bytes(save(fixture))
    print(f"{len(fixture)} cases")


if __name__ == "__main__":
    main(sys.argv[1])
