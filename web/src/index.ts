/** Wefter, a portable GPU tensor engine. */

export {
  type Argnums,
  type GradOptions,
  type Grads,
  type Pullback,
  checkpoint,
  customVjp,
  grad,
  valueAndGrad,
  vjp,
} from "./autodiff.js";
export { type CompileOptions, type Compiled, compile } from "./compile.js";
export { type AdapterInfo, Device, type KernelProfile, type Stats, type TensorOptions, type Tier } from "./device.js";
export type { ArrayOf, DType, TypedArray } from "./dtype.js";
export { type DTypeInfo, type FloatLimits, dtypeInfo } from "./limits.js";
export type { Axes, Operand, Scalar, Span } from "./encode.js";
export { WefterError } from "./error.js";
export { DTYPES } from "./generated/dtypes.js";
export type { ErrorKind } from "./generated/engine.js";
export * from "./generated/ops.js";
export { draw, toImageData } from "./image.js";
export { type DeviceOptions, fromBytes, fromGpuBuffer, init, openDevice, stats, tensor } from "./init.js";
export { dispose, scope } from "./memory.js";
export * as nn from "./nn/index.js";
export type { Pixels } from "./platform.js";
export { type LoadOptions, type Progress, loadSafetensors } from "./safetensors.js";
export { saveSafetensors } from "./save.js";
export type { Source } from "./source.js";
export { type Element, type Nested, Tensor } from "./tensor.js";
export type { Values } from "./values.js";
