//! Cuts the module into parts, so that a page downloads only the code that it can reach.
//!
//! Each export belongs to a part. The main part gets every function and piece of data that its exports
//! lead to, by a call or by an address. Each other part gets the rest of what its own exports lead to.
//! So a part needs only the main one: not even a pointer into it exists before it is loaded. All share
//! the main part's memory and tables.

mod bound;
mod linked;
mod write;

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use anyhow::Result;

use self::linked::Addresses;
pub use self::{bound::Bound, write::IMPORTS};

/// Each part, with what the names of its exports start with. The main one has all other exports.
pub const PARTS: [(&str, &[&str]); 5] = [
    ("main", &[]),
    ("cpu", &["openCpu"]),
    ("full", &["callExtra"]),
    ("kernels", &["kernels"]),
    ("check", &["casetable", "__wbg_casetable"]),
];

/// A function, by its index, or the bytes at these addresses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Item {
    Function(u32),
    Data(Range<usize>),
}

/// What one part holds.
type Contents = HashSet<Item>;

/// The module of each of [`PARTS`]. `linked` is what the linker wrote, and `bound` was made from.
pub fn split(linked: &[u8], bound: &Bound<'_>) -> Result<Vec<Vec<u8>>> {
    let addresses = Addresses::read(linked)?;
    let mut parts: Vec<Contents> = (0..PARTS.len()).map(|part| reach(bound, &addresses, part)).collect();
    // Two parts may each bring a function or a constant, but a variable must be set only once.
    let variables: Vec<Item> = parts.iter().flatten().filter(|item| addresses.is_variable(item)).cloned().collect();
    parts[0].extend(variables);
    let (main, others) = parts.split_at_mut(1);
    others.iter_mut().for_each(|other| other.retain(|item| !main[0].contains(item)));
    (0..PARTS.len()).map(|part| write::part(bound, &parts, part)).collect()
}

fn part_of_export(name: &str) -> usize {
    PARTS.iter().position(|(_, starts)| starts.iter().any(|start| name.starts_with(start))).unwrap_or(0)
}

/// All that the exports of `part` lead to.
fn reach(bound: &Bound<'_>, addresses: &Addresses, part: usize) -> Contents {
    let by_origin: HashMap<u32, u32> = bound.functions.iter().map(|function| function.origin).zip(0..).collect();
    let rebind = |item: Item| match item {
        Item::Function(origin) => by_origin.get(&origin).copied().map(Item::Function),
        data => Some(data),
    };
    // The linker knows nothing of what wasm-bindgen has put in the table.
    let added = bound.table().map(|(_, index)| index).filter(|&index| !addresses.knows(bound[index].origin));
    let roots = bound.exported_functions(part).chain(added).chain(0..bound.imports.len() as u32);

    let (mut stack, mut reached) = (Vec::from_iter(roots.map(Item::Function)), Contents::new());
    while let Some(item) = stack.pop() {
        if !reached.insert(item.clone()) {
            continue;
        }
        match item {
            Item::Function(index) => {
                stack.extend(bound[index].callees.iter().copied().map(Item::Function));
                stack.extend(addresses.in_function(bound[index].origin).filter_map(rebind));
            }
            Item::Data(range) => stack.extend(addresses.in_data(range).filter_map(rebind)),
        }
    }
    reached
}
