import { expect, test } from "vitest";
import { type TensorOptions, type Values, dtypeInfo, fromBytes, iota, tensor, toImageData, zeros } from "wefter";

import { expectError } from "../support/target.js";

test.each<[Values, TensorOptions, string, number[], ArrayBufferView]>([
  [7, {}, "float32", [], Float32Array.of(7)],
  [[], {}, "float32", [0], Float32Array.of()],
  [[[], []], { dtype: "int32" }, "int32", [2, 0], Int32Array.of()],
  [[NaN, -0, Infinity], {}, "float32", [3], Float32Array.of(NaN, -0, Infinity)],
  [[[true], [false], [true]], {}, "bool", [3, 1], Uint8Array.of(1, 0, 1)],
  [[2 ** 32 - 1, 1n], { dtype: "uint32" }, "uint32", [2], Uint32Array.of(2 ** 32 - 1, 1)],
  [Int32Array.of(9, 1, -2, 3, 4).subarray(1), { shape: [-1, 2] }, "int32", [2, 2], Int32Array.of(1, -2, 3, 4)],
  [[Int32Array.of(1), Int32Array.of(2)], {}, "int32", [2, 1], Int32Array.of(1, 2)],
  [Uint8Array.of(0, 255), { dtype: "float32" }, "float32", [2], Float32Array.of(0, 255)],
  [Float64Array.of(-3, 4), { dtype: "int32" }, "int32", [2], Int32Array.of(-3, 4)],
  [[0.1, 2049, 3], { dtype: "float16" }, "float16", [3], Float32Array.of(0.0999755859375, 2048, 3)],
  [Float32Array.of(257, 259), { dtype: "bfloat16" }, "bfloat16", [2], Float32Array.of(256, 260)],
  [[1 + 2 ** -11 + 2 ** -40], { dtype: "float16" }, "float16", [1], Float32Array.of(1 + 2 ** -10)],
  [[0.3, 448], { dtype: "float8_e4m3fn" }, "float8_e4m3fn", [2], Float32Array.of(0.3125, 448)],
  [Float64Array.of(0.1), {}, "float64", [1], Float64Array.of(0.1)],
  [[-(2n ** 63n), 5], {}, "int64", [2], BigInt64Array.of(-(2n ** 63n), 5n)],
  [Uint8ClampedArray.of(255), {}, "uint8", [1], Uint8Array.of(255)],
  [[-8, 7, 1], { dtype: "int4" }, "int4", [3], Int8Array.of(-8, 7, 1)],
  [Float64Array.of(1, 2, 3, 4), { dtype: "complex_float16" }, "complex_float16", [2], Float32Array.of(1, 2, 3, 4)],
  [[1, 2], { dtype: "complex128" }, "complex128", [2], Float64Array.of(1, 0, 2, 0)],
])("data goes in and comes out: %o as %o", async (data, options, dtype, shape, expected) => {
  const x = tensor(data, options);
  expect([x.dtype, x.shape, await x.data()]).toEqual([dtype, shape, expected]);
});

test("the data is copied both ways", async () => {
  const source = Float32Array.of(1, 2);
  const x = tensor(source);
  source.fill(0);
  (await x.data("float32")).fill(0);
  expect(await x.array()).toEqual([1, 2]);
});

test("bytes are the stored form, at any length", async () => {
  const halves = fromBytes(Uint16Array.of(0x3c00, 0xc000, 0x7c00), [3], "float16");
  expect(await halves.array()).toEqual([1, -2, Infinity]);
  expect(await halves.slice(0, [1]).bytes()).toEqual(Uint8Array.of(0, 0xc0, 0, 0x7c));
  expect(await fromBytes(Uint8Array.of(0, 7).buffer, [2], "bool").data("int32")).toEqual(Int32Array.of(0, 1));
});

test("a tensor that crosses in several pieces arrives whole", async () => {
  const source = Int32Array.from({ length: 2049 * 2051 }, (_, index) => index);
  using x = tensor(source, { shape: [2049, 2051] });
  using turned = x.t();
  const [straight, transposed] = await Promise.all([x.data("int32"), turned.data("int32")]);
  expect([straight.length, straight.findIndex((value, index) => value !== index)]).toEqual([source.length, -1]);
  expect(transposed.findIndex((value, index) => value !== (index % 2049) * 2051 + Math.floor(index / 2049))).toBe(-1);
});

