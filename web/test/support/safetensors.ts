/** Writes safetensors files. */

export type Contents = Record<string, [dtype: string, shape: number[], data: ArrayBufferView]>;

export function withHeader(header: unknown, ...data: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const text = new TextEncoder().encode(typeof header === "string" ? header : JSON.stringify(header));
  const parts = [new Uint8Array(BigUint64Array.of(BigInt(text.length)).buffer), text, ...data];
  const file = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  parts.reduce((at, part) => (file.set(part, at), at + part.length), 0);
  return file;
}

/** The header lists the tensors backwards, since nothing makes it follow the data. */
export function safetensors(contents: Contents): Uint8Array<ArrayBuffer> {
  let end = 0;
  const entries = Object.entries(contents).map(
    ([name, [dtype, shape, data]]) => [name, { dtype, shape, data_offsets: [end, (end += data.byteLength)] }] as const,
  );
  const data = Object.values(contents).map(
    ([, , view]) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength),
  );
  return withHeader({ __metadata__: { format: "pt" }, ...Object.fromEntries(entries.reverse()) }, ...data);
}
