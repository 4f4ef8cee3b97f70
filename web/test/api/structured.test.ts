import { expect, test } from "vitest";
import { type Tensor, arange, contract, einsum, ones, tensor, uniformLcg } from "wefter";

import equations from "../../../tests/fixtures/einsum.json" with { type: "json" };
import { expectError } from "../support/target.js";

/** As `tests/oracle/einsum.py` has it. */
function operand(shape: number[], place: number): Tensor {
  const length = shape.reduce((a, b) => a * b, 1);
  const values = Int32Array.from({ length }, (_, at) => (((at * at + 7 * at + 5 * place + 1) % 101) % 7) - 3);
  return tensor(values).reshape(shape);
}

test.each(equations.filter((_, index) => index % 20 === 3))("$equation matches NumPy", async (oracle) => {
  const result = einsum(oracle.equation, oracle.shapes.map(operand));
  expect([result.shape, await result.flatten().array()]).toEqual([oracle.shape, oracle.values]);
});

const bytes = (...values: number[]): Tensor => tensor(Int8Array.from(values));
/** Five positions of two channels, the second ten times the first. */
const signal = (): Tensor => bytes(1, 10, 2, 20, 3, 30, 4, 40, 5, 50).reshape([5, 2]);

test.each<[string, () => Tensor, string, number[]]>([
  ["contract", () => contract("k,k->", [bytes(100, -100), tensor([2.5, 1])], { initial: tensor(7) }), "float32", [157]],
  [
    "convolve",
    () => signal().convolve("wc,wcf->wf", ones([2, 2, 1]), { stride: 2, dilation: 2 }, { dtype: "int32" }),
    "int32",
    [44, 88],
  ],
  [
    "convolveInteger",
    () => signal().convolveInteger("wc,wc->cw", ones([4, 2], "int8"), { lhs: bytes(1) }),
    "int32",
    [6, 10, 96, 136],
  ],
  ["pool", () => signal().pool("wc", "max", [2], {}, { initial: bytes(3, 0) }), "int8", [3, 20, 4, 40]],
  ["packTiles", () => bytes(1, 2, 3).packTiles([0], [2]), "int8", [1, 2, 3, 0]],
  ["unpackTiles", () => signal().unpackTiles([0], [3]), "int8", [1, 10, 2]],
  ["compact", () => bytes(1, 2, 3).compact(tensor([false, true, true])), "int8", [2, 3, 0]],
  ["ceilDivide", () => bytes(7, -7, -128).ceilDivide(2), "int8", [4, -3, -64]],
  ["roundHalfAway", () => arange(-2.5, 3, 2.5).roundHalfAway(), "float32", [-3, 0, 3]],
  ["fma", () => tensor([4097]).fma(4097, -16785408), "float32", [1]],
  ["bitwiseCount", () => bytes(-1, 5).bitwiseCount(), "int32", [8, 2]],
  ["countLeadingZeros", () => bytes(0, 5).countLeadingZeros(), "int32", [8, 5]],
  ["countTrailingZeros", () => bytes(0, 12).countTrailingZeros(), "int32", [8, 2]],
  ["uniformLcg", () => uniformLcg([1, 3], 42, -3, 5), "float32", [-0.92072505, 1.1347322, 3.1901896].map(Math.fround)],
])("%s", async (_, call, dtype, values) => {
  const result = call();
  expect([result.dtype, await result.flatten().array()]).toEqual([dtype, values]);
});

test("an equation has to be a string, and is quoted as it was given", async () => {
  await expectError(() => einsum(7 as unknown as string, []), "Argument", "a string");
  await expectError(() => einsum("𝑖→", [ones([2])]), "Shape", '"𝑖→" must have a letter for each axis of [2]');
});
