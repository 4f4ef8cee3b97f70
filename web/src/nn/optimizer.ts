/** An optimiser's step over a named collection, with the names of `engine/src/nn/optimizer.rs`. The arithmetic is in the ops. */

import type { Operand } from "../encode.js";
import { WefterError, checkOptions, refuse } from "../error.js";
import * as ops from "../generated/ops.js";
import { scope } from "../memory.js";
import type { Tensor } from "../tensor.js";
import { type Weights, cloned, computeType, entriesOf, entry, isFloat } from "./weights.js";

/** @internal What every name in an optimiser's state starts with, so that one file can hold it and the weights. */
export const PREFIX = "optimizer.";
/** @internal */
export const COUNT = "optimizer.step";
const [SCALE, STREAK] = ["optimizer.loss_scale", "optimizer.loss_scale_streak"];
const CALL = "optimizer";

/** An optimiser's rule, with its options. */
export type Method =
  | ({ readonly method: "sgd" } & ops.SgdOptions)
  | ({ readonly method: "adam" | "adamw" } & ops.AdamOptions)
  | ({ readonly method: "came" } & ops.CameOptions);

/** The options of an `Optimizer` that any method has. */
export interface OptimizerOptions {
  /** Scales the gradients down together, so that their `globalNorm` is at most this. */
  readonly maxNorm?: number | undefined;
  /** Expects gradients of the `scaled` loss, and skips a step in which they overflow. `{}` has the defaults. */
  readonly lossScaling?: ops.LossScalingOptions | undefined;
  /** A weight whose name contains one of these is not trained. */
  readonly frozen?: readonly string[] | undefined;
  /** A weight whose name contains one of these has no weight decay. */
  readonly noDecay?: readonly string[] | undefined;
}

function mentions(name: string, parts: readonly string[] = []): boolean {
  return parts.some((part) => name.includes(part));
}

/**
 * How weights follow their gradients. It holds no tensors: its state is a named collection that goes
 * in and comes out of each `update`, so it can be saved, and passed to `compile`.
 */
export class Optimizer {
  constructor(
    private readonly rule: Method,
    private readonly options: OptimizerOptions = {},
  ) {
    const { method } = Object(rule) as { method?: unknown };
    if (!["sgd", "adam", "adamw", "came"].includes(method as string)) {
      refuse("Optimizer: method", 'one of "sgd", "adam", "adamw", "came"', method);
    }
    checkOptions("Optimizer: options", options, ["maxNorm", "lossScaling", "frozen", "noDecay"]);
  }

  /** The weights that it trains: the floats, but for frozen ones and batch norm's running statistics. */
  parameters(weights: Weights): Weights {
    const isTrained = ([name, weight]: [string, Tensor]): boolean =>
      isFloat(weight) &&
      !/running_(mean|var)$/.test(name) &&
      !name.startsWith(PREFIX) &&
      !mentions(name, this.options.frozen);
    return Object.fromEntries(entriesOf(`${CALL}: weights`, weights).filter(isTrained));
  }

  /** The state before the first step. Each of its names starts with `optimizer.`. */
  init(weights: Weights): Weights {
    const parameters = Object.entries(this.parameters(weights));
    const [device, scaling] = [parameters[0]?.[1].device, this.options.lossScaling];
    if (!device) throw new WefterError("Argument", `${CALL}: there are no weights to train`);
    return scope(() => {
      const state: Weights = { [COUNT]: device.zeros([], "int32") };
      if (scaling)
        [state[SCALE], state[STREAK]] = [device.full([], scaling.initial ?? 65536), device.zeros([], "int32")];
      for (const [name, parameter] of parameters) {
        // A first step, which is never computed, checks the options and has the shapes.
        const [, ...stepped] = this.step(name, parameter, parameter, [], 0, {});
        this.slots(name, parameter).forEach((slot, index) => (state[slot] = (stepped[index] as Tensor).zerosLike()));
      }
      return state;
    });
  }

  /** The loss to differentiate: with loss scaling it is multiplied by the current scale, in its compute type. */
  scaled(loss: Tensor, state: Weights): Tensor {
    if (!this.options.lossScaling) return loss.clone();
    const dtype = computeType(loss);
    return scope(() => loss.toDtype(dtype).mul(entry(CALL, state, "state", SCALE).toDtype(dtype)));
  }

  /**
   * The weights and the state after one step, all as new tensors. Dispose of the old ones before the
   * new are computed, and their memory is reused.
   */
  update(
    weights: Weights,
    gradients: Weights,
    state: Weights,
    learningRate: Operand,
  ): [weights: Weights, state: Weights] {
    return scope(() => {
      const [newWeights, newState] = [cloned(`${CALL}: weights`, weights), cloned(`${CALL}: state`, state)];
      const parameters = Object.entries(this.parameters(weights));
      const gradientOf = (name: string): Tensor => entry(CALL, gradients, "gradients", name);
      const shared = this.advance(
        parameters.map(([name]) => gradientOf(name)),
        newState,
      );
      for (const [name, parameter] of parameters) {
        const slots = this.slots(name, parameter);
        const old = slots.map((slot) => entry(CALL, state, "state", slot));
        const [stepped, ...rest] = this.step(name, parameter, gradientOf(name), old, learningRate, shared);
        newWeights[name] = stepped as Tensor;
        slots.forEach((slot, index) => (newState[slot] = rest[index] as Tensor));
      }
      return [newWeights, newState];
    });
  }

  private step(
    name: string,
    x: Tensor,
    gradient: Tensor,
    state: Tensor[],
    rate: Operand,
    step: ops.StepOptions,
  ): Tensor[] {
    const { method, ...options } = mentions(name, this.options.noDecay) ? { ...this.rule, weightDecay: 0 } : this.rule;
    return x[`${method}Step`](gradient, state, rate, options as never, step);
  }

  /** The names of a parameter's state, in the order of the op's, and with PyTorch's endings. */
  private slots(name: string, parameter: Tensor): string[] {
    const { rule } = this;
    let slots: string[];
    if (rule.method === "sgd") slots = rule.momentum ? ["momentum_buffer"] : [];
    else if (rule.method !== "came") slots = ["exp_avg", "exp_avg_sq", ...(rule.amsgrad ? ["max_exp_avg_sq"] : [])];
    else if (parameter.rank < 2) slots = ["exp_avg_sq", "exp_avg"];
    else slots = ["exp_avg_sq_row", "exp_avg_sq_col", "exp_avg", "exp_avg_res_row", "exp_avg_res_col"];
    return slots.map((slot) => `${PREFIX}${name}.${slot}`);
  }

  /** Moves on the part of the state that all parameters share. */
  private advance(gradients: Tensor[], state: Weights): ops.StepOptions {
    const { maxNorm, lossScaling } = this.options;
    const count = entry(CALL, state, "state", COUNT);
    const number = (state[COUNT] = count.add(1));
    if (!lossScaling)
      return { number, gradientFactor: maxNorm === undefined ? null : ops.gradientFactor(gradients, maxNorm) };
    const [scale, onlyIf] = [entry(CALL, state, "state", SCALE), ops.allFinite(gradients)];
    [state[SCALE], state[STREAK]] = scale.nextLossScale(entry(CALL, state, "state", STREAK), onlyIf, lossScaling);
    state[COUNT] = onlyIf.whereCond(number, count);
    return { number, gradientFactor: ops.gradientFactor(gradients, maxNorm, scale), onlyIf };
  }
}
