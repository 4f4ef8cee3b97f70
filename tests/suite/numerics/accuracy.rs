//! Measures each function's worst error, and holds it to its bound and to docs/numerics.md.
//!
//! With `WEFTER_SWEEP` set to a larger fixture, this measures more and rewrites the document's table.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use wefter::{Result, prelude::*};
use wefter_tests::samples::Format;

use super::functions::{FUNCTIONS, Function, Unit};
use crate::support::{CORE, assert_all_pass};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/numerics.safetensors");
const DOCUMENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/numerics.md");
const HEADER: &str = "| Op | float32 GPU | float32 CPU | float32 bound | float64 GPU | float64 CPU | float64 bound |\n\
                      |---|--:|--:|--:|--:|--:|--:|\n";

/// How many operands are held to the host's float64 for each one that is held to mpmath.
const DENSITY: usize = 64;
/// In ulp, what the host's own float64 references may be off by.
const HOST_ERROR: f64 = 3.0;

/// An exact result: `nearest + rest` ulp of float64.
#[derive(Clone, Copy)]
struct Exact {
    nearest: f64,
    rest: f64,
}

impl From<f64> for Exact {
    fn from(nearest: f64) -> Self {
        Self { nearest, rest: 0.0 }
    }
}

#[derive(Clone, Copy, Default)]
struct Worst {
    error: f64,
    operands: [f64; 2],
    actual: f64,
    expected: f64,
}

impl fmt::Display for Worst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { error, operands, actual, expected } = self;
        write!(f, "{operands:?} gave {actual:?} for {expected:?}, {error:.3} ulp off")
    }
}

/// One function in one format on one device.
#[derive(Clone, Copy)]
struct Subject<'a> {
    function: &'a Function,
    format: Format,
    device: &'a Device,
    /// Whether subnormal operands and results may count as zero.
    flushes: bool,
}

impl Subject<'_> {
    fn run(self, operands: &[[f64; 2]]) -> Result<Vec<f64>> {
        let upload = |side: usize| {
            let values = operands.iter().map(|pair| pair[side]);
            if self.format == Format::F32 {
                self.device.tensor(values.map(|value| value as f32).collect::<Vec<_>>())
            } else {
                self.device.tensor(values.collect::<Vec<_>>())
            }
        };
        let results = (self.function.op)(&upload(0)?, &upload(1)?)?.to_scalars()?;
        Ok(results.into_iter().map(|result| result.to_f64()).collect())
    }

    /// Infinite if a NaN, an infinity or the sign of a zero is wrong.
    fn error(self, x: f64, actual: f64, Exact { nearest, rest }: Exact) -> f64 {
        let Self { format, function, .. } = self;
        let rounded = format.round(nearest);
        let is_tiny = |value: f64, scale: f64| value.abs() <= format.least_normal * scale;
        if !rounded.is_finite() || !actual.is_finite() || (nearest == 0.0 && actual == 0.0) {
            let agrees = actual.to_bits() == rounded.to_bits() || (actual.is_nan() && rounded.is_nan());
            return if agrees { 0.0 } else { f64::INFINITY };
        }
        let has_underflowed = function.unit == Unit::ResultUntilUnderflow && x < format.least_normal.ln();
        if (has_underflowed && is_tiny(actual, -x.max(-1e3)))
            || (self.flushes && actual == 0.0 && is_tiny(nearest, 1.0))
        {
            return 0.0;
        }
        let unit = format.ulp(if function.unit == Unit::Operand { x } else { nearest });
        ((actual - nearest) / unit - rest * (Format::F64.ulp(nearest) / unit)).abs()
    }

    fn worst(self, operands: &[[f64; 2]], exact: impl Fn(usize) -> Exact) -> Worst {
        let results = self.run(operands).unwrap();
        let samples = operands.iter().zip(results).enumerate().map(|(index, (&operands, actual))| {
            let exact = exact(index);
            let mut error = self.error(operands[0], actual, exact);
            let flushed = operands.map(|x| if x.abs() < self.format.least_normal { 0f64.copysign(x) } else { x });
            if self.flushes && flushed != operands {
                let reference = (self.function.reference)(flushed[0], flushed[1]);
                error = error.min(self.error(flushed[0], actual, reference.into()));
            }
            Worst { error, operands, actual, expected: exact.nearest }
        });
        samples.max_by(|a, b| a.error.total_cmp(&b.error)).unwrap_or_default()
    }

    fn against_host(self, operands: &[[f64; 2]]) -> Worst {
        self.worst(operands, |index| (self.function.reference)(operands[index][0], operands[index][1]).into())
    }

    fn against_mpmath(self, fixture: &BTreeMap<String, Tensor>) -> Worst {
        let name = self.function.name;
        let tensor =
            |name: &str| fixture.get(name).unwrap_or_else(|| panic!("no {name}; run tests/oracle/numerics.py"));
        let [operands, nearest] = ["operands", name].map(|name| tensor(name).to_vec::<f64>().unwrap());
        let rest = tensor(&format!("{name}/rest")).to_vec::<i8>().unwrap();
        self.worst(operands.as_chunks().0, |at| Exact { nearest: nearest[at], rest: f64::from(rest[at]) / 256.0 })
    }

    fn within(self, worst: Worst, bound: f64) -> Result<(), String> {
        let Self { function, format, device, .. } = self;
        // The host's float64 is not exact either, which shows where float32 rounds a tie.
        let holds = worst.error <= bound + 1e-6;
        holds
            .then_some(())
            .ok_or_else(|| format!("{} {} on {device}: {worst}, over {bound}", format.dtype, function.name))
    }
}

