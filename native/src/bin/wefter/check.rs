//! `wefter check`.

use std::{io::Write, process::ExitCode};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use pollster::block_on;
use wefter::{
    cases::{self, Case},
    prelude::*,
};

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

/// A case, and whether it is one for CUDA.
type Row = (Case, bool);

pub fn run(options: &Options) -> Outcome {
    let open = |routing| Device::open(DeviceOptions { poison: true, routing, ..options.device.options() });
    let forcing = if options.device.cuda == Routing::Never { Routing::Never } else { Routing::Always };
    let (device, forced) = (open(Routing::Never)?, open(forcing)?);
    let table = if options.full { cases::full() } else { cases::quick() };
    let mut rows: Vec<Row> = table.into_iter().map(|case| (case, false)).collect();
    match device.adapter() {
        Some(adapter) => eprintln!("Checking {adapter} against the CPU."),
        None => eprintln!(
            "No GPU is in use, so this only runs the cases on the CPU; `--device gpu` takes a software adapter too."
        ),
    }
    match forced.accelerator() {
        Ok(name) => {
            eprintln!("Checking {name} too.");
            rows.extend(cases::accelerated().into_iter().map(|case| (case, true)));
        }
        Err(reason) if options.device.cuda == Routing::Always => return Err(reason.into()),
        Err(reason) => eprintln!("CUDA is not checked: {}.", reason.message()),
    }
    options.filter.apply(&mut rows, |(case, _)| case.name().to_owned())?;

    let mut out = std::io::stdout();
    let progress = ProgressBar::new(rows.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?);
    let (mut failed, mut skipped) = (0, 0);
    for (done, (case, is_for_cuda)) in (1..).zip(&rows) {
        progress.set_message(case.name().to_owned());
        let outcome =
            if *is_for_cuda { check_on_cuda(case, &forced) } else { block_on(case.check(&device)).map(|()| true) };
        match outcome {
            Ok(true) => {}
            Ok(false) => {
                skipped += 1;
                progress.suspend(|| writeln!(out, "SKIPPED {}: cuBLASLt has no kernel for it here", case.name()))?;
            }
            Err(difference) => {
                failed += 1;
                progress.suspend(|| writeln!(out, "FAILED {}: {difference}", case.name()))?;
            }
        }
        progress.inc(1);
        if progress.is_hidden() && done % 100 == 0 {
            eprintln!("{done} of {} cases", rows.len());
        }
    }
    progress.finish_and_clear();
    write!(out, "{} passed, {failed} failed", rows.len() - failed - skipped)?;
    if skipped > 0 { writeln!(out, ", {skipped} skipped") } else { writeln!(out) }?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Whether CUDA served the case. A WGSL kernel that stands in for a failed call is no pass.
fn check_on_cuda(case: &Case, device: &Device) -> Result<bool, String> {
    let before = device.stats().accelerated_products;
    block_on(case.check(device))?;
    device.accelerator().map_err(|failure| failure.to_string())?;
    Ok(device.stats().accelerated_products > before)
}
