import { expect, test } from "vitest";
import {
  type DType,
  type Tensor,
  checkpoint,
  compile,
  dispose,
  fromBytes,
  loadSafetensors,
  nn,
  ones,
  randomKey,
  saveSafetensors,
  scope,
  stats,
  tensor,
  zeros,
} from "wefter";

import { expectError, expectNoLeak } from "../support/target.js";

function model(net: nn.Layers, x: Tensor): Tensor {
  const hidden = checkpoint((x: Tensor) => net.batchNorm("norm", net.withoutBias().linear("hidden", x, 8)).relu())(x);
  return net.linear("out", net.dropout("dropout", hidden, 0.1), 2);
}

/** Learns whether two bits differ. */
function xor(seed: number): { trainer: nn.Trainer<Tensor>; x: Tensor } {
  return scope(() => {
    const [key, x] = [randomKey(seed), tensor([0, 0, 0, 1, 1, 0, 1, 1], { shape: [4, 2] })];
    const loss = (net: nn.Layers, x: Tensor): Tensor =>
      model(net, x).crossEntropy(x.select(1, 0).ne(x.select(1, 1)).toDtype("int32"));
    const optimizer = new nn.Optimizer({ method: "adamw" }, { maxNorm: 1, lossScaling: {} });
    const weights = nn.init(key, (net) => model(net, x));
    return { trainer: new nn.Trainer(weights, optimizer, key, loss), x };
  });
}

function train({ trainer, x }: ReturnType<typeof xor>, steps: number): void {
  for (let step = 0; step < steps; step++) trainer.step(x, 0.05).dispose();
}

async function bytesOf(tensors: nn.Weights): Promise<Uint8Array> {
  return new Uint8Array(await (await saveSafetensors(tensors)).arrayBuffer());
}

test("the generator gives Threefry's known answer, and takes its key as an argument of compile", async () => {
  expect(await randomKey(0x13198a2e03707344n).foldIn(0x243f6a8885a308d3n).array()).toBe(0xc4923a9c483df7a0n);
  using draw = compile((key: Tensor) => key.normal([3]));
  const [a, b] = [await draw(randomKey(1)).array(), await draw(randomKey(2)).array()];
  expect(a).toEqual(await randomKey(1).normal([3]).array());
  expect(a).not.toEqual(b);
});

test("fresh weights are those that Rust draws", async () => {
  const weights = nn.init(randomKey(0), (net) => net.at("é").linear("layer", ones([1]), 1));
  expect(Object.keys(weights)).toEqual(["é.layer.bias", "é.layer.weight"]);
  expect(await weights["é.layer.weight"]?.bitcast("uint32").item()).toBe(0x3e8fde10);
});

test("a trainer learns in flat memory, and leaves nothing behind", async () => {
  await expectNoLeak(async () => {
    const run = xor(0);
    train(run, 5);
    const { bytesLive, buffers, copies } = stats();
    train(run, 60);
    expect(stats()).toMatchObject({ bytesLive, buffers, copies });
    const guesses = scope(() => model(new nn.Layers(run.trainer.weights()), run.x).argmax(1).array());
    expect(await guesses).toEqual([0, 1, 1, 0]);
    run.trainer.dispose();
    run.x.dispose();
  });
});

test("a resumed run equals an unbroken one", async () => {
  const [unbroken, resumed] = [xor(0), xor(1)];
  train(unbroken, 3);
  const saving = scope(() => saveSafetensors(unbroken.trainer.state()));
  train(unbroken, 3);
  const state = await loadSafetensors(await saving);
  resumed.trainer.resume(state);
  dispose(state);
  train(resumed, 3);
  expect(await bytesOf(resumed.trainer.state())).toEqual(await bytesOf(unbroken.trainer.state()));
  for (const { trainer } of [unbroken, resumed]) trainer.dispose();
});

test("a refused step or state leaves the trainer as it was", async () => {
  const { trainer, x } = xor(0);
  const before = await bytesOf(trainer.state());
  await expectError(() => trainer.step(x.t(), 0.1), "Shape", "hidden.weight has the shape [8, 2]");
  await expectError(() => trainer.step(x, NaN), "Argument", "learningRate");
  await expectError(
    () => {
      trainer.resume(trainer.weights());
    },
    "Argument",
    "missing from the state",
  );
  await expectError(
    () => {
      trainer.resume({ ...trainer.state(), "out.bias": x });
    },
    "Shape",
    "out.bias is Tensor(float32 [4, 2])",
  );
  expect(await bytesOf(trainer.state())).toEqual(before);
  trainer.dispose();
  await expectError(() => trainer.step(x, 0.1), "Argument", "disposed");
  await expectError(
    () => new nn.Optimizer({ method: "adam", momentum: 1 } as never).init({ x }),
    "Argument",
    "momentum",
  );
});

test("every dtype of the format is saved, and another is refused", async () => {
  const dtypes = ["bool", "uint8", "int16", "bfloat16", "float4_e2m1fn", "float8_e5m2", "int64", "complex64"] as const;
  const filled = (dtype: DType): Tensor => {
    const bytes = Uint8Array.from({ length: zeros([4], dtype).byteLength }, (_, position) => position % 2);
    return fromBytes(bytes, [4], dtype);
  };
  const tensors = Object.fromEntries(dtypes.map((dtype) => [dtype, filled(dtype)]));
  const loaded = await loadSafetensors(await saveSafetensors({ ...tensors, empty: zeros([0, 2]) }));
  for (const dtype of dtypes) {
    expect([loaded[dtype]?.dtype, await loaded[dtype]?.bytes()]).toEqual([dtype, await tensors[dtype]?.bytes()]);
  }
  expect(loaded.empty?.shape).toEqual([0, 2]);
  await expectError(() => saveSafetensors({ x: zeros([2], "int4") }), "DType", "cannot hold 2 of int4");
});

test("a step spares unused weights, and a refused batch the trainer", async () => {
  const [key, x] = [randomKey(0), ones([1, 1])];
  const loss = (net: nn.Layers, batch: { x: Tensor }): Tensor => net.linear("layer", batch.x, 1).sum();
  const weights = { ...nn.init(key, (net) => loss(net, { x })), unused: ones([1]) };
  using trainer = new nn.Trainer(weights, { method: "adamw" }, key, loss);
  trainer.step({ x }, 0.1);
  await expectError(() => trainer.step({ x, label: () => 0 } as { x: Tensor }, 0.1), "Argument", "a tensor");
  expect(await trainer.weights().unused?.item()).toBe(1);
});
