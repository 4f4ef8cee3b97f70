/** Finds a layer's weights by name, or makes them. */

import type { DType } from "../dtype.js";
import { WefterError, refuse } from "../error.js";
import { dispose, scope } from "../memory.js";
import type { Tensor } from "../tensor.js";
import { type Weights, cloned, isFloat } from "./weights.js";

/** The first values of a weight: one number, spread evenly within a bound, or normal with a standard deviation. */
export type Init = { readonly constant: number } | { readonly uniform: number } | { readonly normal: number };

/** @internal One run of a model. The key is for new weights or for dropout. */
export type Pass = {
  readonly weights: Map<string, Tensor>;
  readonly updates: Map<string, Tensor>;
  readonly used: Set<string>;
} & ({ readonly mode: "inference" } | { readonly mode: "init" | "training"; readonly key: Tensor });

/** @internal */
export type Changes = Partial<Pick<Scope, "prefix" | "hasBias" | "pass">>;

/** The weights under one name of a model, such as `encoder.0`. */
export abstract class Scope implements Disposable {
  /** @internal */
  abstract pass: Pass;

  /** @internal Empty, or ending in a dot. */
  prefix = "";

  /** @internal */
  hasBias = true;

  /** Whether this is a step of training. */
  get isTraining(): boolean {
    return this.pass.mode === "training";
  }

  /** The layers of the submodule `name`, which may be a number or have dots in it. */
  at(name: string | number): this {
    return this.with({ prefix: `${this.fullName(typeof name === "number" ? String(name) : name)}.` });
  }

  /** These layers, and all under them, without a bias. */
  withoutBias(): this {
    return this.with({ hasBias: false });
  }

  /** The running statistics that training has moved so far, to replace those in the weights. They are the caller's. */
  updates(): Weights {
    return cloned("updates", Object.fromEntries(this.pass.updates));
  }

  /** Frees the running statistics that training has moved, which are all that layers hold. */
  dispose(): void {
    dispose(this.pass.updates);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** The weight `name`, for a layer of one's own. It has to have `shape`, and belongs to the weights. */
  weight(name: string, shape: readonly number[], init: Init): Tensor {
    const { pass } = this;
    name = this.fullName(name);
    if (pass.mode === "init" && !pass.weights.has(name)) {
      pass.weights.set(name, drawn(namedKey(pass.key, name), shape, init).keep());
    }
    const weight = pass.weights.get(name);
    if (!weight)
      throw new WefterError("Argument", `nn: there is no weight ${name} among the ${pass.weights.size} given`);
    const [found, needed] = [weight.shape.join(", "), shape.join(", ")];
    if (found !== needed) {
      throw new WefterError(
        "Shape",
        `nn: the weight ${name} has the shape [${found}], but the model needs [${needed}]`,
      );
    }
    if (!isFloat(weight)) throw new WefterError("DType", `nn: the weight ${name} is ${weight.dtype}, not a float`);
    pass.used.add(name);
    return weight;
  }

  /** Zeroes elements at `rate` in training. The mask depends on `name`, so each use needs its own. */
  dropout(name: string, x: Tensor, rate: number): Tensor {
    const { pass } = this;
    return scope(() =>
      pass.mode === "training" ? x.dropout(namedKey(pass.key, this.fullName(name)), rate) : x.clone(),
    );
  }

  /** @internal A bias in `dtype`, unless these layers have none. */
  bias(name: string, length: number, init: Init, dtype: DType): Tensor | null {
    if (this.hasBias) return this.weight(name, [length], init).toDtype(dtype);
    name = this.fullName(name);
    if (!this.pass.weights.has(name)) return null;
    throw new WefterError("Argument", `nn: the weights have ${name}, but the model uses that layer without a bias`);
  }

  /** @internal Replaces a running statistic. It is kept, to outlast the scope of a `checkpoint`. */
  update(name: string, value: Tensor): void {
    name = this.fullName(name);
    this.pass.updates.get(name)?.dispose();
    for (const tensors of [this.pass.weights, this.pass.updates]) tensors.set(name, value.keep());
  }

  /** @internal A copy with these changes. */
  abstract with(changes: Changes): this;

  private fullName(name: unknown): string {
    return this.prefix + (typeof name === "string" ? name : refuse("nn: a layer's name", "a string", name));
  }
}

function drawn(key: Tensor, shape: readonly number[], init: Init): Tensor {
  if ("constant" in init) return key.device.full(shape, init.constant).contiguous();
  return "uniform" in init ? key.uniform(shape, -init.uniform, init.uniform) : key.normal(shape, 0, init.normal);
}

/** Folds in the name's FNV-1a hash, as Rust does. */
function namedKey(key: Tensor, name: string): Tensor {
  const step = (hash: bigint, byte: number): bigint => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return key.foldIn(new TextEncoder().encode(name).reduce(step, 0xcbf29ce484222325n));
}
