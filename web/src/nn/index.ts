/** Layers, optimisers and a training loop, over tensors with PyTorch's names. */

export { Layers, init } from "./layers.js";
export { type Method, Optimizer, type OptimizerOptions } from "./optimizer.js";
export type { Init } from "./scope.js";
export { Trainer } from "./trainer.js";
export type { Weights } from "./weights.js";
