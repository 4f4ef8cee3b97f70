/** What the shell lends a page, and takes back when the visitor leaves. */

import { type Device, dispose } from "wefter";

export class Page {
  private readonly owned: unknown[] = [];
  private readonly underWay = new Set<Promise<unknown>>();

  constructor(
    readonly root: HTMLElement,
    readonly device: Device,
    readonly query: URLSearchParams,
    /** Aborts when the visitor leaves. */
    readonly signal: AbortSignal,
    /** Shows an error, with an offer to start the page again. */
    private readonly fail: (error: unknown) => void,
  ) {
    signal.addEventListener("abort", () => {
      for (const value of this.owned) {
        if (Symbol.dispose in Object(value)) (value as Disposable)[Symbol.dispose]();
        else dispose(value);
      }
      // Work that is under way gives its buffers back first.
      void Promise.allSettled([...this.underWay, device.finish()]).then(() => device.trim());
    });
  }

  /** On leaving, disposes of `value`, or else of the tensors that are in it by then. */
  own<T>(value: T): T {
    this.owned.push(value);
    return value;
  }

  /** Starts `work`, and shows any error. Work that is cut short by leaving fails unseen. */
  attempt(work: () => unknown): void {
    const done = new Promise((resolve) => resolve(work())).catch(this.fail);
    this.underWay.add(done);
    void done.then(() => this.underWay.delete(done));
  }

  /** A function that runs `work` soon. Calls made while it runs come to one more run. */
  latest(work: () => Promise<void>): () => void {
    let [isRunning, isWanted] = [false, false];
    const run = async (): Promise<void> => {
      isRunning = true;
      try {
        while (isWanted && !this.signal.aborted) {
          isWanted = false;
          await work();
        }
      } finally {
        isRunning = false;
      }
    };
    return () => {
      isWanted = true;
      if (!isRunning) this.attempt(run);
    };
  }

  /** Waits for the next frame, and says whether the page is still showing. */
  async frame(): Promise<boolean> {
    await new Promise(requestAnimationFrame);
    return !this.signal.aborted;
  }
}
