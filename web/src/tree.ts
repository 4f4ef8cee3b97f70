/**
 * Tensors nested in arrays and plain objects, and the flat lists of handles that the module takes.
 *
 * @internal
 */

import { isPlainObject, refuse } from "./error.js";
import * as wasm from "./generated/wefter_web.js";
import { Tensor } from "./tensor.js";

/** A copy of `value` with each tensor replaced. Numbers, strings and the like stay. `where` names the value. */
export function mapTensors<T>(where: string, value: T, replace: (tensor: Tensor) => Tensor): T {
  if (value instanceof Tensor) return replace(value) as T;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item: unknown) => mapTensors(where, item, replace)) as T;
  if (!isPlainObject(value)) refuse(where, "a tensor, or an array or plain object of them", value);
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mapTensors(where, item, replace)])) as T;
}

/** The tensors of `value`, in order. */
export function leaves(where: string, value: unknown): Tensor[] {
  const tensors: Tensor[] = [];
  mapTensors(where, value, (tensor) => (tensors.push(tensor), tensor));
  return tensors;
}

/** A handle for each tensor of `value`, which the module is to take over. */
export function share(where: string, value: unknown): number[] {
  // All are checked before any is shared, so that an error leaks none.
  return leaves(where, value)
    .map((tensor) => tensor.handle(where))
    .map(wasm.share);
}

/** A copy of a checked `value`, with the tensors of `handles` in the places of its own. */
export function refill<T>(value: T, handles: number[]): T {
  let next = 0;
  return mapTensors("", value, () => new Tensor(handles[next++] as number));
}
