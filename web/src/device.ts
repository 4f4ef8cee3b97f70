/** A device: what it is, its counters, and how data gets onto it. Its ops come from the generated table. */

import type { DType } from "./dtype.js";
import { checkOptions, refuse, within } from "./error.js";
import { COUNTERS, type Counters } from "./generated/engine.js";
import type { DeviceOps } from "./generated/ops.js";
import * as wasm from "./generated/wefter_web.js";
import { fromPixels, isPixels } from "./image.js";
import { scope, tensorsIn } from "./memory.js";
import type { GpuBuffer, GpuDevice, Pixels } from "./platform.js";
import { type Tensor, devices } from "./tensor.js";
import { fromBytes, fromGpuBuffer } from "./upload.js";
import { type Values, fromValues } from "./values.js";

/** How much of an adapter the engine uses: WebGPU's default limits, or the adapter's own. */
export type Tier = "core" | "extended";

/** A GPU as WebGPU describes it. A browser may leave any of the names empty. */
export interface AdapterInfo {
  readonly vendor: string;
  readonly architecture: string;
  readonly description: string;
  /** Whether it is emulated on the CPU. */
  readonly isSoftware: boolean;
  /** The tier in force. Every tier runs every op on every dtype. */
  readonly tier: Tier;
  /** The size of the largest tensor. */
  readonly maxTensorBytes: number;
}

/** What a device has done since it was opened, and the memory that it holds now. */
export interface Stats extends Counters {
  /** The size of the WebAssembly memory, which all devices share and which never shrinks. */
  readonly wasmBytes: number;
}

/** A kernel that ran during a profile, at one size. */
export interface KernelProfile {
  /** The name of its template, such as `map` or `matmul`. */
  readonly name: string;
  /** Its source. */
  readonly wgsl: string;
  /** The workgroups of one call. */
  readonly workgroups: number;
  /** How often it ran. */
  readonly calls: number;
  /**
   * The mean time of a call, on a clock that a browser may round. Only a profile's first 2,048 calls
   * are timed, and none on the core tier or on an adapter without timestamps.
   */
  readonly milliseconds: number | undefined;
}

/** The options of `tensor`. */
export interface TensorOptions {
  /** The shape, in which one size may be -1. By default the nesting of the data gives it. */
  readonly shape?: readonly number[] | undefined;
  /** By default that of a typed array, `bool` for booleans, `int64` for bigints, `string` for strings, and otherwise `float32`. */
  readonly dtype?: DType | undefined;
}

// `bind` supplies these methods.
// eslint-disable-next-line @typescript-eslint/no-empty-object-type, @typescript-eslint/no-unsafe-declaration-merging
export interface Device extends DeviceOps {}

/** A GPU or the CPU, with its memory pool and caches. `init` and `openDevice` give one. */
// eslint-disable-next-line @typescript-eslint/no-unsafe-declaration-merging
export class Device {
  /** Whether the work runs on WebGPU or in WebAssembly. */
  readonly kind: "gpu" | "cpu";

  /** The GPU; `undefined` on the CPU. */
  readonly adapter: AdapterInfo | undefined;

  /** The WebGPU device, on which a page may make resources and submit work of its own. */
  readonly gpuDevice: GpuDevice | undefined;

  /** Resolves with the reason if the GPU is lost or destroyed. Reads fail from then on, and `init` opens a new device. */
  readonly lost: Promise<string>;

  /** @internal */
  isLost = false;

  /** @internal */
  readonly handle: number;

  /** @internal */
  private readonly memory: WebAssembly.Memory;

  /** @internal Dawn's devices stop working once their `GPU` object has been collected. */
  private gpu: GPU | undefined;

