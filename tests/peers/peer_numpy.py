"""NumPy, the peer of the CPU device."""

from collections.abc import Callable

import numpy as np

from cases import Array, Case, measure, operands, paced


def softmax(x: Array) -> Array:
    weights: Array = np.exp(x - x.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return weights


def rms_norm(x: Array, weight: Array) -> Array:
    normed: Array = x / np.sqrt(np.square(x).mean(-1, keepdims=True) + 1e-5) * weight
    return normed


def slice_update(x: Array, patch: Array) -> Array:
    x[1 : 1 + len(patch)] = patch
    return x


OPS: dict[str, Callable[..., Array]] = {
    "matmul": np.matmul,
    "matmul_lhs_t": lambda a, b: a.T @ b,
    "matmul_rhs_t": lambda a, b: a @ b.T,
    "add": np.add,
    "less": np.less,
    "exp": np.exp,
    "sin": np.sin,
    "to_float16": lambda x: x.astype(np.float16),
    "sum": np.sum,
    "sum_axis0": lambda x: x.sum(0),
    "sum_axis1": lambda x: x.sum(1),
    "argmax": lambda x: x.argmax(1),
    "softmax": softmax,
    "layer_norm": lambda x, weight, bias: rms_norm(x - x.mean(-1, keepdims=True), weight) + bias,
    "rms_norm": rms_norm,
    "transpose": lambda x: x.T.copy(),
    "index_select": lambda x, index: x.take(index, 0),
    "gather": lambda x, index: np.take_along_axis(x, index, 1),
    "concat": lambda a, b: np.concatenate([a, b], 1),
    "slice_update": slice_update,
    "dependent_steps": lambda x, weight, bias: x @ weight + bias,
    "add_and_read": np.add,
    "host_per_eval": np.add,
    "host_per_op": np.add,
}


def time(case: Case) -> float | None:
    # NumPy has no kernels for narrow floats: it would take minutes over one such product.
    if case["op"] not in OPS or any(spec["dtype"].endswith("float16") for spec in case["inputs"]):
        return None
    return measure(paced(case, OPS[case["op"]], operands(case), read=lambda _: None))
