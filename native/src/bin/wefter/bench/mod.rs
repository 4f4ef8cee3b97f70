//! `wefter bench`.

// The models are the examples' own.
#[path = "../../../../examples/embed/bert.rs"]
mod bert;
mod decode;
// The benchmark leaves some of this one unused.
#[allow(dead_code)]
#[path = "../../../../examples/chat/model/llama.rs"]
mod llama;
mod model;
mod op;
mod report;
#[path = "../../../../examples/classify/resnet.rs"]
mod resnet;
mod smollm2;
mod timing;

use std::{io::Write, process::ExitCode};

use clap::Args;
use serde_json::Value;
use wefter::{ErrorKind, cases, prelude::*};

use self::{decode::Decode, model::Model, report::Report, timing::Measurement};
use crate::{DeviceArgs, Filter, Outcome};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    device: DeviceArgs,
    /// Uses sizes that suit a software adapter.
    #[arg(long)]
    small: bool,
    /// Prints a JSON array with one object for each case.
    #[arg(long)]
    json: bool,
}

/// Something to time.
trait Case {
    fn name(&self) -> String;

    fn work(&self) -> cases::Work;

    /// What another engine needs to know to run the same case, as a JSON object.
    fn describe(&self) -> Value;

    /// Times the case, once a GPU's result has been found to agree with the CPU's.
    fn measure(&self, device: &Device) -> Result<Measurement, Untimed>;
}

/// Why a case has no time.
enum Untimed {
    /// It is too large for the device.
    Skipped(String),
    /// It gave an error or a wrong result.
    Failed(String),
}

impl From<wefter::Error> for Untimed {
    fn from(error: wefter::Error) -> Self {
        match error.kind() {
            ErrorKind::Limit | ErrorKind::OutOfMemory => Self::Skipped(error.message().into()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

pub fn run(options: &Options) -> Outcome {
    let (ops, models, decode) = (cases::benches(options.small), Model::all(options.small), Decode::new(options.small));
    let mut cases: Vec<&dyn Case> = ops.iter().map(|op| op as &dyn Case).collect();
    cases.extend(models.iter().map(|model| model as &dyn Case).chain([&decode as &dyn Case]));
    options.filter.apply(&mut cases, |case| case.name())?;
    let open = || Device::open(options.device.options());
    match open()?.adapter() {
        Some(adapter) => eprintln!("Timing {adapter}, with each result verified against the CPU."),
        None => eprintln!("Timing the CPU; `--device gpu` takes a software adapter too."),
    }

    // Beside JSON, the table shows progress.
    let mut table: Box<dyn Write> =
        if options.json { Box::new(std::io::stderr()) } else { Box::new(std::io::stdout()) };
    writeln!(table, "{}", Report::heading())?;
    let mut reports = Vec::new();
    for case in cases {
        // On a device of its own, a case's first call finds nothing compiled.
        let device = open()?;
        let report = Report::new(case, &device, case.measure(&device));
        writeln!(table, "{report}")?;
        reports.push(report);
    }
    if options.json {
        writeln!(std::io::stdout(), "{:#}", reports.iter().map(Report::to_json).collect::<Value>())?;
    }
    Ok(if reports.iter().any(Report::has_failed) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
