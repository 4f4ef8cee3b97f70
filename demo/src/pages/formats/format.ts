/** A real dtype's bits, and the conversions between its codes and its values. The device does those. */

import { type DType, type DTypeInfo, dtypeInfo, fromBytes, scope, tensor } from "wefter";

export type Value = number | bigint;
export type Role = "sign" | "exponent" | "mantissa" | "digit";

/** The dtype of a complex number's two parts. */
const PARTS: Partial<Record<DType, DType>> = {
  complex_float16: "float16",
  complex_bfloat16: "bfloat16",
  complex64: "float32",
  complex128: "float64",
};

export class Format {
  readonly dtype: DType;
  readonly info: DTypeInfo;
  /** What each bit is for, from the highest down. */
  readonly roles: Role[];

  constructor(dtype: DType) {
    this.dtype = PARTS[dtype] ?? dtype;
    const info = (this.info = dtypeInfo(this.dtype));
    // The name has the bits that count, which for 6-bit floats are fewer than those stored.
    const width = Number(/\d+/.exec(this.dtype)?.[0] ?? 1);
    const mantissa = info.kind === "float" ? -Math.log2(info.epsilon) : 0;
    const isSigned = info.kind === "float" ? mantissa > 0 : info.kind === "integer" && info.min < 0;
    this.roles = Array.from({ length: width }, (_, place): Role => {
      if (place === 0 && isSigned) return "sign";
      return info.kind !== "float" ? "digit" : place < width - mantissa ? "exponent" : "mantissa";
    });
  }

  get isSigned(): boolean {
    return this.roles[0] === "sign";
  }

  /** How many codes there are. */
  get codes(): bigint {
    return 1n << BigInt(this.roles.length);
  }

  /** The code that a cast of `value` gives. */
  async encode(value: Value): Promise<bigint> {
    const { dtype, info } = this;
    // A float64 cannot hold every 64-bit integer.
    const isHeld = typeof value === "bigint" && info.kind === "integer" && info.min <= value && value <= info.max;
    const source = (): ReturnType<typeof tensor> =>
      isHeld ? tensor([value], { dtype }) : tensor(Float64Array.of(Number(value)));
    const bytes = await scope(() => source().toDtype(dtype).bytes());
    return bytes.reduceRight((code, byte) => (code << 8n) | BigInt(byte), 0n);
  }

  async decode(codes: bigint[]): Promise<Value[]> {
    const { bits, kind } = this.info;
    const bytes = new Uint8Array(Math.ceil((codes.length * bits) / 8));
    for (const [index, code] of codes.entries()) {
      for (let done = 0; done < bits; done += 8) {
        const at = index * bits + done;
        (bytes[at >> 3] as number) |= Number((code >> BigInt(done)) & 255n) << (at & 7);
      }
    }
    const wide = kind === "integer" && bits === 64 ? this.dtype : "float64";
    return [...(await scope(() => fromBytes(bytes, [codes.length], this.dtype).data(wide)))];
  }

  /** The codes within `reach` steps of `code`. A float's negative codes count away from zero. */
  around(code: bigint, reach: number): bigint[] {
    const half = this.isSigned ? this.codes / 2n : this.codes;
    const mirror = (x: bigint): bigint => (this.info.kind === "float" ? half - 1n - x : x - this.codes);
    const unmirror = (x: bigint): bigint => (this.info.kind === "float" ? half - 1n - x : x + this.codes);
    const rank = code < half ? code : mirror(code);
    return Array.from({ length: 2 * reach + 1 }, (_, step) => rank + BigInt(step - reach))
      .filter((other) => other >= half - this.codes && other < half)
      .map((other) => (other < 0n ? unmirror(other) : other));
  }

  /** Every code, or else `most` of them at even steps. */
  sample(most: number): bigint[] {
    const step = this.codes / BigInt(most) || 1n;
    return Array.from({ length: Number(this.codes / step) }, (_, index) => BigInt(index) * step);
  }
}
