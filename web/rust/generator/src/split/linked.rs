//! Whose addresses each function and each piece of data holds. In the finished code an address is a
//! number like any other, so this is read from the relocations that the linker was told to keep.

use std::{collections::BTreeMap, ops::Range};

use anyhow::{Context, Result, ensure};
use wasmparser::{DataKind, KnownCustom, Linking, Parser, Payload, RelocationType, SymbolInfo, TypeRef};

use super::{Item, bound::constant};

/// Functions go by their index in the linker's module.
#[derive(Default)]
pub struct Addresses {
    /// The bytes of each function's body, within the code section.
    bodies: Vec<Range<usize>>,
    /// By position in the code section, and by address in memory.
    in_code: BTreeMap<usize, Item>,
    in_data: BTreeMap<usize, Item>,
    /// Where the constants end. The linker makes them the first segment.
    constants_end: usize,
}

impl Addresses {
    pub fn read(module: &[u8]) -> Result<Self> {
        let (mut this, mut code_start) = (Self::default(), 0);
        // Each segment's position within the data section, and its address.
        let (mut segments, mut symbols) = (Vec::new(), Vec::new());
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        this.bodies.extend(matches!(import?.ty, TypeRef::Func(_)).then_some(0..0));
                    }
                }
                Payload::CodeSectionStart { range, .. } => code_start = range.start,
                Payload::CodeSectionEntry(body) => {
                    this.bodies.push(body.range().start - code_start..body.range().end - code_start);
                }
                Payload::DataSection(section) => {
                    let start = section.range().start;
                    for segment in section {
                        let segment = segment?;
                        let DataKind::Active { offset_expr, .. } = &segment.kind else { continue };
                        let address = constant(offset_expr)?;
                        if segments.is_empty() {
                            this.constants_end = address + segment.data.len();
                        }
                        segments.push((segment.range.end - segment.data.len() - start, address));
                    }
                }
                Payload::CustomSection(section) => match section.as_known() {
                    KnownCustom::Linking(linking) => {
                        for subsection in linking {
                            let Linking::SymbolTable(table) = subsection? else { continue };
                            for symbol in table {
                                symbols.push(item(symbol?, &segments));
                            }
                        }
                    }
                    KnownCustom::Reloc(relocations) => {
                        for entry in relocations.entries() {
                            let entry = entry?;
                            // Calls are taken from the finished code, and a type is no symbol.
                            if matches!(entry.ty, RelocationType::FunctionIndexLeb | RelocationType::TypeIndexLeb) {
                                continue;
                            }
                            let (at, Some(item)) = (entry.offset as usize, &symbols[entry.index as usize]) else {
                                continue;
                            };
                            if section.name() == "reloc.CODE" {
                                this.in_code.insert(at, item.clone());
                            } else if section.name() == "reloc.DATA" {
                                let segment = segments.iter().rfind(|&&(position, _)| position <= at);
                                let (position, address) = segment.context("a relocation is outside the data")?;
                                this.in_data.insert(address + at - position, item.clone());
                            }
                        }
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        ensure!(!this.in_code.is_empty(), "the module has no relocations; link it with --emit-relocs");
        Ok(this)
    }

    pub fn is_variable(&self, item: &Item) -> bool {
        matches!(item, Item::Data(range) if range.end > self.constants_end)
    }

    pub fn knows(&self, function: u32) -> bool {
        (function as usize) < self.bodies.len()
    }

    pub fn in_function(&self, function: u32) -> impl Iterator<Item = Item> {
        let body = self.bodies.get(function as usize).cloned().unwrap_or_default();
        self.in_code.range(body).map(|(_, item)| item.clone())
    }

    pub fn in_data(&self, addresses: Range<usize>) -> impl Iterator<Item = Item> {
        self.in_data.range(addresses).map(|(_, item)| item.clone())
    }
}

/// `None` for what needs no part: globals, tables, and data that starts as zeros.
fn item(symbol: SymbolInfo<'_>, segments: &[(usize, usize)]) -> Option<Item> {
    match symbol {
        SymbolInfo::Func { index, .. } => Some(Item::Function(index)),
        SymbolInfo::Data { symbol: Some(data), .. } => {
            let start = segments.get(data.index as usize)?.1 + data.offset as usize;
            Some(Item::Data(start..start + data.size as usize))
        }
        _ => None,
    }
}
