/**
 * Loads this entry point's part of the module. That is small enough to need no waiting.
 *
 * @internal
 */

import { embedded } from "../generated/kernels.js";
import { onDemand } from "../parts.js";

export const loadPart = onDemand(embedded);
