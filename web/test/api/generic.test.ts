import { expect, test } from "vitest";
import { type Tensor, compile, grad, iota, scope, tensor } from "wefter";
import { generic, map, reduce, scan } from "wefter/kernels";

import { expectError, expectNoLeak } from "../support/target.js";

const add = (a: Tensor, b: Tensor): Tensor => a.add(b);

test("a body takes and gives tensors in any form", async () => {
  const inputs = { x: tensor([[1], [2]]), others: [tensor([10, 20])] as const };
  const { sum, isLarge } = map(inputs, ({ x, others: [y] }) => ({ sum: x.add(y), isLarge: y.gt(15) }));
  expect(await sum.flatten().array()).toEqual([11, 21, 12, 22]);
  expect(await isLarge.flatten().array()).toEqual([false, true, false, true]);
});

test("generic follows affine maps, reduces and has a gradient", async () => {
  const [x, taps] = [tensor([1, 2, 3, 4, 5]), tensor([1, 10])];
  expect(await generic("[4 - i], [2*i] -> [i]", [x, x], ([a, b]) => a.sub(b)).array()).toEqual([4, 1, -2]);
  const filter = (taps: Tensor): Tensor =>
    generic("[2*i + k], [k] -> [i]", [x, taps], ([a, b]) => a.mul(b), { combine: add, initial: tensor(100) });
  expect(await filter(taps).array()).toEqual([121, 143]);
  expect(await compile(filter)(taps).array()).toEqual([121, 143]);
  expect(await grad((taps: Tensor) => filter(taps).sum())(taps).array()).toEqual([4, 6]);
});

test("accumulators are matched by name, and keep their order", async () => {
  const value = tensor([3, 9, 9, 1, 2]).reshape([1, 5]);
  const best = reduce(
    { value, position: iota(5) },
    (a, b) => ({ position: a.value.ge(b.value).whereCond(a.position, b.position), value: a.value.maximum(b.value) }),
    { axes: -1, keepDims: true, initial: { position: tensor(-1, { dtype: "int32" }), value: tensor(0) } },
  );
  expect([await best.value.array(), await best.position.array()]).toEqual([[[9]], [[1]]]);
});

test("a scan is inclusive or exclusive in either direction", async () => {
  const x = tensor([1, 2, 3, 4, 5]);
  expect(await scan(x, add).array()).toEqual([1, 3, 6, 10, 15]);
  const options = { axis: 0, exclusive: true, reverse: true, initial: tensor(100) };
  expect(await scan(x, add, options).array()).toEqual([114, 112, 109, 105, 100]);
});

test("mistakes are explained, what a body throws is thrown on, and nothing leaks", async () => {
  await expectNoLeak(async () => {
    using x = tensor([1, 2, 3]);
    const fails = (call: () => unknown, kind: "Argument" | "Shape", message: string): Promise<void> =>
      expectError(() => scope(call), kind, message);
    await fails(() => map(x, (x) => x.sum()), "Shape", "map: the function is not elementwise");
    await fails(() => map(x, () => 1), "Argument", "map: the function gives no tensors");
    await fails(() => generic("[i] -> []", x, (x) => x), "Argument", "takes a combiner");
    await fails(() => generic("i -> i", x, (x) => x), "Argument", "cannot read the maps");
    await fails(() => generic("[i] -> [i]", x, (x) => x, { initial: x }), "Argument", "options.combine must be given");
    await fails(() => reduce([x], (a, b) => [...a, ...b]), "Argument", "the combiner's result must be 1 tensors");
    await fails(() => scan(x, add, { axes: 0 } as never), "Argument", 'has no field "axes"');
    const broken = (): Tensor => {
      throw new RangeError("mine");
    };
    expect(() => reduce(x, broken, { initial: x })).toThrow(RangeError);
    expect(await scope(() => scan(x, (a, b) => a.mul(b)).array())).toEqual([1, 2, 6]);
  });
});
