//! Trains a small convolutional network on handwritten digits.
//!
//! ```text
//! cargo run --release --example train
//! ```

#[path = "../shared/command.rs"]
mod command;
mod digits;
mod model;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Result;
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    command::DeviceArgs,
    digits::Digits,
    model::{Training, accuracy},
};

/// Trains on 1,437 handwritten digits, and tests on 360 others. Progress and the adapter go to stderr.
#[derive(Parser)]
#[command(name = "train")]
struct Options {
    #[command(flatten)]
    device: DeviceArgs,
    /// How many times to go through the images
    #[arg(long, default_value_t = 5)]
    epochs: u16,
    /// Decides the first weights, the order of the images and the dropout
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// A safetensors file to write the weights to after each epoch
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

fn main() -> ExitCode {
    command::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let (device, epochs) = (options.device.open()?, usize::from(options.epochs));
    let [train, test] = Digits::load(&device)?;
    let mut training = Training::new(&train, epochs, options.seed)?;
    let progress = ProgressBar::new((epochs * training.steps_per_epoch()) as u64)
        .with_style(ProgressStyle::with_template("{wide_bar} step {pos}/{len} ({eta})")?);
    for epoch in 0..epochs {
        let loss = training.epoch(epoch, || progress.inc(1))?;
        progress.suspend(|| writeln!(io::stdout(), "epoch {} loss {loss:.4}", epoch + 1))?;
        if let Some(path) = &options.save {
            wefter::save_safetensors(path, &training.trainer.weights()?)?;
        }
    }
    progress.finish_and_clear();
    Ok(writeln!(io::stdout(), "test accuracy {:.4}", accuracy(&training.trainer.weights()?, &test)?)?)
}
