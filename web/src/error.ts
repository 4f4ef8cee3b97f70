/** The package's one error type. */

import type { ErrorKind } from "./generated/engine.js";

/** A failure. The message names the call, the cause, and the remedy where there is one. */
export class WefterError extends Error {
  override readonly name = "WefterError";

  /** What kind of thing went wrong, for a program to match on. */
  readonly kind: ErrorKind;

  constructor(kind: ErrorKind, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.kind = kind;
  }
}

/** @internal The calls that the engine's messages may mention. `bind` adds the ops. */
export const callNames = new Set(["toDevice", "fromBytes", "gpuBuffer", "customVjp"]);

/** @internal The module's errors come through here, to have the calls that they name spelled in camelCase. */
export function engineError(kind: ErrorKind, message: string): WefterError {
  const respell = (word: string): string => {
    const camel = word.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
    return callNames.has(camel) ? camel : word;
  };
  return new WefterError(kind, message.replace(/\w+_\w+/g, respell));
}

/** @internal Runs `steps`, and blames `call`, the one that the user made, for an error inside. */
export function within<T>(call: string, steps: () => T): T {
  try {
    return steps();
  } catch (error) {
    throw error instanceof WefterError
      ? new WefterError(
          error.kind,
          error.message.replace(/^\w+/, () => call),
        )
      : error;
  }
}

/** @internal Refuses an argument. `where` names the call and the parameter, as in `"sum: axes"`. */
export function refuse(where: string, expected: string, found: unknown): never {
  throw new WefterError("Argument", `${where} must be ${expected}, not ${describe(found)}`);
}

/** @internal Refuses options that are no object, or that have a misspelt name. */
export function checkOptions(where: string, options: unknown, names: readonly string[]): asserts options is object {
  if (!isPlainObject(options)) refuse(where, `an object with any of ${names.join(", ")}`, options);
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new WefterError("Argument", `${where} has no field "${unknown}"; there are ${names.join(", ")}`);
  }
}

/** @internal Whether `value` is an object literal, of this realm or another. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** @internal The name of a built-in class, which unlike `instanceof` holds across realms. */
export function classOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (typeof value === "string") return JSON.stringify(value.slice(0, 40));
  if (typeof value === "bigint") return `${value}n`;
  if (Object(value) !== value) return String(value);
  const name = classOf(value);
  return `${/^[AEIO]/.test(name) ? "an" : "a"} ${name}`;
}
