"""Writes tests/fixtures/ops.safetensors: what NumPy and PyTorch make of each row of the op table.

Run it after changing engine/src/cases/ops.rs. It needs the packages in requirements.txt.
"""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from formats import Array, dtype_named, from_bytes, is_float, to_bytes
from formulas import FORMULAS
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[2]


def expected(name: str, inputs: list[Array]) -> Array:
    """Floats are worked in float64 and rounded once; integers keep their dtype, and so wrap."""
    op, dtype = name.split("/")
    wide = [x.astype(np.float64) if is_float(x.dtype) else x for x in inputs]
    result = np.asarray(FORMULAS[op](*wide))
    return result.astype(dtype_named(dtype)) if result.dtype == np.float64 else result


def main() -> None:
    # Building the whole workspace reuses what the tests have compiled.
    subprocess.run(["cargo", "build", "--workspace", "--example", "oracle-inputs"], cwd=ROOT, check=True)
    lines = subprocess.check_output(ROOT / "target/debug/examples/oracle-inputs").splitlines()
    fixture = {}
    for line in lines:
        case: dict[str, Any] = json.loads(line)
        inputs = [from_bytes(bytes(x["bytes"]), x["dtype"], x["shape"]) for x in case["inputs"]]
        with np.errstate(all="ignore"):
            result = expected(case["name"], inputs)
        fixture["/".join([case["name"], result.dtype.name, *map(str, result.shape)])] = to_bytes(result)
    save_file(fixture, ROOT / "tests/fixtures/ops.safetensors")
    print(f"{len(fixture)} cases")


if __name__ == "__main__":
    main()
