/**
 * `wefter/check`: runs the engine's case table on a GPU and on the CPU, and compares them. It has a
 * device of its own, and the main entry point carries none of it.
 */

import { checkOptions, refuse } from "./error.js";
import { embedded } from "./generated/check.js";
import { CaseTable } from "./generated/wefter_web.js";
import { requestAdapter, withAdapter } from "./host.js";
// With this, the bundler leaves what both entry points use in `index.js`.
import "./index.js";
import type { DeviceOptions } from "./init.js";
import { extend, loadMain, once } from "./parts.js";

/** A case that has just run. */
export interface CheckProgress {
  /** The cases that have run, and that will have at the end. */
  readonly done: number;
  readonly total: number;
  readonly name: string;
  /** The difference or the error; `undefined` if it passed. */
  readonly failure: string | undefined;
}

/** The options of `check`. */
export interface CheckOptions extends Omit<DeviceOptions, "device"> {
  /** How many cases of op, dtype and layout to run after those of the kernels; by default 100. */
  readonly sample?: number | "all" | undefined;
  /** Draws the sample; by default 0. */
  readonly seed?: number | undefined;
  /** Called after each case. */
  readonly onProgress?: ((progress: CheckProgress) => void) | undefined;
  /** Stops the check after the case that is running. */
  readonly signal?: AbortSignal | undefined;
}

/** How a check went. */
export interface CheckReport {
  /** The number of cases on which the GPU agreed with the CPU. */
  readonly passed: number;
  /** The others, each with the difference or the error. */
  readonly failures: { name: string; message: string }[];
  /** The shader templates that no case reached, such as those that need a native driver. */
  readonly unusedTemplates: string[];
}

const load = once(async () => extend(await loadMain(), embedded));

/** Runs every form of every kernel, and a seeded sample of the ops, against the CPU reference. */
export async function check(options: CheckOptions = {}): Promise<CheckReport> {
  checkOptions("check: options", options, ["gpu", "tier", "powerPreference", "sample", "seed", "onProgress", "signal"]);
  const { gpu, tier, powerPreference, sample = 100, seed = 0, onProgress, signal } = options;
  if (sample !== "all" && sample >>> 0 !== sample) refuse("check: options.sample", 'a count or "all"', sample);
  if (seed >>> 0 !== seed) refuse("check: options.seed", "a whole number of 32 bits", seed);
  const [adapter] = await Promise.all([requestAdapter("check", gpu, powerPreference), load()]);
  const session = await withAdapter(adapter, () => CaseTable.open(tier, sample === "all" ? undefined : sample, seed));
  try {
    const names = session.names();
    const failures: CheckReport["failures"] = [];
    for (const [index, name] of names.entries()) {
      signal?.throwIfAborted();
      const message = await session.run(index);
      if (message !== undefined) failures.push({ name, message });
      onProgress?.({ done: index + 1, total: names.length, name, failure: message });
    }
    return { passed: names.length - failures.length, failures, unusedTemplates: session.unusedTemplates() };
  } finally {
    session.close();
  }
}