test("a tensor that is too large to store or read is an error", async () => {
  const huge = zeros([2 ** 31 - 1]);
  const kind = huge.device.kind === "cpu" ? "OutOfMemory" : "Limit";
  await expectError(() => huge.contiguous().eval(), kind, "bytes");
  await expectError(() => huge.data(), "Limit", "8589934588 bytes are too many for one read");
  expect(await huge.slice(0, [-1]).array()).toEqual([0]);
});

test("what a number or a typed array cannot hold is not read as one", async () => {
  const raw = fromBytes(Uint8Array.of(1, 2, 3, 4, 5, 6), [2], "r24");
  expect(await raw.flip([0]).bytes()).toEqual(Uint8Array.of(4, 5, 6, 1, 2, 3));
  await expectError(() => raw.data(), "DType", "no typed array holds r24");
  await expectError(() => tensor(2n ** 53n + 1n).item(), "DType", "a number cannot hold 9007199254740993");
  await expectError(() => tensor(1, { dtype: "complex64" }).item(), "DType", "a number cannot hold 1 and 0");
});

test("a tensor prints", async () => {
  const x = tensor([
    [1, 2.5],
    [3, 4],
  ]);
  expect([String(x), await x.text(1)]).toEqual([
    "Tensor(float32 [2, 2])",
    "[[1.0, 2.5],\n [3.0, 4.0]]\nfloat32 [2, 2]",
  ]);
  await expectError(() => x.text(-1), "Argument", "text: precision must be");
  await expectError(() => x.item(), "Shape", "item: a tensor of [2, 2] is not one element");
});

test("bad data is refused", async () => {
  const cycle: Values[] = [];
  cycle.push(cycle);
  await expectError(() => tensor([[1, 2], [3]]), "Shape", "tensor: the data is ragged: axis 1 has rows of 2 and of 1");
  await expectError(() => tensor([1, [2]]), "Shape", "ragged: axis 1 has numbers and arrays");
  await expectError(() => tensor([[1], 2]), "Shape", "ragged: axis 1 has numbers and arrays");
  await expectError(() => tensor([1, "2"] as never), "Argument", "element 1 of the data must be a number");
  await expectError(() => tensor(new Array<number>(2)), "Argument", "not undefined");
  await expectError(() => tensor(null as never), "Argument", "not null");
  await expectError(() => tensor(cycle), "Limit", "nested too deeply");
  await expectError(() => tensor([[[[[[[[[1]]]]]]]]]), "Limit", "tensor: the shape [1, 1, 1, 1, 1, 1, 1, 1, 1] has 9");
  await expectError(() => tensor([1, 2, 3], { shape: [2, 2] }), "Shape", "tensor: the 3 elements of [3] do not fit");
  await expectError(() => tensor([1], [1] as never), "Argument", "options must be an object with any of shape, dtype");
  await expectError(() => tensor([1], { dtype: "f32" as never }), "DType", 'tensor: there is no dtype "f32"');
  await expectError(() => fromBytes(new Uint8Array(7), [2], "int32"), "Shape", "takes 8 bytes, but the data has 7");
  await expectError(() => fromBytes([1] as never, [1], "bool"), "Argument", "bytes must be an ArrayBuffer");
  await expectError(() => fromBytes(new Uint8Array(1), [1.5], "bool"), "Argument", "fromBytes: shape[0] must be");
});

test.each<[Values, "int32" | "uint32" | "bool"]>([
  [[0, 1.5], "int32"],
  [[0, NaN], "int32"],
  [[0, 2 ** 31], "int32"],
  [[0n, 2n ** 32n], "uint32"],
  [Int32Array.of(0, -1), "uint32"],
  [Uint8Array.of(0, 2), "bool"],
])("%o is refused as %s", async (data, dtype) => {
  await expectError(() => tensor(data, { dtype }), "DType", `tensor: ${dtype} cannot hold`);
});

