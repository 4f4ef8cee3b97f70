/** A model's files: from the visitor's disk, or from the Hugging Face Hub by way of the browser's cache. */

export const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
export const NEEDED = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"] as const;
export type Name = (typeof NEEDED)[number];

const CACHE = "wefter-models";

const address = (name: Name): string => `https://huggingface.co/${MODEL}/resolve/main/${name}`;

/** `undefined` where a browser keeps nothing, as over plain HTTP. */
async function openCache(): Promise<Cache | undefined> {
  return "caches" in globalThis ? caches.open(CACHE).catch(() => undefined) : undefined;
}

export async function isCached(): Promise<boolean> {
  return (await (await openCache())?.match(address("model.safetensors"))) !== undefined;
}

export async function forget(): Promise<void> {
  await caches.delete(CACHE);
}

/** Lends a file to `use`. Without `local` files it is downloaded, and kept only if `use` accepts it. */
export async function withFile<T>(
  local: File[] | undefined,
  name: Name,
  use: (file: Response) => Promise<T>,
): Promise<T> {
  if (local) {
    const file = local.find((file) => file.name === name);
    if (!file) throw new Error(`${name} is missing. Choose all of ${NEEDED.join(", ")}.`);
    return use(new Response(file));
  }
  const [cache, url] = [await openCache(), address(name)];
  let file = await cache?.match(url);
  let stored: Promise<void> | undefined;
  const download = new AbortController();
  if (!file) {
    file = await fetch(url, { signal: download.signal, referrerPolicy: "no-referrer" }).catch(() => undefined);
    if (!file?.ok)
      throw new Error(
        `${name} could not be downloaded: ${file ? `the server answered ${file.status}` : "there is no connection"}.`,
      );
    // With no room to keep it, it is downloaded again next time.
    stored = cache?.put(url, file.clone()).catch(() => undefined);
  }
  try {
    const result = await use(file);
    await stored;
    return result;
  } catch (error) {
    download.abort();
    await stored;
    // A lost GPU is not the file's fault.
    if (!["DeviceLost", "OutOfMemory", "Limit"].includes((error as { kind?: string }).kind ?? ""))
      await cache?.delete(url);
    throw error;
  }
}
