/** The tensor: what it is, and how its data gets out. Its ops come from the generated table. */

import type { Device } from "./device.js";
import { type ArrayOf, type DType, carrier, dtypeHandle } from "./dtype.js";
import { WefterError, refuse } from "./error.js";
import type { TensorOps } from "./generated/ops.js";
import * as wasm from "./generated/wefter_web.js";
import { Owner, scope } from "./memory.js";
import type { GpuBuffer } from "./platform.js";
import { isText, splitText } from "./text.js";

/** One element: a boolean for `bool`, a bigint for 64-bit integers, and otherwise a number. */
export type Element = number | bigint | boolean;

/** An element, a string, the bytes of a byte string or raw element, or arrays of those nested to any depth. */
export type Nested = Element | string | Uint8Array | Nested[];

/** @internal The devices that have been opened, by the number that the module knows them by. */
export const devices: Device[] = [];

// `bind` supplies these methods.
// eslint-disable-next-line @typescript-eslint/no-empty-object-type, @typescript-eslint/no-unsafe-declaration-merging
export interface Tensor extends TensorOps {}

/**
 * An immutable n-dimensional array on a device. No op uses it up; `dispose`, `using` and `scope`
 * free it.
 *
 * Every read queues its work before it returns, so the tensor may be disposed of without waiting.
 */
// eslint-disable-next-line @typescript-eslint/no-unsafe-declaration-merging
export class Tensor extends Owner {
  /** @internal */
  private description: { shape: readonly number[]; dtype: DType } | undefined;

  /** The size of each axis. */
  get shape(): readonly number[] {
    return this.describe("shape").shape;
  }

  /** The type of the elements. */
  get dtype(): DType {
    return this.describe("dtype").dtype;
  }

  /** The number of axes. */
  get rank(): number {
    return this.shape.length;
  }

  /** The number of elements. */
  get size(): number {
    return this.shape.reduce((product, size) => product * size, 1);
  }

  /** The bytes that the elements take when they lie together; 0 for text, whose size varies. */
  get byteLength(): number {
    return wasm.byteLength(dtypeHandle(this.dtype, "dtype"), this.size);
  }

  /** The device that holds the tensor. */
  get device(): Device {
    return devices[wasm.deviceOf(this.handle("device: the tensor"))] as Device;
  }

  /** The same tensor, to be disposed of separately. No data is copied. */
  clone(): Tensor {
    return new Tensor(wasm.share(this.handle("clone: the tensor")));
  }

  /** Computes and stores the tensor now, where that has not happened yet. A GPU queues the work. */
  eval(): this {
    const handle = this.handle("eval: the tensor");
    wasm.evaluate(wasm.deviceOf(handle), [handle]);
    return this;
  }

  /**
   * The elements in row-major order. A dtype that JavaScript has no array for is widened, so
   * float16 gives a `Float32Array`.
   *
   * @param dtype - Converts the elements first, and so tells TypeScript which array this is.
   */
  async data<D extends DType = DType>(dtype?: D): Promise<ArrayOf<D>> {
    this.handle("data: the tensor");
    const [Values, bytes] = scope(() => {
      const source = dtype === undefined ? this : this.toDtype(dtype);
      const [wide, Values] = carrier("data", source.dtype);
      return [Values, source.toDtype(wide).bytes()] as const;
    });
    return new Values((await bytes).buffer) as ArrayOf<D>;
  }

  /** The elements as nested arrays, or for rank 0 the one element. */
  async array(): Promise<Nested> {
    const { shape, dtype } = this.describe("array");
    const { size } = this;
    const isNumeric = !isText(dtype) && !dtype.startsWith("r");
    const values: ArrayLike<Nested> = isNumeric ? await this.data() : splitText(await this.bytes(), dtype, size);
    const sizes = dtype.startsWith("complex") ? [...shape, 2] : shape;
    let next = 0;
    const element = (): Nested => (dtype === "bool" ? values[next++] === 1 : (values[next++] as Nested));
    const nest = (axis: number): Nested =>
      axis === sizes.length ? element() : Array.from({ length: sizes[axis] as number }, () => nest(axis + 1));
    return nest(0);
  }

  /** The only element, as a number. `array` gives booleans and bigints as they are. */
  async item(): Promise<number> {
    const { shape } = this.describe("item");
    if (this.size !== 1) {
      throw new WefterError("Shape", `item: a tensor of [${shape.join(", ")}] is not one element; use data or array`);
    }
    const values = await this.data();
    const value = Number(values[0]);
    if (values.length > 1 || (typeof values[0] === "bigint" && !Number.isSafeInteger(value))) {
      throw new WefterError("DType", `item: a number cannot hold ${values.join(" and ")}; use array`);
    }
    return value;
  }

  /** The elements in row-major order as they are stored, in little-endian bytes. `fromBytes` takes these. */
  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    const handle = this.handle("bytes: the tensor");
    if (this.byteLength >= 2 ** 32) {
      throw new WefterError(
        "Limit",
        `read: ${this.byteLength} bytes are too many for one read; read slices under 4 GiB`,
      );
    }
    if (isText(this.dtype)) return wasm.readText(handle);
    const bytes = new Uint8Array(this.byteLength);
    await wasm.read(handle, bytes);
    return bytes;
  }

  /** The values laid out as NumPy prints them, with `precision` decimals. Only those shown are read. */
  async text(precision?: number): Promise<string> {
    if (precision !== undefined && !(Number.isInteger(precision) && precision >= 0 && precision <= 100)) {
      refuse("text: precision", "a whole number from 0 to 100", precision);
    }
    return wasm.render(this.handle("text: the tensor"), precision);
  }

  /** The tensor on `device`, copied through the host unless it is there already. */
  async toDevice(device: Device): Promise<Tensor> {
    if (!devices.includes(device)) refuse("toDevice: device", "a device", device);
    return new Tensor(await wasm.transfer(this.handle("toDevice: the tensor"), device.handle));
  }

  /**
   * The buffer that holds the elements in row-major order from its start, with the work behind them
   * submitted. It may be longer than `byteLength`, and serves as storage, vertices, indices or the
   * source of a copy.
   *
   * Only read it, and only in commands that are submitted before the tensor is disposed of or collected.
   */
  gpuBuffer(): GpuBuffer {
    return wasm.gpuBuffer(this.handle("gpuBuffer: the tensor"));
  }

  /** The dtype and shape. `text` gives the values. */
  override toString(): string {
    return this.disposed ? "Tensor(disposed)" : `Tensor(${this.dtype} [${this.shape.join(", ")}])`;
  }

  /** @internal */
  get [Symbol.toStringTag](): string {
    return "Tensor";
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }

  /** @internal Most tensors are only passed on to the next op, so this is fetched on first use. */
  describe(call: string): { shape: readonly number[]; dtype: DType } {
    const handle = this.handle(`${call}: the tensor`);
    this.description ??= { shape: Object.freeze([...wasm.shapeOf(handle)]), dtype: wasm.dtypeOf(handle) as DType };
    return this.description;
  }
}
