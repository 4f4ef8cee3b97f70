/** Reads the engine's ops in another way than the generator does, and finds each in the built package. */

import { readFileSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";

import { expect, test } from "vitest";
import * as wefter from "wefter";

const OPS = resolve(import.meta.dirname, "../../../engine/src/ops");

/** A typed array carries its dtype, so one call serves both. */
const RENAMED: Record<string, string> = { from_slice: "tensor" };

const ops = readdirSync(OPS, { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".rs"))
  .flatMap((file) => [...readFileSync(join(OPS, file), "utf8").matchAll(/^impl (Tensor|Device) \{$(.*?)^\}/gms)])
  .flatMap(([, owner, block = ""]) =>
    Array.from(block.matchAll(/^ {4}pub (?:\w+ )*fn (\w+)[^(]*\(\s*(&?(?:mut )?self\b)?/gm), ([, name = "", self]) => ({
      name: RENAMED[name] ?? name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
      holders: owner === "Device" ? [wefter.Device.prototype, wefter] : [self ? wefter.Tensor.prototype : wefter],
    })),
  );

test("every op of the engine has a binding", () => {
  expect(ops.map(({ name }) => name)).toEqual(expect.arrayContaining(["matmul", "concat", "zeros", "sliceUpdate"]));
  const isBound = (name: string, holder: object): boolean => typeof Reflect.get(holder, name) === "function";
  expect(ops.filter(({ name, holders }) => !holders.every((holder) => isBound(name, holder)))).toEqual([]);
});

test("the declarations carry the engine's docs", () => {
  const declarations = readFileSync(resolve(import.meta.dirname, "../../dist/generated/ops.d.ts"), "utf8");
  expect(declarations).toMatch(/The logarithm of `softmax`[^/]*\*\/\s*logSoftmax\(axis\?: number\): Tensor;/);
});
