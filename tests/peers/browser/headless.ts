/** Runs the built page in headless Chromium, on SwiftShader, and prints its table as Markdown. */

import { preview } from "vite";

import { launchChromium } from "../../../web/test/support/chromium.js";

const side = process.argv[2] ?? "256";
const server = await preview({ preview: { host: "127.0.0.1" }, logLevel: "error" });
const browser = await launchChromium();
try {
  const page = await browser.newPage();
  await page.goto(`${server.resolvedUrls?.local[0]}?side=${side}`);
  const status = await page.locator("output[aria-busy=false]").textContent({ timeout: 0 });
  const rows = await Promise.all((await page.locator("tr").all()).map((row) => row.locator("td").allTextContents()));
  rows.splice(1, 0, rows[0]?.map(() => "---") ?? []);
  console.log(rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n"));
  if (status !== "Done.") throw new Error(String(status));
} finally {
  await Promise.all([browser.close(), server.close()]);
}
