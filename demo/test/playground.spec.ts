import { type Page, expect } from "@playwright/test";

import { press, test, withoutWebGpu } from "./visit";

async function run(page: Page, code: string): Promise<void> {
  await page.getByRole("textbox", { name: "Code" }).fill(code);
  await page.keyboard.press("ControlOrMeta+Enter");
}

test("it shows results, kernels and errors, and stops an endless loop", async ({ page }) => {
  await page.goto("./#/playground");
  await expect(page.getByRole("table").nth(1).getByRole("row").last()).toHaveText("0114266");
  const product = page.locator(".kernel", { has: page.getByText(/^(matmul|matvec|vecmat|reduce\w*)$/) }).first();
  await product.locator("summary").click();
  await expect(product.locator("summary")).toContainText(/\d (µs|ms|s)$|too brief/);
  await expect(product.locator("pre")).toContainText("fn main(");

  await run(
    page,
    'show("<img src=x>", "<b>bold</b>");\nshow(iota(400).reshape([20, 20]));\nzeros([2, 3]).matmul(zeros([4, 5]));',
  );
  await expect(page.locator(".cm-problem")).toContainText("matmul: cannot multiply [2, 3] by [4, 5]");
  await expect(page.locator(".cm-faulty")).toContainText("zeros([2, 3])");
  await expect(page.locator(".result").first()).toHaveText("<b>bold</b><img src=x>");
  await expect(page.locator(".legend")).toHaveText("0399");

  await run(page, "show(1);\nconst = 2;\nshow(3);");
  await expect(page.locator(".cm-faulty")).toHaveText("const = 2;");

  await run(page, "for (;;);");
  await press(page, "Stop");
  await expect(page.getByText("Stopped")).toBeVisible();
});

test("a link carries the code, which waits for Run", async ({ page }) => {
  await page.goto("./#/playground?code=damaged");
  await expect(page.getByText("This link is damaged.")).toBeVisible();
  const code = 'import { tensor } from "wefter"; console.log("naïve", await tensor([3, 4]).array());';
  await page.getByRole("textbox", { name: "Code" }).fill(code);
  await press(page, "Copy link");
  await expect(page.getByRole("button", { name: "Copied" })).toBeVisible();
  const link = await page.evaluate(() => navigator.clipboard.readText());

  await page.goto("about:blank");
  await page.goto(link);
  await expect(page.getByRole("textbox", { name: "Code" })).toHaveText(code);
  await expect(page.getByText("This code came with the link.")).toBeVisible();
  await expect(page.getByRole("button", { name: "Stop" })).toBeDisabled();
  expect(page.workers()).toEqual([]);
  await press(page, "Run");
  await expect(page.locator(".result")).toHaveText("naïve [3, 4]");
});

test("every example runs", async ({ page }) => {
  await withoutWebGpu(page);
  await page.goto("./#/playground");
  await expect(page.getByText("The CPU runs each op by itself.")).toBeVisible();
  for (const label of await page.getByRole("option").allInnerTexts()) {
    await page.getByLabel("Example").selectOption({ label });
    await expect(page.getByText(/^(Ran in|Failed after)/), label).toContainText("Ran in");
    expect(await page.locator(".result").count()).toBeGreaterThan(0);
  }
  await expect(page.locator(".result").last()).toHaveText(`3 to the 40th is [${3n ** 40n}]`);
});
