//! Keeps the ops, the case table, `catalog.tsv` and the generated documents in step.

use std::{collections::BTreeMap, path::Path};

use wefter::{
    ErrorKind,
    cases::{Data, OpCase, op_cases},
    prelude::*,
};

use crate::support::assert_all_pass;

/// The ops that take host data, which every case uses.
const UPLOADS: [&str; 2] = ["from_slice", "from_bytes"];

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect())
}

fn case(name: &str) -> Result<OpCase, String> {
    op_cases().into_iter().find(|case| case.name == name).ok_or_else(|| format!("the op table has no row {name}"))
}

/// By source file: each public op, with the first paragraph of its documentation.
fn ops() -> BTreeMap<String, Vec<(String, String)>> {
    let mut files = BTreeMap::new();
    for entry in root().join("engine/src/ops").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let (mut ops, mut docs, mut is_op) = (Vec::new(), String::new(), false);
        for line in std::fs::read_to_string(&path).unwrap().lines() {
            if line.starts_with("impl") {
                is_op = matches!(line, "impl Tensor {" | "impl Device {");
            }
            match (line.strip_prefix("    ///"), line.strip_prefix("    pub fn ").filter(|_| is_op)) {
                (Some(text), _) => docs += if text.is_empty() { "\n" } else { text },
                (_, Some(signature)) => {
                    let name = signature.split(['(', '<']).next().unwrap();
                    ops.push((name.to_owned(), std::mem::take(&mut docs).lines().next().unwrap().trim().to_owned()));
                }
                _ => docs.clear(),
            }
        }
        ops.retain(|(name, _)| !UPLOADS.contains(&name.as_str()));
        if !ops.is_empty() {
            files.insert(path.file_stem().unwrap().to_string_lossy().into_owned(), ops);
        }
    }
    files
}

#[test]
fn every_op_has_a_row_that_lists_exactly_its_dtypes() {
    let device = Device::cpu();
    assert_all_pass(ops().into_values().flatten().map(|(name, _)| {
        let case = case(&name)?;
        // These two take no dtype.
        let others = DType::ALL
            .iter()
            .filter(|dtype| !case.dtypes().contains(dtype) && !["tensor", "iota"].contains(&case.name));
        for &dtype in others {
            match case.run(&case.inputs(&mut Data::new(&device, &name), dtype, false).unwrap()) {
                Err(error) if error.kind() == ErrorKind::DType => {}
                outcome => return Err(format!("{name} of {dtype} is not refused for its dtype: {outcome:?}")),
            }
        }
        Ok(())
    }));
}

/// Looks for a row of the op table, or for a test of this suite by its path.
fn check_exists(name: &str) -> Result<(), String> {
    let Some((module, test)) = name.rsplit_once("::") else { return case(name).map(drop) };
    let path = root().join("tests/suite").join(module.replace("::", "/"));
    let source = [path.with_extension("rs"), path.join("mod.rs")]
        .into_iter()
        .find_map(|path| std::fs::read_to_string(path).ok());
    let exists = source.is_some_and(|source| source.contains(&format!("#[test]\nfn {test}(")));
    exists.then_some(()).ok_or_else(|| format!("the suite has no test {name}"))
}

#[test]
fn every_catalog_row_names_cases_that_exist() {
    assert_all_pass(rows(include_str!("../catalog.tsv")).flat_map(|row| row[3].split(", ").map(check_exists)));
}

#[test]
fn the_table_has_every_pair_of_core_op_and_dtype() {
    let parse = |name: &str| match (name, name.split_at(1)) {
        ("f8e4m3", _) => Ok(DType::Float8E4M3Fn),
        ("f8e5m2", _) => Ok(DType::Float8E5M2),
        ("bf16", _) => Ok(DType::BF16),
        (_, ("f", bits)) => format!("float{bits}").parse(),
        (_, ("i", bits)) => format!("int{bits}").parse(),
        (_, ("u", bits)) => format!("uint{bits}").parse(),
        _ => name.parse(),
    };
    let mut pairs = 0;
    for row in rows(include_str!("../fixtures/core-dtypes.tsv")) {
        let served = rows(include_str!("../catalog.tsv")).find(|served| served[..2] == ["core", row[0]]).expect(row[0]);
        for dtype in row[1].split(',') {
            assert!(case(served[3]).unwrap().dtypes().contains(&parse(dtype).unwrap()), "{} of {dtype}", row[0]);
            pairs += 1;
        }
    }
    assert_eq!(pairs, 1070);
}

