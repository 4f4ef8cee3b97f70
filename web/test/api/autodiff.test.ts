import { expect, test, vi } from "vitest";
import { type Tensor, checkpoint, compile, customVjp, grad, scope, tensor, valueAndGrad, vjp, zeros } from "wefter";

import { expectError, expectNoLeak } from "../support/target.js";

const cube = (x: Tensor): Tensor => x.mul(x).mul(x).sum();

test("gradients nest to any order", async () => {
  const orders = [grad(cube), grad(grad(cube)), grad(grad(grad(cube))), grad(grad(grad(grad(cube))))];
  expect(await Promise.all(orders.map((order) => order(tensor(2)).item()))).toEqual([12, 12, 6, 0]);
});

test("a gradient has the form of its parameters, and the other arguments pass through", async () => {
  const params = { layers: [{ weight: tensor([[1, 2]]), bias: tensor([3]) }], unused: tensor([5]), name: "net" };
  const loss = ({ layers }: typeof params, x: Tensor, scale: number): Tensor =>
    layers
      .reduce((hidden, { weight, bias }) => hidden.linear(weight, bias), x)
      .sum()
      .mul(scale);
  const [value, grads] = valueAndGrad(loss)(params, tensor([[1, 10]]), 2);
  expect(await value.item()).toBe(48);
  expect(await grads.layers[0]?.weight.array()).toEqual([[2, 20]]);
  expect([await grads.layers[0]?.bias.array(), await grads.unused.array(), grads.name]).toEqual([[2], [0], "net"]);
});

test("argnums picks arguments, and hasAux passes a second result on", async () => {
  const body = (a: Tensor, b: Tensor, c: Tensor) => [a.mul(b).mul(c.stopGradient()), { sum: a.add(b) }] as const;
  const [[forC, forA], aux] = grad(body, { argnums: [2, 0], hasAux: true })(tensor(2), tensor(3), tensor(5));
  const [[value], forB] = valueAndGrad(body, { argnums: 1, hasAux: true })(tensor(2), tensor(3), tensor(5));
  expect(await Promise.all([forA, forB, forC, aux.sum, value].map((x) => x.item()))).toEqual([15, 10, 0, 5, 30]);
});

test("a pullback matches gradients by name, and may be called again", async () => {
  const [result, pullback] = vjp((x, y) => ({ product: x.mul(y), sum: x.add(y) }), tensor([1, 2]), tensor(3));
  expect(await result.product.array()).toEqual([3, 6]);
  for (const scale of [1, 2]) {
    const grads = pullback({ sum: tensor([0, 0]), product: tensor([scale, 0]) });
    expect(await Promise.all(grads.map((x) => x.array()))).toEqual([[3 * scale, 0], scale]);
  }
  await expectError(() => pullback({ sum: tensor([0, 0]) } as never), "Argument", "at product, must be a tensor");
  await expectError(() => pullback({ sum: tensor(0), product: tensor(0) }), "Shape", "must have [2]");
  pullback.dispose();
  await expectError(() => pullback(result), "Argument", "the pullback has been disposed");
});

test("customVjp replaces a gradient", async () => {
  const snap = customVjp(
    (x: Tensor, step: Tensor) => x.div(step).round().mul(step),
    (_, __, incoming) => [incoming, null],
  );
  const grads = grad((x: Tensor, step: Tensor) => snap(x, step).square().sum(), { argnums: [0, 1] });
  expect(await Promise.all(grads(tensor([0.6, 2.1]), tensor(0.5)).map((x) => x.array()))).toEqual([[1, 4], 0]);
});

test("a checkpoint runs again for the gradient, and may capture parameters", async () => {
  const runs = vi.fn();
  const loss = (weight: Tensor): Tensor => checkpoint((x: Tensor) => (runs(), x.mul(weight).square()))(tensor(3));
  expect([await grad(loss)(tensor(2)).item(), runs.mock.calls.length]).toEqual([36, 2]);
  const [, pullback] = vjp(loss, tensor(2));
  expect(await pullback(tensor(0.5))[0].item()).toBe(18);
  pullback.dispose();
});

test("gradients go inside compile, and through it", async () => {
  const body = vi.fn(cube);
  using step = compile((x: Tensor) => x.sub(grad(body)(x)));
  expect([await step(tensor(2)).item(), await step(tensor(1)).item(), body.mock.calls.length]).toEqual([-10, -2, 1]);
  using compiled = compile(cube);
  expect([await compiled(tensor(2)).item(), await grad(compiled)(tensor(3)).item()]).toEqual([8, 27]);
});

test("nothing is left behind, and what a function throws is thrown on", async () => {
  const failure = new RangeError("mine");
  const fail = (): never => {
    throw failure;
  };
  await expectNoLeak(() =>
    scope(() => {
      const x = tensor([1, 2]);
      grad(cube)(x).eval();
      vjp(checkpoint(cube), x)[1].dispose();
      expect(() => grad<[Tensor], Tensor>(fail)(x)).toThrow(failure);
      expect(() => vjp<[Tensor], Tensor>(fail, x)).toThrow(failure);
      expect(() => grad(customVjp(cube, fail))(x)).toThrow(failure);
    }),
  );
});

test("misuse is refused", async () => {
  const x = tensor([1, 2]);
  await expectError(() => grad((y: Tensor) => y)(x), "Shape", "reduce it with sum or mean");
  await expectError(() => grad((y: Tensor) => y.argmax())(x), "Argument", "argmax: this op has no gradient");
  await expectError(() => grad(cube)(zeros([2], "int32")), "DType", "only floats have gradients");
  await expectError(() => grad(cube)(2 as never), "Argument", "grad: argument 0 must be a tensor");
  await expectError(() => grad(cube, { argnums: [0, 0] }), "Argument", "argnums must be without repeats");
  await expectError(() => grad(cube as never, { hasAux: true })(x), "Argument", "must be [value, aux]");
  await expectError(() => grad((y: Tensor) => [y, y] as never)(x), "Argument", "set hasAux");
  await expectError(() => grad((async (y: Tensor) => await y.item()) as never), "Argument", "not async");
});
