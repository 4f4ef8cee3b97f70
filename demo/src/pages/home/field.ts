/** A Gray-Scott reaction on a grid: its start, the brush, and its picture. */

import { type Tensor, arange, compile, dispose, draw, scope, stack, tensor } from "wefter";

import { EMBER, paint } from "../../colors";
import { type Rates, react } from "./reaction";

/** How fast u is fed in, and how fast v dies. */
export const PATTERNS = {
  Coral: [0.0545, 0.062],
  Maze: [0.029, 0.057],
  Cells: [0.03, 0.062],
  Chaos: [0.018, 0.051],
} as const;
export type Pattern = keyof typeof PATTERNS;

const pair = (u: number, v: number): Tensor => tensor([u, v], { shape: [2, 1, 1] });

/** 1 on wavy rings around the centre, and 0 elsewhere. Most patterns only catch on if the rings are broken. */
function rings(width: number, height: number, isBroken: boolean): Tensor {
  const [x, y] = [arange(-width / 2, width / 2), arange(-height / 2, height / 2).unsqueeze(1)];
  const wave = (across: number, down: number): Tensor => x.div(across).add(y.div(down)).sin();
  const radius = x.square().add(y.square()).sqrt();
  const petals = y.atan2(x).mul(5).add(radius.div(17)).sin().mul(1.1);
  const isOnRing = radius.div(5).add(petals).add(wave(11, 23).mul(0.5)).cos().gt(0.65);
  return isOnRing
    .logicalAnd(
      wave(3.1, 7)
        .mul(wave(-9, 3.7))
        .gt(isBroken ? 0 : -2),
    )
    .toDtype("float32");
}

/** Colours the field by its height, and lights it from the upper left. */
function shade(state: Tensor): Tensor {
  const height = state.select(0, 1).mul(2.7);
  const slope = height.sub(height.roll([1, 1], [0, 1]));
  return paint(height.square().mul(0.75).add(slope.mul(0.6)).add(0.04), EMBER);
}

/** Wipes a disc clean, and leaves a seed at its centre. `at` is its row and column. */
function stir(state: Tensor, at: Tensor): Tensor {
  const [, height = 0, width = 0] = state.shape;
  const rows = arange(0, height).unsqueeze(1).sub(at.select(0, 0));
  const distance = rows
    .square()
    .add(arange(0, width).sub(at.select(0, 1)).square())
    .sqrt();
  return distance.lt(3).whereCond(pair(0.3, 0.5), distance.lt(height / 14).whereCond(pair(1, 0), state));
}

export class Field implements Disposable {
  private state: Tensor | undefined;
  private rates: Rates | undefined;
  private readonly react = compile(react, { donate: [0] });
  private readonly stir = compile(stir, { donate: [0, 1] });
  private readonly shade = compile(shade);

  constructor(
    readonly width: number,
    readonly height: number,
  ) {}

  start(pattern: Pattern): void {
    const [feed, kill] = PATTERNS[pattern];
    dispose(this.state, this.rates);
    [this.state, this.rates] = scope(() => {
      const v = rings(this.width, this.height, pattern !== "Coral").mul(0.3);
      const rates = {
        spread: pair(0.21, 0.105),
        sign: pair(-1, 1),
        feed: pair(feed, 0),
        decay: pair(feed, feed + kill),
      };
      return [stack([v.mul(-2).add(1), v]), rates] as const;
    });
  }

  advance(steps: number): void {
    for (let step = 0; step < steps && this.state && this.rates; step++)
      this.state = this.react(this.state, this.rates);
  }

  /** `x` and `y` run from 0 to 1. */
  touch(x: number, y: number): void {
    this.state &&= this.stir(this.state, tensor([y * this.height, x * this.width]));
  }

  async draw(canvas: HTMLCanvasElement): Promise<void> {
    const { state } = this;
    if (state) await scope(() => draw(this.shade(state), canvas));
  }

  [Symbol.dispose](): void {
    dispose(this.state, this.rates);
    for (const compiled of [this.react, this.stir, this.shade]) compiled.dispose();
  }
}
