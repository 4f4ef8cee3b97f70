//! `wefter check`.

use std::{io::Write, process::ExitCode};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use wefter::{cases, prelude::*};

use crate::{DeviceArgs, Filter, Outcome};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    device: DeviceArgs,
    /// Runs every op on every dtype, not a sample.
    #[arg(long)]
    full: bool,
}

pub fn run(options: &Options) -> Outcome {
    let mut cases = if options.full { cases::full() } else { cases::quick() };
    options.filter.apply(&mut cases, |case| case.name().to_owned())?;
    let device = Device::open(DeviceOptions { poison: true, ..options.device.options() })?;
    match device.adapter() {
        Some(adapter) => eprintln!("Checking {adapter} against the CPU."),
        None => eprintln!(
            "No GPU is in use, so this only runs the cases on the CPU; `--device gpu` takes a software adapter too."
        ),
    }

    let mut out = std::io::stdout();
    let progress = ProgressBar::new(cases.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?);
    let mut failed = 0;
    for (done, case) in (1..).zip(&cases) {
        progress.set_message(case.name().to_owned());
        if let Err(difference) = pollster::block_on(case.check(&device)) {
            failed += 1;
            progress.suspend(|| writeln!(out, "FAILED {}: {difference}", case.name()))?;
        }
        progress.inc(1);
        if progress.is_hidden() && done % 100 == 0 {
            eprintln!("{done} of {} cases", cases.len());
        }
    }
    progress.finish_and_clear();
    writeln!(out, "{} passed, {failed} failed", cases.len() - failed)?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
