/** Converts between tensors and pixels, with ops on the tensor's device. */

import type { Device } from "./device.js";
import type { DType } from "./dtype.js";
import { WefterError, classOf, refuse, within } from "./error.js";
import { scope } from "./memory.js";
import type { Canvas, Image, Pixels } from "./platform.js";
import { Tensor } from "./tensor.js";
import { fromBytes } from "./upload.js";

/** What red, green, blue and alpha are multiplied by in a pixel's 32-bit word. */
const RGBA = [1, 2 ** 8, 2 ** 16, 2 ** 24];
const BGRA = [2 ** 16, 2 ** 8, 1, 2 ** 24];

/** A copy to a texture takes rows of a multiple of 256 bytes. */
const ROW_ALIGNMENT = 64;

const COPY_DST = 0x2;

/** @internal */
export function isPixels(value: unknown): value is Pixels {
  return /^Uint8(Clamped)?Array$/.test(classOf((value as Partial<Pixels> | null | undefined)?.data));
}

/** @internal `[height, width, 4]`. The caller's scope frees what is made on the way. */
export function fromPixels(device: Device, { data, width, height }: Pixels, dtype: DType = "float32"): Tensor {
  const words = fromBytes("tensor", device, data, [height, width, 1], "uint32");
  const shifted = words.div(device.tensor(Uint32Array.from(RGBA)));
  const bytes = shifted.sub(shifted.div(256).mul(256));
  const values = isBytes(dtype) ? bytes : bytes.toDtype("float32").div(255);
  return within("tensor", () => values.toDtype(dtype));
}

/** Whether values run from 0 to 255, and not from 0 to 1. */
function isBytes(dtype: string): boolean {
  return /^u?int/.test(dtype);
}

/** One 32-bit word for each pixel. */
function pack(call: string, image: Tensor, places: number[], premultiply: boolean): Tensor {
  if (!(image instanceof Tensor)) refuse(`${call}: image`, "a tensor", image);
  const { shape, dtype } = image.describe(call);
  const [height = 0, width = 0, channels = 1] = shape;
  if (shape.length > 3 || height * width === 0 || ![1, 3, 4].includes(channels)) {
    const expected = "[height, width] or [height, width, 1, 3 or 4 channels], and not empty";
    throw new WefterError("Shape", `${call}: an image is ${expected}; this is [${shape.join(", ")}]`);
  }
  const scale = isBytes(dtype) ? 1 : 255;
  const planes = image.reshape([height, width, channels]);
  const level = (channel: number): Tensor => planes.select(2, channel).toDtype("float32").mul(scale).clamp(0, 255);
  const alpha = channels === 4 ? level(3) : image.device.full([], 255);
  const colors = channels === 1 ? Array<Tensor>(3).fill(level(0)) : [0, 1, 2].map(level);
  const levels = [...colors.map((color) => (premultiply && channels === 4 ? color.mul(alpha).div(255) : color)), alpha];
  const parts = levels.map((part, channel) =>
    part
      .round()
      .toDtype("uint32")
      .mul(places[channel] as number),
  );
  return parts.reduce((sum, part) => sum.add(part));
}

/**
 * Reads an image of `[height, width]` or `[height, width, channels]` with 1 (grey), 3 (RGB) or 4
 * (RGBA) channels. Floats run from 0 to 1 and integers from 0 to 255; values beyond are clamped.
 */
export async function toImageData(image: Tensor): Promise<Image> {
  const [bytes, [height = 0, width = 0]] = scope(() => {
    const words = pack("toImageData", image, RGBA, false);
    return [words.bytes(), words.shape] as const;
  });
  const data = new Uint8ClampedArray((await bytes).buffer);
  return typeof ImageData === "undefined" ? ({ data, width, height } as Image) : new ImageData(data, width, height);
}

/**
 * Shows an image, such as `toImageData` takes, on `canvas`, which is resized to it.
 *
 * On a GPU nothing is read back, and the work is submitted before this returns. The canvas gets a
 * `webgpu` context there, and a `2d` one on the CPU.
 */
export async function draw(image: Tensor, canvas: Canvas): Promise<void> {
  if (!(image instanceof Tensor)) refuse("draw: image", "a tensor", image);
  image.handle("draw: the image");
  const gpu = image.device.gpuDevice;
  if (gpu) {
    scope(() => {
      present(gpu, image, canvas);
    });
  } else {
    const context = contextOf(canvas, "2d") as CanvasRenderingContext2D;
    const pixels = await toImageData(image);
    resize(canvas, pixels.width, pixels.height);
    context.putImageData(pixels, 0, 0);
  }
}

/** The device that each context is configured for. */
const configured = new WeakMap<GPUCanvasContext, GPUDevice>();

function present(device: GPUDevice, image: Tensor, canvas: Canvas): void {
  const context = contextOf(canvas, "webgpu") as GPUCanvasContext;
  const format = navigator.gpu.getPreferredCanvasFormat();
  const words = pack("draw", image, format === "bgra8unorm" ? BGRA : RGBA, true);
  const [height = 0, width = 0] = words.shape;
  const limit = device.limits.maxTextureDimension2D;
  if (Math.max(height, width) > limit) {
    throw new WefterError(
      "Limit",
      `draw: ${width} by ${height} pixels is more than the ${limit} a side that this GPU shows`,
    );
  }
  const pitch = Math.ceil(width / ROW_ALIGNMENT) * ROW_ALIGNMENT;
  // The blank is a temporary of an inner scope, so that the update needs no copy of it.
  const rows =
    pitch === width
      ? words
      : scope(() => image.device.zeros([height, pitch], "uint32").assign([[], [0, width]], words));
  const buffer = rows.gpuBuffer();

  resize(canvas, width, height);
  if (configured.get(context) !== device) {
    context.configure({ device, format, usage: COPY_DST, alphaMode: "premultiplied" });
    configured.set(context, device);
  }
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToTexture({ buffer, bytesPerRow: pitch * 4 }, { texture: context.getCurrentTexture() }, [
    width,
    height,
  ]);
  device.queue.submit([encoder.finish()]);
}

function contextOf(canvas: Canvas, kind: "2d" | "webgpu"): unknown {
  if (typeof (canvas as Partial<Canvas> | null)?.getContext !== "function") refuse("draw: canvas", "a canvas", canvas);
  const context = (canvas as HTMLCanvasElement).getContext(kind);
  if (!context)
    throw new WefterError("Argument", `draw: the canvas has another kind of context than ${kind}; use a new one`);
  return context;
}

/** Setting a size clears the canvas, even if it is the same. */
function resize(canvas: Canvas, width: number, height: number): void {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}
