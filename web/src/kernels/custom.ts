/** Runs a user's own WGSL. */

import { Device } from "../device.js";
import type { DType } from "../dtype.js";
import * as encode from "../encode.js";
import { callNames, checkOptions, isPlainObject, refuse } from "../error.js";
import * as wasm from "../generated/wefter_web.js";
import { defaultDevice } from "../init.js";
import { Tensor } from "../tensor.js";
import { loadPart } from "./part.js";

/** What a shader is given. Each name starts those of the WGSL functions that reach its value. */
export interface CustomKernelOptions<Output extends string> {
  /** Tensors to read, through `name_load(position)`, `name_len()` and `name_shape(axis)`. */
  readonly inputs?: Readonly<Record<string, Tensor>> | undefined;
  /** Numbers, each `name_value()`. One without a dtype is float32. */
  readonly scalars?:
    Readonly<Record<string, number | readonly [value: number | bigint | boolean, dtype: DType]>> | undefined;
  /** The results, written through `name_store(position, value)`. They start as zeros. A tensor can stand for its shape and dtype. */
  readonly outputs: Readonly<Record<Output, { readonly shape: readonly number[]; readonly dtype: DType }>>;
  /** How many workgroups to run, along one, two or three axes. */
  readonly workgroups: number | readonly number[];
  /** By default that of the first input, or else of `init`. */
  readonly device?: Device | undefined;
}

const CALL = "customKernel";
callNames.add(CALL);

const sizes = encode.list(encode.size);
const typedScalar = encode.tuple(encode.scalar, encode.dtype);

/** The groups of arguments, in the order by which the module knows them. */
const GROUPS: Record<"inputs" | "scalars" | "outputs", encode.Encoder> = {
  inputs: encode.tensor,
  scalars: (value, where, words) => {
    typedScalar(typeof value === "number" ? [value, "float32"] : value, where, words);
  },
  outputs: (value, where, words) => {
    const { shape, dtype } = Object(value) as Record<string, unknown>;
    sizes(shape, `${where}.shape`, words);
    encode.dtype(dtype, `${where}.dtype`, words);
  },
};

/**
 * The outputs of the WGSL compute shader `source`, whose entry point is `main`. It is compiled once,
 * whatever the shapes and scalars, and like any op runs when its results are needed. A mistake in it
 * rejects the reads that depend on it, with its line and column.
 */
export function customKernel<Output extends string>(
  source: string,
  options: CustomKernelOptions<Output>,
): Record<Output, Tensor> {
  if (typeof source !== "string") refuse(`${CALL}: source`, "a string", source);
  checkOptions(`${CALL}: options`, options, [...Object.keys(GROUPS), "workgroups", "device"]);
  const [names, words]: [string[], number[]] = [[], []];
  encode.oneOrMore(sizes)(options.workgroups, `${CALL}: options.workgroups`, words);
  for (const [kind, [group, write]] of Object.entries(GROUPS).entries()) {
    const [where, named] = [`${CALL}: options.${group}`, (options[group as keyof typeof GROUPS] as unknown) ?? {}];
    if (!isPlainObject(named)) refuse(where, "an object of names", named);
    for (const [name, value] of Object.entries(named)) {
      names.push(name);
      words.push(kind);
      write(value, `${where}.${name}`, words);
    }
  }
  const device = options.device ?? Object.values(options.inputs ?? {})[0]?.device ?? defaultDevice(CALL);
  if (!(device instanceof Device)) refuse(`${CALL}: options.device`, "a device", device);
  loadPart(CALL);
  const handles = wasm.kernelsLaunch(source, names, [device.handle, ...words]);
  const entries = Object.keys(options.outputs).map((name, index) => [name, new Tensor(handles[index] as number)]);
  return Object.fromEntries(entries) as Record<Output, Tensor>;
}
