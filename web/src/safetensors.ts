/** Streams a safetensors file onto a device. */

import type { Device } from "./device.js";
import { WefterError, checkOptions, isPlainObject, refuse } from "./error.js";
import { defaultDevice } from "./init.js";
import { dispose } from "./memory.js";
import { Reader, type Source } from "./source.js";
import { Tensor, devices } from "./tensor.js";
import { PIECE, begin, refuseLength } from "./upload.js";

/** How far a load has come. */
export interface Progress {
  /** The bytes of the file that have been read. */
  readonly loaded: number;
  /** The size of the file, as its header gives it. */
  readonly total: number;
  /** The tensor that is being read. */
  readonly name: string;
}

/** The options of `loadSafetensors`. */
export interface LoadOptions {
  /** By default the device of `init`. */
  readonly device?: Device | undefined;
  /** Says which tensors to load; by default all. */
  readonly filter?: ((name: string) => boolean) | undefined;
  /** Called after each tensor, and after each mebibyte of a large one. */
  readonly onProgress?: ((progress: Progress) => void) | undefined;
  /** Stops the load. */
  readonly signal?: AbortSignal | undefined;
}

const CALL = "loadSafetensors";

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;

/** Writes wait in the browser until the GPU takes them, so the reader lets it catch up this often. */
const BYTES_IN_FLIGHT = 64 << 20;

/** @internal The format's dtypes whose names follow no rule; the others are such as `F32`, `BF16`, `I8` and `U64`. */
export const IRREGULAR: Record<string, string> = {
  BOOL: "bool",
  C64: "complex64",
  F4: "float4_e2m1fn",
  F8_E4M3: "float8_e4m3fn",
  F8_E4M3FNUZ: "float8_e4m3fnuz",
  F8_E5M2: "float8_e5m2",
  F8_E5M2FNUZ: "float8_e5m2fnuz",
  F8_E8M0: "float8_e8m0fnu",
};
/** @internal */
export const FAMILIES: Record<string, string> = { F: "float", BF: "bfloat", I: "int", U: "uint" };

interface Entry {
  readonly name: string;
  readonly dtype: string;
  readonly shape: number[];
  readonly start: number;
  readonly end: number;
}

/**
 * Loads the tensors of a safetensors file, by name. Each goes to the device as it arrives, so the
 * file is never held whole. If the load fails, the tensors loaded so far are freed.
 */
export async function loadSafetensors(source: Source, options: LoadOptions = {}): Promise<Record<string, Tensor>> {
  checkOptions(`${CALL}: options`, options, ["device", "filter", "onProgress", "signal"]);
  const { device = defaultDevice(CALL), filter, onProgress, signal } = options;
  if (!devices.includes(device)) refuse(`${CALL}: options.device`, "a device", device);
  const reader = new Reader(CALL, source, signal);
  const tensors = Object.create(null) as Record<string, Tensor>;
  try {
    const entries = await readHeader(reader);
    const total = reader.position + (entries.at(-1)?.end ?? 0);
    const piece = new Uint8Array(PIECE);
    let settled = 0;
    for (const entry of entries) {
      const upload = filter?.(entry.name) === false ? undefined : beginTensor(device, entry);
      try {
        for (let left = entry.end - entry.start; left > 0; left -= PIECE) {
          const bytes = await readExactly(reader, piece.subarray(0, left));
          upload?.write(bytes);
          onProgress?.({ loaded: reader.position, total, name: entry.name });
          if (reader.position - settled < BYTES_IN_FLIGHT) continue;
          settled = reader.position;
          await device.finish();
        }
      } catch (error) {
        upload?.free();
        throw error;
      }
      if (upload) tensors[entry.name] = new Tensor(upload.finish());
    }
    if ((await reader.read(piece)).length > 0)
      throw malformed(`it goes on past the ${total} bytes that its header gives`);
    // A browser reports a failed allocation late.
    await device.finish();
    return tensors;
  } catch (error) {
    dispose(tensors);
    throw error;
  } finally {
    await reader.close();
  }
}

function beginTensor(device: Device, { name, dtype, shape, start, end }: Entry): ReturnType<typeof begin> {
  const call = `${CALL}: tensor ${JSON.stringify(name)}`;
  const own = IRREGULAR[dtype] ?? dtype.replace(/^[A-Z]+(?=\d+$)/, (family) => FAMILIES[family] ?? family);
  const upload = begin(call, device, shape, own);
  if (upload.byteLength !== end - start)
    refuseLength(call, upload, `${own} [${shape.join(", ")}]`, `the file has ${end - start}`);
  return upload;
}

/** The tensors in the order of their data, which has to have no gaps. */
async function readHeader(reader: Reader): Promise<Entry[]> {
  const prefix = await readExactly(reader, new Uint8Array(8));
  const length = Number(new DataView(prefix.buffer).getBigUint64(0, true));
  if (length > MAX_HEADER_BYTES) throw impostor(new TextDecoder().decode(prefix));
  const text = new TextDecoder().decode(await readExactly(reader, new Uint8Array(length)));
  let header: unknown;
  try {
    header = JSON.parse(text);
  } catch {
    throw malformed("its header is not JSON");
  }
  if (!isPlainObject(header)) throw malformed("its header is not a JSON object");
  const entries = Object.entries(header)
    .filter(([name]) => name !== "__metadata__")
    .map(parseEntry);
  entries.sort((a, b) => a.start - b.start || a.end - b.end);
  const misplaced = entries.find(({ start }, index) => start !== (entries[index - 1]?.end ?? 0));
  if (misplaced) throw malformed(`the data of ${JSON.stringify(misplaced.name)} does not follow that before it`);
  return entries;
}

function parseEntry([name, fields]: [string, unknown]): Entry {
  const isSizes = (value: unknown): value is number[] =>
    Array.isArray(value) && value.every((size) => Number.isSafeInteger(size) && size >= 0);
  const { dtype, shape, data_offsets: offsets } = isPlainObject(fields) ? fields : ({} as Record<string, unknown>);
  const [start, end] = isSizes(offsets) ? offsets : [];
  if (typeof dtype !== "string" || !isSizes(shape) || start === undefined || end === undefined || end < start) {
    throw malformed(`the entry of ${JSON.stringify(name)} lacks a valid dtype, shape or data_offsets`);
  }
  return { name, dtype, shape, start, end };
}

async function readExactly(reader: Reader, target: Uint8Array): Promise<Uint8Array> {
  if ((await reader.read(target)).length === target.length) return target;
  throw new WefterError("File", `${CALL}: the file ends early, after ${reader.position} bytes; it may be truncated`);
}

/** Recognises by its `start` what a failed download leaves behind. */
function impostor(start: string): WefterError {
  if (start.trimStart().startsWith("<")) return malformed("it is a web page; check the address");
  if (start === "version ") return malformed("it is a Git LFS pointer; run `git lfs pull`");
  return malformed("it does not start with the length of a header");
}

function malformed(reason: string): WefterError {
  return new WefterError("File", `${CALL}: this is not a safetensors file: ${reason}`);
}
