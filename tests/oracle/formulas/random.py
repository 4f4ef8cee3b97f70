"""Each row of engine/src/cases/ops/random.rs. The bits, keys and uniform floats are JAX's.

Normal deviates and orders are Wefter's own. They are spelled out here to pin their bits, and
tests/suite/training/random.rs holds them to their distributions.
"""

import math
from collections.abc import Callable

import jax
import numpy as np
from jax.extend.random import threefry_2x32

from formats import Array

jax.config.update("jax_enable_x64", True)

KEY = 0x0123_4567_89AB_CDEF
WORD = 2**32


def key_of(seed: int) -> jax.Array:
    return jax.random.wrap_key_data(np.array(divmod(seed, WORD), np.uint32))


def threefry(key: int, counter: int) -> int:
    high, low = threefry_2x32(*(np.array(divmod(pair, WORD), np.uint32) for pair in (key, counter)))
    return int(high) * WORD + int(low)


def bits(x: Array) -> Array:
    return np.asarray(jax.random.bits(key_of(KEY), x.shape, np.uint64))


def compute_type(x: Array) -> type[np.floating]:
    return np.float64 if x.dtype == np.float64 else np.float32


def uniform(x: Array) -> Array:
    values = np.asarray(jax.random.uniform(key_of(KEY), x.shape, compute_type(x))).astype(x.dtype)
    return np.where(values < 1, values, np.zeros_like(values))


def deviate(pair: int) -> float:
    fraction, angle = pair // WORD | 1, pair * 2 % WORD | 1
    doublings = 32 - fraction.bit_length()
    rest, logs = fraction << doublings, 0
    for k in range(1, 17):
        if rest + (rest >> k) < WORD:
            rest, logs = rest + (rest >> k), logs + round(math.log1p(2**-k) * WORD)
    radius = math.isqrt(doublings * round(math.log(2) * 2**27) + ((logs + WORD - rest) >> 5) << 22)
    sine = 0
    for k in range(13, 0, -2):
        sine = round((math.pi / 2) ** k / math.factorial(k) * 2**31) - sine * (angle**2 // WORD) // WORD
    return radius * (sine * angle // WORD) / 2**55 * (-1 if pair >> 31 & 1 else 1)


def randperm(key: Array, count: int) -> Array:
    size = max((count + 1).bit_length(), 6)
    widths = [size - size // 2, size // 2]

    def shuffled(place: int) -> int:
        halves = list(divmod(place, 2 ** widths[1]))
        for turn in range(10):
            halves[turn % 2] ^= threefry(int(key), turn * WORD + halves[1 - turn % 2]) % WORD >> 32 - widths[turn % 2]
        place = halves[0] << widths[1] | halves[1]
        return place if place < count else shuffled(place)

    return np.array([shuffled(place) for place in range(count)], np.int32)


def split_key(key: Array) -> Array:
    high, low = jax.random.key_data(jax.random.split(key_of(int(key)), 3))[2]
    return np.uint64(int(high) * WORD + int(low))


FORMULAS: dict[str, Callable[..., Array]] = {
    "random_key": lambda x: x ^ np.uint64(KEY),
    "fold_in": lambda x: np.array([threefry(KEY, int(data) % WORD**2) for data in x], np.uint64),
    "split_key": split_key,
    "randint": lambda x: (bits(x) % 2).astype(np.int64),
    "randperm": lambda key: randperm(key, 77),
    "dropout": lambda x: np.where(jax.random.bernoulli(key_of(KEY), np.float32(0.75), x.shape), x / 0.75, 0),
    "attention_dropout": lambda x: FORMULAS["dropout"](np.asarray(jax.nn.softmax(x @ x.T / np.sqrt(11)))) @ x,
}

ON_STORED: dict[str, Callable[..., Array]] = {
    "uniform": uniform,
    "normal": lambda x: np.vectorize(deviate)(bits(x).astype(object)).astype(compute_type(x)).astype(x.dtype),
    "bernoulli": lambda x: jax.random.bernoulli(key_of(KEY), x.astype(compute_type(x)), (2, 7, 11)),
}
