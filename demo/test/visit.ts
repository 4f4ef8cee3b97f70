/** A visit to the site. Each must end with no error logged, no other host asked, and no GPU memory left. */

import { type Locator, type Page, test as base, expect } from "@playwright/test";

interface Watch {
  /** The buffers of tensors and reads that have not been destroyed. */
  readonly buffers: Set<GPUBuffer>;
  readonly devices: GPUDevice[];
}

declare global {
  var watch: Watch;
}

/** Runs in the page, before its scripts. */
function watchGpu(): void {
  const { buffers, devices } = (globalThis.watch = { buffers: new Set(), devices: [] } as Watch);
  if (!("GPUDevice" in globalThis)) return;
  const create = Reflect.get(GPUDevice.prototype, "createBuffer");
  const destroy = Reflect.get(GPUBuffer.prototype, "destroy");
  const made = new Map<GPUDevice, GPUBuffer[]>();
  GPUDevice.prototype.createBuffer = function (descriptor) {
    const [buffer, own] = [create.call(this, descriptor), made.get(this) ?? []];
    if (own.length === 0) {
      made.set(this, own);
      devices.push(this);
      void this.lost.then(() => own.map((lost) => buffers.delete(lost)));
    }
    // A device keeps its first two for life: one for the kernels' params, and one for their status.
    if (own.push(buffer) > 2) buffers.add(buffer);
    return buffer;
  };
  GPUBuffer.prototype.destroy = function () {
    buffers.delete(this);
    destroy.call(this);
  };
}

export const test = base.extend<{ expectedErrors: RegExp | undefined }>({
  expectedErrors: [undefined, { option: true }],
  page: async ({ page, context, expectedErrors }, use) => {
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(String(error)));
    page.on("console", (message) => {
      // A browser reports WebGPU's validation errors as warnings.
      if (["error", "warning"].includes(message.type()) && !expectedErrors?.test(message.text()))
        problems.push(message.text());
    });
    await context.route(
      ({ hostname }) => hostname !== "127.0.0.1",
      (route) => {
        problems.push(`a request for ${route.request().url()}`);
        return route.abort();
      },
    );
    await page.addInitScript(watchGpu);
    await use(page);

    // Neither of these pages holds anything until it is asked to.
    const idle = page.url().endsWith("gpu") ? "Chat" : "Your GPU";
    await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name: idle }).click();
    await expect(page.getByRole("heading", { name: idle, level: 1 })).toBeVisible();
    const held = async (): Promise<number[]> => [await page.evaluate(() => watch.buffers.size), page.workers().length];
    await expect.poll(held, { message: "buffers and Workers that are left", timeout: 60_000 }).toEqual([0, 0]);
    expect(problems).toEqual([]);
  },
});

/** Takes WebGPU from the page and its Workers. The CPU has no shaders to compile, and so is quick to test on. */
export async function withoutWebGpu(page: Page): Promise<void> {
  await page.addInitScript("delete Navigator.prototype.gpu");
  await page.context().route("**/assets/worker-*.js", async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: `delete WorkerNavigator.prototype.gpu;${await response.text()}` });
  });
}

export function press(page: Page, name: string): Promise<void> {
  return page.getByRole("button", { name, exact: true }).click();
}

/** The value under the label of a large figure. */
export function figure(page: Page | Locator, label: string): Locator {
  return page.locator(`dd[aria-label="${label}"]`);
}

export async function numberIn(locator: Locator): Promise<number> {
  return parseFloat((await locator.innerText()).replaceAll(",", ""));
}
