/** Runs cargo with a Rust that can build for WebAssembly, getting one where it is missing. */

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";

export const TARGET = "wasm32-unknown-unknown";
export const ROOT = resolve(import.meta.dirname, "../..");

/** Apart from the native build's folder, since the compiler may be another. */
export const TARGET_DIR = join(resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target"), "web");

export const GENERATOR_CRATE = ["--package=wefter-web-generator", "--features=generator", "--profile=generator"];
export const MODULE_CRATE = ["--package=wefter-web", `--target=${TARGET}`, "--profile=web"];

const FALLBACK = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "wefter", "rust-wasm");
const FALLBACK_PACKAGES = ["rust=1.96.0", `rust-std-${TARGET}=1.96.0`];

function succeeds(command: string, ...args: string[]): boolean {
  return spawnSync(command, args, { stdio: "inherit" }).status === 0;
}

function hasTarget(): boolean {
  const { status, stdout } = spawnSync("rustc", ["--print", "target-libdir", "--target", TARGET], { encoding: "utf8" });
  return status === 0 && existsSync(stdout.trim());
}

/** The user's own Rust if it has the target or rustup can add it, and otherwise conda-forge's. */
function searchPath(): string {
  const own = process.env.PATH ?? "";
  const hasFallback = (): boolean => existsSync(join(FALLBACK, "lib", "rustlib", TARGET));
  if (hasTarget() || (!hasFallback() && succeeds("rustup", "target", "add", TARGET))) return own;
  if (
    hasFallback() ||
    succeeds("micromamba", "create", "-y", "-q", "-p", FALLBACK, "-c", "conda-forge", ...FALLBACK_PACKAGES)
  ) {
    return join(FALLBACK, "bin") + delimiter + own;
  }
  throw new Error(`The build needs Rust with the ${TARGET} target: install rustup, from https://rustup.rs.`);
}

/** The last lets a stable compiler take the `-Z` flag below. */
const env = { ...process.env, PATH: searchPath(), CARGO_TARGET_DIR: TARGET_DIR, RUSTC_BOOTSTRAP: "1" };

/** Each saves a few percent of the download. The compiler makes no promise to keep them, and the build does without. */
const SAVINGS = [
  // Moves a struct by one `memory.copy`, and not word by word.
  ["-Cllvm-args=--max-store-memcpy=1", "-Cllvm-args=--max-store-memmove=1"],
  // A panic keeps its message, but not its file and line.
  ["-Zlocation-detail=none"],
];

const RUSTFLAGS = [
  "-Ctarget-feature=+simd128",
  // The generator follows these to cut the module into parts.
  "-Clink-arg=--emit-relocs",
  ...SAVINGS.filter((flags) => spawnSync("rustc", [...flags, "--print=cfg"], { env }).status === 0).flat(),
  // Any location that is left would otherwise name the builder's folders.
  `--remap-path-prefix=${join(process.env.CARGO_HOME ?? join(homedir(), ".cargo"), "registry", "src")}=`,
];

export function cargo(command: string, ...args: string[]): void {
  const flags = `--config=target.${TARGET}.rustflags=${JSON.stringify(RUSTFLAGS)}`;
  const { status } = spawnSync("cargo", [command, flags, ...args], { cwd: ROOT, env, stdio: "inherit" });
  // cargo has said why.
  if (status !== 0) process.exit(status ?? 1);
}
