/** Reads a model's `config.json`, and refuses what the Llama here would get wrong. */

export interface Config {
  readonly vocabulary: number;
  readonly hidden: number;
  readonly intermediate: number;
  readonly layers: number;
  readonly heads: number;
  readonly kvHeads: number;
  readonly headSize: number;
  readonly context: number;
  readonly normEps: number;
  readonly ropeTheta: number;
  /** Whether the embedding is also the output projection. */
  readonly isTied: boolean;
  /** The tokens that end a reply. */
  readonly ends: number[];
}

type Json = Record<string, unknown>;

/** Fields that are left out have the defaults of transformers. */
export function readConfig(json: Json): Config {
  const rope = { ...json, ...(json.rope_scaling as Json | null), ...(json.rope_parameters as Json | null) };
  const expect = (name: string, value: unknown, only: unknown): void => {
    if (value !== only)
      throw new Error(
        `config.json: the ${name} ${JSON.stringify(value)} is not supported; only ${JSON.stringify(only)} is.`,
      );
  };
  expect("model_type", json.model_type, "llama");
  expect("hidden_act", json.hidden_act ?? "silu", "silu");
  expect("rope scaling", rope.rope_type ?? rope.type ?? "default", "default");
  for (const name of ["attention_bias", "mlp_bias"]) expect(name, json[name] ?? false, false);

  const positive = (name: string, fallback?: number): number => {
    const value = rope[name] ?? fallback;
    if (typeof value !== "number" || value <= 0) throw new Error(`config.json: ${name} must be a number above 0.`);
    return value;
  };
  const [hidden, heads] = [positive("hidden_size"), positive("num_attention_heads")];
  return {
    vocabulary: positive("vocab_size"),
    hidden,
    intermediate: positive("intermediate_size"),
    layers: positive("num_hidden_layers"),
    heads,
    kvHeads: positive("num_key_value_heads", heads),
    headSize: positive("head_dim", hidden / heads),
    context: positive("max_position_embeddings", 2048),
    normEps: positive("rms_norm_eps", 1e-6),
    ropeTheta: positive("rope_theta", 10_000),
    isTied: json.tie_word_embeddings === true,
    ends: [json.eos_token_id].flat().filter((token) => typeof token === "number"),
  };
}
