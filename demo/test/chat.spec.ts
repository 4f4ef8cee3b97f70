import { type Page, expect } from "@playwright/test";

import { FILES, greedy } from "./tiny-model";
import { press, test, withoutWebGpu } from "./visit";

const LOCAL = Object.entries(FILES).map(([name, buffer]) => ({ name, buffer, mimeType: "application/octet-stream" }));

/** Sends `message`, and stops the greedy reply once it has 12 tokens or more. */
async function ask(page: Page, message: string): Promise<string> {
  await expect(page.getByText(/^Ready\./)).toBeVisible();
  await page.getByLabel("Temperature").fill("0");
  await page.getByRole("textbox", { name: "Message" }).fill(message);
  await page.keyboard.press("Enter");
  const reply = page.locator(".assistant").last();
  await page.waitForFunction(() => (document.querySelector(".assistant:last-child p")?.textContent.length ?? 0) >= 12);
  await press(page, "Stop");
  await expect(reply).toContainText(/\d+ tokens · [\d.]+ tokens\/s · stopped$/);
  return reply.locator("p").first().innerText();
}

test("a model from local files gives the expected tokens, turn after turn", async ({ page }) => {
  await page.goto("./#/chat");
  await page.getByLabel("Open local files").setInputFiles(LOCAL.slice(0, 3));
  await expect(page.getByRole("alert")).toContainText("model.safetensors is missing");
  await page.getByLabel("Open local files").setInputFiles(LOCAL);

  const question = "<b>weft</b>";
  const first = await ask(page, question);
  expect(first).toBe(greedy([question], first.length));
  await expect(page.locator(".user")).toHaveText(question);
  const second = await ask(page, "warp");
  expect(second).toBe(greedy([question, first, "warp"], second.length));
});

test.describe("with a stand-in for the Hub", () => {
  test.use({ expectedErrors: /status of 503/ });

  test("a failed download is tried again, kept, and loaded in each quantisation", async ({ page, context }) => {
    await withoutWebGpu(page);
    const requests: string[] = [];
    await context.route("https://huggingface.co/**", (route) => {
      const name = route.request().url().replace(/.*\//, "");
      const status = name === "model.safetensors" && !requests.includes(name) ? 503 : 200;
      requests.push(name);
      return route.fulfill({ status, body: FILES[name] ?? "", headers: { "access-control-allow-origin": "*" } });
    });
    await page.goto("./#/chat");
    await press(page, "Download and load");
    await expect(page.getByRole("alert")).toContainText(
      "model.safetensors could not be downloaded: the server answered 503",
    );
    await press(page, "Try again");
    await expect(page.getByRole("button", { name: "Load from this browser" })).toBeVisible();

    const sizes: number[] = [];
    for (const name of ["original", "int4", "float8", "int8"]) {
      await page.getByRole("radio", { name }).check();
      sizes.push(Number(/([\d.]+) kB/.exec(await page.getByText(`Ready. The ${name} weights`).innerText())?.[1]));
    }
    const [original = NaN, ...quantised] = sizes;
    for (const size of quantised) expect(size).toBeLessThan(0.7 * original);
    expect((await ask(page, "weft")).slice(0, 4)).toBe(greedy(["weft"], 4));
    expect(requests.toSorted()).toEqual([...Object.keys(FILES), "model.safetensors"].toSorted());
  });
});
