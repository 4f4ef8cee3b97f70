/** Reads a file from wherever it is, as it arrives. */

import { WefterError, refuse } from "./error.js";
import { bytesOf } from "./upload.js";

/** A file: its URL, the response to a request for it, or its bytes. */
export type Source =
  string | URL | Request | Response | Blob | ReadableStream<Uint8Array> | ArrayBufferLike | ArrayBufferView;

/** @internal */
export class Reader {
  /** The bytes read so far. */
  position = 0;

  private readonly chunks: AsyncGenerator<Uint8Array, void>;
  private unread: Uint8Array = new Uint8Array();

  constructor(
    private readonly call: string,
    source: Source,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.chunks = chunksOf(call, source, signal);
  }

  /** Fills `target`, and returns it; or as much of it as the file has left. */
  async read(target: Uint8Array): Promise<Uint8Array> {
    let filled = 0;
    while (filled < target.length && (this.unread.length > 0 || (await this.fetchMore()))) {
      const part = this.unread.subarray(0, target.length - filled);
      target.set(part, filled);
      filled += part.length;
      this.unread = this.unread.subarray(part.length);
    }
    this.signal?.throwIfAborted();
    this.position += filled;
    return target.subarray(0, filled);
  }

  /** Stops the download, if it is still going. */
  async close(): Promise<void> {
    await this.chunks.return();
  }

  private async fetchMore(): Promise<boolean> {
    try {
      const { done, value } = await this.chunks.next();
      if (!done) this.unread = value;
      return !done;
    } catch (cause) {
      this.signal?.throwIfAborted();
      if (cause instanceof WefterError) throw cause;
      throw new WefterError("File", `${this.call}: reading failed after ${this.position} bytes: ${String(cause)}`, {
        cause,
      });
    }
  }
}

async function* chunksOf(
  call: string,
  source: Source,
  signal: AbortSignal | undefined,
): AsyncGenerator<Uint8Array, void> {
  const bytes = bytesOf(source);
  if (bytes) {
    yield bytes;
    return;
  }
  const stream = await streamOf(call, source, signal);
  const reader = stream.getReader();
  const cancel = (): void => void reader.cancel().catch(() => undefined);
  signal?.addEventListener("abort", cancel);
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) yield chunk.value;
  } finally {
    signal?.removeEventListener("abort", cancel);
    cancel();
  }
}

async function streamOf(
  call: string,
  source: Source,
  signal: AbortSignal | undefined,
): Promise<ReadableStream<Uint8Array>> {
  if (typeof source === "string" || source instanceof URL || source instanceof Request) {
    source = await fetch(source, signal && { signal });
  }
  if (source instanceof Response) {
    if (!source.ok)
      throw new WefterError("File", `${call}: ${source.url || "the server"} answered with status ${source.status}`);
    source = source.body ?? new Blob();
  }
  if (source instanceof Blob) return source.stream();
  return source instanceof ReadableStream
    ? source
    : refuse(`${call}: source`, "a URL, Response, Blob, stream or buffer", source);
}
