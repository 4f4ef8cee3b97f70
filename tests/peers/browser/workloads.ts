/** What is timed, and what each engine's result is checked against. */

export type Name = "add" | "small ops" | "matmul" | "softmax" | "fused chain";

/** A function of three matrices of one shape. A run computes it, and reads the result. */
export interface Workload {
  readonly name: Name;
  readonly side: number;
  readonly inputs: readonly [x: Matrix, a: Matrix, b: Matrix];
}

type Matrix = Float32Array<ArrayBuffer>;

export type Run = () => Promise<ArrayLike<number>>;

/** A library, opened on WebGPU. It uploads a workload's inputs, and gives the function to time. */
export type Engine = (workload: Workload) => Run | Promise<Run>;

/** How many times "small ops" adds `a` to `x`. */
export const SMALL_OPS = 1000;

export function workload(name: Name, side: number): Workload {
  const matrix = (phase: number): Matrix => Float32Array.from({ length: side * side }, (_, at) => Math.sin(at * phase));
  return { name, side, inputs: [matrix(1.3), matrix(2.9), matrix(4.7)] };
}

function expected({ name, side, inputs }: Workload, at: number): number {
  const [x, a, b] = inputs.map((matrix) => matrix[at]) as [number, number, number];
  const column = at % side;
  const row = inputs[0].subarray(at - column, at - column + side);
  switch (name) {
    case "add":
      return x + a;
    case "small ops":
      return x + SMALL_OPS * a;
    case "matmul":
      return row.reduce((sum, value, k) => sum + value * (inputs[1][k * side + column] as number), 0);
    case "softmax":
      return Math.exp(x) / row.reduce((sum, value) => sum + Math.exp(value), 0);
    case "fused chain":
      return Math.tanh(x * a + b) * x;
  }
}

/** Throws unless a spread of the result's elements are right. */
export function verify(work: Workload, result: ArrayLike<number>): void {
  const len = work.side * work.side;
  if (result.length !== len) throw new Error(`${result.length} elements, not ${len}`);
  const floor = work.name === "softmax" ? 0 : 1;
  for (let at = 0; at < len; at += Math.ceil(len / 251)) {
    const [found, wanted] = [result[at] as number, expected(work, at)];
    if (!(Math.abs(found - wanted) <= 1e-3 * Math.max(floor, Math.abs(wanted)))) {
      throw new Error(`element ${at} is ${found}, not ${wanted}`);
    }
  }
}
