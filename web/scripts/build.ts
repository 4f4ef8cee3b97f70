/** Builds `dist/`: the bindings from the engine's source, the WebAssembly modules, the scripts and their types. */

import { execFile } from "node:child_process";
import { copyFile, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";

import { type Plugin, build } from "rolldown";

import { GENERATOR_CRATE, MODULE_CRATES, ROOT, TARGET, TARGET_DIR, cargo } from "./toolchain.js";

const WEB = join(ROOT, "web");
const GENERATED = join(WEB, "src", "generated");
const DIST = join(WEB, "dist");
const TSC = join(WEB, "node_modules", "typescript", "bin", "tsc");
const GENERATOR = join(TARGET_DIR, "generator", "wefter-web-generator");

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

/** Writes a module's glue, and a script that holds the module itself. */
async function embed(name: string): Promise<void> {
  await run(GENERATOR, "glue", join(TARGET_DIR, TARGET, "web", `${name}.wasm`), GENERATED);
  const module = join(GENERATED, `${name}_bg.wasm`);
  await run(GENERATOR, "pack", module, `${module}.lzma`);
  const script = `/** @internal */\nexport const embedded: string = "${await readFile(`${module}.lzma`, "base64")}";\n`;
  await writeFile(join(GENERATED, `${name}.embedded.ts`), script);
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
await Promise.all([embed("wefter_web"), embed("wefter_web_check")]);
await listDtypes();

await rm(DIST, { recursive: true, force: true });
await Promise.all([bundle("index"), bundle("check"), run(process.execPath, TSC, "--project", "tsconfig.build.json")]);
for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) await copyFile(join(ROOT, licence), join(WEB, licence));

const bytes = gzipSync(await readFile(join(DIST, "index.js"))).length;
console.log(`dist/index.js: ${(bytes / 1000).toFixed(1)} kB gzipped`);
