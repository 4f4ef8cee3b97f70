//! Writes one part as a module. The main one imports from JavaScript, and the others from it.

use std::{
    collections::{BTreeSet, HashMap},
    convert::Infallible,
};

use anyhow::Result;
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ElementSection, Elements, EntityType, ExportKind, ExportSection,
    FunctionSection, GlobalSection, ImportSection, MemorySection, Module, TableSection, TypeSection,
    reencode::{Error, Reencode},
};

use super::{Bound, Contents, Item};

/// The module that every import names. wasm-bindgen's is renamed to this too.
pub const IMPORTS: &str = "w";

/// A longer run of bytes that a part leaves alone is cheaper as a gap between segments than as zeros.
const GAP: usize = 1024;

/// The new index of each function.
struct Numbering(HashMap<u32, u32>);

impl Reencode for Numbering {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Result<u32, Error> {
        Ok(self.0[&index])
    }
}

pub fn part(bound: &Bound<'_>, parts: &[Contents], part: usize) -> Result<Vec<u8>> {
    let holds = |part: usize, index: u32| parts[part].contains(&Item::Function(index));
    let owned_by = |part: usize| (0..bound.functions.len() as u32).filter(move |&index| holds(part, index));
    let (supplied, mut own): (Vec<u32>, Vec<u32>) = owned_by(part).partition(|&index| bound[index].body.is_none());
    let borrowed_by = |part: usize| -> BTreeSet<u32> {
        let called = owned_by(part).flat_map(|index| bound[index].callees.iter().copied());
        called.chain(bound.exported_functions(part)).filter(|&index| !holds(part, index)).collect()
    };
    let imported: Vec<u32> = supplied.into_iter().chain(borrowed_by(part)).collect();
    // Functions that start alike tend to go on alike, and compress best side by side.
    own.sort_by_key(|&index| bound[index].body.as_ref().map(|body| body.as_bytes()));
    let mut numbering = Numbering(imported.iter().chain(&own).copied().zip(0..).collect());

    let (mut types, mut imports, mut exports) = (TypeSection::new(), ImportSection::new(), ExportSection::new());
    let (mut tables, mut memories, mut globals) = (TableSection::new(), MemorySection::new(), GlobalSection::new());
    if let Some(section) = &bound.types {
        numbering.parse_type_section(&mut types, section.clone())?;
    }
    for &index in &imported {
        let name = if part == 0 { bound.short_name(bound.imports[index as usize]) } else { function_name(index) };
        imports.import(IMPORTS, &name, EntityType::Function(bound[index].ty));
    }
    let mut share = |kind: ExportKind, index: u32, ty: EntityType| {
        let name = format!("{kind:?}{index}");
        if part == 0 {
            exports.export(&name, kind, index);
        } else {
            imports.import(IMPORTS, &name, ty);
        }
    };
    for (index, &table) in (0..).zip(&bound.tables) {
        let table = numbering.table_type(table)?;
        tables.table(table);
        share(ExportKind::Table, index, table.into());
    }
    for (index, &memory) in (0..).zip(&bound.memories) {
        let memory = numbering.memory_type(memory)?;
        memories.memory(memory);
        share(ExportKind::Memory, index, memory.into());
    }
    for (index, global) in (0..).zip(bound.globals.clone().into_iter().flatten()) {
        let global = global?;
        share(ExportKind::Global, index, numbering.global_type(global.ty)?.into());
        numbering.parse_global(&mut globals, global)?;
    }
    for export in bound.exports_of(part) {
        numbering.parse_export(&mut exports, export)?;
    }
    let lent: BTreeSet<u32> = (1..parts.len()).filter(|_| part == 0).flat_map(borrowed_by).collect();
    for index in lent {
        exports.export(&function_name(index), ExportKind::Func, numbering.0[&index]);
    }

    let (mut functions, mut code, mut elements) = (FunctionSection::new(), CodeSection::new(), ElementSection::new());
    for (ty, body) in own.iter().filter_map(|&index| Some((bound[index].ty, bound[index].body.clone()?))) {
        functions.function(ty);
        numbering.parse_function_body(&mut code, body)?;
    }
    let slots: Vec<_> = bound.table().filter(|&(_, index)| holds(part, index)).collect();
    for run in slots.chunk_by(|a, b| a.0 + 1 == b.0) {
        let functions = run.iter().map(|(_, index)| numbering.0[index]).collect();
        elements.active(None, &ConstExpr::i32_const(run[0].0 as i32), Elements::Functions(functions));
    }

    let mut module = Module::new();
    module.section(&types).section(&imports).section(&functions);
    if part == 0 {
        module.section(&tables).section(&memories).section(&globals);
    }
    module.section(&exports).section(&elements).section(&code).section(&data(bound, &parts[part], part == 0));
    Ok(module.finish())
}

/// What a function is called between the parts.
fn function_name(index: u32) -> String {
    format!("f{index}")
}

fn data(bound: &Bound<'_>, contents: &Contents, is_main: bool) -> DataSection {
    let mut is_held = vec![false; bound.data.len()];
    for item in contents {
        let Item::Data(range) = item else { continue };
        is_held.iter_mut().take(range.end).skip(range.start).for_each(|byte| *byte = true);
    }
    let addresses: Vec<usize> = (0..bound.data.len()).filter(|&address| is_held[address]).collect();
    // Zeros in another part would overwrite what is there.
    let reach = if is_main { GAP } else { 1 };
    let mut section = DataSection::new();
    for run in addresses.chunk_by(|a, b| b - a <= reach) {
        let bytes = (run[0]..run[run.len() - 1] + 1).map(|at| if is_held[at] { bound.data[at] } else { 0 });
        section.active(0, &ConstExpr::i32_const(run[0] as i32), bytes);
    }
    section
}
