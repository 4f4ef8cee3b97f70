/** `wefter/kernels`: the user's own ops, as functions of one element or in WGSL. The main entry point carries none of it. */

// With this, the bundler leaves what both entry points use in `index.js`.
import "./index.js";

export { type CustomKernelOptions, customKernel } from "./kernels/custom.js";
export {
  type Combiner,
  type GenericOptions,
  type ReduceOptions,
  type ScanOptions,
  generic,
  map,
  reduce,
  scan,
} from "./kernels/generic.js";
