/** The layers. Their names, shapes and first values are those of `engine/src/nn/layers.rs`. */

import { WefterError, refuse } from "../error.js";
import type { AttentionOptions, ConvOptions } from "../generated/ops.js";
import { checkSynchronous, dispose, scope } from "../memory.js";
import { Tensor } from "../tensor.js";
import { type Changes, type Init, type Pass, Scope } from "./scope.js";
import { type Weights, cloned, computeType, entriesOf, isFloat } from "./weights.js";

const [ZEROS, ONES] = [{ constant: 0 }, { constant: 1 }];

/** PyTorch's first weights for a layer each of whose results sums `terms` products. */
function forSumOf(terms: number): Init {
  return { uniform: 1 / Math.sqrt(Math.max(terms, 1)) };
}

/** The size of the axis of a layer's input that holds its features. */
function features(call: string, x: unknown, axis: number): number {
  if (!(x instanceof Tensor)) refuse(`${call}: the input`, "a tensor", x);
  if (!isFloat(x))
    throw new WefterError("DType", `${call}: the input is ${x.dtype}; convert it to a float with toDtype`);
  const size = x.shape.at(axis);
  if (size !== undefined) return size;
  throw new WefterError("Shape", `${call}: the input [${x.shape.join(", ")}] has no axis ${axis}`);
}

/**
 * Makes the float32 weights that `model` asks for, as PyTorch would draw them. Each depends only on
 * `key` and on its own name and shape. The model's result is not computed.
 */
export function init(key: Tensor, model: (net: Layers) => unknown): Weights {
  if (!(key instanceof Tensor)) refuse("nn.init: key", "a tensor from randomKey", key);
  checkSynchronous("nn.init", model);
  const pass: Pass = { mode: "init", key, weights: new Map(), updates: new Map(), used: new Set() };
  try {
    scope(() => void model(new Layers({}).with({ pass })));
    key.device.eval(pass.weights);
    return cloned("nn.init", Object.fromEntries(pass.weights));
  } finally {
    dispose(pass.weights);
  }
}

/**
 * Each method applies a layer, and takes its weights by the names that PyTorch's module of that kind
 * gives them. It takes the size of its input from the input, and works in the input's dtype whatever
 * that of the weights is. The weights stay the caller's.
 */
export class Layers extends Scope {
  /** @internal */
  override pass: Pass;

  /** Layers for inference; or, with a `key` for dropout to draw from, for one step of training. */
  constructor(weights: Weights, key?: Tensor) {
    super();
    const tensors = {
      weights: new Map(entriesOf("Layers: weights", weights)),
      updates: new Map<string, Tensor>(),
      used: new Set<string>(),
    };
    this.pass = key ? { mode: "training", key, ...tensors } : { mode: "inference", ...tensors };
  }

  /** `nn.Linear`, from the last axis to one of `outputs`. */
  linear(name: string, x: Tensor, outputs: number): Tensor {
    const init = forSumOf(features("linear", x, -1));
    return scope(() => this.at(name).project(x, outputs, init, init));
  }

  /** `nn.Conv1d`, `Conv2d` or `Conv3d`, by the number of sizes in `kernel`. */
  conv(name: string, x: Tensor, outputs: number, kernel: readonly number[], options: ConvOptions = {}): Tensor {
    const inputs = Math.floor(features("conv", x, 1) / (options.groups ?? 1));
    return scope(() => this.at(name).convolve("conv", x, [outputs, inputs], kernel, options));
  }

  /** `nn.ConvTranspose1d`, `ConvTranspose2d` or `ConvTranspose3d`, by the number of sizes in `kernel`. */
  convTranspose(
    name: string,
    x: Tensor,
    outputs: number,
    kernel: readonly number[],
    options: ConvOptions = {},
  ): Tensor {
    const leading = [features("convTranspose", x, 1), outputs / (options.groups ?? 1)];
    return scope(() => this.at(name).convolve("convTranspose", x, leading, kernel, options));
  }

  /** `nn.Embedding`: a row of `size` for each of the integer `ids`, from a table of `count`. */
  embedding(name: string, ids: Tensor, count: number, size: number): Tensor {
    return this.at(name).weight("weight", [count, size], { normal: 1 }).indexSelect(0, ids);
  }

