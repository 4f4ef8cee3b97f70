//! Says where the WGSL is, as `$WGSL`. A WebAssembly build gets a copy without comments, which
//! would be a third of its share of the download.

use std::{env, fs, io, path::Path};

/// The comments that are instructions to the preprocessor.
const DIRECTIVES: [&str; 3] = [" if ", " unless ", " unroll"];

fn main() -> io::Result<()> {
    let variable = |name| env::var(name).unwrap_or_default();
    let mut folder = Path::new(&variable("CARGO_MANIFEST_DIR")).join("wgsl");
    println!("cargo::rerun-if-changed=build.rs");
    if variable("CARGO_CFG_TARGET_FAMILY") == "wasm" {
        println!("cargo::rerun-if-changed=wgsl");
        copy(&folder, variable("OUT_DIR").as_ref())?;
        folder = variable("OUT_DIR").into();
    }
    println!("cargo::rustc-env=WGSL={}", folder.display());
    Ok(())
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_file() {
        // A template opens with a comment, and a blank line after it.
        let is_template = from.parent().is_some_and(|folder| folder.ends_with("kernels"));
        let title = from.file_stem().filter(|_| is_template).map(|name| format!("// {}\n", name.display()));
        return fs::write(to, title.unwrap_or_default() + &without_comments(&fs::read_to_string(from)?));
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| entry.and_then(|entry| copy(&entry.path(), &to.join(entry.file_name()))))
}

fn without_comments(source: &str) -> String {
    let is_directive = |comment: &str| DIRECTIVES.iter().any(|start| comment.starts_with(start));
    let kept = source.lines().filter_map(|line| match line.split_once("//") {
        Some((code, _)) if code.trim().is_empty() => None,
        Some((code, comment)) if !comment.split("//").any(is_directive) => Some(code.trim_end()),
        _ => Some(line),
    });
    kept.flat_map(|line| [line, "\n"]).collect()
}
