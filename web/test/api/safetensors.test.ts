import { expect, test } from "vitest";
import { type ErrorKind, type Progress, type Source, dispose, loadSafetensors } from "wefter";

import { safetensors, withHeader } from "../support/safetensors.js";
import { expectError, expectNoLeak } from "../support/target.js";

const FILE = safetensors({
  mask: ["BOOL", [3], Uint8Array.of(1, 0, 1)],
  "layer_norm.weight": ["F32", [2, 2], Float32Array.of(1, 2, 3, 4)],
  empty: ["F32", [0, 2], Float32Array.of()],
  half: ["BF16", [1], Uint16Array.of(0x4040)],
  steps: ["I32", [], Int32Array.of(-7)],
});

function trickle(bytes: Uint8Array, size: number, cancel?: () => void): ReadableStream<Uint8Array> {
  let at = 0;
  return new ReadableStream({
    pull: (stream) => (at < bytes.length ? stream.enqueue(bytes.slice(at, (at += size))) : stream.close()),
    ...(cancel && { cancel }),
  });
}

test.each<[string, () => Source]>([
  ["an ArrayBuffer", () => FILE.buffer],
  ["a view", () => Uint8Array.of(9, ...FILE).subarray(1)],
  ["a Blob", () => new Blob([FILE])],
  ["a Response", () => new Response(FILE)],
  ["a URL", () => URL.createObjectURL(new Blob([FILE]))],
  ["a stream of odd chunks", () => trickle(FILE, 5)],
])("loads from %s", async (_, source) => {
  const tensors = Object.entries(await loadSafetensors(source()));
  expect(await Promise.all(tensors.map(async ([name, x]) => [name, x.dtype, await x.array()]))).toEqual([
    ["mask", "bool", [true, false, true]],
    [
      "layer_norm.weight",
      "float32",
      [
        [1, 2],
        [3, 4],
      ],
    ],
    ["empty", "float32", []],
    ["half", "bfloat16", [3]],
    ["steps", "int32", -7],
  ]);
});

test("a large tensor arrives in pieces, with progress, and a filter skips others", async () => {
  const values = Int32Array.from({ length: 700_001 }, (_, index) => index);
  const file = safetensors({ odd: ["QUATERNION", [1], new Uint8Array(3)], large: ["I32", [values.length], values] });
  const seen: Progress[] = [];
  const onProgress = (progress: Progress): number => seen.push(progress);
  const tensors = await loadSafetensors(trickle(file, 65_537), { onProgress, filter: (name) => name !== "odd" });
  expect(Object.keys(tensors)).toEqual(["large"]);
  expect((await tensors.large?.data("int32"))?.findIndex((value, index) => value !== index)).toBe(-1);
  expect(seen.map(({ name }) => name)).toEqual(["odd", "large", "large", "large"]);
  expect(seen.at(-1)).toMatchObject({ loaded: file.length, total: file.length });
  dispose(tensors);
});

const text = (contents: string): Uint8Array => new TextEncoder().encode(contents);
const entry = (fields: object): Uint8Array =>
  withHeader({ w: { dtype: "F32", shape: [1], data_offsets: [0, 4], ...fields } }, new Uint8Array(4));

test.each<[string, ErrorKind, () => Source]>([
  ["ends early, after 0 bytes", "File", () => new Blob()],
  ["ends early, after 20 bytes", "File", () => FILE.subarray(0, 20)],
  [`ends early, after ${FILE.length - 1} bytes`, "File", () => FILE.subarray(0, -1)],
  [`goes on past the ${FILE.length} bytes`, "File", () => Uint8Array.of(...FILE, 0)],
  ["it is a web page", "File", () => text("\n<!doctype html><title>Sign in</title>")],
  ["Git LFS pointer", "File", () => text("version https://git-lfs.github.com/spec/v1")],
  ["does not start with the length of a header", "File", () => text("GGUF and so on")],
  ["answered with status 404", "File", () => new Response("", { status: 404 })],
  ["reading failed after 0 bytes", "File", () => new ReadableStream({ pull: (stream) => stream.error(new Error()) })],
  ["its header is not JSON", "File", () => withHeader("{")],
  ["its header is not a JSON object", "File", () => withHeader([])],
  ['the entry of "w" lacks a valid', "File", () => entry({ shape: [0.5] })],
  ['the data of "w" does not follow', "File", () => entry({ data_offsets: [4, 8] })],
  ['tensor "w": float32 [2] takes 8 bytes, but the file has 4', "Shape", () => entry({ shape: [2] })],
  ['tensor "w": there is no dtype "Q4"', "DType", () => entry({ dtype: "Q4" })],
  ["source must be a URL", "Argument", () => 7 as never],
])("a bad file is refused, and leaves nothing behind: %s", async (message, kind, source) => {
  await expectNoLeak(() => expectError(() => loadSafetensors(source()), kind, message));
});

test("a signal, or a callback that throws, stops the download and frees what was loaded", async () => {
  const [controller, failure] = [new AbortController(), new Error("mine")];
  const fail = (): never => {
    throw failure;
  };
  for (const stop of [() => controller.abort(failure), fail]) {
    let isCancelled = false;
    const source = trickle(FILE, 2, () => (isCancelled = true));
    const signal = stop === fail ? undefined : controller.signal;
    const onProgress = ({ name }: Progress): void => (name === "mask" ? undefined : stop());
    await expectNoLeak(() => expect(loadSafetensors(source, { onProgress, signal })).rejects.toBe(failure));
    expect(isCancelled).toBe(true);
  }
});
