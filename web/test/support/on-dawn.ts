import { create } from "webgpu";

import { runOn, target } from "./target.js";

// Test files share one process, and so one instance of Dawn.
runOn({ device: "gpu", gpu: target.gpu ?? create([]) });
