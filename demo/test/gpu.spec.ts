import { expect } from "@playwright/test";

import { figure, test } from "./visit";

test("the benchmark and the check give a report to copy", async ({ page }) => {
  await page.goto("./#/gpu");
  await expect(figure(page, "Architecture")).toHaveText("swiftshader");
  const benchmark = page.getByRole("button", { name: "Run the benchmark" });
  await benchmark.click();
  await expect(benchmark).toBeEnabled();
  await expect(page.locator(".measurement strong")).toHaveText(Array<RegExp>(7).fill(/^[\d.]+ [kMGT](FLOP|B)\/s$/));

  // The package's tests run the whole of it.
  const check = page.getByRole("region", { name: "Correctness" });
  await check.getByRole("button", { name: "Run the check" }).click();
  await expect(check.locator(".passed").nth(4)).toBeVisible();
  await check.getByRole("button", { name: "Stop" }).click();
  await page.getByRole("button", { name: "Copy the report" }).click();
  const report = await page.evaluate(() => navigator.clipboard.readText());
  expect(report).toMatch(/^Softmax: GPU [\d.]+ .B\/s at size \d+, CPU /m);
  expect(report).toMatch(/^Check: \d+ passed, 0 failed, \d+ not run\.$/m);
});
