/** Loads the module, opens devices, and keeps the one that the package's functions use. */

import { Device, type Stats, type TensorOptions, type Tier } from "./device.js";
import type { DType } from "./dtype.js";
import * as encode from "./encode.js";
import { WefterError, checkOptions } from "./error.js";
import * as wasm from "./generated/wefter_web.js";
import { requestAdapter, withAdapter } from "./host.js";
import { loadCpu, loadMain } from "./parts.js";
import type { Gpu, GpuBuffer, Pixels } from "./platform.js";
import type { Tensor } from "./tensor.js";
import type { Values } from "./values.js";

/** How to open a device. */
export interface DeviceOptions {
  /** By default `auto`: WebGPU, or the CPU where there is none. `gpu` fails there instead. */
  readonly device?: "auto" | "gpu" | "cpu" | undefined;
  /** The highest tier to use; by default all that the adapter offers. */
  readonly tier?: Tier | undefined;
  /** Which of a machine's GPUs to ask for; by default `high-performance`. */
  readonly powerPreference?: "low-power" | "high-performance" | undefined;
  /** WebGPU itself; by default `navigator.gpu`. In Node, pass `create([])` from the `webgpu` package. */
  readonly gpu?: Gpu | undefined;
}

const OPTIONS = {
  device: encode.choice("auto", "gpu", "cpu"),
  tier: encode.choice("core", "extended"),
  powerPreference: encode.choice("low-power", "high-performance"),
  gpu: () => undefined,
};
const NAMES = Object.keys(OPTIONS) as (keyof DeviceOptions)[];

async function open(call: string, options: DeviceOptions): Promise<Device> {
  encode.options(OPTIONS)(options, `${call}: options`, []);
  const { device = "auto", tier, powerPreference, gpu } = options;
  try {
    if (device !== "cpu") {
      // The browser looks for an adapter while the module is unpacked.
      const [adapter, { memory }] = await Promise.all([requestAdapter(call, gpu, powerPreference), loadMain()]);
      return new Device(await withAdapter(adapter, () => wasm.openGpu(tier)), memory, adapter.info, gpu);
    }
  } catch (error) {
    if (device === "gpu" || !(error instanceof WefterError && error.kind === "NoAdapter")) throw error;
  }
  const { memory } = await loadCpu(call);
  return new Device(wasm.openCpu(), memory);
}

/** Opens another device, and leaves the package's functions on the device of `init`. */
export function openDevice(options: DeviceOptions = {}): Promise<Device> {
  return open("openDevice", options);
}

/** The device in use, with what it was asked for by; and the end of the last call of `init`. */
let chosen: { device: Device; options: DeviceOptions } | undefined;
let turn: Promise<unknown> = Promise.resolve();

/**
 * Loads the engine, and opens the device on which `tensor`, `zeros` and the other functions work:
 * WebGPU, or else the CPU.
 *
 * Called again with no options or the same ones, it gives the same device unless that has been lost.
 */
export function init(options?: DeviceOptions): Promise<Device> {
  const opened = turn.then(async () => {
    const wanted = options ?? chosen?.options ?? {};
    checkOptions("init: options", wanted, NAMES);
    if (!chosen || chosen.device.isLost || NAMES.some((name) => wanted[name] !== chosen?.options[name])) {
      chosen = { device: await open("init", wanted), options: { ...wanted } };
    }
    return chosen.device;
  });
  turn = opened.catch(() => undefined);
  return opened;
}

/** @internal */
export function defaultDevice(call: string): Device {
  if (!chosen) throw new WefterError("NoAdapter", `${call}: there is no device yet; await init() first`);
  return chosen.device;
}

/**
 * A tensor of a number, nested arrays, a typed array or an `ImageData`. The data is copied.
 *
 * A value that an integer dtype cannot hold is an error. An image gives `[height, width, 4]`, from
 * 0 to 1 in a float dtype and from 0 to 255 in an integer one.
 */
export function tensor(data: Values | Pixels, options?: TensorOptions): Tensor {
  return defaultDevice("tensor").tensor(data, options);
}

/** A tensor of `shape` from its elements in row-major order, as little-endian bytes. */
export function fromBytes(bytes: ArrayBufferLike | ArrayBufferView, shape: readonly number[], dtype: DType): Tensor {
  return defaultDevice("fromBytes").fromBytes(bytes, shape, dtype);
}

/** A tensor of what a page's own buffer holds, by one copy on the GPU. See {@link Device.fromGpuBuffer}. */
export function fromGpuBuffer(buffer: GpuBuffer, shape: readonly number[], dtype?: DType, offset?: number): Tensor {
  return defaultDevice("fromGpuBuffer").fromGpuBuffer(buffer, shape, dtype, offset);
}

/** What the device of `init` has done so far, and the memory that it holds. */
export function stats(): Stats {
  return defaultDevice("stats").stats();
}
