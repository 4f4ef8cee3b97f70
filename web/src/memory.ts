/** Who frees a tensor: its holder, the scope that it was made in, or at last the garbage collector. */

/// <reference lib="esnext.disposable" preserve="true" />

import { WefterError, classOf, refuse } from "./error.js";
import * as wasm from "./generated/wefter_web.js";

// Where a browser has no `using` yet, this is the symbol that compilers lower it to.
(Symbol as { dispose?: symbol }).dispose ??= Symbol.for("Symbol.dispose");

/** The claim to one of the module's tensors. It is apart from its holder, which it has to outlive. */
interface Claim {
  handle: number | undefined;
  isKept: boolean;
}

function release(claim: Claim): void {
  if (claim.handle !== undefined) wasm.release(claim.handle);
  claim.handle = undefined;
}

const collector = new FinalizationRegistry(release);

/** The claims made in the innermost scope. */
let current: Claim[] | undefined;

/** The part of a tensor that holds its memory. */
export class Owner implements Disposable {
  /** @internal */
  readonly claim: Claim;

  /** @internal */
  constructor(handle: number) {
    this.claim = { handle, isKept: false };
    collector.register(this, this.claim);
    current?.push(this.claim);
  }

  /** Whether the tensor has been disposed of. */
  get disposed(): boolean {
    return this.claim.handle === undefined;
  }

  /** Gives up the tensor. Its views, and results and reads that it has gone into, are not affected. */
  dispose(): void {
    release(this.claim);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Exempts the tensor from every `scope`, and returns it. */
  keep(): this {
    this.claim.isKept = true;
    return this;
  }

  /** @internal The number by which the module knows the tensor. `where` names the call and the tensor. */
  handle(where: string): number {
    const { handle } = this.claim;
    if (handle !== undefined) return handle;
    const remedy = "one that is made in a scope or a compiled function has to be returned from it, or kept";
    throw new WefterError("Argument", `${where} has been disposed; ${remedy}`);
  }
}

/** @internal The tensors in `value`, however deep in arrays, maps, sets and the fields of objects. */
export function tensorsIn(value: unknown): Owner[] {
  // A set's iterator goes on to what is added meanwhile.
  const seen = new Set([value]);
  for (const item of seen) {
    if (typeof item !== "object" || item === null || item instanceof Owner || ArrayBuffer.isView(item)) continue;
    const children: Iterable<unknown> =
      item instanceof Map || item instanceof Set ? item.values() : Object.values(item);
    for (const child of children) if (typeof child === "object") seen.add(child);
  }
  return [...seen].filter((item) => item instanceof Owner);
}

/** Disposes of every tensor in `values`, however deep in arrays, maps, sets and the fields of objects. */
export function dispose(...values: unknown[]): void {
  for (const tensor of tensorsIn(values)) tensor.dispose();
}

/**
 * Runs `body`, and then disposes of the tensors that it made, but for those that it returns or has
 * `keep` called on. `body` cannot be async, but may return the promise of a read.
 */
export function scope<T>(body: () => T): T {
  checkSynchronous("scope", body);
  const [outer, claims] = [current, (current = [] as Claim[])];
  let returned: Set<Claim> | undefined;
  try {
    const result = body();
    returned = new Set(tensorsIn(result).map((tensor) => tensor.claim));
    return result;
  } finally {
    current = outer;
    for (const claim of claims) {
      if (returned?.has(claim)) outer?.push(claim);
      else if (!claim.isKept) release(claim);
    }
  }
}

/** @internal Refuses a function that would go on after its tensors have been disposed of. */
export function checkSynchronous(call: string, body: unknown): void {
  if (classOf(body) !== "Function") refuse(`${call}: its argument`, "a function that is not async", body);
}
