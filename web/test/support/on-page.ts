import "wefter/full";

import { runOn } from "./target.js";

runOn({ device: "gpu" });
