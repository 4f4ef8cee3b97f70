/** Lints and tests the Rust that a native build of the workspace leaves out. It needs a build first. */

import { GENERATOR_CRATE, MODULE_CRATE, cargo } from "./toolchain.js";

cargo("clippy", ...MODULE_CRATE, "--package=wefter-engine", "--", "--deny=warnings");
cargo("clippy", ...GENERATOR_CRATE, "--all-targets", "--", "--deny=warnings");
cargo("test", ...GENERATOR_CRATE, "--quiet");
