/** `wefter/full`: the package with the ops that its main download leaves out. Importing it anywhere is enough. */

import { embedded } from "./generated/full.js";
import { extras, onDemand } from "./parts.js";

export * from "./index.js";

extras.load = onDemand(embedded);
