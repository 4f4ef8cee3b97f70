/** The device that the tests of one project run on, and what they share. */

import { beforeAll, expect } from "vitest";
import { type DeviceOptions, type ErrorKind, WefterError, init, stats } from "wefter";

/** The options that open the project's device. */
export const target: DeviceOptions = {};

export function runOn(options: DeviceOptions): void {
  Object.assign(target, options);
  beforeAll(() => init(target).then(() => undefined));
}

/** Checks that `call` throws, or rejects with, the package's error. */
export async function expectError(call: () => unknown, kind: ErrorKind, message: string): Promise<void> {
  let thrown: unknown;
  try {
    await call();
  } catch (error) {
    thrown = error;
  }
  expect(thrown).toBeInstanceOf(WefterError);
  expect(thrown).toMatchObject({ kind, message: expect.stringContaining(message) as unknown });
}

/** Runs the garbage collector and the finalizers, until they free no more. */
export async function collectGarbage(): Promise<void> {
  for (let quiet = 0; quiet < 3;) {
    const before = stats().bytesLive;
    (globalThis as unknown as { gc(): void }).gc();
    await new Promise((resolve) => setTimeout(resolve, 10));
    quiet = stats().bytesLive === before ? quiet + 1 : 0;
  }
}

/** Checks that `work` leaves no memory in use, without help from the garbage collector. */
export async function expectNoLeak(work: () => unknown): Promise<void> {
  await collectGarbage();
  const before = stats().bytesLive;
  await work();
  expect(stats().bytesLive).toBe(before);
}
