import { expect, test } from "vitest";
import { type Tensor, dispose, init, ones, scope, stats, tensor } from "wefter";

import { collectGarbage, expectError, expectNoLeak } from "../support/target.js";

test("a disposed tensor says so, even once another has its handle", async () => {
  const x = tensor([1, 2]);
  x.dispose();
  const next = tensor([3, 4]);
  x.dispose();
  await expectError(() => x.relu(), "Argument", "relu: the tensor has been disposed");
  await expectError(() => next.add(x), "Argument", "add: rhs has been disposed");
  await expectError(() => x.data(), "Argument", "data: the tensor has been disposed");
  await expectError(() => x.shape, "Argument", "shape: the tensor has been disposed");
  expect([x.disposed, String(x), await next.array()]).toEqual([true, "Tensor(disposed)", [3, 4]]);
});

test("results, views, clones and reads outlive their source", async () => {
  const x = tensor([1, 2]);
  const [sum, view, clone, read] = [x.add(1), x.flip([0]), x.clone(), x.array()];
  x.dispose();
  tensor([8, 9]).eval();
  expect(await Promise.all([sum.array(), view.array(), clone.array(), read])).toEqual([
    [2, 3],
    [2, 1],
    [1, 2],
    [1, 2],
  ]);
});

test("using and dispose free at once", async () => {
  await expectNoLeak(() => {
    using x = tensor([1, 2]);
    const tree = { list: [x.add(1).eval()], map: new Map([["a", x.add(2).eval()]]), tree: {} };
    tree.tree = tree;
    dispose(tree);
  });
});

test("a scope frees all but what it returns or keeps, and hands those on", () => {
  const before = tensor(1);
  const made: Record<string, Tensor> = {};
  const { returned } = scope(() => {
    made.inner = scope(() => (made.temporary = before.add(1)).add(1));
    expect([made.temporary?.disposed, made.inner.disposed]).toEqual([true, false]);
    made.kept = scope(() => before.add(2).keep());
    scope(() => before);
    return { returned: [made.inner.add(1)] };
  });
  expect([before, made.inner, made.kept, ...returned].map((x) => x?.disposed)).toEqual([false, true, false, false]);
});

test("a scope that throws frees its tensors, and ends", async () => {
  const failure = new RangeError("mine");
  await expectNoLeak(() => {
    expect(() =>
      scope(() => {
        tensor([1]);
        throw failure;
      }),
    ).toThrow(failure);
  });
  const after = tensor(2);
  expect(await scope(() => after.add(1).item())).toBe(3);
  expect(after.disposed).toBe(false);
});

test("an async scope is refused", async () => {
  await expectError(() => scope(async () => await tensor(1).item()), "Argument", "a function that is not async");
});

test("the garbage collector frees a forgotten tensor, and not a disposed one's successor", async () => {
  await collectGarbage();
  const before = stats().bytesLive;
  tensor([1]).dispose();
  const held = tensor([2]);
  const own = stats().bytesLive - before;
  tensor(new Float32Array(1000));
  expect(stats().bytesLive).toBeGreaterThan(before + own);
  await collectGarbage();
  expect([stats().bytesLive, await held.array()]).toEqual([before + own, [2]]);
});

test("an update copies only a tensor that is still held", async () => {
  const [held, spent] = [tensor([0, 0]), tensor([0, 0])];
  const before = stats().copies;
  const inPlace = spent.sliceUpdate(0, 1, ones([1]));
  spent.dispose();
  expect([await inPlace.array(), stats().copies - before]).toEqual([[0, 1], 0]);
  expect([await held.sliceUpdate(0, 1, ones([1])).array(), await held.array()]).toEqual([
    [0, 1],
    [0, 0],
  ]);
});

test("trim frees the pool", async () => {
  tensor([1]).dispose();
  expect(stats().bytesPooled).toBeGreaterThan(0);
  (await init()).trim();
  expect(stats().bytesPooled).toBe(0);
});
