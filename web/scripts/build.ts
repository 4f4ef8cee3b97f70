/** Builds `dist/`: the bindings from the engine's source, the WebAssembly module, the scripts and their types. */

import { execFile } from "node:child_process";
import { copyFile, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";

import { type Plugin, build } from "rolldown";

import { GENERATOR_CRATE, MODULE_CRATE, ROOT, TARGET, TARGET_DIR, cargo } from "./toolchain.js";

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

/** Writes a script that holds one part of the module. */
async function embed(part: string): Promise<void> {
  const packed = await readFile(join(GENERATED, `${part}.wasm.lzma`), "base64");
  await writeFile(join(GENERATED, `${part}.ts`), `/** @internal */\nexport const embedded: string = "${packed}";\n`);
}

/** Asks the module for the engine's dtypes. */
async function listDtypes(): Promise<void> {
  const glue = await import("../src/generated/wefter_web.js");
  glue.initSync({ module: await readFile(join(GENERATED, "main.wasm")) });
  const names = JSON.stringify(glue.dtypeNames().split(" "));
  await writeFile(
    join(GENERATED, "dtypes.ts"),
    `/** The name of every dtype. */\nexport const DTYPES = ${names} as const;\n`,
  );
}

const shadowGlobals: Plugin = {
  name: "shadow-globals",
  transform: {
    filter: { id: /generated[\\/]wefter_web\.js$/ },
    handler: (glue) => `import { ${SHADOWED} } from "../host.js";\n${glue}`,
  },
};

/** `index.js` stands alone. The other entry points import it, and it imports `cpu.js` when that is needed. */
async function bundle(): Promise<void> {
  await build({
    input: ["index", "full", "kernels", "check"].map((entry) => join(WEB, "src", `${entry}.ts`)),
    preserveEntrySignatures: "allow-extension",
    plugins: [shadowGlobals],
    transform: { target: "es2022" },
    output: { dir: DIST, chunkFileNames: "[name].js", minify: true, comments: false },
  });
}

cargo("build", ...GENERATOR_CRATE);
await run(GENERATOR, "ops", join(ROOT, "engine", "src"), GENERATED);
cargo("build", ...MODULE_CRATE);
await run(GENERATOR, "module", join(TARGET_DIR, TARGET, "web", "wefter_web.wasm"), GENERATED);
await Promise.all(["main", "cpu", "full", "kernels", "check"].map(embed));
await listDtypes();

await rm(DIST, { recursive: true, force: true });
await Promise.all([bundle(), run(process.execPath, TSC, "--project", "tsconfig.build.json")]);
for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) await copyFile(join(ROOT, licence), join(WEB, licence));

for (const script of ["index.js", "cpu.js", "full.js", "kernels.js", "check.js"]) {
  const bytes = gzipSync(await readFile(join(DIST, script))).length;
  console.log(`dist/${script}: ${(bytes / 1000).toFixed(1)} kB gzipped`);
}
