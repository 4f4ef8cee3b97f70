import { type Page, expect } from "@playwright/test";

import { figure, numberIn, press, test, withoutWebGpu } from "./visit";

/** The brightest red in a square around the middle of the canvas, as the screen shows it. */
async function glow(page: Page, side: number): Promise<number> {
  const { x = 0, y = 0, width = 0, height = 0 } = (await page.locator("canvas").boundingBox()) ?? {};
  const clip = { x: x + (width - side) / 2, y: y + (height - side) / 2, width: side, height: side };
  return page.evaluate(
    async ([png, side]) => {
      const context = new OffscreenCanvas(side, side).getContext("2d");
      context?.drawImage(await createImageBitmap(new Blob([Uint8Array.from(png)])), 0, 0);
      return Math.max(...(context?.getImageData(0, 0, side, side).data.filter((_, at) => at % 4 === 0) ?? []));
    },
    [[...(await page.screenshot({ clip }))], side] as const,
  );
}

test("the pattern runs, answers the pointer, and comes back after the GPU is lost", async ({ page }) => {
  await page.goto("./");
  await expect(page.getByText("Live on google swiftshader, extended tier")).toBeVisible();
  await expect(figure(page, "Kernels a step")).toHaveText("1");
  await expect.poll(() => numberIn(figure(page, "Steps"))).toBeGreaterThan(20);
  expect(await page.evaluate(() => watch.buffers.size)).toBeGreaterThan(0);

  // The pointer leaves a seed, which is brighter than what grows.
  await press(page, "Pause");
  expect(await glow(page, 200)).toBeGreaterThan(200);
  const before = await glow(page, 8);
  await page.locator("canvas").hover();
  await expect.poll(() => glow(page, 8)).toBeGreaterThan(Math.max(before, 250));

  await page.evaluate(() => watch.devices[0]?.destroy());
  await expect(page.getByRole("alert")).toContainText("The GPU was lost");
  await press(page, "Try again");
  await expect.poll(() => numberIn(figure(page, "Steps"))).toBeGreaterThan(0);
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("without WebGPU it says so and runs on the CPU, and every page fits a phone", async ({ page }) => {
  await withoutWebGpu(page);
  await page.setViewportSize({ width: 360, height: 700 });
  await page.goto("./#/");
  await expect(page.getByText("This browser offers no WebGPU.")).toBeVisible();
  await expect.poll(() => numberIn(figure(page, "Steps"))).toBeGreaterThan(20);
  for (const link of await page.getByRole("navigation", { name: "Pages" }).getByRole("link").all()) {
    await link.press("Enter");
    await expect(link).toHaveAttribute("aria-current", "page");
    await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  }
});
