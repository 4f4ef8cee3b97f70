//! Cuts the module into parts, so that a page downloads only the code that it can reach.
//!
//! Each export belongs to a part. A function or a piece of data goes to the part whose exports lead to
//! it, by a call or by its address; if those of several do, to the part that they all build on. So a
//! part needs no other: not even a pointer into one exists before that is loaded.
//! All parts share the first one's memory and tables.

mod bound;
mod linked;
mod write;

use std::{collections::HashMap, ops::Range};

use anyhow::Result;

use self::linked::Addresses;
pub use self::{bound::Bound, write::IMPORTS};

/// The parts, each with what the names of its exports contain, and the earlier part that it builds on.
pub const PARTS: [(&str, &str, usize); 4] =
    [("main", "", 0), ("cpu", "openCpu", 0), ("check", "casetable", 1), ("kernels", "kernels", 0)];

/// A function, by its index, or the bytes at these addresses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Item {
    Function(u32),
    Data(Range<usize>),
}

/// The part of each item that is reached at all.
type Owners = HashMap<Item, usize>;

/// The module of each of [`PARTS`]. `linked` is what the linker wrote, and `bound` was made from.
pub fn split(linked: &[u8], bound: &Bound<'_>) -> Result<Vec<Vec<u8>>> {
    let owners = assign(bound, &Addresses::read(linked)?);
    (0..PARTS.len()).map(|part| write::part(bound, &owners, part)).collect()
}

fn part_of_export(name: &str) -> usize {
    PARTS.iter().rposition(|(_, marker, _)| name.contains(marker)).unwrap_or(0)
}

/// The last part that is loaded whenever either of these is.
fn common_base(a: usize, b: usize) -> usize {
    if a == b { a } else { common_base(a.min(b), PARTS[a.max(b)].2) }
}

fn assign(bound: &Bound<'_>, addresses: &Addresses) -> Owners {
    let by_origin: HashMap<u32, u32> = bound.functions.iter().map(|function| function.origin).zip(0..).collect();
    let rebind = |item: Item| match item {
        Item::Function(origin) => by_origin.get(&origin).copied().map(Item::Function),
        data => Some(data),
    };
    // The linker knows nothing of what wasm-bindgen has put in the table.
    let added = bound.table().map(|(_, index)| index).filter(|&index| !addresses.knows(bound[index].origin));
    let mut stack: Vec<Item> = added.chain(0..bound.imports.len() as u32).map(Item::Function).collect();

    let mut owners = Owners::new();
    for part in 0..PARTS.len() {
        let exports = bound.exported_functions().filter(|(name, _)| part_of_export(name) == part);
        stack.extend(exports.map(|(_, index)| Item::Function(index)));
        while let Some(item) = stack.pop() {
            let known = owners.get(&item).copied();
            let owner = common_base(part, known.unwrap_or(part));
            if known == Some(owner) {
                continue;
            }
            match &item {
                &Item::Function(index) => {
                    stack.extend(bound[index].callees.iter().copied().map(Item::Function));
                    stack.extend(addresses.in_function(bound[index].origin).filter_map(rebind));
                }
                Item::Data(range) => stack.extend(addresses.in_data(range).filter_map(rebind)),
            }
            owners.insert(item, owner);
        }
    }
    owners
}