/// A function's figures, in the order of the table's columns.
type Row = [f64; 6];

fn table(rows: &[Row]) -> String {
    let lines = FUNCTIONS.iter().zip(rows).map(|(function, row)| {
        let note = match function.unit {
            Unit::Result => "",
            Unit::ResultUntilUnderflow => " ¹",
            Unit::Operand => " ²",
        };
        let cells = row.chunks(3).map(|cells| format!("{:.2} | {:.2} | {}", cells[0], cells[1], cells[2]));
        format!("| `{}`{note} | {} |\n", function.name, cells.collect::<Vec<_>>().join(" | "))
    });
    HEADER.to_owned() + &lines.collect::<String>()
}

/// The table in `document`.
fn stated_table(document: &str) -> &str {
    let rest = &document[document.find(HEADER).expect("the document has its table")..];
    &rest[..=rest.find("\n\n").expect("text follows the table")]
}

/// The sweep's operands begin with the suite's, so no figure measured here may exceed the stated
/// one, but for the first: float32 depends on the adapter.
fn check_table(stated: &str, measured: &[Row]) {
    const REMEDY: &str = "docs/numerics.md is stale; run the sweep that it describes";
    let mut rows = measured.to_vec();
    for (row, line) in rows.iter_mut().zip(stated.lines().skip(2)) {
        let figures: Vec<f64> = line.split('|').filter_map(|cell| cell.trim().parse().ok()).collect();
        row[0] = figures[0];
        [1, 3, 4].into_iter().for_each(|column| row[column] = row[column].max(figures[column]));
    }
    let expected = table(&rows);
    stated.lines().zip(expected.lines()).for_each(|(stated, expected)| assert_eq!(stated, expected, "{REMEDY}"));
    assert_eq!(stated.lines().count(), expected.lines().count(), "{REMEDY}");
}

#[test]
fn every_function_keeps_its_bound_and_its_stated_error() {
    let sweep = std::env::var_os("WEFTER_SWEEP").map(PathBuf::from);
    let cpu = Device::cpu();
    let fixture = cpu.load_safetensors(sweep.clone().unwrap_or(FIXTURE.into())).unwrap();
    let count = fixture["operands"].shape()[0] * DENSITY;
    let [singles, doubles] = [Format::F32, Format::F64]
        .map(|format| format.special_pairs().chain(format.random_pairs().take(count)).collect::<Vec<_>>());

    let mut outcomes = Vec::new();
    let mut measure = |function: &Function| {
        let [single_bound, double_bound] = function.bounds;
        let [on_gpu, on_cpu] = [(&*CORE, true), (&cpu, false)].map(|(device, is_gpu)| {
            let single = Subject { function, format: Format::F32, device, flushes: is_gpu };
            let double = Subject { format: Format::F64, flushes: false, ..single };
            let worst = [single.against_host(&singles), double.against_mpmath(&fixture)];
            outcomes.push(single.within(worst[0], single_bound));
            outcomes.push(double.within(worst[1], double_bound));
            outcomes.push(double.within(double.against_host(&doubles), double_bound + HOST_ERROR));
            worst.map(|worst| worst.error)
        });
        [on_gpu[0], on_cpu[0], single_bound, on_gpu[1], on_cpu[1], double_bound]
    };
    let rows: Vec<Row> = FUNCTIONS.iter().map(&mut measure).collect();
    println!("on {}\n{}", *CORE, table(&rows));
    assert_all_pass(outcomes);

    let document = std::fs::read_to_string(DOCUMENT).unwrap();
    match sweep {
        Some(_) => std::fs::write(DOCUMENT, document.replace(stated_table(&document), &table(&rows))).unwrap(),
        None => check_table(stated_table(&document), &rows),
    }
}

#[test]
fn the_measure_notices_faults() {
    let device = Device::cpu();
    let function = FUNCTIONS.iter().find(|function| function.unit == Unit::Result).unwrap();
    let subject = Subject { function, format: Format::F32, device: &device, flushes: false };
    let error = |actual: f64, exact: f64| subject.error(1.0, actual, exact.into());
    assert_eq!(error(1.5 + 3.0 * Format::F32.epsilon, 1.5), 3.0);
    for (actual, exact) in [(f64::NAN, 1.0), (1.0, f64::NAN), (-0.0, 0.0), (Format::F32.max, 1e39), (0.0, 1e-40)] {
        assert!(error(actual, exact) > 1e4, "{actual} passes for {exact}");
    }
    let double = Subject { format: Format::F64, ..subject };
    assert_eq!(double.error(1.0, 1.0 + f64::EPSILON, Exact { nearest: 1.0, rest: 0.25 }), 0.75);
}
