//! Turns the linker's module into what the package ships: JavaScript glue, and compressed parts.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{Context, Result, ensure};

use crate::{
    pack::pack,
    split::{self, Bound, IMPORTS, PARTS},
};

/// Writes `NAME.js` with its types, and `PART.wasm` and `PART.wasm.lzma` for each part.
pub fn write(module: &Path, out: &Path) -> Result<()> {
    let name = module.file_stem().context("the module has no name")?.display();
    let mut output = wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .generate_output()?;
    // Ids are given out in the order of reading, and so are the linker's indices.
    output.wasm_mut().funcs.iter_mut().for_each(|function| function.name = Some(function.id().index().to_string()));
    output.emit(out)?;

    let bound = fs::read(out.join(format!("{name}_bg.wasm")))?;
    let bound = Bound::read(&bound)?;
    let script = out.join(format!("{name}.js"));
    fs::write(&script, glue(&fs::read_to_string(&script)?, &format!("./{name}_bg.js"), &bound)?)?;
    for ((part, ..), module) in PARTS.iter().zip(split::split(&fs::read(module)?, &bound)?) {
        fs::write(out.join(format!("{part}.wasm.lzma")), pack(&module)?)?;
        fs::write(out.join(format!("{part}.wasm")), module)?;
    }
    Ok(())
}

/// Gives the imports their short names, and lets later parts add to the table of exports.
fn glue(original: &str, import_module: &str, bound: &Bound<'_>) -> Result<String> {
    let renamed = BTreeSet::from_iter(&bound.imports)
        .into_iter()
        .map(|name| (format!(" {name}:"), format!(" {}:", bound.short_name(name))));
    let others = [
        (format!("\"{import_module}\":"), format!("{IMPORTS}:")),
        ("wasm = instance.exports;".into(), "wasm = { ...instance.exports };".into()),
    ];
    renamed.chain(others).try_fold(original.to_owned(), |glue, (old, new)| {
        ensure!(glue.matches(&old).count() == 1, "wasm-bindgen's glue does not have `{old}` exactly once");
        Ok(glue.replace(&old, &new))
    })
}
