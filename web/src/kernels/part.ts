/**
 * Loads this entry point's part of the module. That is small enough to need no waiting.
 *
 * @internal
 */

import { unpack } from "../embedded.js";
import { embedded } from "../generated/kernels.js";
import { defaultDevice } from "../init.js";
import { loaded } from "../parts.js";

export function loadPart(call: string): void {
  // Only a device loads the main part, so this throws.
  if (!loaded) defaultDevice(call);
  else if (!("kernelsLaunch" in (loaded as object))) {
    const { exports } = new WebAssembly.Instance(new WebAssembly.Module(unpack(embedded)), { w: { ...loaded } });
    Object.assign(loaded, exports);
  }
}
