/** Whole tensors, cast to a format and back. */

import { type Tensor, linspace, randomKey, stack, tensor } from "wefter";

import type { Format } from "./format";

const SIDE = 256;

/** A lit ball before a sunset, in RGB. Its smooth shades show what a format lacks. */
export function picture(): Tensor {
  const [x, y] = [linspace(-1, 1, SIDE).reshape([1, -1, 1]), linspace(-1, 1, SIDE).reshape([-1, 1, 1])];
  const mix = (from: number[], to: number[], share: Tensor): Tensor =>
    tensor(to).sub(tensor(from)).mul(share).add(tensor(from));
  const sky = mix([0.07, 0.05, 0.25], [1, 0.55, 0.3], y.add(1).div(2).square());
  const inside = x.square().add(y.square()).div(0.42).rsub(1);
  const light = inside.relu().sqrt().mul(0.62).sub(x.mul(0.7)).sub(y.mul(0.98)).relu();
  const ball = mix([0.1, 0.04, 0.22], [0.5, 0.5, 1], light).add(light.pow(24).mul(0.6));
  return ball.sub(sky).mul(inside.mul(45).clamp(0, 1)).add(sky).clamp(0, 1);
}

/** Like a trained layer's: bell-shaped, with a few columns that stand out. */
export function weights(): Tensor {
  const [values, columns] = [randomKey(1).normal([64, 64], 0, 0.02), randomKey(2).normal([64])];
  return values.mul(columns.square().mul(0.5).add(0.6));
}

/** The middle of an image file, as a square in RGB. */
export async function readPixels(file: File): Promise<ImageData> {
  const image = await createImageBitmap(file);
  const side = Math.min(image.width, image.height);
  const context = new OffscreenCanvas(SIDE, SIDE).getContext("2d") as OffscreenCanvasRenderingContext2D;
  context.drawImage(image, (image.width - side) / 2, (image.height - side) / 2, side, side, 0, 0, SIDE, SIDE);
  image.close();
  return context.getImageData(0, 0, SIDE, SIDE);
}

/** What is left of `x` after a stay in the format. If `isScaled`, it is first stretched to fill the range. */
export function roundTrip(x: Tensor, { dtype, info, isSigned }: Format, isScaled: boolean): Tensor {
  const cast = (values: Tensor): Tensor =>
    (info.kind === "float" ? values : values.round()).toDtype(dtype).toDtype("float32");
  // A wide float has the same precision everywhere, and float32 has no more than 24 bits to keep.
  if (!isScaled || (info.kind === "float" && info.max > 1e5)) return cast(x);
  const greatest = Math.min("max" in info ? Number(info.max) : 1, 2 ** 24);
  const origin = isSigned ? 0 : x.min().minimum(0);
  const step = x.sub(origin).abs().max().maximum(1e-20).div(greatest);
  return cast(x.sub(origin).div(step)).mul(step).add(origin);
}

/** The greatest size in `x`; then the greatest error, the RMS error, and the RMS of `x`. */
export function measure(x: Tensor, error: Tensor): Tensor {
  const rms = (values: Tensor): Tensor => values.square().mean().sqrt();
  return stack([x.abs().max(), error.abs().max(), rms(error), rms(x)]);
}
