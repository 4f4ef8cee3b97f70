import { expect, test } from "vitest";
import { check } from "wefter/check";

import { target } from "../support/target.js";

test.each([
  ["core", 1],
  ["extended", 2],
] as const)("every kernel and a sample of the case table agree with the CPU on the %s tier", async (tier, seed) => {
  const report = await check({ gpu: target.gpu, tier, seed, sample: 60 });
  expect(report.failures).toEqual([]);
  expect(report.passed).toBeGreaterThan(60);
  // Matrix units are not part of WebGPU.
  expect(report.unusedTemplates).toEqual(["matmul_units"]);
});
