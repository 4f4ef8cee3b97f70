/** The Llama architecture. Weights stay narrow, and activations are float32. */

import { type Tensor, arange, concat, iota, scope, stack, tensor, zeros } from "wefter";

import type { Config } from "./config";

/** Projections of the same input are stacked, so that each stack is one product. Matrices are `[outputs, inputs]`. */
type Layer = Record<"attentionNorm" | "queryKeyValue" | "output" | "mlpNorm" | "gateUp" | "down", Tensor>;

/** Where in the sequence a step's tokens stand. */
type Place = Record<"start" | "end" | "cos" | "sin", Tensor>;

/** The cast fuses into the product, which reads the weights as they lie. */
const linear = (x: Tensor, weight: Tensor): Tensor => x.matmul(weight.toDtype("float32").t());

export class Llama {
  private readonly embedding: Tensor;
  private readonly layers: Layer[];
  private readonly finalNorm: Tensor;
  private readonly head: Tensor;
  /** The cosine and sine of every rotary angle, `[capacity, 2, headSize / 2]`. */
  private readonly rotations: Tensor;

  /** Uses up `weights`, which have the names of transformers. `store` gives each matrix its final form. */
  constructor(
    readonly config: Config,
    /** The most tokens in a sequence. */
    readonly capacity: number,
    weights: Record<string, Tensor>,
    store: (matrix: Tensor) => Tensor,
  ) {
    const { vocabulary, hidden, intermediate, heads, kvHeads, headSize } = config;
    const take = (name: string, ...shape: number[]): Tensor => {
      using weight = weights[`${name}.weight`];
      if (!weight) throw new Error(`The weight ${name} is missing.`);
      if (weight.shape.join() === shape.join()) return weight.clone();
      throw new Error(
        `The weight ${name} is [${weight.shape.join(", ")}], but config.json calls for [${shape.join(", ")}].`,
      );
    };
    const matrix = (inputs: number, parts: Record<string, number>): Tensor =>
      scope(() => store(concat(Object.entries(parts).map(([name, outputs]) => take(name, outputs, inputs)))));

    this.embedding = matrix(hidden, { "model.embed_tokens": vocabulary });
    this.head = config.isTied ? this.embedding : matrix(hidden, { lm_head: vocabulary });
    this.finalNorm = take("model.norm", hidden);
    this.layers = Array.from({ length: config.layers }, (_, index) => {
      const [layer, [queries, keys]] = [`model.layers.${index}`, [heads * headSize, kvHeads * headSize]];
      const [attention, mlp] = [`${layer}.self_attn`, `${layer}.mlp`];
      return {
        attentionNorm: take(`${layer}.input_layernorm`, hidden),
        queryKeyValue: matrix(hidden, {
          [`${attention}.q_proj`]: queries,
          [`${attention}.k_proj`]: keys,
          [`${attention}.v_proj`]: keys,
        }),
        output: matrix(queries, { [`${attention}.o_proj`]: hidden }),
        mlpNorm: take(`${layer}.post_attention_layernorm`, hidden),
        gateUp: matrix(hidden, { [`${mlp}.gate_proj`]: intermediate, [`${mlp}.up_proj`]: intermediate }),
        down: matrix(intermediate, { [`${mlp}.down_proj`]: hidden }),
      };
    });
    this.rotations = scope(() => {
      const frequencies = Array.from(
        { length: headSize / 2 },
        (_, pair) => config.ropeTheta ** ((-2 * pair) / headSize),
      );
      const angles = arange(0, capacity).unsqueeze(1).mul(tensor(frequencies));
      return stack([angles.cos(), angles.sin()], 1).eval();
    });
  }

  /** One for each layer: the keys and then the values, so that one kernel writes both. */
  emptyCaches(): Tensor[] {
    return this.layers.map(() => zeros([2 * this.config.kvHeads, this.capacity, this.config.headSize]));
  }

  /** Runs `tokens`, which stand from `start` on. Gives the logits of the next one, and the updated caches. */
  step(tokens: Tensor, start: Tensor, caches: Tensor[]): { logits: Tensor; caches: Tensor[] } {
    const rotations = this.rotations.narrow(0, start, tokens.size);
    const place = { start, end: start.add(tokens.size), cos: rotations.select(1, 0), sin: rotations.select(1, 1) };
    let x = this.embedding.indexSelect(0, tokens).toDtype("float32");
    const updated = this.layers.map((layer, index) => {
      const [attended, cache] = this.attend(layer, x, place, caches[index] as Tensor);
      x = x.add(attended);
      x = x.add(this.mlp(layer, x));
      return cache;
    });
    return { logits: linear(this.norm(x.select(0, -1), this.finalNorm), this.head), caches: updated };
  }

  private attend(layer: Layer, x: Tensor, { start, end, cos, sin }: Place, cache: Tensor): [Tensor, Tensor] {
    const { heads, kvHeads, headSize } = this.config;
    const projected = linear(this.norm(x, layer.attentionNorm), layer.queryKeyValue);
    const byHead = projected.reshape([-1, heads + 2 * kvHeads, headSize]).transpose(0, 1);
    const [query, keyValue] = [byHead.slice(0, [0, heads]), byHead.slice(0, [heads])];

    const isKey = iota(2 * kvHeads)
      .lt(kvHeads)
      .reshape([-1, 1, 1]);
    const updated = cache.sliceUpdate(1, start, isKey.whereCond(keyValue.rotary(cos, sin), keyValue));
    const [keys, values] = [updated.slice(0, [0, kvHeads]), updated.slice(0, [kvHeads])];
    const mixed = query.rotary(cos, sin).attention(keys, values, { causal: true, length: end });
    return [linear(mixed.transpose(0, 1).reshape([-1, heads * headSize]), layer.output), updated];
  }

  private mlp(layer: Layer, x: Tensor): Tensor {
    const projected = linear(this.norm(x, layer.mlpNorm), layer.gateUp);
    const [gate, up] = projected.chunk(2, 1) as [Tensor, Tensor];
    return linear(gate.silu().mul(up), layer.down);
  }

  private norm(x: Tensor, weight: Tensor): Tensor {
    return x.rmsNorm(weight.toDtype("float32"), this.config.normEps);
  }
}
