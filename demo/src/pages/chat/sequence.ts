/** The tokens that a model has seen, and the choice of the next. */

import { type Tensor, compile, randomKey, scope, tensor } from "wefter";

import type { Llama } from "./llama";

/** A prompt goes through the model this many tokens at a time, so that Stop is heard in between. */
const CHUNK = 64;
/** Tokens that are less likely than the likeliest by this factor are never drawn. */
const LEAST_ODDS = 0.1;

/** The greatest of the logits plus Gumbel noise is a draw from their softmax. At temperature 0 it is the likeliest. */
function sample(logits: Tensor, temperature: Tensor, key: Tensor): Tensor {
  const noise = key.uniform(logits.shape, 1e-9, 1).ln().neg().ln().neg();
  const isLikely = logits.ge(logits.max().add(temperature.mul(Math.log(LEAST_ODDS))));
  return isLikely.whereCond(logits.add(noise.mul(temperature)), -Infinity).argmax();
}

export class Sequence {
  /** The tokens whose keys and values are in the caches. */
  private seen: number[] = [];
  private caches: Tensor[];

  /** The caches are donated, and so are updated in place. */
  private readonly step = compile(
    (caches: Tensor[], tokens: Tensor, start: Tensor, temperature: Tensor, key: Tensor) => {
      const { logits, caches: updated } = this.model.step(tokens, start, caches);
      return { caches: updated, next: sample(logits, temperature, key) };
    },
    { donate: [0] },
  );

  constructor(private readonly model: Llama) {
    this.caches = model.emptyCaches();
  }

  /** The tokens that follow `prompt`, until there is no room. What it shares with the last prompt is not run again. */
  async *continue(prompt: number[], temperature: number, signal: AbortSignal): AsyncGenerator<number> {
    let shared = 0;
    while (shared < prompt.length - 1 && prompt[shared] === this.seen[shared]) shared++;
    this.seen.length = shared;
    const unseen = prompt.slice(shared);
    while (!signal.aborted && this.seen.length < this.model.capacity) {
      const next = await this.advance(unseen.splice(0, CHUNK), temperature);
      // The CPU device never waits, so without this no message would get through.
      if (this.caches[0]?.device.kind === "cpu") await new Promise((resolve) => setTimeout(resolve));
      if (unseen.length > 0) continue;
      yield next;
      unseen.push(next);
    }
  }

  private advance(tokens: number[], temperature: number): Promise<number> {
    return scope(() => {
      const [start, key] = [
        tensor(this.seen.length, { dtype: "int32" }),
        randomKey(Math.floor(Math.random() * 2 ** 32)),
      ];
      const { caches, next } = this.step(
        this.caches,
        tensor(tokens, { dtype: "int32" }),
        start,
        tensor(temperature),
        key,
      );
      this.caches = caches.map((cache) => cache.keep());
      this.seen.push(...tokens);
      return next.item();
    });
  }
}
