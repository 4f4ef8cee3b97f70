/** The UCI handwritten digits. Their file gives their source. */

import text from "../../../../native/examples/train/digits.txt?raw";

export interface Digit {
  readonly label: number;
  /** 8 by 8, from 0 to 1. */
  readonly pixels: number[];
}

const DIGITS = text
  .split("\n")
  .filter((line) => /^\d /.test(line))
  .map((line) => ({
    label: Number(line[0]),
    pixels: Array.from(line.trim().slice(2), (ink) => parseInt(ink, 17) / 16),
  }));

/** Every fifth image is kept for testing. */
export const TRAINING: Digit[] = DIGITS.filter((_, index) => index % 5 !== 0);
export const TESTING: Digit[] = DIGITS.filter((_, index) => index % 5 === 0);
