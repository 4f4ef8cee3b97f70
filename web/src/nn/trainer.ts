/** A whole step of training, compiled: the loss, its gradients and the update. */

import { grad } from "../autodiff.js";
import { type Compiled, compile, signature } from "../compile.js";
import { WefterError, refuse } from "../error.js";
import { checkSynchronous, dispose, scope } from "../memory.js";
import { Tensor } from "../tensor.js";
import { mapTensors } from "../tree.js";
import { Layers } from "./layers.js";
import { COUNT, type Method, Optimizer, PREFIX } from "./optimizer.js";
import { type Weights, cloned, entriesOf, entry } from "./weights.js";

const CALL = "trainer";
const KEY = "optimizer.random_key";

function isWeight(name: string): boolean {
  return !name.startsWith(PREFIX);
}

function describe(tensor: Tensor): string {
  return `${tensor.toString()} on device ${tensor.device.handle}`;
}

/**
 * Holds a model's weights and its optimiser's state, and updates them in place. A step is recorded
 * once for each shape of batch, and reads nothing to the host. No `scope` frees what it holds.
 */
export class Trainer<Batch> implements Disposable {
  /** What each tensor of the state is, by name. */
  private readonly form: Map<string, string>;
  private tensors: Weights | undefined;
  /** The forms of the batches that have been recorded. */
  private readonly recorded = new Set<string>();
  private readonly compiled: Compiled<[Weights, Tensor, Batch], [Weights, Tensor]>;

  /**
   * A trainer that lowers `loss`, which takes the layers and a batch: a tensor, or arrays and plain
   * objects of them. Dropout draws from `key`. The weights and the key stay the caller's to dispose of.
   */
  constructor(
    weights: Weights,
    optimizer: Optimizer | Method,
    key: Tensor,
    loss: (net: Layers, batch: Batch) => Tensor,
  ) {
    checkSynchronous("Trainer", loss);
    if (!(key instanceof Tensor)) refuse("Trainer: key", "a tensor from randomKey", key);
    if (!entriesOf("Trainer: weights", weights).every(([name]) => isWeight(name))) {
      throw new WefterError("Argument", `${CALL}: the weights hold an optimiser's state; pass a saved state to resume`);
    }
    const rule = optimizer instanceof Optimizer ? optimizer : new Optimizer(optimizer);
    scope(() => {
      this.hold(cloned(CALL, { ...weights, ...rule.init(weights), [KEY]: key.foldIn(0) }));
    });
    this.form = new Map(Object.entries(this.held()).map(([name, tensor]) => [name, describe(tensor)]));
    this.compiled = compile((state, rate, batch) => advance(rule, state, rate, (net) => loss(net, batch)), {
      donate: [0],
    });
  }

  /** Takes one step on `batch`, and gives the loss from before it. */
  step(batch: Batch, learningRate: number): Tensor {
    if (!(Number.isFinite(learningRate) && learningRate >= 0))
      refuse("step: learningRate", "finite and at least 0", learningRate);
    return scope(() => {
      const state = cloned(CALL, this.held());
      const rate = entry(CALL, state, "state", KEY).device.full([], learningRate);
      const form = JSON.stringify([signature(batch, []), mapTensors("step: batch", batch, describe as never)]);
      // Recording may fail, and then the state has to be there still.
      if (this.recorded.has(form)) this.hold(undefined);
      const [next, loss] = this.compiled(state, rate, batch);
      this.recorded.add(form);
      this.hold(next);
      return loss;
    });
  }

  /** The model's weights as they are now, to be disposed of by the caller. */
  weights(): Weights {
    return cloned(CALL, this.held(), isWeight);
  }

  /** All that `resume` needs: the weights, the optimiser's state and the random key. The caller disposes of it. */
  state(): Weights {
    return cloned(CALL, this.held());
  }

  /** Carries on from a `state` of the same model and optimiser, bit for bit. That stays the caller's to dispose of. */
  resume(state: Weights): void {
    for (const name of this.form.keys()) entry("resume", state, "state", name);
    for (const [name, tensor] of entriesOf("resume: state", state)) {
      const [found, needed] = [describe(tensor), this.form.get(name)];
      if (!needed)
        throw new WefterError("Argument", `resume: the state has ${name}, which this model and optimiser do not`);
      if (found !== needed)
        throw new WefterError("Shape", `resume: ${name} is ${found} in the state, but ${needed} here`);
    }
    this.recorded.clear();
    this.hold(cloned("resume", state));
  }

  /** Frees the state and the recordings. */
  dispose(): void {
    this.hold(undefined);
    this.compiled.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  private held(): Weights {
    if (this.tensors) return this.tensors;
    throw new WefterError("Argument", `${CALL}: it has been disposed, or a step failed while updating the weights`);
  }

  private hold(state: Weights | undefined): void {
    dispose(this.tensors);
    this.tensors = state && mapTensors(CALL, state, (tensor) => tensor.keep());
  }
}

/** The state after one step, and the loss before it. */
function advance(optimizer: Optimizer, all: Weights, rate: Tensor, loss: (net: Layers) => Tensor): [Weights, Tensor] {
  const [weights, state] = [cloned(CALL, all, isWeight), cloned(CALL, all, (name) => !isWeight(name))];
  const [next, key] = entry(CALL, state, "state", KEY).splitKey(2) as [Tensor, Tensor];
  let net: Layers | undefined;
  const objective = (parameters: Weights): [Tensor, [Tensor, Weights]] => {
    net = new Layers({ ...weights, ...parameters }, key);
    const value = loss(net);
    if (!(value instanceof Tensor)) refuse(`${CALL}: the loss`, "a tensor", value);
    return [optimizer.scaled(value, state), [value, net.updates()]];
  };
  const [gradients, [value, updates]] = grad(objective, { hasAux: true })(optimizer.parameters(weights));
  net?.dispose();
  // A weight that the model never asks for has no gradient, which is not one of zero: it does not decay.
  const used = cloned(CALL, weights, (name) => net?.pass.used.has(name) === true);
  const [newWeights, newState] = optimizer.update(used, gradients, state, rate);
  const isSkipped = entry(CALL, newState, "state", COUNT).eq(entry(CALL, state, "state", COUNT));
  for (const [name, update] of Object.entries(updates)) {
    const old = entry(CALL, all, "state", name);
    newWeights[name] = isSkipped.whereCond(old, update.toDtype(old.dtype));
  }
  return [{ ...weights, ...newWeights, ...newState, [KEY]: next }, value];
}
