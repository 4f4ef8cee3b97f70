/** Named collections of tensors. */

import { WefterError, isPlainObject, refuse } from "../error.js";
import { Tensor } from "../tensor.js";

/** Tensors by name: a model's weights, their gradients, or an optimiser's state. */
export type Weights = Record<string, Tensor>;

/** @internal The tensors in the order of their names, as Rust has them, so that both sum in one order. */
export function entriesOf(where: string, weights: unknown): [string, Tensor][] {
  if (!isPlainObject(weights)) refuse(where, "an object of tensors", weights);
  const checked = (name: string): [string, Tensor] => {
    const tensor = weights[name];
    return [name, tensor instanceof Tensor ? tensor : refuse(`${where}.${name}`, "a tensor", tensor)];
  };
  return Object.keys(weights).sort().map(checked);
}

/** @internal The tensors whose names pass `test`, each to be disposed of separately. */
export function cloned(where: string, weights: Weights, test: (name: string) => boolean = () => true): Weights {
  const chosen = entriesOf(where, weights).filter(([name]) => test(name));
  return Object.fromEntries(chosen.map(([name, tensor]) => [name, tensor.clone()]));
}

/** @internal */
export function entry(call: string, tensors: Weights, what: string, name: string): Tensor {
  const tensor = Object.hasOwn(tensors, name) ? tensors[name] : undefined;
  if (tensor === undefined) throw new WefterError("Argument", `${call}: ${name} is missing from the ${what}`);
  return tensor;
}

/** @internal */
export function isFloat(tensor: Tensor): boolean {
  return /^b?float/.test(tensor.dtype);
}

/** @internal The dtype that a float tensor is worked in. */
export function computeType(tensor: Tensor): "float32" | "float64" {
  return tensor.dtype === "float64" ? "float64" : "float32";
}
