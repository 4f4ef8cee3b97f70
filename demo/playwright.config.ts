import { defineConfig } from "@playwright/test";

import { chromiumOptions } from "../web/test/support/chromium";

/** Not at the root, so that an absolute address would fail. */
const [PORT, BASE] = [4517, "/some/where/"];
const baseURL = `http://127.0.0.1:${PORT}${BASE}`;

export default defineConfig({
  testDir: "test",
  // A software GPU uses every core as it is.
  workers: 1,
  timeout: 600_000,
  expect: { timeout: 120_000 },
  forbidOnly: true,
  reporter: "list",
  use: { baseURL, launchOptions: chromiumOptions(), permissions: ["clipboard-read", "clipboard-write"] },
  webServer: { command: `vite preview --host 127.0.0.1 --port ${PORT} --strictPort --base ${BASE}`, url: baseURL },
});
