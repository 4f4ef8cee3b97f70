import { expect, test } from "vitest";
import { type Tensor, arange, concat, full, init, iota, ones, openDevice, stack, tensor, zeros } from "wefter";

import { expectError } from "../support/target.js";

const matrix = (): Tensor =>
  tensor([
    [1, 2, 3],
    [4, 5, 6],
  ]);

test("ops chain, and leave their operands usable", async () => {
  const a = tensor([
    [1, 2],
    [3, 4],
  ]);
  const y = a.matmul(a).add(1).relu();
  expect([y.shape, y.dtype, y.rank, y.size, y.byteLength]).toEqual([[2, 2], "float32", 2, 4, 16]);
  expect(await y.data()).toEqual(Float32Array.of(8, 11, 16, 23));
  expect(await a.sub(y).array()).toEqual([
    [-7, -9],
    [-13, -19],
  ]);
  expect(y.device).toBe(await init());
});

test.each<[string, () => Tensor, unknown]>([
  ["all axes by default", () => matrix().sum(), 21],
  ["one axis", () => matrix().sum(-1), [6, 15]],
  [
    "no axes",
    () => matrix().sum([]),
    [
      [1, 2, 3],
      [4, 5, 6],
    ],
  ],
  ["a list of axes, kept", () => matrix().max([0, 1], true), [[6]]],
  ["a default between axes and keepDims", () => matrix().var(0), [2.25, 2.25, 2.25]],
  ["an argument between axes and keepDims", () => matrix().var(0, 1, true), [[4.5, 4.5, 4.5]]],
  [
    "a span as an array",
    () => matrix().slice(1, [1]),
    [
      [2, 3],
      [5, 6],
    ],
  ],
  [
    "a span as an object",
    () => matrix().slice(-1, { step: -2 }),
    [
      [3, 1],
      [6, 4],
    ],
  ],
  [
    "a span past 32 bits",
    () => matrix().slice(0, [-(2 ** 40), Infinity]),
    [
      [1, 2, 3],
      [4, 5, 6],
    ],
  ],
  [
    "a list of spans",
    () => matrix().assign([[1], [null, 2]], 0),
    [
      [1, 2, 3],
      [0, 0, 6],
    ],
  ],
  [
    "a list of tensors",
    () => concat([matrix(), ones([1, 3])]),
    [
      [1, 2, 3],
      [4, 5, 6],
      [1, 1, 1],
    ],
  ],
  [
    "a list of results",
    () => stack(matrix().split([1, 1]).reverse(), 1),
    [
      [
        [4, 5, 6],
        [1, 2, 3],
      ],
    ],
  ],
  [
    "an open size",
    () => matrix().reshape([-1, 2]),
    [
      [1, 2],
      [3, 4],
      [5, 6],
    ],
  ],
  ["absent tensors", () => tensor([-2, 2]).layerNorm(null, tensor([10, 20]), 0), [9, 21]],
  ["a boolean scalar", () => tensor([true, false]).logicalXor(true), [false, true]],
  ["a bigint scalar", () => full([], 4_294_967_295n, "uint32"), 4_294_967_295],
  ["a negative bigint", () => iota(2).add(-2_147_483_648n), [-2_147_483_648, -2_147_483_647]],
  ["a tensor for a number", () => matrix().narrow(1, tensor(2, { dtype: "int32" }), 1), [[3], [6]]],
  ["a bigint of 64 bits", () => full([], 2n ** 64n - 1n, "uint64"), 2n ** 64n - 1n],
  ["pairs and a choice", () => iota(3).padWith([[2, 0]], "reflect"), [2, 1, 0, 1, 2]],
  ["a list among options", () => iota(4).reduceWindowSum([2], { stride: [2] }), [1, 5]],
  [
    "one number for a list",
    () => tensor([[[1, 2, 3]]]).conv1d(tensor([[[1, 1]]]), { padding: 1, stride: 2 }),
    [[[1, 5]]],
  ],
  ["a complex scalar", () => tensor(2, { dtype: "complex64" }).mul({ re: 1, im: -3 }), [2, -6]],
  ["a default step and dtype", () => arange(0.5, 3), [0.5, 1.5, 2.5]],
  ["no options", () => zeros([2, 1]).attention(zeros([2, 1]), tensor([[2], [4]])), [[3], [3]]],
  ["options", () => zeros([2, 1]).attention(zeros([2, 1]), tensor([[2], [4]]), { causal: true }), [[2], [3]]],
  [
    "a tensor among options",
    () => zeros([1, 1]).attention(zeros([2, 1]), tensor([[2], [4]]), { scale: 2, mask: tensor([false, true]) }),
    [[4]],
  ],
])("an op takes %s", async (_, make, expected) => {
  expect(await make().array()).toEqual(expected);
});

