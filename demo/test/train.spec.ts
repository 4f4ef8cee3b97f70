import { expect } from "@playwright/test";

import { figure, numberIn, press, test } from "./visit";

const ring = Array.from({ length: 13 }, (_, step) => [
  0.5 + 0.2 * Math.sin(step / 1.9),
  0.5 - 0.33 * Math.cos(step / 1.9),
]);

/** Strokes through points from 0 to 1. */
const DIGITS: Record<string, number[][][]> = {
  0: [ring],
  2: [
    [
      [0.3, 0.3],
      [0.45, 0.18],
      [0.62, 0.25],
      [0.6, 0.45],
      [0.32, 0.8],
      [0.74, 0.8],
    ],
  ],
  3: [
    [
      [0.2, 0.15],
      [0.35, 0.1],
      [0.42, 0.2],
      [0.28, 0.32],
      [0.44, 0.42],
      [0.38, 0.55],
      [0.2, 0.55],
    ],
  ],
  4: [
    [
      [0.5, 0.15],
      [0.28, 0.62],
      [0.74, 0.62],
    ],
    [
      [0.62, 0.35],
      [0.55, 0.88],
    ],
  ],
  7: [
    [
      [0.3, 0.2],
      [0.7, 0.2],
      [0.45, 0.85],
    ],
    [
      [0.4, 0.52],
      [0.74, 0.52],
    ],
  ],
};

test("the loss falls, and drawn digits are recognised", async ({ page }) => {
  await page.goto("./#/train");
  await expect(figure(page, "Loss")).toHaveText(/\d/);
  const first = await numberIn(figure(page, "Loss"));
  await expect.poll(() => numberIn(figure(page, "Step")), { intervals: [200] }).toBeGreaterThanOrEqual(200);
  await press(page, "Pause");
  expect(await numberIn(figure(page, "Loss"))).toBeLessThan(first / 2);
  expect(await numberIn(figure(page, "Test accuracy"))).toBeGreaterThan(92);

  for (const [digit, strokes] of Object.entries(DIGITS)) {
    await press(page, "Clear");
    await expect(page.getByLabel("Prediction")).toHaveText("?");
    const { x = 0, y = 0, width = 0, height = 0 } = (await page.getByLabel("Draw a digit here").boundingBox()) ?? {};
    for (const stroke of strokes) {
      for (const [index, [across = 0, down = 0]] of stroke.entries()) {
        await page.mouse.move(x + across * width, y + down * height);
        if (index === 0) await page.mouse.down();
      }
      await page.mouse.up();
    }
    await expect(page.getByLabel("Prediction")).toHaveText(digit, { timeout: 30_000 });
  }

  // The visit ends in the middle of a step.
  await press(page, "Start again");
  await expect.poll(() => numberIn(figure(page, "Step")), { intervals: [50] }).toBeLessThan(200);
});
