/**
 * Checks an op's arguments, and writes them as the numbers that `web/rust/bindings/src/decode.rs`
 * reads. Each encoder here has its decoder there.
 */

import { dtypeHandle } from "./dtype.js";
import { checkOptions, isPlainObject, refuse } from "./error.js";
import { Owner } from "./memory.js";
import type { Tensor } from "./tensor.js";

/** A number that takes the dtype of the tensor beside it. */
export type Scalar = number | bigint | boolean | { readonly re: number; readonly im: number };

/** A tensor, or a number that takes the dtype of the tensor beside it. */
export type Operand = Tensor | Scalar;

/** One axis, several, or with `null` all of them. Negative axes count from the end. */
export type Axes = number | readonly number[] | null;

type Bound = number | null | undefined;

/**
 * A Python slice: `[2, 5]`, `[null, -1]` or `{ step: 2 }`. Negative bounds count from the end, and
 * bounds past either end are clipped.
 */
export type Span =
  | readonly [start?: Bound, end?: Bound, step?: Bound]
  | { readonly start?: Bound; readonly end?: Bound; readonly step?: Bound };

/** @internal Appends `value` to `words`. `where` names the call and the parameter, for an error. */
export type Encoder = (value: unknown, where: string, words: number[]) => void;

/** The module's `isize` has 32 bits. */
const LIMIT = 2 ** 31;

function numbers(expected: string, accepts: (value: number) => boolean): Encoder {
  return (value, where, words) => {
    words.push(typeof value === "number" && accepts(value) ? value : refuse(where, expected, value));
  };
}

/** @internal */
export const number = numbers("a number", () => true);
/** @internal */
export const integer = numbers("a whole number of 32 bits", (n) => Number.isInteger(n) && n >= -LIMIT && n < LIMIT);
/** @internal */
export const size = numbers(`a whole number from 0 to ${LIMIT - 1}`, (n) => Number.isInteger(n) && n >= 0 && n < LIMIT);

/** @internal */
export const boolean: Encoder = (value, where, words) => {
  words.push(typeof value === "boolean" ? Number(value) : refuse(where, "true or false", value));
};

/** @internal */
export const string: Encoder = (value, where, words) => {
  if (typeof value !== "string") refuse(where, "a string", value);
  const codes = Array.from(value, (character) => character.codePointAt(0));
  list(size)(codes, where, words);
};

/** @internal */
export const dtype: Encoder = (value, where, words) => {
  words.push(dtypeHandle(value, where));
};

/** @internal */
export const tensor: Encoder = (value, where, words) => {
  words.push(value instanceof Owner ? value.handle(where) : refuse(where, "a tensor", value));
};

function isComplex(value: unknown): value is { re: number; im: number } {
  return isPlainObject(value) && typeof value.re === "number" && typeof value.im === "number";
}

/** @internal */
export function scalar(value: unknown, where: string, words: number[], expected = "a number"): void {
  if (typeof value === "number") words.push(0, value);
  else if (typeof value === "boolean") words.push(1, Number(value));
  else if (isComplex(value)) words.push(3, value.re, value.im);
  else if (typeof value !== "bigint") refuse(where, expected, value);
  else if (BigInt.asIntN(65, value) !== value) refuse(where, "a bigint of at most 64 bits", value);
  else words.push(2, Number(value >> 32n), Number(BigInt.asUintN(32, value)));
}

/** @internal */
export const operand: Encoder = (value, where, words) => {
  if (value instanceof Owner) {
    words.push(1, value.handle(where));
  } else {
    words.push(0);
    scalar(value, where, words, "a tensor or a number");
  }
};

/** @internal */
export function optional(item: Encoder): Encoder {
  return (value, where, words) => {
    const isPresent = value !== undefined && value !== null;
    words.push(Number(isPresent));
    if (isPresent) item(value, where, words);
  };
}

/** @internal */
export function orElse(item: Encoder, fallback: unknown): Encoder {
  return (value, where, words) => {
    item(value === undefined ? fallback : value, where, words);
  };
}

/** @internal */
export function list(item: Encoder): Encoder {
  return (value, where, words) => {
    if (!Array.isArray(value)) refuse(where, "an array", value);
    words.push(value.length);
    for (let index = 0; index < value.length; index++) item(value[index], `${where}[${index}]`, words);
  };
}

/** @internal A list among options, for which one number will do. */
export function oneOrMore(items: Encoder): Encoder {
  return (value, where, words) => {
    items(typeof value === "number" ? [value] : value, where, words);
  };
}

/** @internal */
export function tuple(...items: Encoder[]): Encoder {
  return (value, where, words) => {
    if (!Array.isArray(value) || value.length !== items.length) refuse(where, `an array of ${items.length}`, value);
    for (const [index, item] of items.entries()) item(value[index], `${where}[${index}]`, words);
  };
}

/** @internal */
export function choice(...names: string[]): Encoder {
  return (value, where, words) => {
    const position = names.indexOf(value as string);
    words.push(position >= 0 ? position : refuse(where, `one of "${names.join('", "')}"`, value));
  };
}

/** @internal A field that is left out keeps the value of the struct's `Default`. */
export function options(fields: Record<string, Encoder>): Encoder {
  const names = Object.keys(fields);
  return (value = {}, where, words) => {
    checkOptions(where, value, names);
    for (const [name, field] of Object.entries(fields)) {
      const given = (value as Record<string, unknown>)[name];
      words.push(Number(given !== undefined));
      if (given !== undefined) field(given, `${where}.${name}`, words);
    }
  };
}

const axisList = optional(list(integer));

/** @internal */
export const axes: Encoder = (value, where, words) => {
  if (value === undefined || value === null || Array.isArray(value)) {
    axisList(value, where, words);
  } else {
    words.push(1, 1);
    integer(value, where, words);
  }
};

const bound = optional(numbers("a whole number", (n) => Math.trunc(n) === n));

/** @internal */
export const span: Encoder = (value, where, words) => {
  if (isPlainObject(value)) {
    checkOptions(where, value, ["start", "end", "step"]);
    value = [value.start, value.end, value.step];
  }
  if (!Array.isArray(value) || value.length > 3) refuse(where, "a slice, as [start, end, step]", value);
  bound(value[0], `${where}'s start`, words);
  bound(value[1], `${where}'s end`, words);
  integer(value[2] ?? 1, `${where}'s step`, words);
};
