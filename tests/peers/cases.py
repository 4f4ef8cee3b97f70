"""The cases that `wefter bench --json` describes, and how a peer's calls are timed."""

import statistics
import time
from collections.abc import Callable
from typing import Any, Literal, NotRequired, TypedDict

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

BATCHES = 5
BATCH_SECONDS = 0.05


class Input(TypedDict):
    shape: list[int]
    dtype: str
    scale: float
    below: int | None
    """If set, the values are positions from 0 up to this."""


class Case(TypedDict):
    name: str
    op: str
    device: str
    status: Literal["ok", "skipped", "failed"]
    pace: Literal["queued", "chained", "read"]
    inputs: list[Input]
    ops_per_call: int
    time_us: NotRequired[float]
    model: NotRequired[dict[str, Any]]
    prompt_tokens: NotRequired[int]
    input_shape: NotRequired[list[int]]


type Peer = Callable[[Case], float | None]
"""Gives the seconds that one call of a case takes, or None if it has no such op."""


def operands(case: Case) -> list[Array]:
    """Random operands of the case's shapes and dtypes."""
    random = np.random.default_rng(0)

    def draw(spec: Input) -> Array:
        dtype = ml_dtypes.bfloat16 if spec["dtype"] == "bfloat16" else np.dtype(spec["dtype"])
        if spec["below"] is not None:
            return random.integers(spec["below"], size=spec["shape"]).astype(dtype)
        return ((2 * random.random(spec["shape"], dtype=np.float32) - 1) * spec["scale"]).astype(dtype)

    return [draw(spec) for spec in case["inputs"]]


def measure(call: Callable[[], object], wait: Callable[[], None] = lambda: None, batch_limit: int = 1 << 14) -> float:
    """Seconds per call, as `wefter bench` times them: warm, the median of five batches, one wait per batch."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return time.perf_counter() - start

    batch(1)
    calls = 1
    while batch(calls) < BATCH_SECONDS and calls < batch_limit:
        calls *= 2
    return statistics.median(batch(calls) for _ in range(BATCHES)) / calls


def paced[T](case: Case, op: Callable[..., T], inputs: list[T], read: Callable[[T], object]) -> Callable[[], None]:
    """One call of `op`, which follows the last one as the case asks."""
    pace, repeats = case["pace"], range(case["ops_per_call"])

    def call() -> None:
        result = inputs[0]
        for _ in repeats:
            result = op(result, *rest)
        if pace == "chained":
            inputs[0] = result
        elif pace == "read":
            read(result)

    rest = inputs[1:]
    return call
