/**
 * The platform's types, as far as the user's TypeScript knows them. The package's declarations then
 * hold with or without the DOM library and WebGPU's types.
 */

type Global<Name extends string, Otherwise> =
  typeof globalThis extends Record<Name, { prototype: infer Instance }> ? Instance : Otherwise;

/** WebGPU's `GPU`. */
export type Gpu = Global<"GPU", object>;
/** WebGPU's `GPUDevice`. */
export type GpuDevice = Global<"GPUDevice", object>;
/** WebGPU's `GPUBuffer`. */
export type GpuBuffer = Global<"GPUBuffer", object>;
/** A canvas, on the page or off it. */
export type Canvas = Global<"HTMLCanvasElement", never> | Global<"OffscreenCanvas", never>;
/** An `ImageData`, or where there is no such class an object with its fields. */
export type Image = Global<"ImageData", Pixels>;

/** Rows of red, green, blue and alpha bytes, as an `ImageData` has them. */
export interface Pixels {
  readonly data: ArrayBufferView;
  readonly width: number;
  readonly height: number;
}
