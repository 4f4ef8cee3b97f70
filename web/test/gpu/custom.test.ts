import { expect, test } from "vitest";
import { type Tensor, customVjp, grad, iota, openDevice, stats, tensor } from "wefter";
import { customKernel } from "wefter/kernels";

import { expectError } from "../support/target.js";

const eachThread = (body: string): string =>
  `@compute @workgroup_size(64)\nfn main(@builtin(global_invocation_id) id: vec3u) {\nlet i = id.x;\n${body}\n}`;

const apply = (x: Tensor, body: string): Tensor =>
  customKernel(eachThread(body), { inputs: { x }, outputs: { y: x }, workgroups: 1 }).y;

test("a shader gets tensors of any dtype, shapes and scalars, and is compiled once", async () => {
  const source = eachThread(`
    if i < x_shape(1u) { y_store(i, x_load(i) * scale_value() + x_load4(0u).y); }
    wide_store(i, wefter_i64_add(big_value(), big_value()));
    odd_store(i, i % 2u == 1u);
    total_atomic_add(0u, x_load(i));
    total_atomic_max(1u, x_load(i));`);
  const run = (x: Tensor, scale: number) =>
    customKernel(source, {
      inputs: { x },
      scalars: { scale, big: [-(2n ** 40n), "int64"] },
      outputs: {
        y: x,
        wide: { shape: [], dtype: "int64" },
        odd: { shape: [3], dtype: "bool" },
        total: { shape: [2], dtype: "float32" },
      },
      workgroups: [1, 1, 1],
    });
  const x = tensor([1, 2, 3, 4], { shape: [2, 2], dtype: "float16" });
  const outputs = await Promise.all(Object.values(run(x, 10)).map((output) => output.flatten().array()));
  expect(outputs).toEqual([[12, 22, 0, 0], [-(2n ** 41n)], [false, true, false], [10, 4]]);
  const { pipelines } = stats();
  const { y } = run(x.reshape([1, 4]), 2);
  expect(stats().pipelines).toBe(pipelines);
  expect(await y.array()).toEqual([[4, 6, 8, 10]]);
});

test("customVjp gives a kernel its gradient", async () => {
  const square = (x: Tensor): Tensor => apply(x, "y_store(i, x_load(i) * x_load(i));");
  const x = tensor([1, 3]);
  await expectError(() => grad((x: Tensor) => square(x).sum())(x), "Argument", "customKernel: this op has no gradient");
  const withRule = customVjp(square, ([x], _, grad) => [x.mul(2).mul(grad)]);
  expect(await grad((x: Tensor) => withRule(x).sum())(x).array()).toEqual([2, 6]);
});

test("a mistake rejects only the reads that depend on it, with its line and column", async () => {
  const x = tensor([1, 2]);
  const wrong = "/* é */ y_store(i, z_load(i));";
  const [before, broken, after] = [x.neg().eval(), apply(x, wrong).add(1).eval(), x.mul(3).eval()];
  expect([await before.array(), await after.array()]).toEqual([
    [-1, -2],
    [3, 6],
  ]);
  await expectError(() => broken.data(), "Gpu", "customKernel: line 4, column 20: ");
  await expectError(() => apply(x, wrong).data(), "Gpu", "z_load");
  await expectError(() => apply(x, "\nlet wrong = 1.5f * i;").data(), "Gpu", "line 5, column ");
  const nameless = customKernel("@compute @workgroup_size(1) fn other() {}", { outputs: { y: x }, workgroups: 1 });
  await expectError(() => nameless.y.data(), "Gpu", "main");
  expect(await apply(x, "y_store(i, x_load(i) + 1.0);").array()).toEqual([2, 3]);
});

test("subgroups work where the device has them, and are refused elsewhere", async () => {
  const x = iota(50);
  const source = `enable subgroups;\n${eachThread("let sum = subgroupAdd(x_load(i)); if subgroupElect() { y_atomic_add(0u, sum); }")}`;
  const sum = () => customKernel(source, { inputs: { x }, outputs: { y: x.sum() }, workgroups: 1 }).y.item();
  if (x.device.gpuDevice?.features.has("subgroups")) expect(await sum()).toBe(1225);
  else await expectError(sum, "Limit", "no subgroups");
});

test("mistakes in the call are explained", async () => {
  const [source, y] = [eachThread(""), tensor([1])];
  const launch = (options: object) => () => customKernel(source, { outputs: { y }, workgroups: 1, ...options });
  await expectError(launch({ device: await openDevice({ device: "cpu" }) }), "Argument", "write the op with generic");
  await expectError(launch({ inputs: { x: 1 } }), "Argument", "customKernel: options.inputs.x must be a tensor");
  await expectError(launch({ inputs: [y] }), "Argument", "options.inputs must be an object of names");
  await expectError(launch({ inputs: { y } }), "Argument", '"y" must be a distinct name');
  await expectError(launch({ outputs: { y: [1] } }), "Argument", "options.outputs.y.shape must be an array");
  await expectError(launch({ workgroups: 1.5 }), "Argument", "options.workgroups[0] must be a whole number");
});
