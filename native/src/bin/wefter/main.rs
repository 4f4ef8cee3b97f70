//! The `wefter` command.

mod bench;
mod check;
mod info;

use std::{io::ErrorKind::BrokenPipe, process::ExitCode};

use clap::{Args, Parser, Subcommand};
use wefter::{DeviceOptions, Hardware, Routing, Tier};

type Outcome = Result<ExitCode, Box<dyn std::error::Error>>;

/// A portable GPU tensor engine.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Lists the adapters, with their tiers and limits, and says whether CUDA is used.
    Info,
    /// Runs the case table on a GPU and compares each result with the CPU's.
    Check(check::Options),
    /// Times ops, models and training steps, each after verifying its result.
    Bench(bench::Options),
}

/// The choice of cases.
#[derive(Args)]
struct Filter {
    /// Runs only the cases whose name contains this.
    filter: Option<String>,
}

impl Filter {
    /// Keeps the cases that match. It is an error if none does.
    fn apply<T>(&self, cases: &mut Vec<T>, name: impl Fn(&T) -> String) -> Result<(), String> {
        let Some(filter) = &self.filter else { return Ok(()) };
        cases.retain(|case| name(case).contains(filter));
        if cases.is_empty() { Err(format!("no case has {filter:?} in its name")) } else { Ok(()) }
    }
}

/// The choice of device.
#[derive(Args)]
struct DeviceArgs {
    /// `gpu` for the best adapter even if it is software, `cpu`, or part of an adapter's name.
    /// By default the best real GPU.
    #[arg(long)]
    device: Option<Hardware>,
    /// The highest tier to use: core, extended or native.
    #[arg(long)]
    tier: Option<Tier>,
    /// Which matrix products go to CUDA: `auto` for those that it is estimated to finish sooner,
    /// `always` or `never`.
    #[arg(long, default_value = "auto")]
    cuda: Routing,
}

impl DeviceArgs {
    fn options(&self) -> DeviceOptions {
        DeviceOptions {
            hardware: self.device.clone().unwrap_or_default(),
            tier: self.tier,
            routing: self.cuda,
            ..DeviceOptions::default()
        }
    }
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Info => info::run(),
        Command::Check(options) => check::run(&options),
        Command::Bench(options) => bench::run(&options),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` may stop early.
        if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != BrokenPipe) {
            eprintln!("error: {error}");
        }
        ExitCode::FAILURE
    })
}
