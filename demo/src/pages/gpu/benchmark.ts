/** Times each case on the GPU and on the CPU, in the Worker. */

import { type Device, type Tensor, dispose, init, openDevice, scope } from "wefter";

import { CASES, type Case } from "./cases";

export interface Rate {
  /** In the case's unit. */
  readonly perSecond: number;
  readonly size: number;
}

export interface Measurement {
  readonly name: string;
  readonly gpu: Rate | undefined;
  readonly cpu: Rate;
}

const [LEAST_SIZE, MOST_SIZE] = [128, 4096];
/** A case grows until a call takes this many milliseconds, and is timed in batches this long. */
const [LONG_CALL, LONG_BATCH] = [8, 60];

export async function benchmark(_: undefined, update: (measurement: Measurement) => void): Promise<true> {
  const [device, cpu] = await Promise.all([init(), openDevice({ device: "cpu" })]);
  for (const benchCase of CASES) {
    let gpu: Rate | undefined;
    if (device.kind === "gpu") {
      await verify(benchCase, device, cpu);
      gpu = await rate(benchCase, device);
    }
    update({ name: benchCase.name, gpu, cpu: await rate(benchCase, cpu) });
  }
  return true;
}

/** Values from 0 to 1 that follow no pattern that a kernel could gain from. */
function operands({ shapes, dtype }: Case, size: number, device: Device): Tensor[] {
  const fill = (shape: number[], index: number): Tensor => {
    const positions = device.iota(shape.reduce((a, b) => a * b));
    return positions
      .mul(37 + index)
      .remainder(1021)
      .toDtype("float32")
      .div(1021)
      .toDtype(dtype)
      .reshape(shape)
      .eval();
  };
  return scope(() => shapes(size).map(fill));
}

/** A wrong answer has no speed. */
async function verify(benchCase: Case, gpu: Device, cpu: Device): Promise<void> {
  const on = (device: Device): Promise<Float32Array> =>
    scope(() => benchCase.run(...operands(benchCase, LEAST_SIZE, device)).data("float32"));
  const [actual, expected] = await Promise.all([on(gpu), on(cpu)]);
  const tolerance = benchCase.dtype === "float16" ? 2e-3 : 1e-4;
  const wrong = expected.findIndex(
    (value, at) => !(Math.abs((actual[at] ?? NaN) - value) <= tolerance * Math.abs(value)),
  );
  if (wrong >= 0)
    throw new Error(`${benchCase.name}: the GPU gave ${actual[wrong] ?? NaN}, and the CPU ${expected[wrong] ?? NaN}.`);
}

async function rate(benchCase: Case, device: Device): Promise<Rate> {
  for (let size = LEAST_SIZE; ; size *= 2) {
    const inputs = operands(benchCase, size, device);
    const batch = async (calls: number): Promise<number> => {
      const start = performance.now();
      for (let call = 0; call < calls; call++) scope(() => void benchCase.run(...inputs).eval());
      await device.finish();
      return performance.now() - start;
    };
    try {
      // The first call compiles. The least of two keeps a passing hiccup from ending the growth.
      await batch(1);
      if (size < MOST_SIZE && Math.min(await batch(2), await batch(2)) < 2 * LONG_CALL) continue;
      let calls = 1;
      while ((await batch(calls)) < LONG_BATCH) calls *= 2;
      const [, median = NaN] = [await batch(calls), await batch(calls), await batch(calls)].sort((a, b) => a - b);
      return { perSecond: (1000 * calls * benchCase.work(size)) / median, size };
    } finally {
      dispose(inputs);
      device.trim();
    }
  }
}
