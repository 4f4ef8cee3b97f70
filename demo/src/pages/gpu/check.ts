/** Compares the GPU with the CPU, in the Worker. */

import { type CheckProgress, check } from "wefter/check";

export async function checkGpu(_: undefined, onProgress: (progress: CheckProgress) => void): Promise<true> {
  await check({ onProgress });
  return true;
}
