/** Makes a tensor of JavaScript's numbers, strings and arrays. */

import type { Device } from "./device.js";
import { type DType, type TypedArray, carrier, dtypeHandle, dtypeOfArray } from "./dtype.js";
import { WefterError, classOf, refuse, within } from "./error.js";
import type { Element, Tensor } from "./tensor.js";
import { type Text, isText, joinText } from "./text.js";
import { fromBytes } from "./upload.js";

/** An element, a string, a typed array, or arrays of those nested to any depth. */
export type Values = Element | string | TypedArray | readonly Values[];

const CALL = "tensor";

/** Nesting this deep is more than any tensor has, and most likely an array that holds itself. */
const MAX_DEPTH = 32;

/** @internal The caller's scope frees what is made on the way. */
export function fromValues(device: Device, data: Values, wanted: DType | undefined): Tensor {
  if (wanted !== undefined) within(CALL, () => dtypeHandle(wanted, `${CALL}: options.dtype`));
  const text = isText(wanted) || (wanted === undefined && typeof firstOf(data) === "string");
  if (text) {
    const { shape, elements } = flatten(data, isTextElement, "a string or a Uint8Array");
    return fromBytes(CALL, device, joinText(CALL, elements), shape, wanted ?? "string");
  }
  if (isTypedArray(data)) return fromTypedArray(device, data, wanted ?? dtypeOfArray(data));
  const { shape, elements, first } = flatten(data, isElement, "a number, a boolean or a bigint");
  const inferred = typeof elements[0] === "boolean" ? "bool" : typeof elements[0] === "bigint" ? "int64" : "float32";
  return fromElements(device, elements, shape, wanted ?? (first ? dtypeOfArray(first) : inferred));
}

function isTypedArray(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && classOf(value) !== "DataView";
}

function fromTypedArray(device: Device, array: TypedArray, dtype: string): Tensor {
  const own = dtypeOfArray(array);
  if (own === dtype) return fromBytes(CALL, device, array, [array.length], dtype);
  if (dtype.startsWith("complex")) {
    const [wide, Wide] = carrier(CALL, dtype);
    const parts = new Wide(array.length) as Float64Array;
    parts.set(array as ArrayLike<number>);
    return narrow(fromBytes(CALL, device, parts, [Math.floor(parts.length / 2)], wide), dtype);
  }
  const isRounded = own === "float32" && dtype.includes("float");
  if (isRounded) return narrow(fromBytes(CALL, device, array, [array.length], own), dtype);
  return fromElements(device, array, [array.length], dtype);
}

function fromElements(device: Device, elements: ArrayLike<Element>, shape: number[], dtype: string): Tensor {
  const range = integerRange(dtype);
  // Other floats travel as they are in JavaScript, so that the device rounds them once.
  const [wide, Wide] = carrier(CALL, range || dtype === "float32" ? dtype : "float64");
  const array = new Wide(elements.length);
  const convert = /int64/.test(wide) ? BigInt : Number;
  for (let index = 0; index < elements.length; index++) {
    const value = elements[index] as Element;
    if (range && !(Number.isInteger(Number(value)) && value >= range[0] && value < range[1])) {
      throw new WefterError("DType", `${CALL}: ${dtype} cannot hold ${value}, which is element ${index}`);
    }
    array[index] = convert(value);
  }
  return narrow(fromBytes(CALL, device, array, shape, wide), dtype);
}

/** Evaluates the cast at once, so that the wider data can be freed. */
function narrow(tensor: Tensor, dtype: string): Tensor {
  return tensor.dtype === dtype ? tensor : tensor.toDtype(dtype as DType).eval();
}

/** The least value of an integer dtype, and the first beyond its greatest. */
function integerRange(dtype: string): [Element, Element] | undefined {
  const [, unsigned, bits] = /^(u?)int(\d+)$/.exec(dtype === "bool" ? "uint1" : dtype) ?? [];
  if (bits === undefined) return undefined;
  const count = 2 ** Number(bits);
  return unsigned ? [0, count] : [-count / 2, count / 2];
}

/** The shape and elements of nested arrays, and the first of their rows if that is a typed array. */
function flatten<T>(
  data: Values,
  isElement: (value: unknown) => value is T,
  kinds: string,
): { shape: number[]; elements: T[]; first: TypedArray | undefined } {
  const isRow = (value: unknown): value is ArrayLike<unknown> =>
    Array.isArray(value) || (isTypedArray(value) && !isElement(value));
  const shape: number[] = [];
  let first: TypedArray | undefined;
  for (let row: unknown = data; isRow(row); row = row[0]) {
    if (shape.push(row.length) > MAX_DEPTH) throw new WefterError("Limit", `${CALL}: the data is nested too deeply`);
    if (isTypedArray(row)) first = row;
  }
  const elements: T[] = [];
  const visit = (value: unknown, axis: number): void => {
    const [expected, found] = [shape[axis], isRow(value) ? value.length : undefined];
    if (expected === undefined && isElement(value)) {
      elements.push(value);
    } else if (!isRow(value) && !isElement(value)) {
      refuse(`${CALL}: element ${elements.length} of the data`, kinds, value);
    } else if (!isRow(value) || expected !== found) {
      const both =
        expected === undefined || found === undefined ? "numbers and arrays" : `rows of ${expected} and of ${found}`;
      throw new WefterError("Shape", `${CALL}: the data is ragged: axis ${axis} has ${both}`);
    } else {
      for (let index = 0; index < value.length; index++) visit(value[index], axis + 1);
    }
  };
  visit(data, 0);
  return { shape, elements, first };
}

function isElement(value: unknown): value is Element {
  return typeof value === "number" || typeof value === "boolean" || typeof value === "bigint";
}

function isTextElement(value: unknown): value is Text {
  return typeof value === "string" || (isTypedArray(value) && dtypeOfArray(value) === "uint8");
}

/** What lies at the start of nested arrays. */
function firstOf(data: unknown): unknown {
  for (let depth = 0; depth < MAX_DEPTH && Array.isArray(data); depth++) data = data[0];
  return data;
}
