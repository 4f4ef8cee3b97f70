//! Joins template, generated code and library, keeping only what `main` reaches. A small shader
//! compiles quickly, and is one that a person can read.

use std::{collections::BTreeMap, sync::LazyLock};

macro_rules! library {
    ($($name:literal),*) => { concat!($(include_str!(concat!(env!("WGSL"), "/library/", $name, ".wgsl")), "\n"),*) };
}

static SOURCE: LazyLock<String> = LazyLock::new(|| {
    let plain = [
        library!("quads", "product", "attention", "attention_pairs", "codecs", "minifloat", "bits", "status", "random"),
        library!("bool", "f32", "f32_exp", "f32_trig"),
        library!("wide", "real", "f64", "f64_tables", "f64_exp", "f64_trig", "fma"),
    ];
    let integers = ["i32", "u32"].map(|ty| instance(library!("integer"), "int", ty));
    let longs = ["i64", "u64"].map(|ty| instance(library!("long"), "long", ty));
    [plain.concat(), integers.concat(), longs.concat()].concat()
});

static LIBRARY: LazyLock<Vec<Item<'static>>> = LazyLock::new(|| items(&SOURCE));
static HARDWARE_F64: LazyLock<Vec<Item<'static>>> = LazyLock::new(|| items(library!("f64_hardware")));

/// A file that is written once for several types, with `ty` for the word `generic` wherever that
/// stands alone or as a prefix.
fn instance(source: &str, generic: &str, ty: &str) -> String {
    let mut text = String::new();
    for piece in source.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
        match piece.strip_prefix(generic).filter(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric())) {
            Some(rest) => text.extend([ty, rest]),
            None => text += piece,
        }
    }
    text
}

/// A declaration at the top level, with the comment and attributes just above it.
struct Item<'a> {
    name: &'a str,
    text: &'a str,
}

pub(crate) fn link(template: &str, generated: &str, hardware_f64: bool) -> String {
    // A template opens with its description and its `enable` directives.
    let (opening, template) = template.split_once("\n\n").unwrap_or(("", template));
    let own: Vec<Item<'_>> = items(template).into_iter().chain(items(generated)).collect();
    let replacements = if hardware_f64 { HARDWARE_F64.as_slice() } else { &[] };
    let all: Vec<&Item<'_>> = own.iter().chain(LIBRARY.iter()).chain(replacements).collect();
    let used = reached(&all, &mut ["main"].into_iter());

    let mut text = format!("{opening}\n");
    if used.last().is_some_and(|&index| index >= all.len() - replacements.len()) {
        text += "enable wgpu_f64;\n";
    }
    let mut after_block = true;
    for item in used.into_iter().map(|index| all[index].text) {
        let is_block = item.trim_end().contains('\n');
        text += if is_block || after_block { "\n" } else { "" };
        text += item;
        after_block = is_block;
    }
    text
}

/// What `text` needs of `generated` and the library. It calls those by their names with `prefix`
/// before them, and so does the result.
pub(crate) fn prefixed(generated: &str, text: &str, prefix: &str) -> String {
    let own = items(generated);
    let all: Vec<&Item<'_>> = own.iter().chain(LIBRARY.iter()).collect();
    let used = reached(&all, &mut identifiers(text).filter_map(|word| word.strip_prefix(prefix)));
    let is_apart = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let mut linked = String::new();
    for piece in used.iter().flat_map(|&index| all[index].text.split_inclusive(is_apart)) {
        let is_declared = used.iter().any(|&index| all[index].name == piece.trim_end_matches(is_apart));
        linked.extend([if is_declared { prefix } else { "" }, piece]);
    }
    linked
}

/// The positions of the items that `roots` name, and of all that those use.
fn reached<'a>(all: &[&Item<'a>], roots: &mut dyn Iterator<Item = &'a str>) -> Vec<usize> {
    // Of two declarations with one name, the later stays.
    let mut unused = BTreeMap::new();
    unused.extend(all.iter().enumerate().map(|(index, item)| (item.name, index)));

    let mut used: Vec<usize> = roots.filter_map(|root| unused.remove(root)).collect();
    let mut scanned = 0;
    while let Some(&index) = used.get(scanned) {
        used.extend(identifiers(all[index].text).filter_map(|identifier| unused.remove(identifier)));
        scanned += 1;
    }
    used.sort_unstable();
    used
}

/// The words of `text` outside its comments, but for members such as the `m` of `p.m`.
fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().filter_map(|line| line.split("//").next());
    let paths = code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.'));
    paths.filter_map(|path| path.split('.').next()).filter(|word| !word.is_empty())
}

/// Cuts formatted WGSL into its declarations: each ends with the first unindented line whose code
/// ends in `;` or `}`.
fn items(source: &str) -> Vec<Item<'_>> {
    let (mut items, mut start, mut end, mut name) = (Vec::new(), 0, 0, None);
    for line in source.split_inclusive('\n') {
        end += line.len();
        name = name.or_else(|| declared(line));
        let code = line.split("//").next().unwrap_or(line).trim_end();
        match name {
            None if line.trim().is_empty() => start = end,
            Some(found) if !line.starts_with(' ') && code.ends_with([';', '}']) => {
                items.push(Item { name: found, text: &source[start..end] });
                (start, name) = (end, None);
            }
            _ => {}
        }
    }
    items
}

/// The name that `line` declares.
fn declared(line: &str) -> Option<&str> {
    let keywords = ["fn ", "const ", "alias ", "struct "];
    let variable = || Some(line.split_once("var<")?.1.split_once("> ")?.1).filter(|_| !line.starts_with("//"));
    identifiers(keywords.iter().find_map(|keyword| line.strip_prefix(keyword)).or_else(variable)?).next()
}
