import { expect, test, vi } from "vitest";
import { type Tensor, compile, dispose, ones, scope, stats, tensor, zeros } from "wefter";

import { expectError, expectNoLeak } from "../support/target.js";

test("a function is recorded once for each set of shapes and dtypes", async () => {
  const body = vi.fn((x: Tensor, y: Tensor) => x.mul(y).add(1));
  using step = compile(body);
  expect(await step(tensor([1, 2]), tensor([3, 4])).array()).toEqual([4, 9]);
  const { plans } = stats();
  expect(await step(tensor([5, 6]), tensor([7, 8])).array()).toEqual([36, 49]);
  expect([body.mock.calls.length, stats().plans]).toEqual([1, plans]);
  expect(await step(tensor(2), tensor([3, 4])).array()).toEqual([7, 9]);
  expect(body).toHaveBeenCalledTimes(2);
});

test("arguments and results are trees, whose form may depend on the shapes", async () => {
  using rows = compile(({ x, bias }: { x: Tensor; bias?: Tensor }) => {
    const count = x.shape[0] ?? 0;
    return { count, rows: x.add(bias ?? 0).split(Array<number>(count).fill(1)) };
  });
  for (let round = 0; round < 2; round++) {
    const [two, one] = [rows({ x: tensor([1, 2]) }), rows({ bias: tensor(10), x: tensor([round]) })];
    expect([two.count, one.count]).toEqual([2, 1]);
    expect(await Promise.all([...two.rows, ...one.rows].map((row) => row.item()))).toEqual([1, 2, 10 + round]);
  }
});

test("compiled functions nest, and may return an argument or a constant", async () => {
  const constant = tensor(5);
  using double = compile((x: Tensor) => x.mul(2));
  using outer = compile((x: Tensor) => [double(double(x)), x, constant]);
  const x = tensor(3);
  dispose(outer(x));
  expect(await Promise.all(outer(x).map((result) => result.item()))).toEqual([12, 3, 5]);
  expect([await double(x).item(), constant.disposed]).toEqual([6, false]);
});

test("a donated argument is disposed of and updated in place", async () => {
  using append = compile((cache: Tensor, at: Tensor) => cache.sliceUpdate(0, at, ones([1])), { donate: [0] });
  const first = zeros([4]).contiguous().eval();
  const { copies } = stats();
  const last = [0, 2].reduce((cache, at) => append(cache, tensor(at, { dtype: "int32" })), first);
  expect([await last.array(), first.disposed, stats().copies]).toEqual([[1, 0, 1, 0], true, copies]);
});

test("what the function throws is thrown on, and the next call records again", async () => {
  const failure = new RangeError("mine");
  const body = vi.fn((x: Tensor) => x.neg());
  body.mockImplementationOnce((x) => {
    x.add(tensor(1));
    throw failure;
  });
  await expectNoLeak(async () => {
    using negate = compile(body);
    using x = tensor(2);
    expect(() => negate(x)).toThrow(failure);
    expect(await scope(() => negate(x).item())).toBe(-2);
  });
});

test("misuse is refused", async () => {
  const identity = compile((x: Tensor) => x);
  await expectError(() => compile((x: Tensor) => x.neg().eval())(tensor(1)), "Argument", "compile is recording");
  await expectError(() => compile((x: Tensor) => x.matmul(x))(tensor(1)), "Shape", "matmul: cannot multiply");
  await expectError(() => compile((x: Tensor) => new Set([x]))(tensor(1)), "Argument", "the result must be a tensor");
  await expectError(() => compile(async (x: Tensor) => await x.item()), "Argument", "a function that is not async");
  await expectError(() => identity(1 as never), "Argument", "each argument must be a tensor");
  identity.dispose();
  await expectError(() => identity(tensor(1)), "Argument", "the function has been disposed");
});

test("disposing of the function frees what it captured", async () => {
  await expectNoLeak(() => {
    using affine = compile((x: Tensor) => x.mul(tensor([2, 3])));
    scope(() => void affine(tensor([1, 1])));
  });
});
