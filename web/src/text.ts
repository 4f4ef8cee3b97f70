/**
 * Strings and byte strings. They cross to the module in its byte form: each after its length, as a uint32.
 *
 * @internal
 */

import { refuse } from "./error.js";

export type Text = string | Uint8Array;

export function isText(dtype: unknown): boolean {
  return dtype === "string" || dtype === "bytes";
}

export function joinText(call: string, values: readonly Text[]): Uint8Array {
  const encoder = new TextEncoder();
  const encoded = values.map((value, index) => {
    if (typeof value !== "string") return value;
    // The encoder would replace it without a word.
    if (/\p{Surrogate}/u.test(value)) refuse(`${call}: element ${index}`, "a string without lone surrogates", value);
    return encoder.encode(value);
  });
  const bytes = new Uint8Array(encoded.reduce((total, value) => total + 4 + value.length, 0));
  const view = new DataView(bytes.buffer);
  let at = 0;
  for (const value of encoded) {
    view.setUint32(at, value.length, true);
    bytes.set(value, at + 4);
    at += 4 + value.length;
  }
  return bytes;
}

/** The elements of a string, bytes or raw tensor of `count` elements, from its byte form. */
export function splitText(bytes: Uint8Array, dtype: string, count: number): Text[] {
  const [view, decoder] = [new DataView(bytes.buffer), new TextDecoder("utf-8", { ignoreBOM: true })];
  let at = 0;
  return Array.from({ length: count }, () => {
    const [skipped, length] = isText(dtype) ? [4, view.getUint32(at, true)] : [0, bytes.length / count];
    const value = bytes.slice(at + skipped, (at += skipped + length));
    return dtype === "string" ? decoder.decode(value) : value;
  });
}