/// A set of dtypes in a few words.
fn summary(dtypes: &[DType]) -> String {
    type Family = (&'static str, fn(DType) -> bool);
    let families: [Family; 6] = [
        ("bool", |dtype| dtype == DType::Bool),
        ("integers", DType::is_integer),
        ("floats", DType::is_float),
        ("complex", DType::is_complex),
        ("raw", |dtype| matches!(dtype, DType::Raw(_))),
        ("text", |dtype| dtype.bits() == 0),
    ];
    let (mut whole, mut exceptions) = (Vec::new(), Vec::new());
    for (family, includes) in families {
        let members = DType::ALL.iter().chain(&[DType::Raw(3)]).filter(|&&dtype| includes(dtype));
        let (taken, refused): (Vec<DType>, Vec<DType>) = members.partition(|dtype| dtypes.contains(dtype));
        if taken.len() > refused.len() {
            whole.push(family.to_owned());
            exceptions.extend(refused.iter().map(|dtype| format!("; not {dtype}")));
        } else {
            whole.extend(taken.iter().map(DType::to_string));
        }
    }
    (if whole.len() == families.len() { "all".to_owned() } else { whole.join(", ") }) + &exceptions.concat()
}

fn ops_table() -> String {
    let section = |(file, ops): (String, Vec<(String, String)>)| {
        let row = |(name, docs): &(String, String)| {
            format!("| `{name}` | {} | {} |\n", summary(&case(name).unwrap().dtypes()), docs.replace('|', "\\|"))
        };
        format!(
            "\n## {}{}\n\n| Op | Dtypes | Gives |\n|---|---|---|\n{}",
            file[..1].to_uppercase(),
            &file[1..],
            ops.iter().map(row).collect::<String>()
        )
    };
    ops().into_iter().map(section).collect()
}

fn dtypes_table() -> String {
    let row = |&dtype: &DType| {
        let short = |value: f64| if (1e-3..1e5).contains(&value) { value.to_string() } else { format!("{value:.2e}") };
        let values = match (dtype.float_info().filter(|_| dtype.is_float()), dtype.integer_range()) {
            (Some(info), _) => {
                let specials = [("; infinity", info.has_infinity), ("; NaN", info.has_nan)]
                    .map(|(text, has)| if has { text } else { "" });
                format!(
                    "{} to {}; epsilon {}{}",
                    short(info.min_positive),
                    short(info.max),
                    short(info.epsilon),
                    specials.concat()
                )
            }
            (_, Some([least, greatest])) => format!("{least} to {greatest}"),
            _ if dtype.is_complex() => format!("two of {}", dtype.part()),
            _ => String::new(),
        };
        let (bits, computed) =
            if dtype.is_numeric() { (dtype.bits().to_string(), dtype.compute().name()) } else { ("any".into(), "") };
        format!("| `{dtype}` | `{dtype:?}` | {bits} | {computed} | {values} |\n")
    };
    let rows: String = DType::ALL.iter().map(row).collect();
    format!(
        "\n| Name | In Rust | Bits | Computed in | Values |\n|---|---|---|---|---|\n{rows}| `r8`, `r16`, … | `Raw(bytes)` | as named | | |\n"
    )
}

#[test]
fn the_generated_documents_are_current() {
    const MARK: &str = "<!-- The rest is generated: run the tests with WEFTER_UPDATE_DOCS=1. -->\n";
    for (name, generated) in [("docs/ops.md", ops_table()), ("docs/dtypes.md", dtypes_table())] {
        let text = std::fs::read_to_string(root().join(name)).unwrap();
        let (written, found) = text.split_once(MARK).expect(MARK);
        if std::env::var_os("WEFTER_UPDATE_DOCS").is_some() {
            std::fs::write(root().join(name), [written, MARK, &generated].concat()).unwrap();
        } else {
            assert!(found == generated, "{name} is stale: run the tests with WEFTER_UPDATE_DOCS=1");
        }
    }
}
