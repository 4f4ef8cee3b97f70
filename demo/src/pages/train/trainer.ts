/** A network with one hidden layer, and its training. The data stays on the device. */

import {
  type Tensor,
  compile,
  dispose,
  linspace,
  ones,
  randomKey,
  scope,
  stack,
  tensor,
  valueAndGrad,
  zeros,
} from "wefter";

import { type Digit, TESTING, TRAINING } from "./digits";

export const [STEPS, HIDDEN] = [800, 96];
const [BATCH, LEARNING_RATE] = [64, 0.012];

type Weights = Record<"hidden" | "hiddenBias" | "output" | "outputBias", Tensor>;

interface State {
  readonly weights: Weights;
  /** Adam's two running means, by weight. */
  readonly means: Record<string, Tensor[]>;
  /** The number of the next step, from 1. */
  readonly number: Tensor;
}

function logits({ hidden, hiddenBias, output, outputBias }: Weights, images: Tensor): Tensor {
  return images.reshape([-1, 64]).linear(hidden, hiddenBias).relu().linear(output, outputBias);
}

/** Shifts, slants and stretches each image a little, as another hand would. */
function jitter(images: Tensor, key: Tensor): Tensor {
  const line = linspace(-7 / 8, 7 / 8, 8);
  const [x, y] = [line.broadcastTo([8, 8]), line.unsqueeze(1).broadcastTo([8, 8])];
  const points = stack([x, y, ones([8, 8])], 2).reshape([64, 3]);
  const spread = tensor([
    [0.3, 0.08],
    [0.25, 0.08],
    [0.15, 0.08],
  ]);
  const warps = key
    .uniform([BATCH, 3, 2], -1, 1)
    .mul(spread)
    .add(
      tensor([
        [1, 0],
        [0, 1],
        [0, 0],
      ]),
    );
  return images.reshape([BATCH, 1, 8, 8]).gridSample(points.matmul(warps).reshape([BATCH, 8, 8, 2]));
}

function upload(digits: Digit[]): { images: Tensor; labels: Tensor } {
  const [pixels, labels] = [digits.map(({ pixels }) => pixels), digits.map(({ label }) => label)];
  return { images: tensor(pixels), labels: tensor(labels, { dtype: "int32" }) };
}

export class Trainer implements Disposable {
  private readonly data = { training: upload(TRAINING), testing: upload(TESTING), key: randomKey(0) };
  private state = this.initialState();
  /** The steps taken so far. */
  steps = 0;

  private readonly update = compile(
    ({ weights, means, number }: State) => {
      const { training, key } = this.data;
      const batch = key.foldIn(number.mul(2)).randint([BATCH], 0, TRAINING.length);
      const images = jitter(training.images.indexSelect(0, batch), key.foldIn(number.mul(2).add(1)));
      const labels = training.labels.indexSelect(0, batch);
      const [loss, gradients] = valueAndGrad((weights: Weights) => logits(weights, images).crossEntropy(labels))(
        weights,
      );

      const rate = number.toDtype("float32").div(STEPS).rsub(1).mul(LEARNING_RATE);
      const next = { weights: { ...weights }, means: { ...means }, number: number.add(1) };
      for (const name of Object.keys(weights) as (keyof Weights)[]) {
        const [weight, ...rest] = weights[name].adamwStep(gradients[name], means[name] ?? [], rate, {}, { number });
        [next.weights[name], next.means[name]] = [weight as Tensor, rest];
      }
      return { next, loss };
    },
    { donate: [0] },
  );

  private initialState(): State {
    return scope(() => {
      const weights = {
        hidden: randomKey(1).normal([HIDDEN, 64], 0, 0.05),
        hiddenBias: zeros([HIDDEN]),
        output: randomKey(2).normal([10, HIDDEN], 0, 0.05),
        outputBias: zeros([10]),
      };
      const means = Object.entries(weights).map(
        ([name, weight]) => [name, [weight.zerosLike(), weight.zerosLike()]] as [string, Tensor[]],
      );
      return { weights, means: Object.fromEntries(means), number: tensor(1, { dtype: "int32" }) };
    });
  }

  restart(): void {
    dispose(this.state);
    [this.state, this.steps] = [this.initialState(), 0];
  }

  /** Takes `count` steps, and gives their losses. */
  train(count: number): Promise<number[]> {
    const losses = Array.from({ length: count }, () => {
      const { next, loss } = this.update(this.state);
      this.state = next;
      return loss;
    });
    this.steps += count;
    const read = Promise.all(losses.map((loss) => loss.item()));
    dispose(losses);
    return read;
  }

  /** The share of the images that it never trains on which it gets right. */
  accuracy(): Promise<number> {
    const { images, labels } = this.data.testing;
    return scope(() => logits(this.state.weights, images).argmax(1).eq(labels).toDtype("float32").mean().item());
  }

  /** The probability of each digit. */
  predict(pixels: number[]): Promise<Float32Array> {
    return scope(() => logits(this.state.weights, tensor(pixels)).softmax(1).data("float32"));
  }

  /** The weights of the hidden units, as a sheet of tiles with values from -1 to 1. */
  features(columns: number): Tensor {
    const tiles = this.state.weights.hidden.mul(2).tanh().reshape([-1, columns, 8, 8]);
    const spaced = tiles.pad(
      [
        [0, 0],
        [0, 0],
        [1, 0],
        [1, 0],
      ],
      0,
    );
    return spaced
      .transpose(1, 2)
      .reshape([-1, columns * 9])
      .pad(
        [
          [0, 1],
          [0, 1],
        ],
        0,
      );
  }

  [Symbol.dispose](): void {
    dispose(this.state, this.data);
    this.update.dispose();
  }
}
