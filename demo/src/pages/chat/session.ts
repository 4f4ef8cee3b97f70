/** Loads a model and has it reply, in the Worker. The model lasts as long as that does. */

import { Template } from "@huggingface/jinja";
import { Tokenizer } from "@huggingface/tokenizers";
import { dispose, init, loadSafetensors } from "wefter";

import { readConfig } from "./config";
import { type Name, withFile } from "./files";
import { Llama } from "./llama";
import { QUANTIZATIONS, type Quantization } from "./quantization";
import { Sequence } from "./sequence";

export interface Message {
  readonly role: "user" | "assistant";
  readonly content: string;
}

/** A reply so far. */
export interface Draft {
  readonly text: string;
  readonly tokens: number;
  /** From the first token on, so that reading the prompt does not count. */
  readonly tokensPerSecond: number | undefined;
}

const [MOST_CONTEXT, MOST_REPLY] = [2048, 512];

interface Session {
  readonly model: Llama;
  readonly sequence: Sequence;
  readonly tokenizer: Tokenizer;
  readonly ends: (number | undefined)[];
  readonly render: (messages: Message[]) => string;
}

let session: Session | undefined;

/** Gives the bytes that the weights take on the device. */
export async function loadModel(
  { local, quantization }: { local: File[] | undefined; quantization: Quantization },
  update: (progress: { loaded: number; total: number }) => void,
): Promise<number> {
  const json = (name: Name): Promise<Record<string, unknown>> =>
    withFile(local, name, (file) =>
      (file.json() as Promise<Record<string, unknown>>).catch((cause: unknown) => {
        throw new Error(`${name} could not be read as JSON.`, { cause });
      }),
    );
  const config = readConfig(await json("config.json"));
  const [device, vocabulary, settings] = await Promise.all([
    init(),
    json("tokenizer.json"),
    json("tokenizer_config.json"),
  ]);
  if (typeof settings.chat_template !== "string")
    throw new Error("tokenizer_config.json has no chat_template; choose an instruction-tuned model.");
  const [tokenizer, template] = [new Tokenizer(vocabulary, settings), new Template(settings.chat_template)];
  const special = (role: string): string => {
    const token = settings[role] as string | { content: string } | null | undefined;
    return typeof token === "string" ? token : (token?.content ?? "");
  };
  const variables = { add_generation_prompt: true, bos_token: special("bos_token"), eos_token: special("eos_token") };

  const weights = await withFile(local, "model.safetensors", (file) => loadSafetensors(file, { onProgress: update }));
  const model = new Llama(config, Math.min(config.context, MOST_CONTEXT), weights, QUANTIZATIONS[quantization]);
  dispose(weights);
  await device.finish();
  device.trim();
  session = {
    model,
    sequence: new Sequence(model),
    tokenizer,
    ends: [...config.ends, tokenizer.token_to_id(variables.eos_token)],
    render: (messages) => template.render({ ...variables, messages }),
  };
  return device.stats().bytesLive;
}

/** Gives why the reply ended. */
export async function reply(
  { messages, temperature }: { messages: Message[]; temperature: number },
  update: (draft: Draft) => void,
  signal: AbortSignal,
): Promise<"finished" | "stopped" | "out of room" | "too long"> {
  if (!session) throw new Error("No model has been loaded.");
  const { sequence, tokenizer, ends } = session;
  const prompt = promptOf(session, messages);
  if (!prompt) return "too long";
  const tokens: number[] = [];
  let first: number | undefined;
  for await (const token of sequence.continue(prompt, temperature, signal)) {
    if (ends.includes(token)) return "finished";
    tokens.push(token);
    first ??= performance.now();
    // A character may span tokens, and is left out until its last one has come.
    const text = tokenizer.decode(tokens, { clean_up_tokenization_spaces: false }).replace(/\uFFFD+$/, "");
    const tokensPerSecond = tokens.length > 1 ? (1000 * (tokens.length - 1)) / (performance.now() - first) : undefined;
    update({ text, tokens: tokens.length, tokensPerSecond });
    if (tokens.length === MOST_REPLY) break;
  }
  return signal.aborted ? "stopped" : "out of room";
}

/** The tokens of the conversation, less as many of its first turns as it takes to leave room for a reply. */
function promptOf({ model, tokenizer, render }: Session, messages: Message[]): number[] | undefined {
  for (let first = 0; first < messages.length; first += 2) {
    // The template writes the special tokens itself.
    const { ids } = tokenizer.encode(render(messages.slice(first)), { add_special_tokens: false });
    if (ids.length <= 0.75 * model.capacity) return ids;
  }
  return undefined;
}
