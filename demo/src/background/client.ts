/** Runs long tasks in a Worker, which has a device of its own and takes it along when it ends. */

import type { Reply, Request, Tasks } from "./worker";

type Input<Name extends keyof Tasks> = Parameters<Tasks[Name]>[0];
type Update<Name extends keyof Tasks> = Tasks[Name] extends (
  input: never,
  update: (update: infer U) => void,
  signal: never,
) => unknown
  ? U
  : never;
type Output<Name extends keyof Tasks> = Awaited<ReturnType<Tasks[Name]>>;

/** One task at a time. */
export class Background implements Disposable {
  private worker: Worker | undefined;
  private cutShort: (() => void) | undefined;

  /** Gives `undefined` if the task is ended by `terminate`. */
  run<Name extends keyof Tasks>(
    task: Name,
    input: Input<Name>,
    onUpdate: (update: Update<Name>) => void,
  ): Promise<Output<Name> | undefined> {
    const worker = (this.worker ??= new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }));
    return new Promise((resolve, reject) => {
      this.cutShort = () => resolve(undefined);
      const fail = (message: string): void => {
        reject(new Error(message));
        // The device may be lost, or a script missing. A new Worker has neither problem.
        this.terminate();
      };
      worker.onerror = (event) => {
        event.preventDefault();
        fail(event.message || "A part of this site could not be downloaded.");
      };
      worker.onmessage = ({ data }: MessageEvent<Reply>) => {
        if ("update" in data) onUpdate(data.update as Update<Name>);
        else if ("output" in data) resolve(data.output as Output<Name>);
        else fail(data.error);
      };
      worker.postMessage({ task, input } satisfies Request);
    });
  }

  /** Asks the task to finish early. */
  stop(): void {
    this.worker?.postMessage("stop" satisfies Request);
  }

  /** Ends even a task that never yields, and frees all that the Worker holds. */
  terminate(): void {
    if (this.worker) this.worker.onmessage = null;
    this.worker?.terminate();
    this.worker = undefined;
    this.cutShort?.();
  }

  [Symbol.dispose](): void {
    this.terminate();
  }
}
