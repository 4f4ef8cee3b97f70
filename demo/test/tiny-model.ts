/** A Llama with seeded weights and one token for each character, and what it must say by plain arithmetic. */

import { safetensors } from "../../web/test/support/safetensors";

/** No token ends a reply, so each runs on. */
const ALPHABET = Array.from("abcdefghijklmnopqrstuvwxyz<>/&=:");
const [HIDDEN, INTERMEDIATE, LAYERS, HEADS, KV_HEADS, HEAD, CONTEXT] = [32, 64, 2, 4, 2, 8, 2048];

let seed = 7;
const random = (): number => (seed = (seed * 48271) % 2147483647) / 2 ** 30 - 1;
const weights: Record<string, number[][]> = {};
const weight = (name: string, rows: number, columns: number, mean = 0): number[][] =>
  (weights[`${name}.weight`] = Array.from({ length: rows }, () =>
    Array.from({ length: columns }, () => Math.fround(mean + 0.4 * random())),
  ));

const embedding = weight("model.embed_tokens", ALPHABET.length, HIDDEN);
const finalNorm = weight("model.norm", 1, HIDDEN, 1);
const layers = Array.from({ length: LAYERS }, (_, index) => {
  const layer = `model.layers.${index}`;
  return {
    attentionNorm: weight(`${layer}.input_layernorm`, 1, HIDDEN, 1),
    query: weight(`${layer}.self_attn.q_proj`, HEADS * HEAD, HIDDEN),
    key: weight(`${layer}.self_attn.k_proj`, KV_HEADS * HEAD, HIDDEN),
    value: weight(`${layer}.self_attn.v_proj`, KV_HEADS * HEAD, HIDDEN),
    output: weight(`${layer}.self_attn.o_proj`, HIDDEN, HEADS * HEAD),
    mlpNorm: weight(`${layer}.post_attention_layernorm`, 1, HIDDEN, 1),
    gate: weight(`${layer}.mlp.gate_proj`, INTERMEDIATE, HIDDEN),
    up: weight(`${layer}.mlp.up_proj`, INTERMEDIATE, HIDDEN),
    down: weight(`${layer}.mlp.down_proj`, HIDDEN, INTERMEDIATE),
  };
});

const json = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));
const entry = (rows: number[][]): [string, number[], Float32Array] => {
  const values = Float32Array.from(rows.flat());
  return ["F32", rows.length === 1 ? [values.length] : [rows.length, values.length / rows.length], values];
};

export const FILES: Record<string, Buffer> = {
  "config.json": json({
    model_type: "llama",
    vocab_size: ALPHABET.length,
    hidden_size: HIDDEN,
    intermediate_size: INTERMEDIATE,
    num_hidden_layers: LAYERS,
    num_attention_heads: HEADS,
    num_key_value_heads: KV_HEADS,
    max_position_embeddings: CONTEXT,
    tie_word_embeddings: true,
  }),
  "tokenizer.json": json({
    added_tokens: [],
    normalizer: null,
    pre_tokenizer: null,
    post_processor: null,
    decoder: { type: "Fuse" },
    model: { type: "BPE", vocab: Object.fromEntries(ALPHABET.map((letter, token) => [letter, token])), merges: [] },
  }),
  "tokenizer_config.json": json({ chat_template: "{% for message in messages %}{{ message.content }}:{% endfor %}" }),
  "model.safetensors": Buffer.from(
    safetensors(Object.fromEntries(Object.entries(weights).map(([name, rows]) => [name, entry(rows)]))),
  ),
};

const at = (values: number[], index: number): number => values[index] ?? NaN;
const dot = (a: number[], b: number[]): number => a.reduce((sum, value, index) => sum + value * at(b, index), 0);
const apply = (matrix: number[][], x: number[]): number[] => matrix.map((row) => dot(row, x));
const add = (a: number[], b: number[]): number[] => a.map((value, index) => value + at(b, index));
const head = (x: number[], index: number): number[] => x.slice(index * HEAD, (index + 1) * HEAD);
const norm = (x: number[], [gain = []]: number[][]): number[] =>
  x.map((value, index) => (value * at(gain, index)) / Math.sqrt(dot(x, x) / HIDDEN + 1e-6));

function rotate(x: number[], position: number): number[] {
  return x.map((value, index) => {
    const angle = position * 10_000 ** ((-2 * (index % (HEAD / 2))) / HEAD);
    const partner = index % HEAD < HEAD / 2 ? -at(x, index + HEAD / 2) : at(x, index - HEAD / 2);
    return value * Math.cos(angle) + partner * Math.sin(angle);
  });
}

/** The `count` likeliest characters after the turns of a conversation. */
export function greedy(turns: string[], count: number): string {
  const tokens = Array.from(`${turns.join(":")}:`, (letter) => ALPHABET.indexOf(letter));
  const [length, caches] = [tokens.length + count, layers.map(() => [] as { key: number[]; value: number[] }[])];
  for (let position = 0; tokens.length < length; position++) {
    let x = embedding[at(tokens, position)] ?? [];
    for (const [index, layer] of layers.entries()) {
      const [seen, cache] = [norm(x, layer.attentionNorm), caches[index] ?? []];
      cache.push({ key: rotate(apply(layer.key, seen), position), value: apply(layer.value, seen) });
      const query = rotate(apply(layer.query, seen), position);
      const mixed = Array.from({ length: HEADS }, (_, own) => {
        const shared = Math.floor((own * KV_HEADS) / HEADS);
        const odds = cache.map(({ key }) => Math.exp(dot(head(query, own), head(key, shared)) / Math.sqrt(HEAD)));
        const total = odds.reduce((a, b) => a + b);
        return cache
          .map(({ value }, past) => head(value, shared).map((part) => (part * at(odds, past)) / total))
          .reduce(add);
      });
      x = add(x, apply(layer.output, mixed.flat()));
      const [gate, up] = [apply(layer.gate, norm(x, layer.mlpNorm)), apply(layer.up, norm(x, layer.mlpNorm))];
      x = add(
        x,
        apply(
          layer.down,
          gate.map((value, unit) => (value / (1 + Math.exp(-value))) * at(up, unit)),
        ),
      );
    }
    const logits = apply(embedding, norm(x, finalNorm));
    if (position === tokens.length - 1) tokens.push(logits.indexOf(Math.max(...logits)));
  }
  return tokens
    .slice(-count)
    .map((token) => ALPHABET[token])
    .join("");
}
