/** Writes tensors as a safetensors file. */

import { WefterError } from "./error.js";
import { entriesOf } from "./nn/weights.js";
import { FAMILIES, IRREGULAR } from "./safetensors.js";
import type { Tensor } from "./tensor.js";

const CALL = "saveSafetensors";

/**
 * The tensors as a safetensors file, to download, upload or store. The reads are queued before this
 * returns, so the tensors may be disposed of or trained on without waiting.
 *
 * @param path - In Node, a file to write too. An old one stays whole until the new one is on the disk.
 */
export async function saveSafetensors(tensors: Record<string, Tensor>, path?: string): Promise<Blob> {
  // With the widest elements first, each tensor is aligned.
  const width = (tensor: Tensor): number => tensor.byteLength / (tensor.size || 1);
  const entries = entriesOf(`${CALL}: tensors`, tensors).sort(([, a], [, b]) => width(b) - width(a));
  let end = 0;
  const described = entries.map(([name, tensor]) => {
    const entry = {
      dtype: formatName(name, tensor),
      shape: tensor.shape,
      data_offsets: [end, (end += tensor.byteLength)],
    };
    return [name, entry] as const;
  });
  const header = new TextEncoder().encode(JSON.stringify(Object.fromEntries(described)));
  const padding = " ".repeat(-header.length & 7);
  const data = await Promise.all(entries.map(([, tensor]) => tensor.bytes()));
  const file = new Blob([BigUint64Array.of(BigInt(header.length + padding.length)), header, padding, ...data]);
  if (path !== undefined) await replaceFile(path, file);
  return file;
}

/** The format's name for the tensor's dtype. */
function formatName(name: string, { dtype, size }: Tensor): string {
  if (name === "__metadata__") throw new WefterError("Argument", `${CALL}: the format reserves the name ${name}`);
  const keyOf = (table: Record<string, string>, value?: string): string | undefined =>
    Object.keys(table).find((key) => table[key] === value);
  const [, family, bits = ""] = /^([a-z]+)(8|16|32|64)$/.exec(dtype) ?? [];
  const own = keyOf(IRREGULAR, dtype) ?? keyOf(FAMILIES, family)?.concat(bits);
  if (own !== undefined && (own !== "F4" || size % 2 === 0)) return own;
  const remedy = "convert it with toDtype or bitcast";
  throw new WefterError(
    "DType",
    `${CALL}: tensor ${JSON.stringify(name)}: the format cannot hold ${size} of ${dtype}; ${remedy}`,
  );
}

/** The part of `node:fs/promises` that is used. It is fetched at run time, so that bundlers pass it over. */
interface FileSystem {
  realpath(path: string): Promise<string>;
  stat(path: string): Promise<{ mode: number; isFile(): boolean }>;
  writeFile(path: string, data: unknown, options: { flag: string; flush: boolean; mode: number }): Promise<void>;
  rename(from: string, to: string): Promise<void>;
  rm(path: string): Promise<void>;
}

async function replaceFile(path: string, file: Blob): Promise<void> {
  const { process } = globalThis as { process?: { getBuiltinModule?(name: string): unknown } };
  const fs = process?.getBuiltinModule?.("node:fs/promises") as FileSystem | undefined;
  if (!fs) throw new WefterError("File", `${CALL}: a path needs Node 20.16 or later; leave it out, and use the Blob`);
  const target = await fs.realpath(path).catch(() => path);
  const old = await fs.stat(target).catch(() => undefined);
  if (old?.isFile() === false) throw new WefterError("File", `${CALL}: ${path} is not a regular file`);
  const partial = `${target}.${crypto.randomUUID()}.part`;
  try {
    await fs.writeFile(partial, file.stream(), { flag: "wx", flush: true, mode: old?.mode ?? 0o666 });
    await fs.rename(partial, target);
  } catch (cause) {
    await fs.rm(partial).catch(() => undefined);
    throw new WefterError("File", `${CALL}: ${path}: ${String(cause)}`, { cause });
  }
}
