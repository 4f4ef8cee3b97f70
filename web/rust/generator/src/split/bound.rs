//! The module as wasm-bindgen leaves it.

use anyhow::{Result, bail};
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, Export, ExternalKind, FunctionBody, GlobalSectionReader,
    KnownCustom, MemoryType, Name, Operator, Parser, Payload, TableType, TypeRef, TypeSectionReader,
};

#[derive(Default)]
pub struct Bound<'a> {
    /// The names of the first functions, which JavaScript supplies.
    pub imports: Vec<&'a str>,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) types: Option<TypeSectionReader<'a>>,
    pub(super) globals: Option<GlobalSectionReader<'a>>,
    /// The first holds the functions whose address is taken.
    pub(super) tables: Vec<TableType>,
    pub(super) memories: Vec<MemoryType>,
    exports: Vec<Export<'a>>,
    /// Each slot of the first table, with its function.
    slots: Vec<(usize, u32)>,
    /// The contents of memory, from address 0.
    pub(super) data: Vec<u8>,
}

#[derive(Default)]
pub struct Function<'a> {
    pub(super) ty: u32,
    /// Its index in the linker's module, which is what it has been named.
    pub(super) origin: u32,
    pub(super) body: Option<FunctionBody<'a>>,
    /// One for each call.
    pub(super) callees: Vec<u32>,
}

impl<'a> std::ops::Index<u32> for Bound<'a> {
    type Output = Function<'a>;

    fn index(&self, index: u32) -> &Function<'a> {
        &self.functions[index as usize]
    }
}

impl<'a> Bound<'a> {
    /// Fails on whatever the parts would not carry over.
    pub fn read(module: &'a [u8]) -> Result<Self> {
        let (mut this, mut bodies) = (Self::default(), 0);
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::TypeSection(types) => this.types = Some(types),
                Payload::GlobalSection(globals) => this.globals = Some(globals),
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        let import = import?;
                        let TypeRef::Func(ty) = import.ty else { bail!("the import {} is no function", import.name) };
                        this.imports.push(import.name);
                        this.functions.push(Function { ty, ..Function::default() });
                    }
                }
                Payload::FunctionSection(types) => {
                    for ty in types {
                        this.functions.push(Function { ty: ty?, ..Function::default() });
                    }
                }
                Payload::TableSection(tables) => {
                    this.tables = tables.into_iter().map(|table| Ok(table?.ty)).collect::<Result<_>>()?;
                }
                Payload::MemorySection(memories) => this.memories = memories.into_iter().collect::<Result<_, _>>()?,
                Payload::ExportSection(exports) => this.exports = exports.into_iter().collect::<Result<_, _>>()?,
                Payload::ElementSection(segments) => {
                    for segment in segments {
                        let segment = segment?;
                        let (
                            ElementKind::Active { table_index: None | Some(0), offset_expr },
                            ElementItems::Functions(functions),
                        ) = (segment.kind, segment.items)
                        else {
                            bail!("an element segment is not for the table of functions");
                        };
                        for (slot, function) in (constant(&offset_expr)?..).zip(functions) {
                            this.slots.push((slot, function?));
                        }
                    }
                }
                Payload::CodeSectionEntry(body) => {
                    let function = &mut this.functions[this.imports.len() + bodies];
                    (function.callees, function.body) = (callees(&body)?, Some(body));
                    bodies += 1;
                }
                Payload::DataSection(segments) => {
                    for segment in segments {
                        let segment = segment?;
                        let DataKind::Active { offset_expr, .. } = &segment.kind else { bail!("data is passive") };
                        let start = constant(offset_expr)?;
                        this.data.resize(this.data.len().max(start + segment.data.len()), 0);
                        this.data[start..][..segment.data.len()].copy_from_slice(segment.data);
                    }
                }
                Payload::CustomSection(section) => {
                    let KnownCustom::Name(subsections) = section.as_known() else { continue };
                    for subsection in subsections {
                        let Name::Function(names) = subsection? else { continue };
                        for naming in names {
                            let naming = naming?;
                            this.functions[naming.index as usize].origin = naming.name.parse()?;
                        }
                    }
                }
                Payload::Version { .. }
                | Payload::CodeSectionStart { .. }
                | Payload::DataCountSection { .. }
                | Payload::End(_) => {}
                other => bail!("the module has a section that cannot be split: {other:?}"),
            }
        }
        Ok(this)
    }

    /// What an import is renamed to. Its own name ends in a hash, which does not compress.
    pub fn short_name(&self, import: &str) -> String {
        format!("j{}", self.imports.iter().take_while(|&&name| name != import).count())
    }

    pub(super) fn table(&self) -> impl Iterator<Item = (usize, u32)> {
        self.slots.iter().copied()
    }

    pub(super) fn exports_of(&self, part: usize) -> impl Iterator<Item = Export<'a>> {
        self.exports.iter().copied().filter(move |export| super::part_of_export(export.name) == part)
    }

    pub(super) fn exported_functions(&self, part: usize) -> impl Iterator<Item = u32> {
        self.exports_of(part).filter(|export| export.kind == ExternalKind::Func).map(|export| export.index)
    }
}

fn callees(body: &FunctionBody<'_>) -> Result<Vec<u32>> {
    let mut callees = Vec::new();
    for operator in body.get_operators_reader()? {
        match operator? {
            Operator::Call { function_index } | Operator::ReturnCall { function_index } => callees.push(function_index),
            Operator::RefFunc { .. } => bail!("a function makes a reference to another"),
            _ => {}
        }
    }
    Ok(callees)
}

/// Where a segment starts.
pub(super) fn constant(expression: &ConstExpr<'_>) -> Result<usize> {
    match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => Ok(value.try_into()?),
        other => bail!("a segment starts at {other:?}"),
    }
}
