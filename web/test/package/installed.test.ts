/** The packed tarball, installed in an empty folder and used as a web developer would. */

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

import { build, createServer } from "vite";
import { afterAll, beforeAll, describe, expect, test } from "vitest";

import { safetensors } from "../support/safetensors.js";
import { closeBrowser, logsOf, serve } from "../support/site.js";

const WEB = resolve(import.meta.dirname, "../..");
const app = mkdtempSync(join(tmpdir(), "wefter-app-"));

const SNIPPET = `import { init, tensor } from "wefter";
const device = await init();
const a = tensor([[1, 2], [3, 4]]);
const y = a.matmul(a).add(1).relu();
console.log(y.shape, y.dtype, await y.data());
console.log(device.kind);
`;
const RESULT = "[ 2, 2 ] float32 Float32Array(4) [ 8, 11, 16, 23 ]";
const DONE = 'console.log("done");';
const ENTRY = "/node_modules/wefter/dist/index.js";

function run(program: string, ...args: string[]): string {
  try {
    return execFileSync(program, args, { cwd: app, encoding: "utf8", stdio: "pipe" });
  } catch (error) {
    throw new Error(`${String(error)}\n${(error as { stdout: string }).stdout}`, { cause: error });
  }
}

function write(name: string, contents: string | Uint8Array): string {
  writeFileSync(join(app, name), contents);
  return name;
}

/** A page that runs `script` with no build step. */
function plainPage(name: string, script: string): string {
  const others = ["full", "kernels", "check"].map(
    (entry) => [`wefter/${entry}`, ENTRY.replace("index", entry)] as const,
  );
  const imports = JSON.stringify({ imports: { wefter: ENTRY, ...Object.fromEntries(others) } });
  return write(
    name,
    `<canvas></canvas><script type="importmap">${imports}</script><script type="module">${script}</script>`,
  );
}

/** Checks `files` and the package's own declarations. */
function typeCheck(files: string[], options: object): void {
  const strict = { strict: true, exactOptionalPropertyTypes: true, skipLibCheck: false, noEmit: true, types: [] };
  const compilerOptions = { target: "es2022", module: "nodenext", ...strict, ...options };
  write("tsconfig.json", JSON.stringify({ compilerOptions, files }));
  run(process.execPath, join(WEB, "node_modules/typescript/bin/tsc"));
}

beforeAll(() => {
  write("package.json", '{ "type": "module" }');
  const tarball = run("npm", "pack", WEB, "--silent").trim();
  run("npm", "install", "--offline", "--no-audit", `./${tarball}`);
  symlinkSync(join(WEB, "node_modules/webgpu"), join(app, "node_modules/webgpu"), "junction");
});

afterAll(async () => {
  await closeBrowser();
  rmSync(app, { recursive: true });
});

test("the snippet runs from a plain script, and downloads at most 300 kB", async () => {
  await using site = await serve(app);
  expect(await logsOf(`${site.url}/${plainPage("plain.html", SNIPPET + DONE)}`)).toEqual([RESULT, "gpu"]);
  expect(site.sent()).toBeLessThanOrEqual(300_000);
});

test("the snippet runs on the CPU in a browser without WebGPU", async () => {
  await using site = await serve(app);
  const page = plainPage("cpu.html", `delete Navigator.prototype.gpu;${SNIPPET}${DONE}`);
  expect(await logsOf(`${site.url}/${page}`)).toEqual([RESULT, "cpu"]);
});

test("a copy of the package without the CPU's part says what is missing", () => {
  const alone = write("alone.js", readFileSync(join(app, ENTRY)));
  const script = `import { init } from "./${alone}"; await init().catch((error) => console.log(error.message));`;
  expect(run(process.execPath, write("lacking.js", script))).toContain(
    "init: the CPU device's code, cpu.js, could not",
  );
});

test("an extra op says which import it needs, and works after that; Node has it anyway", async () => {
  const script = `import { init, ones } from "wefter";
    await init();
    const product = () => ones([2, 3]).groupedMatmul(ones([1, 3, 1]), ones([1], "int32").add(1)).data();
    try { console.log(await product()); } catch (error) { console.log(error.message); }
    await import("wefter/full");
    console.log(await product());`;
  const result = "Float32Array(2) [ 3, 3 ]";
  expect(run(process.execPath, write("extra.js", script))).toBe(`${result}\n${result}\n`);
  await using site = await serve(app);
  const refusal = 'groupedMatmul: this call is not in the main download; import "wefter/full" for it';
  expect(await logsOf(`${site.url}/${plainPage("extra.html", script + DONE)}`)).toEqual([refusal, result]);
});

test("the snippet runs in a Worker", async () => {
  const worker = write("worker.js", SNIPPET.replace("wefter", ENTRY) + DONE);
  const page = plainPage(
    "worker.html",
    `new Worker("${worker}", { type: "module" }).onerror = (e) => console.error(e.message);`,
  );
  await using site = await serve(app);
  expect(await logsOf(`${site.url}/${page}`)).toEqual([RESULT, "gpu"]);
});

