/** Ops whose scalar body is a function. */

import { aligned } from "../autodiff.js";
import * as encode from "../encode.js";
import { checkOptions, refuse } from "../error.js";
import * as wasm from "../generated/wefter_web.js";
import { checkSynchronous, scope } from "../memory.js";
import { leaves, refill, share } from "../tree.js";
import { loadPart } from "./part.js";

/**
 * Combines two sets of accumulators, elementwise. It has to be associative, and need not commute: its
 * first argument always stands for earlier elements than its second.
 */
export type Combiner<T> = (earlier: T, later: T) => T;

/** How `generic` reduces the iterators that its results do not list. */
export interface GenericOptions<Result> {
  readonly combine?: Combiner<Result> | undefined;
  /** What comes before the first element. It broadcasts to the shape of the results. */
  readonly initial?: Result | undefined;
}

/** The options of `reduce`. */
export interface ReduceOptions<T> {
  /** By default all of them. */
  readonly axes?: encode.Axes | undefined;
  /** Whether the axes stay, with size 1. */
  readonly keepDims?: boolean | undefined;
  /** What comes before the first element. It broadcasts to the shape without the axes. */
  readonly initial?: T | undefined;
}

/** The options of `scan`. */
export interface ScanOptions<T> {
  /** By default the last. */
  readonly axis?: number | undefined;
  /** Leaves each element out of its own result, so that the first result is the initial value. */
  readonly exclusive?: boolean | undefined;
  /** Runs from the end of the axis to its start. */
  readonly reverse?: boolean | undefined;
  /** What comes before the first element. It broadcasts to the shape without the axis. */
  readonly initial?: T | undefined;
}

/**
 * Applies `body` to the matching elements of `inputs`, which broadcast. Inputs and results are tensors,
 * or arrays and plain objects of them.
 *
 * The body is written for one element, with elementwise ops. It may capture tensors of one element, and
 * tables that it indexes. It runs in a `scope`, more than once, and has to do the same each time.
 */
export function map<const T, Result>(inputs: T, body: (elements: T) => Result): Result {
  return apply("map", undefined, inputs, body, {});
}

/**
 * `map` over the elements that affine indexing maps pick, as in `"[2*i + k], [k] -> [i]"`: one list of
 * indices for each input, and one of iterators for the results. `options.combine` reduces the other iterators.
 */
export function generic<const T, Result>(
  maps: string,
  inputs: T,
  body: (elements: T) => Result,
  options: GenericOptions<NoInfer<Result>> = {},
): Result {
  if (typeof maps !== "string") refuse("generic: maps", "a string", maps);
  checkOptions("generic: options", options, ["combine", "initial"]);
  return apply("generic", maps, inputs, body, options);
}

/** Combines the elements of `inputs`, which broadcast, along some axes. `combine` is a body as for `map`. */
export function reduce<T>(inputs: T, combine: Combiner<NoInfer<T>>, options: ReduceOptions<NoInfer<T>> = {}): T {
  checkOptions("reduce: options", options, ["axes", "keepDims", "initial"]);
  const words: number[] = [];
  encode.axes(options.axes, "reduce: options.axes", words);
  encode.boolean(options.keepDims ?? false, "reduce: options.keepDims", words);
  return accumulate("reduce", words, inputs, combine, options.initial);
}

/** At each position of an axis, the `reduce` of the elements up to it. */
export function scan<T>(inputs: T, combine: Combiner<NoInfer<T>>, options: ScanOptions<NoInfer<T>> = {}): T {
  checkOptions("scan: options", options, ["axis", "exclusive", "reverse", "initial"]);
  const words: number[] = [];
  encode.integer(options.axis ?? -1, "scan: options.axis", words);
  encode.boolean(options.exclusive ?? false, "scan: options.exclusive", words);
  encode.boolean(options.reverse ?? false, "scan: options.reverse", words);
  return accumulate("scan", words, inputs, combine, options.initial);
}

function apply<T, Result>(
  call: string,
  maps: string | undefined,
  inputs: T,
  body: (elements: T) => Result,
  { combine, initial }: GenericOptions<Result>,
): Result {
  loadPart(call);
  checkSynchronous(call, body);
  if (!combine && initial !== undefined) refuse(`${call}: with an initial value, options.combine`, "given", combine);
  // The results take the form of the initial value, or else of what the body gives first.
  let form = initial;
  const run: wasm.Body = (handles) =>
    scope(() => {
      const [where, result] = [`${call}: the result`, body(refill(inputs, handles))];
      return share(where, matched(where, (form ??= result), result));
    });
  const both = combine && onHandles(call, combine, () => form as Result);
  const [given, first] = shareBoth(call, inputs, initial);
  const handles = wasm.kernelsGeneric(maps, given, run, first, both);
  return refill(form as Result, handles);
}

function accumulate<T>(call: string, words: number[], inputs: T, combine: Combiner<T>, initial: T | undefined): T {
  loadPart(call);
  const both = onHandles(call, combine, () => inputs);
  const first = initial === undefined ? [] : matched(`${call}: options.initial`, inputs, initial);
  return refill(inputs, wasm.kernelsCombine(call === "scan", words, ...shareBoth(call, inputs, first), both));
}

function onHandles<T>(call: string, combine: Combiner<T>, form: () => T): wasm.Body {
  checkSynchronous(call, combine);
  const where = `${call}: the combiner's result`;
  return (handles) =>
    scope(() => share(where, matched(where, form(), combine(...refill<[T, T]>([form(), form()], handles)))));
}

/** The tensors of `value` in the order of those of `form`, of which it must have neither more nor fewer. */
function matched(where: string, form: unknown, value: unknown): unknown {
  const count = leaves(where, form).length;
  if (leaves(where, value).length !== count) refuse(where, `${count} tensors, in the form of the others`, value);
  return aligned(where, form, value);
}

/** Both are checked before either is shared, so that an error leaks no handle. */
function shareBoth(call: string, inputs: unknown, initial: unknown): [number[], number[]] {
  const where = `${call}: an input`;
  const handles = share(where, [inputs, initial]);
  return [handles.splice(0, leaves(where, inputs).length), handles];
}
