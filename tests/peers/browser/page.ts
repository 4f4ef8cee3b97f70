/** Times every engine on every workload, and fills in the table. */

import { type Engine, type Run, type Workload, verify, workload } from "./workloads.js";

const ENGINES: Record<string, () => Promise<{ open(): Promise<Engine> }>> = {
  Wefter: () => import("./engines/wefter.js"),
  "jax-js": () => import("./engines/jax.js"),
  "TF.js": () => import("./engines/tfjs.js"),
  "ONNX Runtime Web": () => import("./engines/onnx.js"),
};

const WARM_UP = 3;
const ROUNDS = 11;

const side = Number(new URLSearchParams(location.search).get("side") ?? 1024);
const table = document.querySelector("table") as HTMLTableElement;

function addRow(...cells: string[]): void {
  const row = table.insertRow();
  for (const cell of cells) row.insertCell().textContent = cell;
}

async function time(work: Workload, run: Run): Promise<number> {
  const start = performance.now();
  const result = await run();
  const elapsed = performance.now() - start;
  verify(work, result);
  return elapsed;
}

/** From before the library's download to its first result. */
async function firstResults(): Promise<Engine[]> {
  const [work, engines, times] = [workload("add", 4), [] as Engine[], [] as number[]];
  for (const load of Object.values(ENGINES)) {
    const run: Run = async () => {
      const engine = await (await load()).open();
      engines.push(engine);
      return (await engine(work))();
    };
    times.push(await time(work, run));
  }
  addRow("first result", ...times.map((ms) => ms.toFixed(0)));
  return engines;
}

/** The engines take turns, so that a change in the machine's load falls on all of them. */
async function compare(label: string, work: Workload, engines: Engine[]): Promise<void> {
  const runs: { run: Run; times: number[] }[] = [];
  for (const engine of engines) runs.push({ run: await engine(work), times: [] });
  for (let round = 0; round < WARM_UP + ROUNDS; round++) {
    for (const { run, times } of runs) times.push(await time(work, run));
  }
  const median = (times: number[]): number => times.slice(WARM_UP).sort((a, b) => a - b)[ROUNDS >> 1] as number;
  addRow(label, ...runs.map(({ times }) => median(times).toFixed(1)));
}

/** Opening a first device starts the browser's GPU process, which would count against the first engine. */
async function startGpu(): Promise<string> {
  const device = await (await navigator.gpu.requestAdapter())?.requestDevice();
  if (!device) throw new Error("this browser offers no WebGPU adapter");
  await device.createComputePipelineAsync({
    layout: "auto",
    compute: { module: device.createShaderModule({ code: "@compute @workgroup_size(1) fn main() {}" }) },
  });
  return `${device.adapterInfo.vendor} ${device.adapterInfo.architecture}`;
}

const status = document.querySelector("output") as HTMLOutputElement;
try {
  addRow(`ms on ${await startGpu()}`, ...Object.keys(ENGINES));
  const engines = await firstResults();
  await compare("1,000 chained adds on 16 elements", workload("small ops", 4), engines);
  await compare(`matmul ${side}³`, workload("matmul", side), engines);
  await compare(`softmax ${side}²`, workload("softmax", side), engines);
  await compare(`tanh(x·a+b)·x, ${side}²`, workload("fused chain", side), engines);
  status.textContent = "Done.";
} catch (error) {
  status.textContent = `Failed: ${String(error)}`;
}
status.ariaBusy = "false";