test("the engine's errors keep their message, with calls spelled as in JavaScript", async () => {
  await expectError(() => matrix().matmul(matrix()), "Shape", "matmul: cannot multiply [2, 3] by [2, 3]");
  await expectError(() => matrix().add(iota(3)), "DType", "float32 and int32; convert one with toDtype");
  await expectError(() => iota(3).logSoftmax(), "DType", "logSoftmax: int32 is not supported");
  await expectError(() => iota(3).add(0.5), "DType", "add: int32 cannot hold the scalar 0.5");
  await expectError(() => zeros([65536, 65536]), "Limit", "zeros: the shape [65536, 65536] is too large");
  await expectError(() => zeros([2], "float" as "float32"), "DType", 'there is no dtype "float"');
  expect(await matrix().sum().item()).toBe(21);
});

test("an index out of range fails the reads that depend on it, and no others", async () => {
  const picked = matrix().indexSelect(0, tensor([2], { dtype: "int32" }));
  await expectError(() => picked.add(1).data(), "Index", "2 is out of range");
  expect(await matrix().sum().item()).toBe(21);
});

test.each<[string, () => unknown]>([
  ["zeros: shape[0] must be a whole number from 0 to 2147483647, not 1.5", () => zeros([1.5])],
  ["zeros: shape[1] must be a whole number from 0 to 2147483647, not NaN", () => zeros([1, NaN])],
  ["zeros: shape[0] must be a whole number from 0 to 2147483647, not -1", () => zeros([-1])],
  ["iota: len must be a whole number from 0 to 2147483647, not 4294967297", () => iota(2 ** 32 + 1)],
  ["softmax: axis must be a whole number of 32 bits, not 4294967296", () => matrix().softmax(2 ** 32)],
  ["zeros: shape must be an array, not 3", () => zeros(3 as never)],
  ['add: rhs must be a tensor or a number, not "1"', () => matrix().add("1" as never)],
  ["add: rhs must be a tensor or a number, not undefined", () => matrix().add(undefined as never)],
  ["add: rhs must be a bigint of at most 64 bits", () => matrix().add(1n << 96n)],
  ["matmul: rhs must be a tensor, not an array of 1", () => matrix().matmul([1] as never)],
  ["concat: tensors[1] must be a tensor, not null", () => concat([matrix(), null as never])],
  ["sum: keepDims must be true or false, not an Object", () => matrix().sum(0, { keepDims: true } as never)],
  ["slice: span's end must be a whole number, not 0.5", () => matrix().slice(0, [0, 0.5])],
  ["slice: span must be a slice, as [start, end, step], not 1", () => matrix().slice(0, 1 as never)],
  ['padWith: mode must be one of "edge", "reflect", "wrap"', () => iota(3).padWith([[1, 1]], "zero" as never)],
  ["pad: amounts[0] must be an array of 2, not an array of 1", () => iota(3).pad([[1] as never], 0)],
  ['options has no field "casual"', () => matrix().attention(matrix(), matrix(), { casual: true } as never)],
  ["reshape: there are too many arguments for reshape(shape)", () => matrix().reshape(...([3, 2] as unknown as [[]]))],
])("refuses a bad argument: %s", async (message, call) => {
  await expectError(call, "Argument", message);
});

test("tensors of two devices do not mix until one is moved", async () => {
  const [own, other] = [matrix(), await openDevice({ device: "cpu" })];
  await expectError(() => own.add(other.ones([3])), "Argument", "move one with toDevice");
  const moved = await own.t().toDevice(other);
  expect(moved.device).toBe(other);
  expect(await moved.add(other.ones([2])).array()).toEqual([
    [2, 5],
    [3, 6],
    [4, 7],
  ]);
  expect(zeros([]).device).toBe(own.device);
});

test("init checks its options, and keeps its device when they are bad", async () => {
  const device = await init();
  await expectError(() => init({ device: "cuda" as never }), "Argument", 'must be one of "auto", "gpu", "cpu"');
  await expectError(() => init({ backend: "cpu" } as never), "Argument", 'has no field "backend"');
  expect(await init()).toBe(device);
});

test("where WebGPU has no adapter, auto gives the CPU and gpu an error", async () => {
  const gpu = { requestAdapter: () => Promise.resolve(null) } as unknown as GPU;
  expect((await openDevice({ gpu })).kind).toBe("cpu");
  await expectError(() => openDevice({ gpu, device: "gpu" }), "NoAdapter", "WebGPU offers no adapter");
});
