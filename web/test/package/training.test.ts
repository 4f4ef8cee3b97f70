/** What needs files: the layers against the fixture that PyTorch made for the Rust suite, and saving to a path. */

import { mkdtemp, readFile, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { beforeAll, expect, onTestFinished, test } from "vitest";
import { type Tensor, init, iota, loadSafetensors, nn, randomKey, saveSafetensors, tensor } from "wefter";

import { expectError } from "../support/target.js";

let fixture: nn.Weights;

beforeAll(async () => {
  await init({ device: "cpu" });
  fixture = await loadSafetensors(
    await readFile(new URL("../../../tests/fixtures/training.safetensors", import.meta.url)),
  );
});

function wave(...shape: number[]): Tensor {
  const length = shape.reduce((product, size) => product * size);
  return tensor(
    Array.from({ length }, (_, position) => Math.sin((position * 0.7) ** 2)),
    { shape },
  );
}

async function expectWithin(actual: Tensor, name: string, tolerance: number): Promise<void> {
  expect(
    await actual
      .sub(fixture[name] as Tensor)
      .abs()
      .max()
      .item(),
  ).toBeLessThanOrEqual(tolerance);
}

/** Trains the weights of `group` on each batch along the first axis, checks the losses, and gives the weights. */
async function follow(
  group: string,
  method: nn.Method,
  batches: Tensor,
  loss: (net: nn.Layers, x: Tensor) => Tensor,
): Promise<nn.Weights> {
  const prefix = `${group}/weights/`;
  const own = Object.entries(fixture).filter(([name]) => name.startsWith(prefix));
  const weights = Object.fromEntries(own.map(([name, weight]) => [name.slice(prefix.length), weight]));
  using trainer = new nn.Trainer(weights, new nn.Optimizer(method, { maxNorm: 1 }), randomKey(0), loss);
  const losses = await Promise.all(batches.unbind().map((batch) => trainer.step(batch, 0.01).item()));
  await expectWithin(tensor(losses), `${group}/losses`, 1e-4);
  return trainer.weights();
}

test("twenty steps of a transformer follow PyTorch", async () => {
  await follow(
    "transformer",
    { method: "adamw", weightDecay: 0.1 },
    fixture["transformer/rows"] as Tensor,
    (net, rows) => {
      let x = net.embedding("tokens", rows.slice(1, [0, -1]), 17, 16).add(net.embedding("positions", iota(8), 8, 16));
      for (const layer of [0, 1].map((index) => net.at("layers").at(index))) {
        const normed = layer.layerNorm("norm1", x);
        x = x.add(layer.attention("self_attn", normed, normed, 2, { causal: true }));
        x = x.add(layer.linear("linear2", layer.linear("linear1", layer.layerNorm("norm2", x), 32).gelu(), 16));
      }
      return net
        .withoutBias()
        .linear("head", net.rmsNorm("norm", x), 17)
        .transpose(1, 2)
        .crossEntropy(rows.slice(1, [1]));
    },
  );
});

test.each<nn.Method>([{ method: "sgd", momentum: 0.9, dampening: 0.5 }, { method: "came" }])(
  "convolutions and running statistics follow PyTorch with $method",
  async (rule) => {
    const model = (net: nn.Layers, x: Tensor): Tensor => {
      x = net.batchNorm("1", net.withoutBias().conv("0", x, 4, [3, 3], { padding: 1, groups: 2 }));
      x = net.convTranspose("4", x.relu().maxPool([2, 2]), 6, [2, 2], { stride: 2 });
      return net.conv("7", net.groupNorm("5", x, 2).reshape([-1, 6, 16]), 2, [5], { stride: 4 });
    };
    const x = wave(3, 2, 4, 4).add(1);
    const weights = await follow(rule.method, rule, x.broadcastTo([5, ...x.shape]), (net, x) =>
      model(net, x).mseLoss(wave(3, 2, 3)),
    );
    await expectWithin(model(new nn.Layers(weights), x), `${rule.method}/output`, 1e-5);
  },
);

test("a save replaces a file whole or not at all", async () => {
  const folder = await mkdtemp(join(tmpdir(), "wefter-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const path = join(folder, "weights.safetensors");
  for (const length of [9, 3]) await saveSafetensors({ x: iota(length) }, path);
  await expectError(() => saveSafetensors({ x: iota(2).indexSelect(0, iota(3)) }, path), "Index", "out of range");
  await expectError(() => saveSafetensors({}, join(folder, "no", "such")), "File", "ENOENT");
  await expectError(() => saveSafetensors({}, folder), "File", "not a regular file");
  expect(await (await loadSafetensors(await readFile(path))).x?.array()).toEqual([0, 1, 2]);
  expect(await readdir(folder)).toEqual(["weights.safetensors"]);
});