test("the snippet runs under Vite with no configuration, served and built", async () => {
  // With a query, it runs on the CPU in a Worker.
  const body = SNIPPET.replace(/^import.*/, "") + DONE;
  const worker = `import { init, tensor } from "wefter"; delete WorkerNavigator.prototype.gpu; (async () => {${body}})();`;
  const script = `import { init, tensor } from "wefter";
    if (location.search) new Worker(new URL("./${write("thread.js", worker)}", import.meta.url), { type: "module" });
    else {${body}}`;
  write("index.html", `<script type="module" src="${write("main.js", script)}"></script>`);
  const config = { root: app, configFile: false, logLevel: "error" } as const;
  const server = await (await createServer({ ...config, server: { host: "127.0.0.1", port: 0 } })).listen();
  try {
    expect(await logsOf(String(server.resolvedUrls?.local[0]))).toEqual([RESULT, "gpu"]);
    expect(await logsOf(`${String(server.resolvedUrls?.local[0])}?cpu`)).toEqual([RESULT, "cpu"]);
  } finally {
    await server.close();
  }
  await build(config);
  await using site = await serve(join(app, "dist"));
  expect(await logsOf(`${site.url}/index.html`)).toEqual([RESULT, "gpu"]);
  expect(await logsOf(`${site.url}/index.html?cpu`)).toEqual([RESULT, "cpu"]);
});

test("the snippet runs in Node, and before init a call says what is missing", () => {
  expect(run(process.execPath, write("node.js", SNIPPET))).toBe(`${RESULT}\ncpu\n`);
  const early = 'import { zeros } from "wefter"; try { zeros([1]); } catch (error) { console.log(error.message); }';
  expect(run(process.execPath, write("early.js", early))).toBe("zeros: there is no device yet; await init() first\n");
});

describe("10,000 rounds of create, compute, read and dispose leave memory flat", () => {
  // Each in a new module: one that earlier tests had grown would have room to hide a leak in.
  const rounds = `
    import { dispose, init, scope, stats, tensor } from "wefter";
    const device = await init(options);
    async function memoryAfter(rounds) {
      for (let round = 0; round < rounds; round++) {
        const x = tensor([[round, 1], [2, 3]]);
        const y = scope(() => x.matmul(x).add(1).sum(1));
        if ((await y.data())[1] !== 2 * round + 19) throw new Error("a wrong result in round " + round);
        dispose(x, y);
      }
      const { bytesLive, bytesPooled, buffers, bindGroups, pipelines, wasmBytes } = stats();
      console.log(JSON.stringify({ bytesLive, bytesPooled, buffers, bindGroups, pipelines, wasmBytes }));
    }
    await memoryAfter(100);
    await memoryAfter(10_000);
    device.destroy();`;

  function expectFlat([warm, last]: string[]): void {
    expect(warm).toContain('"bytesLive":0,');
    expect(last).toBe(warm);
  }

  test.each([
    ["the CPU", 'const options = { device: "cpu" };'],
    ["Dawn", 'import { create } from "webgpu"; const options = { device: "gpu", gpu: create([]) };'],
  ])("on %s", (_, options) => {
    expectFlat(run(process.execPath, write("rounds.js", options + rounds)).split("\n"));
  });

  test("in Chromium", async () => {
    await using site = await serve(app);
    expectFlat(
      await logsOf(`${site.url}/${plainPage("rounds.html", `const options = { device: "gpu" };${rounds}${DONE}`)}`),
    );
  });
});

test("the types are strict and precise, with and without the DOM's", () => {
  const precise = `${SNIPPET}
    import { type Tensor, compile, zeros } from "wefter";
    import { check } from "wefter/check";
    export const floats: Float32Array = await y.data("bfloat16");
    export const parts: Tensor[] = compile((x: Tensor) => x.split([1, 1]))(y);
    export const passed: number = (await check()).passed;
    using sum = y.sum([0, 1], true);
    // @ts-expect-error: there is no such dtype.
    zeros([2], "float");
    // @ts-expect-error: a product takes no number.
    y.matmul(2);
    // @ts-expect-error: there is no such option.
    y.attention(y, y, { casual: true });
    // @ts-expect-error: these are integers.
    export const wrong: Float32Array = await y.data("int32");`;
  const typed = "export const gpu: GPUDevice | undefined = device.gpuDevice, buffer: GPUBuffer = y.gpuBuffer();";
  typeCheck([write("page.ts", precise + typed)], { module: "esnext", moduleResolution: "bundler" });
  typeCheck([write("server.ts", precise)], {
    lib: ["es2022"],
    types: ["node"],
    typeRoots: [join(WEB, "node_modules/@types")],
  });
});

describe("the examples of the docs", () => {
  const pages = [
    ...readdirSync(join(WEB, "../docs"))
      .filter((name) => name.endsWith(".md"))
      .map((name) => `../docs/${name}`),
    "../README.md",
    "README.md",
  ];
  const examples = pages.flatMap((page) => {
    const blocks = readFileSync(join(WEB, page), "utf8").matchAll(/^```js\n(.*?)^```/gms);
    return Array.from(blocks, ([, code = ""], index) => ({ name: `${page}, example ${index + 1}`, code }));
  });

  beforeAll(() => {
    write("model.safetensors", safetensors({ "linear.weight": ["F32", [2, 2], Float32Array.of(1, 2, 3, 4)] }));
  });

  test.each(examples)("$name prints what its arrows say", async ({ code }) => {
    const expected = Array.from(code.matchAll(/\/\/ → (.*)/g), ([, line]) => line);
    expect(expected).not.toEqual([]);
    if (code.includes('from "webgpu"')) {
      expect(run(process.execPath, write("example.js", code)).trimEnd().split("\n")).toEqual(expected);
    } else {
      await using site = await serve(app);
      expect(await logsOf(`${site.url}/${plainPage("example.html", code + DONE)}`)).toEqual(expected);
    }
  });
});
