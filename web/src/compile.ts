/** Records a function once and replays its plan. */

import * as encode from "./encode.js";
import { WefterError, checkOptions, isPlainObject, refuse } from "./error.js";
import * as wasm from "./generated/wefter_web.js";
import { checkSynchronous, dispose, scope } from "./memory.js";
import { Tensor } from "./tensor.js";
import { mapTensors, refill, share } from "./tree.js";

/** The options of `compile`. */
export interface CompileOptions {
  /**
   * The positions of arguments that each call disposes of. One that nothing else holds, such as a
   * cache, is then updated in place.
   */
  readonly donate?: readonly number[] | undefined;
}

/** A function wrapped by `compile`. Disposing of it frees its recordings, and what they captured. */
export type Compiled<Args extends unknown[], Result> = ((...args: Args) => Result) & Disposable & { dispose(): void };

/** The recordings kept of one function. */
const RECORDINGS = 64;

interface Recording {
  readonly compiled: wasm.Compiled;
  /** What the function returned; each call puts its own tensors in their places. */
  result?: unknown;
}

/**
 * Wraps `body` so that it runs once for each set of argument shapes and dtypes. Later calls replay
 * the recorded kernels, and build no graph.
 *
 * Arguments and results are tensors, or arrays and plain objects of them. Whatever changes between
 * calls has to be an argument: tensors and numbers that `body` captures are recorded as constants.
 * Reading a value that depends on an argument is an error. `body` runs in a `scope`.
 */
export function compile<Args extends unknown[], Result>(
  body: (...args: Args) => Result,
  options: CompileOptions = {},
): Compiled<Args, Result> {
  checkSynchronous("compile", body);
  checkOptions("compile: options", options, ["donate"]);
  const { donate = [] } = options;
  encode.list(encode.size)(donate, "compile: options.donate", []);
  let recordings: Map<string, Recording> | undefined = new Map();

  const call = (...args: Args): Result => {
    if (!recordings) throw new WefterError("Argument", "compile: the function has been disposed");
    const tensors: Tensor[] = [];
    const key = signature(args, tensors);
    if (tensors.length === 0) return scope(() => body(...args));
    const recording = recall(recordings, key);
    const record = (standIns: number[]): number[] =>
      scope(() => {
        recording.result = mapTensors("compile: the result", body(...refill(args, standIns)), (tensor) => tensor);
        return share("compile: a result", recording.result);
      });
    const handles = tensors.map((tensor) => wasm.share(tensor.handle("compile: an argument")));
    dispose(donate.map((position) => args[position]));
    const results = recording.compiled.call(handles, record);
    return refill(recording.result, results) as Result;
  };
  const free = (): void => {
    for (const { compiled } of recordings?.values() ?? []) compiled.free();
    recordings = undefined;
  };
  return Object.assign(call, { dispose: free, [Symbol.dispose]: free });
}

/** The recording for `key`. The one that has been out of use the longest makes room for a new one. */
function recall(recordings: Map<string, Recording>, key: string): Recording {
  const recording = recordings.get(key) ?? { compiled: new wasm.Compiled() };
  recordings.delete(key);
  recordings.set(key, recording);
  for (const [oldest, { compiled }] of recordings) {
    if (recordings.size <= RECORDINGS) break;
    recordings.delete(oldest);
    compiled.free();
  }
  return recording;
}

/** @internal Everything about arguments that a recording depends on. Their tensors are added to `tensors`. */
export function signature(value: unknown, tensors: Tensor[]): string {
  if (value instanceof Tensor) {
    value.handle("compile: an argument");
    tensors.push(value);
    return `${value.dtype}(${value.shape.join()})`;
  }
  if (value === undefined || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => signature(item, tensors)).join()}]`;
  if (!isPlainObject(value)) refuse("compile: each argument", "a tensor, or an array or plain object of them", value);
  return `{${Object.entries(value)
    .map(([name, item]) => JSON.stringify(name) + signature(item, tensors))
    .join()}}`;
}
