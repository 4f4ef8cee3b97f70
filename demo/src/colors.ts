/** Turns values into colours, on the device that holds them. */

import type { Tensor } from "wefter";

/** Colours at even steps, as `0xrrggbb`. */
export type Palette = readonly number[];

export const EMBER: Palette = [0x0d0b21, 0x35227a, 0x8b3aa8, 0xe8567a, 0xffa45c, 0xfff3c4];
export const DIVERGING: Palette = [0x9ff0ff, 0x3f7fe8, 0x12102b, 0xe8567a, 0xffe0a0];

/** The RGB image of `levels`, which run from 0 to 1. */
export function paint(levels: Tensor, palette: Palette): Tensor {
  const position = levels
    .nanToNum(0)
    .clamp(0, 1)
    .mul(palette.length - 1)
    .unsqueeze(-1);
  const stops = levels.device.tensor(palette.map((color) => [16, 8, 0].map((shift) => ((color >> shift) & 255) / 255)));
  // Each stop fades out toward its neighbours.
  const shares = stops.unbind().map((stop, index) => position.sub(index).abs().rsub(1).relu().mul(stop));
  return shares.reduce((sum, share) => sum.add(share));
}

export function gradient(palette: Palette): string {
  return `linear-gradient(90deg, ${palette.map((color) => `#${color.toString(16).padStart(6, "0")}`).join()})`;
}
