/** The Worker's side of `client.ts`. */

const TASKS = {
  runCode: async () => (await import("../pages/playground/run")).runCode,
  loadModel: async () => (await import("../pages/chat/session")).loadModel,
  reply: async () => (await import("../pages/chat/session")).reply,
  benchmark: async () => (await import("../pages/gpu/benchmark")).benchmark,
  checkGpu: async () => (await import("../pages/gpu/check")).checkGpu,
};

/** A task takes its input, a function to send updates through, and a signal to finish early. */
export type Tasks = { [Name in keyof typeof TASKS]: Awaited<ReturnType<(typeof TASKS)[Name]>> };
type Task = (input: unknown, update: (update: unknown) => void, signal: AbortSignal) => Promise<unknown>;

export type Request = { task: keyof Tasks; input: unknown } | "stop";
export type Reply = { update: unknown } | { output: unknown } | { error: string };

const send = (reply: Reply): void => postMessage(reply);
let running = new AbortController();

onmessage = async ({ data }: MessageEvent<Request>): Promise<void> => {
  if (data === "stop") {
    running.abort();
    return;
  }
  const { signal } = (running = new AbortController());
  try {
    const task = (await TASKS[data.task]()) as Task;
    send({ output: await task(data.input, (update) => send({ update }), signal) });
  } catch (error) {
    send({ error: error instanceof Error ? error.message : String(error) });
  }
};
