/**
 * Loads the WebAssembly module, which the build has cut into parts. Each part adds its exports to
 * those of the main one, which are also its imports.
 *
 * @internal
 */

import { unpack } from "./embedded.js";
import { WefterError } from "./error.js";
import { embedded } from "./generated/main.js";
import instantiate, { type InitOutput as Exports } from "./generated/wefter_web.js";

/** Keeps what `load` gives. After a failure, the next call tries again. */
export function once<Args extends unknown[], T>(load: (...args: Args) => Promise<T>): (...args: Args) => Promise<T> {
  let loading: Promise<T> | undefined;
  return (...args) =>
    (loading ??= load(...args).catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
}

export async function extend(exports: Exports, part: string): Promise<Exports> {
  const { instance } = await WebAssembly.instantiate(unpack(part), { w: { ...exports } });
  return Object.assign(exports, instance.exports);
}

let main: Exports | undefined;

/** All that a GPU device needs. */
export const loadMain = once(async () => (main = await instantiate({ module_or_path: unpack(embedded) })));

/** That and the CPU's kernels, which are a download of their own. */
export const loadCpu = once(async (call: string) => {
  const download = import("./generated/cpu.js").catch((cause: unknown) => {
    const message = `${call}: the CPU device's code, cpu.js, could not be loaded from beside the package's index.js`;
    throw new WefterError("File", `${message}: ${String(cause)}`, { cause });
  });
  const [exports, part] = await Promise.all([loadMain(), download]);
  return extend(exports, part.embedded);
});

/** A function that loads `part` at once, the first time that a call needs it. Importing a part then slows no start. */
export function onDemand(part: string): (call: string) => void {
  let isLoaded = false;
  return (call) => {
    if (isLoaded) return;
    if (!main) throw new WefterError("NoAdapter", `${call}: there is no device yet; await init() first`);
    Object.assign(main, new WebAssembly.Instance(new WebAssembly.Module(unpack(part)), { w: { ...main } }).exports);
    isLoaded = true;
  };
}

/** Loads the extra ops. `wefter/full` replaces it with a function that can. */
export const extras = {
  load(call: string): void {
    throw new WefterError("Argument", `${call}: this call is not in the main download; import "wefter/full" for it`);
  },
};
