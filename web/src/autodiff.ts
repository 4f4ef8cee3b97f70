/** Gradients of functions. */

import * as encode from "./encode.js";
import { WefterError, checkOptions, isPlainObject, refuse } from "./error.js";
import * as wasm from "./generated/wefter_web.js";
import { checkSynchronous, dispose, scope } from "./memory.js";
import { Tensor } from "./tensor.js";
import { leaves, mapTensors, refill, share } from "./tree.js";

/** The position of the argument to differentiate, or a list of them. */
export type Argnums = number | readonly number[];

/** The options of `grad` and `valueAndGrad`. */
export interface GradOptions<Wanted extends Argnums, HasAux extends boolean> {
  /** Which argument to differentiate; the first by default. A list gives a list of gradients. */
  readonly argnums?: Wanted | undefined;
  /** Whether the function returns `[value, aux]`, where `aux` is anything to be passed on. */
  readonly hasAux?: HasAux | undefined;
}

/** The gradients for the arguments at the positions `Wanted`. Each has the form of its argument. */
export type Grads<Args extends unknown[], Wanted> = Wanted extends number
  ? Args[Wanted]
  : { -readonly [Index in keyof Wanted]: Grads<Args, Wanted[Index]> };

/** The backward half of a `vjp`. It holds the values that it needs until it is disposed of. */
export type Pullback<Args extends unknown[], Result> = ((grads: Result) => Args) & Disposable & { dispose(): void };

type Objective<HasAux> = HasAux extends true ? readonly [Tensor, unknown] : Tensor;

/**
 * The function that gives the gradient of `body`, which returns one float. With `hasAux` it gives
 * `[gradient, aux]`.
 *
 * An argument that is differentiated is a tensor, or arrays and plain objects of them. The other
 * arguments may be anything; they and the tensors that `body` captures are constants. `body` runs in a `scope`.
 */
export function grad<
  Args extends unknown[],
  Result extends Objective<HasAux>,
  const Wanted extends Argnums = 0,
  HasAux extends boolean = false,
>(
  body: (...args: Args) => Result,
  options: GradOptions<Wanted, HasAux> = {},
): (...args: Args) => Result extends readonly [Tensor, infer Aux] ? [Grads<Args, Wanted>, Aux] : Grads<Args, Wanted> {
  const both = differentiate("grad", body, options);
  return (...args) =>
    scope(() => {
      const [result, grads] = both(...args);
      return options.hasAux ? [grads, (result as readonly unknown[])[1]] : grads;
    }) as never;
}

/** Like `grad`, but the function gives `[what body returns, gradient]`. */
export function valueAndGrad<
  Args extends unknown[],
  Result extends Objective<HasAux>,
  const Wanted extends Argnums = 0,
  HasAux extends boolean = false,
>(
  body: (...args: Args) => Result,
  options: GradOptions<Wanted, HasAux> = {},
): (...args: Args) => [Result, Grads<Args, Wanted>] {
  return differentiate("valueAndGrad", body, options) as never;
}

function differentiate<Args extends unknown[]>(
  call: string,
  body: (...args: Args) => unknown,
  options: GradOptions<Argnums, boolean>,
): (...args: Args) => [unknown, unknown] {
  checkSynchronous(call, body);
  checkOptions(`${call}: options`, options, ["argnums", "hasAux"]);
  const { argnums = 0, hasAux = false } = options;
  const positions = [argnums].flat();
  encode.list(encode.size)(positions, `${call}: options.argnums`, []);
  if (new Set(positions).size < positions.length) refuse(`${call}: options.argnums`, "without repeats", argnums);

  return (...args) =>
    scope(() => {
      const inputs = positions.map((position) => {
        const where = `${call}: argument ${position}`;
        if (leaves(where, args[position]).length > 0) return args[position];
        return refuse(where, "a tensor, or an array or plain object of them", args[position]);
      });
      let result: unknown;
      const handles = wasm.grad(share(`${call}: an argument`, inputs), (watched) => {
        refill(inputs, watched).forEach((input, index) => (args[positions[index] as number] = input));
        result = body(...args);
        if (hasAux && !(Array.isArray(result) && result.length === 2)) {
          refuse(`${call}: with hasAux, the result`, "[value, aux]", result);
        }
        const value = hasAux ? (result as unknown[])[0] : result;
        if (!(value instanceof Tensor)) refuse(`${call}: the value`, "a tensor (set hasAux to return more)", value);
        return share(`${call}: the value`, value);
      });
      const grads = refill(inputs, handles);
      return [result, typeof argnums === "number" ? grads[0] : grads];
    });
}

