import { expect, test } from "vitest";
import type { Tier } from "wefter";
import { check } from "wefter/check";

import { target } from "../support/target.js";

/** Each tier, with the seed of its sample. Dawn has Chromium's compiler, so it adds only another driver. */
const RUNS: [Tier, number][] = target.gpu
  ? [["extended", 1]]
  : [
      ["core", 2],
      ["extended", 3],
    ];
const SAMPLE = 60;

test.each(RUNS)("every kernel and a sample of the ops agree with the CPU on the %s tier", async (tier, seed) => {
  const report = await check({ gpu: target.gpu, tier, seed, sample: SAMPLE });
  expect(report.failures).toEqual([]);
  expect(report.passed).toBeGreaterThan(SAMPLE);
  // Matrix units are not part of WebGPU.
  expect(report.unusedTemplates).toEqual(["matmul_units"]);
});
