import { type Tensor, init, scope, tensor } from "wefter";

import { type Engine, type Name, SMALL_OPS } from "../workloads.js";

const FORMULAS: Record<Name, (x: Tensor, a: Tensor, b: Tensor) => Tensor> = {
  add: (x, a) => x.add(a),
  "small ops": (x, a) => {
    for (let step = 0; step < SMALL_OPS; step++) x = x.add(a);
    return x;
  },
  matmul: (x, a) => x.matmul(a),
  softmax: (x) => x.softmax(),
  "fused chain": (x, a, b) => x.mul(a).add(b).tanh().mul(x),
};

export async function open(): Promise<Engine> {
  await init({ device: "gpu" });
  return ({ name, side, inputs }) => {
    const [x, a, b] = inputs.map((data) => tensor(data, { shape: [side, side] })) as [Tensor, Tensor, Tensor];
    return () => scope(() => FORMULAS[name](x, a, b).data("float32"));
  };
}
