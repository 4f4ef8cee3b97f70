//! `einsum`, and MLIR's ops on tensors. The tables of calls here are also those of `docs/structured.md`.

mod costs;
mod einsum;
mod fma;
mod linalg;
mod mlir;
mod refusals;

use std::{collections::BTreeMap, path::Path};

use wefter::{
    Result,
    cases::{Tolerance, compare},
    prelude::*,
};

/// The tensors of a fixture, by name.
type Fixture = BTreeMap<String, Tensor>;

/// An op of MLIR's, and the call that serves it.
struct Row {
    name: &'static str,
    /// The call as it is written.
    text: &'static str,
    call: fn(&Device, &Fixture, &str) -> Result<Tensor>,
}

/// Defines `ROWS` from a pattern of the operands' struct, which has a `new`, and lines of `"name" => call;`.
macro_rules! rows {
    ($operands:pat = $type:ident; $($name:literal => $call:expr;)*) => {
        #[allow(unused_variables, reason = "each call takes a few of the operands")]
        pub(super) const ROWS: &[super::Row] = &[$(super::Row {
            name: $name,
            text: stringify!($call),
            call: |device, fixture, name| {
                let $operands = $type::new(device, fixture, name)?;
                $call
            },
        }),*];
    };
}
use rows;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn fixture(device: &Device, name: &str) -> Fixture {
    device.load_safetensors(root().join(format!("tests/fixtures/{name}.safetensors"))).unwrap()
}

impl Row {
    fn check(&self, device: &Device, fixture: &Fixture, tolerance: Tolerance) -> Result<(), String> {
        let expected = &fixture[&format!("{}/result", self.name)];
        let actual = (self.call)(device, fixture, self.name).map_err(|error| error.to_string());
        actual
            .and_then(|actual| pollster::block_on(compare(&actual, expected, tolerance)))
            .map_err(|why| format!("{} on {device}: {why}", self.name))
    }
}

/// A line for each call, with all the names that it serves.
fn table(rows: &[Row]) -> String {
    let mut calls: Vec<(String, Vec<String>)> = Vec::new();
    for Row { name, text, .. } in rows {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|");
        match calls.iter_mut().find(|(known, _)| *known == text) {
            Some((_, names)) => names.push(format!("`{name}`")),
            None => calls.push((text, vec![format!("`{name}`")])),
        }
    }
    let lines: String = calls.iter().map(|(text, names)| format!("| {} | `{text}` |\n", names.join(", "))).collect();
    format!("| Op | Call |\n|---|---|\n{lines}")
}

#[test]
fn the_tables_in_the_manual_are_current() {
    const MARK: &str = "<!-- The rest is generated: run the tests with WEFTER_UPDATE_DOCS=1. -->\n";
    let generated = format!("\n### linalg\n\n{}\n### Other dialects\n\n{}", table(linalg::ROWS), table(mlir::ROWS));
    let path = root().join("docs/structured.md");
    let text = std::fs::read_to_string(&path).unwrap();
    let (written, found) = text.split_once(MARK).expect(MARK);
    if std::env::var_os("WEFTER_UPDATE_DOCS").is_some() {
        std::fs::write(path, [written, MARK, &generated].concat()).unwrap();
    } else {
        assert!(found == generated, "docs/structured.md is stale: run the tests with WEFTER_UPDATE_DOCS=1");
    }
}
