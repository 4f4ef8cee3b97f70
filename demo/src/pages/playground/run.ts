/** Runs a visitor's code, in the Worker. */

import * as wefter from "wefter/full";
import * as ownOps from "wefter/kernels";

import { type Output, describe } from "./describe";

/** An error, and where in the code it was thrown if that is known. */
export interface Problem {
  readonly message: string;
  readonly isSyntax: boolean;
  readonly line: number | undefined;
}

export interface Outcome {
  readonly outputs: Output[];
  /** How many more there were. */
  readonly omitted: number;
  /** `undefined` on the CPU. */
  readonly kernels: wefter.KernelProfile[] | undefined;
  readonly milliseconds: number;
  readonly problem: Problem | undefined;
}

const MOST_OUTPUTS = 100;
const FILE = "playground.js";

// The line of the visitor's code lies under all of the engine's frames.
Object.assign(Error, { stackTraceLimit: 100 });

export async function runCode(code: string): Promise<Outcome> {
  const device = await wefter.init({});
  const shown: [value: unknown, title: string][] = [];
  let omitted = 0;
  const show = (value: unknown, title: unknown = ""): void => {
    // It is computed now, and made into a picture later, so that only the visitor's kernels are profiled.
    if (shown.length === MOST_OUTPUTS) omitted++;
    else shown.push([value instanceof wefter.Tensor ? value.clone().keep().eval() : value, String(title)]);
  };
  const log = (...values: unknown[]): void => {
    if (values.some((value) => value instanceof wefter.Tensor)) for (const value of values) show(value);
    else show(values);
  };
  const names = { ...wefter, ...ownOps, device, show, console: { ...console, log } };

  let problem: Problem | undefined;
  const attempt = async (work: () => Promise<unknown>): Promise<void> => {
    try {
      await work();
    } catch (error) {
      problem ??= explain(error);
    }
  };
  const start = performance.now();
  const program = (): Promise<void> => attempt(() => execute(code, names));
  let kernels: Outcome["kernels"];
  await (device.kind === "gpu" ? attempt(async () => (kernels = await device.profile(program))) : program());
  const milliseconds = performance.now() - start;

  const outputs: Output[] = [];
  for (const [value, title] of shown) await attempt(async () => outputs.push(await describe(value, title)));
  // Whatever the code left behind goes with the device, and the next run opens a new one.
  device.destroy();
  return { outputs, omitted, kernels, milliseconds, problem };
}

async function execute(code: string, names: Record<string, unknown>): Promise<void> {
  // The imports are in scope already. Their lines stay, so that the others keep their numbers.
  const body = code.replace(/^import\s[^;]*?from\s*["']wefter(\/full|\/kernels)?["'];?/gm, (text) =>
    text.replace(/.+/g, ""),
  );
  const source = `(${Object.keys(names).join()}) => (async () => { "use strict"; ${body}\n})()\n//# sourceURL=${FILE}`;
  const program = (0, eval)(source) as (...values: unknown[]) => Promise<void>;
  await program(...Object.values(names));
}

function explain(error: unknown): Problem {
  if (!(error instanceof Error)) return { message: String(error), isSyntax: false, line: undefined };
  const line = new RegExp(`${FILE}:(\\d+)`).exec(error.stack ?? "")?.[1];
  const message = error instanceof wefter.WefterError ? error.message : String(error);
  return { message, isSyntax: error instanceof SyntaxError, line: line ? Number(line) : undefined };
}
