/** Builds `dist/`: the bindings from the engine's source, the WebAssembly modules, the scripts and their types. */

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, readFile, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";

import { type Plugin, build } from "rolldown";

import { GENERATOR_CRATE, MODULE_CRATES, ROOT, TARGET, TARGET_DIR, cargo } from "./toolchain.js";

const WEB = join(ROOT, "web");
const GENERATED = join(WEB, "src", "generated");
const DIST = join(WEB, "dist");
const GENERATOR = join(TARGET_DIR, "generator", "wefter-web-generator");

/** Each entry point's module, and what wasm-opt does to it. Only the first has a size to keep to. */
const MODULES = {
  wefter_web: ["-Oz", "--converge"],
  wefter_web_check: [],
};

/** The globals that `src/host.ts` stands in for. */
const SHADOWED = "self, GPUInternalError, GPUOutOfMemoryError, GPUValidationError";

async function run(program: string, ...args: string[]): Promise<void> {
  try {
    await promisify(execFile)(program, args, { cwd: WEB });
  } catch (error) {
    const { stdout = "", stderr = "" } = error as { stdout?: string; stderr?: string };
    throw new Error(`${program} failed:\n${stdout}${stderr}`, { cause: error });
  }
}

function runTool(script: string, ...args: string[]): Promise<void> {
  return run(process.execPath, join(WEB, "node_modules", script), ...args);
}

/** Writes a module's glue, and a script that holds the module itself. */
async function embed(name: string, passes: string[]): Promise<void> {
  await run(GENERATOR, "glue", join(TARGET_DIR, TARGET, "web", `${name}.wasm`), GENERATED);
  const [bound, script] = [join(GENERATED, `${name}_bg.wasm`), join(GENERATED, `${name}.embedded.ts`)];
  // wasm-opt is slow, so it runs only when its input has changed.
  const stamp = `// ${createHash("sha256")
    .update(await readFile(bound))
    .update(passes.join())
    .digest("hex")}\n`;
  if (existsSync(script) && (await readFile(script, "utf8")).startsWith(stamp)) return;
  const optimised = join(GENERATED, `${name}.wasm`);
  await runTool("binaryen/bin/wasm-opt", bound, ...passes, "--strip-debug", "--strip-producers", "-o", optimised);
  const packed = gzipSync(await readFile(optimised), { level: 9 }).toString("base64");
  await writeFile(script, `${stamp}export default "${packed}" as string;\n`);
}

/** Asks the module for the engine's dtypes. */
async function listDtypes(): Promise<void> {
  const glue = await import("../src/generated/wefter_web.js");
  glue.initSync({ module: await readFile(join(GENERATED, "wefter_web_bg.wasm")) });
  const names = JSON.stringify(glue.dtypeNames().split(" "));
  await writeFile(
    join(GENERATED, "dtypes.ts"),
    `/** The name of every dtype. */\nexport const DTYPES = ${names} as const;\n`,
  );
}

const shadowGlobals: Plugin = {
  name: "shadow-globals",
  transform: {
    filter: { id: /generated[\\/]wefter_web\w*\.js$/ },
    handler: (glue) => `import { ${SHADOWED} } from "../host.js";\n${glue}`,
  },
};

/** One file for each entry point, with nothing left to import. */
async function bundle(entry: string): Promise<void> {
  await build({
    input: join(WEB, "src", `${entry}.ts`),
    plugins: [shadowGlobals],
    transform: { target: "es2022" },
    output: { file: join(DIST, `${entry}.js`), minify: true, comments: false },
  });
}

cargo("build", ...GENERATOR_CRATE);
await run(GENERATOR, "ops", join(ROOT, "engine", "src"), GENERATED);
cargo("build", ...MODULE_CRATES);
await Promise.all(Object.entries(MODULES).map(([name, passes]) => embed(name, passes)));
await listDtypes();

await rm(DIST, { recursive: true, force: true });
await Promise.all([
  bundle("index"),
  bundle("check"),
  runTool("typescript/bin/tsc", "--project", "tsconfig.build.json"),
]);
for (const name of await readdir(join(DIST, "generated"))) {
  if (name.includes(".embedded.")) await rm(join(DIST, "generated", name));
}
for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) await copyFile(join(ROOT, licence), join(WEB, licence));

const bytes = gzipSync(await readFile(join(DIST, "index.js"))).length;
console.log(`dist/index.js: ${(bytes / 1000).toFixed(1)} kB gzipped`);
