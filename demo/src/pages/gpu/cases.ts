/** What the benchmark times. Each case can grow, so that it suits a phone as well as a workstation. */

import type { DType, Tensor } from "wefter";

export interface Case {
  readonly name: string;
  readonly unit: "FLOP/s" | "B/s";
  readonly dtype: DType;
  /** The shape of each operand at a `size`, which is a power of two from 128 on. */
  readonly shapes: (size: number) => number[][];
  /** The operations, or the bytes read and written, of one call. */
  readonly work: (size: number) => number;
  readonly run: (...operands: Tensor[]) => Tensor;
}

const squares = (count: number) => (size: number) => Array.from({ length: count }, () => [size, size]);

const product = (dtype: DType): Case => ({
  name: `Matrix product, ${dtype}`,
  unit: "FLOP/s",
  dtype,
  shapes: squares(2),
  work: (size) => 2 * size ** 3,
  run: (a, b) => a.matmul(b),
});

/** A case that reads its `operands`, and writes `results` of the same size. */
const stream = (name: string, operands: number, results: number, run: Case["run"]): Case => ({
  name,
  unit: "B/s",
  dtype: "float32",
  shapes: squares(operands),
  work: (size) => 4 * (operands + results) * size ** 2,
  run,
});

export const CASES: Case[] = [
  product("float32"),
  product("float16"),
  {
    name: "Convolution, 3 × 3",
    unit: "FLOP/s",
    dtype: "float32",
    shapes: (size) => [
      [1, 64, size / 8, size / 8],
      [64, 64, 3, 3],
    ],
    work: (size) => 2 * 9 * 64 * size ** 2,
    run: (image, weight) => image.conv2d(weight, { padding: 1 }),
  },
  stream("Add", 2, 1, (a, b) => a.add(b)),
  stream("Fused gelu chain", 1, 1, (x) => x.mul(1.5).add(0.25).gelu().mul(x)),
  stream("Softmax", 1, 1, (x) => x.softmax(-1)),
  stream("Sum", 1, 0, (x) => x.sum()),
];
