/** How the tests and the benchmark start Chromium. */

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { type Browser, type LaunchOptions, chromium } from "playwright";

/** With no display, a WebGPU canvas ends the GPU process unless the page is composited on SwiftShader too. */
const SOFTWARE_CANVAS = ["--use-angle=swiftshader", "--enable-features=Vulkan", "--use-vulkan=swiftshader"];

/** The browser that `$CHROMIUM` names, or the first on the PATH. Its WebGPU runs on SwiftShader. */
export function chromiumOptions(): LaunchOptions {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((at) => join(at, name)),
  );
  const executablePath = process.env.CHROMIUM ?? paths.find(existsSync);
  if (!executablePath) throw new Error("The tests need Chromium: put it on the PATH, or set CHROMIUM to its path.");
  // Chromium brings its own Vulkan driver, which this variable would hide.
  const env = { ...process.env, VK_DRIVER_FILES: undefined };
  return { executablePath, env, args: ["--enable-unsafe-webgpu", "--js-flags=--expose-gc", ...SOFTWARE_CANVAS] };
}

export function launchChromium(): Promise<Browser> {
  return chromium.launch(chromiumOptions());
}
