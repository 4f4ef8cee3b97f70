"""Writes tests/fixtures/numerics.safetensors: the float64 math functions, worked to 160 bits by mpmath.

Run it after adding a row to tests/suite/numerics/functions.rs. docs/numerics.md describes the
longer sweep that its options are for.

The tensor `operands` holds the pairs (x, y). For each function, `name` holds the nearest float64
to each result, and `name/rest` what that leaves, in 256ths of an ulp.
"""

import argparse
import math
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from mpmath import mp, mpf
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[2]
# The functions' own arguments, as in functions.rs.
SLOPE = 0.01
ALPHA = 1.5

mp.prec = 160


def exp(x: mpf) -> mpf:
    """Far out of range, any huge or tiny number does as well, and takes less time."""
    return mp.exp(max(min(x, 10_000), -10_000))


def power(x: mpf, y: mpf) -> mpf:
    if x < 0 and not mp.isint(y):
        return mp.nan
    return exp(y * mp.log(abs(x))) * (-1 if x < 0 and int(y) % 2 else 1)


def sigmoid(x: mpf) -> mpf:
    return 1 / (1 + exp(-x))


def softplus(x: mpf) -> mpf:
    return max(x, 0) + mp.log1p(exp(-abs(x)))


UNARY: dict[str, Callable[[mpf], mpf]] = {
    **{name: getattr(mp, name) for name in ["sqrt", "expm1", "ln", "log10", "log1p", "erf", "sin", "cos", "tan"]},
    **{name: getattr(mp, name) for name in ["asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"]},
    "recip": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "exp": exp,
    "exp2": lambda x: power(mpf(2), x),
    "exp10": lambda x: power(mpf(10), x),
    "log2": lambda x: mp.log(x, 2),
    "relu": lambda x: max(x, mpf(0)),
    "leaky_relu": lambda x: x if x > 0 else SLOPE * x,
    "elu": lambda x: x if x > 0 else ALPHA * mp.expm1(x),
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "swish": lambda x: x * sigmoid(x),
    "gelu": lambda x: x * mp.ncdf(max(min(x, 100), -100)),
    "gelu_tanh": lambda x: x * sigmoid(mp.sqrt(8 / mp.pi) * (x + mpf("0.044715") * x**3)),
    "softplus": softplus,
    "mish": lambda x: x * mp.tanh(softplus(x)),
}
BINARY: dict[str, Callable[[mpf, mpf], mpf]] = {
    "div": lambda x, y: x / y,
    "pow": power,
    "atan2": mp.atan2,
    "prelu": lambda x, slope: x if x > 0 else slope * x,
}


def split(exact: mpf) -> tuple[float, int]:
    """The nearest float64, and the rest in 256ths of its ulp. A complex result is NaN."""
    if not isinstance(exact, mpf) or mp.isnan(exact):
        return math.nan, 0
    # On the way to a subnormal, `float` alone would round twice.
    rounded = mp.nint(exact / math.ulp(0)) * math.ulp(0) if abs(exact) < sys.float_info.min else exact
    nearest = math.copysign(float(rounded), -1 if exact < 0 else 1)
    if math.isinf(nearest):
        return nearest, 0
    return nearest, max(-127, min(127, int((exact - nearest) / math.ulp(nearest) * 256)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=768)
    parser.add_argument("--output", type=Path, default=ROOT / "tests/fixtures/numerics.safetensors")
    arguments = parser.parse_args()

    # Building the whole workspace reuses what the tests have compiled.
    subprocess.run(["cargo", "build", "--workspace", "--example", "numerics-inputs"], cwd=ROOT, check=True)
    data = subprocess.check_output([ROOT / "target/debug/examples/numerics-inputs", str(arguments.samples)])
    operands = np.frombuffer(data, "<f8").reshape(-1, 2)

    pairs = [(mpf(x), mpf(y)) for x, y in operands.tolist()]
    results = {name: [split(function(x)) for x, _ in pairs] for name, function in UNARY.items()}
    results |= {name: [split(function(x, y)) for x, y in pairs] for name, function in BINARY.items()}
    fixture = {"operands": operands}
    for name, parts in results.items():
        fixture[name] = np.array([nearest for nearest, _ in parts], np.float64)
        fixture[f"{name}/rest"] = np.array([rest for _, rest in parts], np.int8)
    save_file(fixture, arguments.output)
    print(f"{len(results)} functions of {len(pairs)} samples")


if __name__ == "__main__":
    main()
