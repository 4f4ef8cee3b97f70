import { expect, test } from "vitest";
import { type Device, fromGpuBuffer, init, loadSafetensors, openDevice, scope, stats, tensor, zeros } from "wefter";

import { withHeader } from "../support/safetensors.js";
import { expectError, target } from "../support/target.js";

const [MAP_READ, COPY_SRC, COPY_DST, VERTEX] = [0x1, 0x4, 0x8, 0x20];

function gpuOf(device: Device): GPUDevice {
  if (!device.gpuDevice) throw new Error("this is no GPU");
  return device.gpuDevice;
}

function bufferOf(gpu: GPUDevice, values: Float32Array<ArrayBuffer>, usage = COPY_SRC): GPUBuffer {
  const buffer = gpu.createBuffer({ size: values.byteLength, usage: usage | COPY_DST });
  gpu.queue.writeBuffer(buffer, 0, values);
  return buffer;
}

test("the device describes its adapter, and takes a tier", async () => {
  const core = await openDevice({ ...target, tier: "core" });
  expect(core.adapter).toMatchObject({
    tier: "core",
    maxTensorBytes: 128 << 20,
    vendor: gpuOf(core).adapterInfo.vendor,
  });
  await expectError(
    () =>
      core
        .zeros([1 << 26])
        .contiguous()
        .eval(),
    "Limit",
    "is more than the 134217728",
  );
  expect(await core.ones([3]).sum().item()).toBe(3);
  core.destroy();
});

test("an elementwise chain is one dispatch", () => {
  const [x, before] = [tensor([1, 2]), stats().dispatches];
  x.mul(2).add(1).tanh().eval();
  expect(stats().dispatches - before).toBe(1);
});

test("a page reads the buffer of a view", async () => {
  const gpu = gpuOf(await init());
  using view = scope(() =>
    tensor([
      [1, 2],
      [3, 4],
    ])
      .mul(2)
      .t(),
  );
  const buffer = view.gpuBuffer();
  // This would take the buffer from the pool if the view did not hold it.
  tensor([0, 0, 0, 0]).eval();
  const staging = gpu.createBuffer({ size: 16, usage: MAP_READ | COPY_DST });
  const encoder = gpu.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, 16);
  gpu.queue.submit([encoder.finish()]);
  await staging.mapAsync(MAP_READ);
  expect(new Float32Array(staging.getMappedRange())).toEqual(Float32Array.of(2, 6, 4, 8));
  expect([view.gpuBuffer() === buffer, buffer.usage & VERTEX]).toEqual([true, VERTEX]);
  await expectError(() => zeros([0]).gpuBuffer(), "Shape", "gpuBuffer: a tensor of [0] has no elements");
});

test("a page's buffer enters by a copy, with no kernel and no readback", async () => {
  const gpu = gpuOf(await init());
  const [buffer, { dispatches, readbacks }] = [bufferOf(gpu, Float32Array.of(1, 2, 3)), stats()];
  const x = fromGpuBuffer(buffer, [2], "float32", 4);
  buffer.destroy();
  expect(stats()).toMatchObject({ dispatches, readbacks });
  expect(await x.add(1).array()).toEqual([3, 4]);
});

test("a buffer that cannot be copied is refused", async () => {
  const [gpu, other, values] = [gpuOf(await init()), await openDevice(target), Float32Array.of(1, 2)];
  await expectError(() => fromGpuBuffer(bufferOf(gpu, values), [3]), "Shape", "takes 12 bytes, but the buffer has 8");
  await expectError(() => fromGpuBuffer(bufferOf(gpu, values), [1], "float32", 2), "Argument", "a multiple of 4");
  await expectError(() => fromGpuBuffer(bufferOf(gpu, values, VERTEX), [2]), "Argument", "with the usage COPY_SRC");
  await expectError(() => fromGpuBuffer(values as never, [2]), "Argument", "not a Float32Array");
  await expectError(() => other.fromGpuBuffer(bufferOf(gpu, values), [2]).data(), "Gpu", "the driver refused");
  expect(await other.tensor([1, 2]).sum().item()).toBe(3);
  other.destroy();
});

test("a page's own mistake does not fail the engine's work", async () => {
  const [gpu, x] = [gpuOf(await init()), tensor([1, 2])];
  const reported = new Promise((resolve) => gpu.addEventListener("uncapturederror", resolve, { once: true }));
  gpu.createBuffer({ size: 4, usage: 0 });
  gpu.queue.submit([]);
  await reported;
  expect(await x.sum().item()).toBe(3);
});

test("a lost device fails its reads, and init opens a new one", async () => {
  const [lost, x] = [await init(), tensor([1, 2])];
  gpuOf(lost).destroy();
  await lost.lost;
  await expectError(() => x.add(1).data(), "DeviceLost", "open a new device");
  expect(await init()).not.toBe(lost);
  expect(await tensor([1, 2]).sum().item()).toBe(3);
});

test("a file of 192 MiB streams to the GPU without growing the module's memory", async () => {
  const [bytes, chunk] = [96 << 20, new Uint8Array(new Int32Array(1 << 18).fill(7).buffer)];
  const entry = (start: number): object => ({ dtype: "I32", shape: [bytes / 4], data_offsets: [start, start + bytes] });
  let sent = 0;
  const source = new ReadableStream<Uint8Array>({
    start: (stream) => stream.enqueue(withHeader({ a: entry(0), b: entry(bytes) })),
    pull: (stream) => ((sent += chunk.length) <= 2 * bytes ? stream.enqueue(chunk) : stream.close()),
  });
  const [device, before] = [await openDevice(target), stats().wasmBytes];
  const { b } = await loadSafetensors(source, { device });
  expect(stats().wasmBytes - before).toBeLessThan(4 << 20);
  expect(await b?.slice(0, [-2]).array()).toEqual([7, 7]);
  device.destroy();
});

test("a profile lists the kernels that ran, and ends even if its work throws", async () => {
  const device = await init();
  using x = tensor([1, 2, 3]);
  await expect(device.profile(() => x.reshape([2]))).rejects.toThrow("reshape");
  const kernels = await device.profile(async () => {
    for (let call = 0; call < 3; call++) await scope(() => x.exp().data());
  });
  const timed = { milliseconds: expect.any(Number) as unknown, wgsl: expect.stringContaining("fn f32_exp") as unknown };
  expect(kernels).toEqual([{ name: "map", calls: 3, workgroups: 1, ...timed }]);
});
