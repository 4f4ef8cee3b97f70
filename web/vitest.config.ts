import { playwright } from "@vitest/browser-playwright";
import { defineConfig } from "vitest/config";

import { chromiumOptions } from "./test/support/chromium.js";

/** The tests of `test/api` run three times: on the CPU, on Dawn for Node, and in Chromium. */
const API = "test/api/*.test.ts";
/** Those of `test/gpu` need WebGPU, and those of `test/browser` a page. */
const GPU = "test/gpu/*.test.ts";

const shared = { testTimeout: 600_000, hookTimeout: 120_000, isolate: false, execArgv: ["--expose-gc"] };

export default defineConfig({
  test: {
    // Software GPUs use every core as it is.
    fileParallelism: false,
    projects: [
      { test: { ...shared, name: "cpu", include: [API], setupFiles: "test/support/on-cpu.ts" } },
      { test: { ...shared, name: "dawn", include: [API, GPU], setupFiles: "test/support/on-dawn.ts" } },
      {
        test: {
          ...shared,
          name: "chromium",
          include: [API, GPU, "test/browser/*.test.ts"],
          setupFiles: "test/support/on-page.ts",
          browser: {
            enabled: true,
            headless: true,
            screenshotFailures: false,
            provider: playwright({ launchOptions: chromiumOptions() }),
            instances: [{ browser: "chromium" }],
          },
        },
      },
      { test: { ...shared, name: "package", include: ["test/package/*.test.ts"] } },
    ],
  },
});
