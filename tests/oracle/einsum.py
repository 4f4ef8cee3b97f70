"""Writes tests/fixtures/einsum.json: 200 seeded equations, with their operands' shapes and NumPy's result."""

import json
import random
from pathlib import Path
from typing import Any

import numpy as np

LETTERS = "ijklmnAB"


def operand(shape: list[int], place: int) -> Any:
    """Small whole numbers, so that every sum is exact in float32. The tests build the same ones."""
    index = np.arange(int(np.prod(shape))).reshape(shape)
    return (index * index + 7 * index + 5 * place + 1) % 101 % 7 - 3


def case(rng: random.Random) -> dict[str, Any]:
    letters = rng.sample(LETTERS, rng.randint(2, 6))
    sizes = {letter: rng.choices([0, 1, 2, 3, 4, 5, 11], [1, 5, 25, 30, 20, 10, 9])[0] for letter in letters}
    batch = [rng.randint(2, 3) for _ in range(rng.choice([0, 0, 1, 2]))]
    parts, shapes = [], []
    for _ in range(rng.choice([1, 2, 2, 2, 2, 3, 3, 4, 5, 7])):
        count = rng.choice([0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4])
        named = rng.choices(letters, k=count) if rng.random() < 0.2 else rng.sample(letters, min(count, len(letters)))
        own = {letter: 1 if rng.random() < 0.05 else sizes[letter] for letter in named}
        shape = [own[letter] for letter in named]
        if batch and rng.random() < 0.7:
            place = rng.randint(0, len(named))
            shape[place:place] = [1 if rng.random() < 0.2 else size for size in batch[rng.randint(0, len(batch)) :]]
            named.insert(place, "...")
        parts.append("".join(named))
        shapes.append(shape)
    equation = rng.choice([",", ",", ", "]).join(parts)
    if rng.random() < 0.75:
        used = [letter for letter in letters if letter in equation]
        output = rng.sample(used, rng.randint(0, min(len(used), 3))) + ["..."] * ("..." in equation)
        equation += "->" + "".join(rng.sample(output, len(output)))
    result = np.einsum(equation, *(operand(shape, place) for place, shape in enumerate(shapes)))
    return {"equation": equation, "shapes": shapes, "shape": result.shape, "values": result.ravel().tolist()}


def main() -> None:
    rng, cases = random.Random(8), []
    while len(cases) < 200:
        if len((drawn := case(rng))["values"]) <= 100:
            cases.append(json.dumps(drawn, separators=(",", ":")))
    (Path(__file__).resolve().parents[1] / "fixtures/einsum.json").write_text("[\n" + ",\n".join(cases) + "\n]\n")


if __name__ == "__main__":
    main()
