/** The size and range of each dtype. */

import { type DType, dtypeHandle } from "./dtype.js";
import * as wasm from "./generated/wefter_web.js";
import { defaultDevice } from "./init.js";
import { isText } from "./text.js";

/** The limits of a float dtype, or of a complex one's parts. */
export interface FloatLimits {
  /** The distance from 1 to the next value. */
  readonly epsilon: number;
  /** The greatest finite value. */
  readonly max: number;
  /** The least positive value with full precision. */
  readonly minNormal: number;
  /** The least positive value. */
  readonly minPositive: number;
  readonly hasInfinity: boolean;
  readonly hasNan: boolean;
}

/** What a dtype holds, and the `bits` that an element is stored in: 0 for text, whose size varies. */
export type DTypeInfo = { readonly bits: number } & (
  | ({ readonly kind: "float" | "complex" } & FloatLimits)
  | { readonly kind: "integer"; readonly min: bigint; readonly max: bigint }
  | { readonly kind: "bool" | "raw" | "text" }
);

/** Describes a dtype. Like the other functions, it needs `init` first. */
export function dtypeInfo(dtype: DType): DTypeInfo {
  defaultDevice("dtypeInfo");
  const facts = wasm.dtypeFacts(dtypeHandle(dtype, "dtypeInfo: dtype"));
  const [bits = 0, epsilon, max = 0, minNormal = 0, minPositive = 0, hasInfinity, hasNan] = facts;
  if (epsilon !== undefined) {
    const kind = dtype.startsWith("complex") ? "complex" : "float";
    return { kind, bits, epsilon, max, minNormal, minPositive, hasInfinity: hasInfinity === 1, hasNan: hasNan === 1 };
  }
  if (!dtype.includes("int")) return { kind: dtype === "bool" ? "bool" : isText(dtype) ? "text" : "raw", bits };
  const count = 1n << BigInt(bits);
  const min = dtype.startsWith("u") ? 0n : -count / 2n;
  return { kind: "integer", bits, min, max: min + count - 1n };
}
