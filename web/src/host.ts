/**
 * What wgpu sees of the world. It looks for WebGPU on a window's `navigator`, and tells errors apart
 * by global classes; Node has neither. The build makes this file's `self` and error classes shadow
 * the globals in the wasm glue, so the real ones are never touched.
 *
 * @internal
 */

import { WefterError, refuse } from "./error.js";

export const self = {
  Window: true,
  navigator: { gpu: undefined as unknown },
  queueMicrotask,
};

function errorClass(name: string): object {
  return { [Symbol.hasInstance]: (error: object) => error.constructor.name === name };
}

export const GPUValidationError = errorClass("GPUValidationError");
export const GPUInternalError = errorClass("GPUInternalError");
export const GPUOutOfMemoryError = errorClass("GPUOutOfMemoryError");

/** The adapter of `gpu`, or by default of the page's or Worker's own WebGPU. */
export async function requestAdapter(
  call: string,
  gpu: GPU | undefined,
  powerPreference: GPUPowerPreference = "high-performance",
): Promise<GPUAdapter> {
  gpu ??= (globalThis as { navigator?: { gpu?: GPU } }).navigator?.gpu;
  if (!gpu) {
    const remedy = "a page needs HTTPS or localhost, and Node the option gpu, from the webgpu package";
    throw new WefterError("NoAdapter", `${call}: there is no WebGPU here; ${remedy}`);
  }
  if (typeof gpu.requestAdapter !== "function") refuse(`${call}: options.gpu`, "a WebGPU GPU object", gpu);
  const adapter = await gpu.requestAdapter({ powerPreference });
  if (!adapter) throw new WefterError("NoAdapter", `${call}: WebGPU offers no adapter here; use the CPU`);
  // A copy, because Dawn's set lacks the `values` that wgpu calls.
  const features = new Set(adapter.features);
  // The kernels number their threads by the built-in subgroup_id, which came later than subgroups.
  if (!(gpu.wgslLanguageFeatures as WGSLLanguageFeatures | undefined)?.has("subgroup_id")) features.delete("subgroups");
  const { info, limits } = adapter;
  const requestDevice = async (descriptor: GPUDeviceDescriptor): Promise<GPUDevice> => {
    const device = await adapter.requestDevice(descriptor);
    // The same goes for a device's set.
    if (Reflect.has(device.features, "values")) return device;
    return Object.defineProperty(device, "features", { value: new Set(device.features) });
  };
  return { features, info, limits, requestDevice } as unknown as GPUAdapter;
}

let turn: Promise<unknown> = Promise.resolve();

/** Runs `open`, in which wgpu finds `adapter` and no other. Calls take turns. */
export function withAdapter<T>(adapter: GPUAdapter, open: () => Promise<T>): Promise<T> {
  const opened = turn.then(() => {
    self.navigator.gpu = { requestAdapter: () => Promise.resolve(adapter) };
    return open();
  });
  turn = opened.catch(() => undefined).then(() => (self.navigator.gpu = undefined));
  return opened;
}