  /** @internal */
  constructor(handle: number, memory: WebAssembly.Memory, info?: GPUAdapterInfo, gpu?: GPU) {
    this.handle = handle;
    this.memory = memory;
    this.gpu = gpu;
    this.kind = info ? "gpu" : "cpu";
    this.adapter = info && {
      vendor: info.vendor,
      architecture: info.architecture,
      description: info.description,
      isSoftware: info.isFallbackAdapter,
      tier: wasm.deviceTier(handle) as Tier,
      maxTensorBytes: wasm.maxTensorBytes(handle) as number,
    };
    this.gpuDevice = wasm.gpuDevice(handle);
    this.lost = (this.gpuDevice?.lost ?? new Promise<never>(() => undefined)).then(({ message, reason }) => {
      this.isLost = true;
      this.gpu = undefined;
      return message || reason;
    });
    devices[handle] = this;
  }

  /**
   * A tensor of a number, a string, nested arrays, a typed array or an `ImageData`. The data is copied.
   *
   * A value that an integer dtype cannot hold is an error. An image gives `[height, width, 4]`, from
   * 0 to 1 in a float dtype and from 0 to 255 in an integer one.
   */
  tensor(data: Values | Pixels, options: TensorOptions = {}): Tensor {
    checkOptions("tensor: options", options, ["shape", "dtype"]);
    const { shape, dtype } = options;
    return scope(() => {
      const made = isPixels(data) ? fromPixels(this, data, dtype) : fromValues(this, data, dtype);
      return shape === undefined ? made : within("tensor", () => made.reshape(shape));
    });
  }

  /** A tensor of `shape` from its elements in row-major order, as little-endian bytes. */
  fromBytes(bytes: ArrayBufferLike | ArrayBufferView, shape: readonly number[], dtype: DType): Tensor {
    return fromBytes("fromBytes", this, bytes, shape, dtype);
  }

  /**
   * A tensor of what `buffer` holds from byte `offset` on, once the work submitted so far has run.
   * It takes one copy on the GPU. The buffer has to belong to `gpuDevice`, with the usage `COPY_SRC`.
   */
  fromGpuBuffer(buffer: GpuBuffer, shape: readonly number[], dtype: DType = "float32", offset = 0): Tensor {
    return fromGpuBuffer(this, buffer, shape, dtype, offset);
  }

  /**
   * Computes the tensors in `values` together, sharing the work that they have in common. They may
   * lie in arrays, maps and objects. A GPU queues the work and returns at once.
   */
  eval(...values: unknown[]): void {
    wasm.evaluate(
      this.handle,
      tensorsIn(values).map((tensor) => tensor.handle("eval: a tensor")),
    );
  }

  /** Resolves when everything evaluated so far has run. */
  finish(): Promise<void> {
    return wasm.finish(this.handle);
  }

  /** What the device has done so far, and the memory that it holds. */
  stats(): Stats {
    const counts = wasm.counters(this.handle);
    const counters = Object.fromEntries(COUNTERS.map((name, index) => [name, counts[index]])) as unknown as Counters;
    return { ...counters, wasmBytes: this.memory.buffer.byteLength };
  }

  /** Runs `work`, which may be async, and lists the kernels that this GPU was given meanwhile. */
  async profile(work: () => unknown): Promise<KernelProfile[]> {
    if (typeof work !== "function") refuse("profile: its argument", "a function", work);
    wasm.beginProfile(this.handle);
    try {
      await work();
    } catch (error) {
      await wasm.endProfile(this.handle).catch(() => undefined);
      throw error;
    }
    const kernels = await wasm.endProfile(this.handle);
    return kernels.map(([name, wgsl, workgroups, calls, time]) => ({
      name,
      wgsl,
      workgroups,
      calls,
      milliseconds: time && time / 1e6,
    }));
  }

  /** Frees the idle buffers that are kept for reuse. */
  trim(): void {
    wasm.trim(this.handle);
  }

  /** Frees the idle buffers and, on a GPU, destroys the device with every tensor on it. */
  destroy(): void {
    this.trim();
    this.gpuDevice?.destroy();
    this.isLost = true;
  }

  /** The adapter and its tier, or `CPU`. */
  toString(): string {
    if (!this.adapter) return "CPU";
    const { vendor, architecture, description, tier } = this.adapter;
    return `${description || `${vendor} ${architecture}`.trim() || "GPU"} (webgpu, ${tier} tier)`;
  }
}