test("strings go in and come out", async () => {
  const rows = [
    ["\uFEFFnaïve", ""],
    ["<b>😀", "x"],
  ];
  const words = tensor(rows);
  expect([words.dtype, await words.array(), await words.t().select(0, 1).array()]).toEqual(["string", rows, ["", "x"]]);
  expect(await words.eq(tensor("x")).data()).toEqual(Uint8Array.of(0, 0, 0, 1));
  expect(await fromBytes(await words.bytes(), [4], "string").array()).toEqual(rows.flat());
  await expectError(() => tensor(["\ud800"]), "Argument", "without lone surrogates");
  await expectError(() => tensor(["a", 1]), "Argument", "element 1 of the data must be a string");
  await expectError(() => words.data(), "DType", "no typed array holds string");
});

test("byte strings and raw elements come out as arrays of bytes", async () => {
  const strings = tensor([Uint8Array.of(255), "ab"], { dtype: "bytes" });
  expect(await strings.array()).toEqual([Uint8Array.of(255), Uint8Array.of(97, 98)]);
  expect(await fromBytes(Uint8Array.of(1, 2, 3, 4), [2], "r16").array()).toEqual([
    Uint8Array.of(1, 2),
    Uint8Array.of(3, 4),
  ]);
  await expectError(
    () => tensor([Uint8Array.of(255)], { dtype: "string" }),
    "Argument",
    "tensor: element 0 is not UTF-8",
  );
});

test("pixels go in and come out", async () => {
  const image = { width: 32, height: 2, data: Uint8ClampedArray.from({ length: 256 }, (_, index) => 255 - index) };
  const [unit, whole] = [tensor(image), tensor(image, { dtype: "int32" })];
  expect([unit.dtype, unit.shape]).toEqual(["float32", [2, 32, 4]]);
  expect([await unit.max().item(), await unit.min().item()]).toEqual([1, 0]);
  expect(await whole.data()).toEqual(Int32Array.from(image.data));
  for (const { width, height, data } of [await toImageData(unit), await toImageData(whole)]) {
    expect({ width, height, data }).toEqual(image);
  }
});

test("grey and RGB images are opaque, and clamped", async () => {
  const pixels = async (values: Values): Promise<number[]> => [...(await toImageData(tensor(values))).data];
  expect(await pixels([[-1, 0.2, 9, NaN]])).toEqual([0, 0, 0, 255, 51, 51, 51, 255, 255, 255, 255, 255, 0, 0, 0, 255]);
  expect(await pixels([[[1, 0.2, 0]]])).toEqual([255, 51, 0, 255]);
  for (const image of [iota(4), zeros([2, 2, 2]), zeros([0, 2])]) {
    await expectError(() => toImageData(image), "Shape", "toImageData: an image is [height, width]");
  }
});

test("dtypeInfo gives a dtype's size and limits", async () => {
  const limits = {
    epsilon: 2 ** -10,
    max: 65504,
    minNormal: 2 ** -14,
    minPositive: 2 ** -24,
    hasInfinity: true,
    hasNan: true,
  };
  expect(dtypeInfo("float16")).toEqual({ kind: "float", bits: 16, ...limits });
  expect(dtypeInfo("complex_float16")).toEqual({ kind: "complex", bits: 32, ...limits });
  expect(dtypeInfo("float6_e2m3fn")).toMatchObject({ bits: 8, max: 7.5, hasInfinity: false, hasNan: false });
  expect(dtypeInfo("int4")).toEqual({ kind: "integer", bits: 4, min: -8n, max: 7n });
  expect(dtypeInfo("uint64")).toEqual({ kind: "integer", bits: 64, min: 0n, max: 2n ** 64n - 1n });
  expect((["bool", "r24", "string"] as const).map(dtypeInfo)).toEqual([
    { kind: "bool", bits: 8 },
    { kind: "raw", bits: 24 },
    { kind: "text", bits: 0 },
  ]);
  await expectError(() => dtypeInfo("float" as never), "DType", "float");
});
