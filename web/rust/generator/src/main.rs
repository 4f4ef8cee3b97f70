//! Writes the npm package's bindings. `web/scripts/build.ts` runs it.
//!
//! - `ops ENGINE_SOURCE OUT` reads the op list from the engine's source, and writes a Rust dispatcher
//!   and a TypeScript table with its types and docs. An op that it cannot bind is an error.
//! - `module MODULE OUT` runs wasm-bindgen, at the version of the lock file, and then cuts the module
//!   into parts and compresses them for `web/src/embedded.ts`.

mod docs;
mod model;
mod module;
mod pack;
mod parse;
mod rust;
mod split;
mod typescript;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use crate::model::EXTRA_FAMILIES;

fn main() -> Result<()> {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [command, source, out] if command == "ops" => ops(source.as_ref(), out.as_ref()),
        [command, module, out] if command == "module" => module::write(module.as_ref(), out.as_ref()),
        _ => bail!("usage: wefter-web-generator ops ENGINE_SOURCE OUT | module MODULE OUT"),
    }
}

fn ops(source: &Path, out: &Path) -> Result<()> {
    let is_extra = |path: &PathBuf| EXTRA_FAMILIES.iter().any(|&family| path.file_stem() == Some(family.as_ref()));
    let (extra, main): (Vec<_>, Vec<_>) = sources(&source.join("ops"))?.into_iter().partition(is_extra);
    ensure!(extra.len() >= EXTRA_FAMILIES.len(), "one of {EXTRA_FAMILIES:?} is not under ops/");
    let (main, extra) = (all_items(&main)?, all_items(&extra)?);
    let first_extra = main.len();
    let api = parse::api(&Vec::from_iter(main.into_iter().chain(extra)), first_extra)?;
    let (error_kind, stats) = (items(&source.join("error.rs"))?, items(&source.join("stats.rs"))?);
    fs::create_dir_all(out)?;
    write(&out.join("ops.rs"), &rust::dispatcher(&api))?;
    write(&out.join("ops.ts"), &typescript::ops(&api))?;
    write(&out.join("engine.ts"), &typescript::engine(&parse::error_kind(&error_kind)?, &parse::stats(&stats)?))
}

/// The Rust files and the folders in a folder.
fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.is_dir() || path.extension().is_some_and(|ending| ending == "rs"));
    paths.sort();
    Ok(paths)
}

fn all_items(paths: &[PathBuf]) -> Result<Vec<syn::Item>> {
    Ok(paths.iter().map(|path| items(path)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// The items of a Rust file, or of all those under a folder.
fn items(path: &Path) -> Result<Vec<syn::Item>> {
    if path.is_dir() {
        return all_items(&sources(path)?);
    }
    let parse = || -> Result<_> { Ok(syn::parse_file(&fs::read_to_string(path)?)?.items) };
    parse().with_context(|| path.display().to_string())
}

/// Leaves an unchanged file alone, so that cargo does not build the module again.
fn write(path: &Path, text: &str) -> Result<()> {
    let text = format!("// Written by web/rust/generator from the engine's source.\n\n{text}");
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    Ok(fs::write(path, text)?)
}
