import { defaultDevice, init, jit, nn, numpy as np } from "@jax-js/jax";

import { type Engine, type Name, SMALL_OPS } from "../workloads.js";

const chain = jit((x: np.Array, a: np.Array, b: np.Array) => np.tanh(x.ref.mul(a).add(b)).mul(x));
const softmax = jit((x: np.Array) => nn.softmax(x));

/** An op uses up its operands, and `ref` lends one. */
const FORMULAS: Record<Name, (x: np.Array, a: np.Array, b: np.Array) => np.Array> = {
  add: (x, a) => x.ref.add(a.ref),
  "small ops": (x, a) => {
    let sum = x.ref;
    for (let step = 0; step < SMALL_OPS; step++) sum = sum.add(a.ref);
    return sum;
  },
  matmul: (x, a) => np.matmul(x.ref, a.ref),
  softmax: (x) => softmax(x.ref),
  "fused chain": (x, a, b) => chain(x.ref, a.ref, b.ref),
};

export async function open(): Promise<Engine> {
  await init("webgpu");
  defaultDevice("webgpu");
  return ({ name, side, inputs }) => {
    const [x, a, b] = inputs.map((data) => np.array(data, { shape: [side, side] })) as [np.Array, np.Array, np.Array];
    return () => FORMULAS[name](x, a, b).data();
  };
}
