import "@tensorflow/tfjs-backend-webgpu";
import * as tf from "@tensorflow/tfjs-core";

import { type Engine, type Name, SMALL_OPS } from "../workloads.js";

const FORMULAS: Record<Name, (x: tf.Tensor, a: tf.Tensor, b: tf.Tensor) => tf.Tensor> = {
  add: (x, a) => tf.add(x, a),
  "small ops": (x, a) => {
    for (let step = 0; step < SMALL_OPS; step++) x = tf.add(x, a);
    return x;
  },
  matmul: (x, a) => tf.matMul(x, a),
  softmax: (x) => tf.softmax(x),
  "fused chain": (x, a, b) => tf.mul(tf.tanh(tf.add(tf.mul(x, a), b)), x),
};

export async function open(): Promise<Engine> {
  if (!(await tf.setBackend("webgpu"))) throw new Error("TF.js found no WebGPU");
  // Otherwise it computes small tensors in JavaScript.
  tf.env().set("WEBGPU_CPU_FORWARD", false);
  return ({ name, side, inputs }) => {
    const [x, a, b] = inputs.map((data) => tf.tensor(data, [side, side])) as [tf.Tensor, tf.Tensor, tf.Tensor];
    return async () => {
      const result = tf.tidy(() => FORMULAS[name](x, a, b));
      return result.data().finally(() => result.dispose());
    };
  };
}