  /** `nn.LayerNorm` over the last axis. */
  layerNorm(name: string, x: Tensor, eps = 1e-5): Tensor {
    return scope(() => {
      const { weight, bias } = this.at(name).affine("layerNorm", x, -1);
      return x.toDtype(weight.dtype).layerNorm(weight, bias, eps).toDtype(x.dtype);
    });
  }

  /** `nn.RMSNorm` over the last axis. */
  rmsNorm(name: string, x: Tensor, eps = 1e-5): Tensor {
    return scope(() => {
      const { weight } = this.at(name).withoutBias().affine("rmsNorm", x, -1);
      return x.toDtype(weight.dtype).rmsNorm(weight, eps).toDtype(x.dtype);
    });
  }

  /** `nn.GroupNorm`. */
  groupNorm(name: string, x: Tensor, groups: number, eps = 1e-5): Tensor {
    return scope(() => x.groupNorm(groups, { ...this.at(name).affine("groupNorm", x, 1), eps }));
  }

  /**
   * `nn.BatchNorm1d`, `BatchNorm2d` or `BatchNorm3d` with their defaults. Training moves the running
   * statistics, which `updates` gives.
   */
  batchNorm(name: string, x: Tensor): Tensor {
    const [layer, shape] = [this.at(name), [features("batchNorm", x, 1)]];
    return scope(() => {
      const running = (name: string, init: Init): Tensor => layer.weight(name, shape, init).toDtype(computeType(x));
      const [mean, variance] = [running("running_mean", ZEROS), running("running_var", ONES)];
      const norm = layer.affine("batchNorm", x, 1);
      if (!this.isTraining) return x.batchNorm(mean, variance, norm);
      const [normed, newMean, newVariance] = x.batchNormTraining(mean, variance, 0.1, norm);
      layer.update("running_mean", newMean);
      layer.update("running_var", newVariance);
      return normed;
    });
  }

  /** `nn.MultiheadAttention` from `x` to `source`, both `[..., tokens, features]`. For self-attention they are the same. */
  attention(name: string, x: Tensor, source: Tensor, heads: number, options: AttentionOptions = {}): Tensor {
    const [layer, size] = [this.at(name), features("attention", x, -1)];
    return scope(() => {
      const xavier = { uniform: Math.sqrt(1.5 / Math.max(size, 1)) };
      const weight = layer.weight("in_proj_weight", [3 * size, size], xavier).toDtype(x.dtype);
      const bias = layer.bias("in_proj_bias", 3 * size, ZEROS, x.dtype);
      const project = (input: Tensor, part: number): Tensor =>
        input.linear(weight.narrow(0, part * size, size), bias?.narrow(0, part * size, size));
      const mixed = project(x, 0).multiHeadAttention(project(source, 1), project(source, 2), heads, options);
      return layer.at("out_proj").project(mixed, size, forSumOf(size), ZEROS);
    });
  }

  /** @internal */
  override with(changes: Changes): this {
    return Object.assign(new Layers({}), this, changes);
  }

  private project(x: Tensor, outputs: number, init: Init, bias: Init): Tensor {
    const weight = this.weight("weight", [outputs, features("linear", x, -1)], init).toDtype(x.dtype);
    return x.linear(weight, this.bias("bias", outputs, bias, x.dtype));
  }

  private convolve(
    kind: "conv" | "convTranspose",
    x: Tensor,
    leading: number[],
    kernel: readonly number[],
    options: ConvOptions,
  ): Tensor {
    const { length } = kernel;
    if (length !== 1 && length !== 2 && length !== 3) refuse(`${kind}: kernel`, "an array of 1, 2 or 3 sizes", kernel);
    const shape = [...leading, ...kernel];
    const init = forSumOf(shape.slice(1).reduce((terms, size) => terms * size));
    const y = x[`${kind}${length}d`](this.weight("weight", shape, init).toDtype(x.dtype), options);
    const bias = this.bias("bias", features(kind, y, 1), init, x.dtype);
    return bias ? y.add(bias.reshape([bias.size, ...kernel.map(() => 1)])) : y;
  }

  /** A norm's weight and bias, in the input's compute type. */
  private affine(call: string, x: Tensor, axis: number): { weight: Tensor; bias: Tensor | null } {
    const [length, dtype] = [features(call, x, axis), computeType(x)];
    return {
      weight: this.weight("weight", [length], ONES).toDtype(dtype),
      bias: this.bias("bias", length, ZEROS, dtype),
    };
  }
}