/**
 * Runs `body`, whose result may be any tensors. Gives that result, and the function that takes
 * gradients of the same form to the list of the gradients of `args`.
 */
export function vjp<Args extends unknown[], Result>(
  body: (...args: Args) => Result,
  ...args: Args
): [Result, Pullback<Args, Result>] {
  checkSynchronous("vjp", body);
  const where = "vjp: an argument";
  // A checkpoint may capture the arguments and run again later, so they last as long as the pullback.
  let watched: Args | undefined;
  let result: Result | undefined;
  let pullback: wasm.Pullback | undefined;
  const free = (): void => {
    pullback?.free();
    pullback = undefined;
    dispose(watched);
  };
  try {
    scope(() => {
      pullback = new wasm.Pullback(share(where, args), (handles) => {
        watched = mapTensors(where, refill(args, handles), (tensor) => tensor.keep());
        result = mapTensors("vjp: the result", body(...watched), (tensor) => tensor.clone());
        return share("vjp: the result", result);
      });
      return result;
    });
  } catch (error) {
    free();
    throw error;
  }
  const pull = (grads: Result): Args =>
    scope(() => {
      if (!pullback) throw new WefterError("Argument", "vjp: the pullback has been disposed");
      const given = share("vjp: a gradient", aligned("vjp: the gradient", result, grads));
      return refill(watched as Args, pullback.call(given));
    });
  return [result as Result, Object.assign(pull, { dispose: free, [Symbol.dispose]: free })];
}

/**
 * Wraps `forward` so that `backward` stands for its gradient. That takes the list of arguments, the
 * result, and the gradient of the result. It returns the list of the arguments' gradients, with
 * `null` for any that is zero.
 */
export function customVjp<Args extends unknown[], Result>(
  forward: (...args: Args) => Result,
  backward: (args: Args, result: Result, grad: Result) => { [Index in keyof Args]?: Args[Index] | null },
): (...args: Args) => Result {
  checkSynchronous("customVjp", forward);
  checkSynchronous("customVjp", backward);
  const pull = ([args, result]: [Args, Result], handles: number[]): number[] => {
    const given = refill<[Args, Result, Result]>([args, result, result], handles);
    return share("customVjp: a gradient", aligned("customVjp: the list of gradients", given[0], backward(...given)));
  };
  return (...args) =>
    through("customVjp", forward, args, (inputs, run, forms) =>
      wasm.customVjp(inputs, run, (handles) => scope(() => pull(forms(), handles))),
    );
}

/**
 * Wraps `body` so that none of the values inside it are kept: the backward pass runs it again. That
 * trades time for memory. It has to do the same each time, and what it captures must last until then.
 */
export function checkpoint<Args extends unknown[], Result>(body: (...args: Args) => Result): (...args: Args) => Result {
  checkSynchronous("checkpoint", body);
  return (...args) => through("checkpoint", body, args, wasm.checkpoint);
}

/** Has the module call `body`, which it does from handles to handles, and gives the tensors that it makes of the result. */
function through<Args extends unknown[], Result>(
  call: string,
  body: (...args: Args) => Result,
  args: Args,
  enter: (inputs: number[], body: wasm.Body, forms: () => [Args, Result]) => number[],
): Result {
  // The forms are copies, since the caller may change its arrays and objects before the backward pass.
  const formOf = <T>(what: string, value: T): T => mapTensors(`${call}: ${what}`, value, (tensor) => tensor);
  const inputs = formOf("an argument", args);
  let result: Result | undefined;
  const run: wasm.Body = (handles) =>
    scope(() => share(`${call}: the result`, (result = formOf("the result", body(...refill(inputs, handles))))));
  const handles = enter(share(`${call}: an argument`, inputs), run, () => [inputs, result as Result]);
  return refill(result as Result, handles);
}

/** @internal What `grads` has in the place of each tensor of `form`, matched by name. `null` stands for zeros. */
export function aligned(where: string, form: unknown, grads: unknown): Tensor[] {
  if (grads === null) return leaves(where, form).map((tensor) => tensor.zerosLike());
  if (form instanceof Tensor) return [grads instanceof Tensor ? grads : refuse(where, "a tensor or null", grads)];
  if (leaves(where, form).length === 0) return [];
  if (Array.isArray(form) ? !Array.isArray(grads) : !isPlainObject(grads)) {
    refuse(where, Array.isArray(form) ? "an array" : "a plain object", grads);
  }
  return Object.entries(form as object).flatMap(([name, item]) =>
    aligned(`${where}, at ${name},`, item, (grads as Record<string, unknown>)[name]),
  );
}
