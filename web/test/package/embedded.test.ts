import { readFileSync } from "node:fs";
import { resolve } from "node:path";

import { expect, test } from "vitest";

import { unpack } from "../../src/embedded.js";

test.each(["main", "cpu", "full", "kernels", "check"])("the part %s unpacks byte for byte", (name) => {
  const module = resolve(import.meta.dirname, `../../src/generated/${name}.wasm`);
  expect(readFileSync(module).equals(unpack(readFileSync(`${module}.lzma`, "base64")))).toBe(true);
});
