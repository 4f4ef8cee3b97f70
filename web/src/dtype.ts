/** Dtypes, and the typed arrays that carry them. */

import { WefterError, classOf, refuse } from "./error.js";
import { DTYPES } from "./generated/dtypes.js";
import * as wasm from "./generated/wefter_web.js";

/** The type of a tensor's elements. A raw one is named by its bits, as `r24` is. */
export type DType = (typeof DTYPES)[number] | `r${number}`;

/** The dtypes that a typed array holds as they are. A complex number is its two parts in turn. */
const ARRAYS = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float32: Float32Array,
  float64: Float64Array,
  bool: Uint8Array,
  complex64: Float32Array,
  complex128: Float64Array,
};

/** The others, by the start of their name, and the dtype that holds all their values. */
const WIDENED = { int: "int8", uint: "uint8", float: "float32", bfloat: "float32", complex: "complex64" } as const;

type Plain = keyof typeof ARRAYS;
type Prefix = keyof typeof WIDENED;
type Carrier<D> = D extends Plain
  ? D
  : { [P in Prefix]: D extends `${P}${string}` ? (typeof WIDENED)[P] : never }[Prefix];

/** The typed array that a tensor of the dtype `D` is read as. */
export type ArrayOf<D extends DType = DType> = (typeof ARRAYS)[Carrier<D>]["prototype"];

/** Any typed array. */
export type TypedArray = (typeof ARRAYS)[Plain]["prototype"] | Uint8ClampedArray;

/** @internal */
export interface ArrayClass {
  new (source: number | ArrayBuffer): TypedArray;
}

/** @internal The dtype that values of `dtype` take on their way to or from JavaScript, and its array. */
export function carrier(call: string, dtype: string): [DType, ArrayClass] {
  const name = dtype in ARRAYS ? dtype : Object.entries(WIDENED).find(([prefix]) => dtype.startsWith(prefix))?.[1];
  if (!name)
    throw new WefterError("DType", `${call}: no typed array holds ${dtype}; use array, or bytes and fromBytes`);
  return [name as DType, ARRAYS[name as Plain]];
}

/** @internal The dtype of a typed array's elements. */
export function dtypeOfArray(array: TypedArray): string {
  return classOf(array)
    .replace(/Big|Clamped|Array/g, "")
    .toLowerCase();
}

const handles = new Map<string, number>();

/** @internal The number by which the module knows a dtype. */
export function dtypeHandle(name: unknown, where: string): number {
  if (typeof name !== "string") refuse(where, 'the name of a dtype, such as "float32"', name);
  let handle = handles.get(name);
  if (handle === undefined) handles.set(name, (handle = wasm.parseDtype(name)));
  return handle;
}
