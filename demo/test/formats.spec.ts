import { expect } from "@playwright/test";
import { DTYPES } from "wefter";

import { figure, numberIn, press, test, withoutWebGpu } from "./visit";

test("a number is cast, its bits flip, and a picture loses more to fewer bits", async ({ page }) => {
  await page.goto("./#/formats");
  await expect(figure(page, "Stored as")).toHaveText("3.25");
  await expect(page.locator(".bits")).toHaveText("01000101");
  await press(page, "Bit 7, sign");
  await expect(figure(page, "Stored as")).toHaveText("-3.25");
  await expect(page.getByRole("img", { name: "The nearest values are -3.75, -3.5, -3.25, -3, -2.75" })).toBeVisible();
  await page.getByRole("textbox", { name: "Value" }).fill("1000");
  await expect(figure(page, "Stored as")).toHaveText("448");

  // Three bits of mantissa leave an error of about a 37th.
  const noise = (): Promise<number> => numberIn(figure(page, "Signal to noise"));
  expect(await noise()).toBeCloseTo(32, -1);
  await page.getByRole("radio", { name: "uint2", exact: true }).check();
  await expect(figure(page, "Size")).toHaveText("49.2 kB");
  expect(await noise()).toBeLessThan(20);
});

test("every dtype can be picked", async ({ page }) => {
  await withoutWebGpu(page);
  await page.goto("./#/formats");
  await page.getByRole("radio", { name: "Weights" }).check();
  for (const dtype of DTYPES) {
    await page.getByRole("radio", { name: dtype, exact: true }).check();
    const isText = dtype === "string" || dtype === "bytes";
    await page.getByRole("textbox").first().fill("1");
    await expect((isText ? page.locator(".bits") : figure(page, "Stored as")).first(), dtype).toHaveText(
      isText ? "0100000031" : "1",
    );
    if (isText) continue;
    await expect(page.locator(".panes figcaption").nth(1)).toHaveText(dtype.startsWith("complex") ? /float/ : dtype);
    // That one has no sign, and so makes NaN of negative weights.
    if (dtype === "float8_e8m0fnu") await expect(page.getByText("have no place in")).toBeVisible();
    else await expect(figure(page, "Signal to noise"), dtype).toHaveText(/\d dB|exact/);
  }
  await expect(page.getByRole("alert")).toHaveCount(0);
});
