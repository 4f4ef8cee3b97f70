/**
 * Makes methods and functions of the generated op table.
 *
 * @internal
 */

import { Device } from "./device.js";
import type { Encoder } from "./encode.js";
import { WefterError, callNames } from "./error.js";
import * as wasm from "./generated/wefter_web.js";
import { defaultDevice } from "./init.js";
import { extras } from "./parts.js";
import { Tensor } from "./tensor.js";

/** An op's position in the table is the number by which the module knows it. */
type Op = [name: string, receiver: "tensor" | "device" | "none", parameters: Record<string, Encoder>];

/** Gives `Tensor` and `Device` their ops, and returns those that are also plain functions. The last are extra. */
export function bind(ops: Op[], firstExtra: number): Record<string, unknown> {
  const functions: Record<string, unknown> = {};
  for (const [number, [name, receiver, parameters]] of ops.entries()) {
    callNames.add(name);
    const call = caller(name, parameters, (words) =>
      number < firstExtra ? wasm.call(number, words) : (extras.load(name), wasm.callExtra(number, words)),
    );
    if (receiver === "tensor") {
      const where = `${name}: the tensor`;
      define(Tensor.prototype, name, function (this: Tensor, ...values: unknown[]) {
        return call([this.handle(where)], values);
      });
    } else if (receiver === "device") {
      define(Device.prototype, name, function (this: Device, ...values: unknown[]) {
        return call([this.handle], values);
      });
      functions[name] = (...values: unknown[]) => call([defaultDevice(name).handle], values);
    } else {
      functions[name] = (...values: unknown[]) => call([], values);
    }
  }
  return functions;
}

function caller(
  name: string,
  parameters: Op[2],
  send: (words: number[]) => unknown,
): (words: number[], values: unknown[]) => unknown {
  const encoders = Object.entries(parameters).map(([key, encode], index) => ({
    encode,
    index,
    where: `${name}: ${key}`,
  }));
  return (words, values) => {
    if (values.length > encoders.length) {
      const usage = `${name}(${Object.keys(parameters).join(", ")})`;
      throw new WefterError("Argument", `${name}: there are too many arguments for ${usage}`);
    }
    for (const { encode, index, where } of encoders) encode(values[index], where, words);
    return adopt(send(words));
  };
}

function adopt(result: unknown): unknown {
  if (typeof result === "number") return new Tensor(result);
  return Array.isArray(result) ? result.map(adopt) : (result as Promise<unknown>).then(adopt);
}

/** Adds a method as a class declaration would. */
function define(prototype: object, name: string, method: unknown): void {
  if (name in prototype) throw new Error(`the op ${name} has the name of another member`);
  Object.defineProperty(method, "name", { value: name });
  Object.defineProperty(prototype, name, { value: method, writable: true, configurable: true });
}
