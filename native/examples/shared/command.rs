//! What the examples' command lines share: the choice of device, and how a run ends.

use std::{io, process::ExitCode};

use anyhow::Result;
use clap::Args;
use wefter::prelude::*;

#[derive(Args)]
pub struct DeviceArgs {
    /// auto (the best real GPU, or else the CPU), gpu (even a software one), cpu, or part of an adapter's name
    #[arg(long, default_value = "auto")]
    device: Hardware,
    /// The highest tier to use: core, extended or native
    #[arg(long)]
    tier: Option<Tier>,
}

impl DeviceArgs {
    /// Opens the device, and says which it is.
    pub fn open(&self) -> Result<Device> {
        let device = Device::open(DeviceOptions { tier: self.tier, ..self.device.clone().into() })?;
        match device.adapter() {
            Some(adapter) => eprintln!("Running on {adapter}."),
            None if self.device == Hardware::Auto => eprintln!("No GPU found; running on the CPU."),
            None => eprintln!("Running on the CPU."),
        }
        Ok(device)
    }
}

/// Prints the error, if there is one.
pub fn finish(outcome: Result<()>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
