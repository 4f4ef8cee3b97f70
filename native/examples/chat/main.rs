//! Streams a language model's reply.
//!
//! ```text
//! cargo run --release --example chat -- "Why is the sky blue?"
//! ```

mod model;

use std::{
    io::{self, Write},
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::Parser;
use wefter::prelude::*;

use crate::model::{Model, Sampler};

/// Streams a Llama model's reply to stdout. Progress, the adapter and the speed go to stderr.
#[derive(Parser)]
#[command(name = "chat")]
struct Options {
    /// What to say to the model
    prompt: String,
    /// A model on the Hugging Face Hub, or a folder with its files
    #[arg(long, value_name = "NAME_OR_DIR", default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: String,
    /// auto (the best real GPU, or else the CPU), gpu (even a software one), cpu, or part of an adapter's name
    #[arg(long, default_value = "auto")]
    device: Hardware,
    /// The highest tier to use: core, extended or native
    #[arg(long)]
    tier: Option<Tier>,
    /// How freely tokens are drawn; 0 always takes the likeliest
    #[arg(long, default_value_t = 0.2, allow_negative_numbers = true)]
    temperature: f64,
    /// Makes the draws repeatable
    #[arg(long)]
    seed: Option<u64>,
    /// The longest reply, in tokens
    #[arg(long, default_value_t = 256)]
    max_tokens: usize,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Result<()> {
    let sampler = Sampler::new(options.temperature, options.seed.unwrap_or_else(|| fastrand::u64(..)))?;
    let device = open(options.device, options.tier)?;
    let model = Model::load(&options.model, &device)?;
    let prompt = model.text.prompt(&options.prompt)?;

    let (mut stdout, mut decoder) = (io::stdout().lock(), model.text.decoder());
    let (started, mut arrivals) = (Instant::now(), Vec::new());
    for token in model.reply(&prompt, sampler, options.max_tokens)? {
        stdout.write_all(decoder.push(token?)?.as_bytes())?;
        stdout.flush()?;
        arrivals.push(started.elapsed());
    }
    writeln!(stdout)?;
    Ok(writeln!(io::stderr(), "{}", summary(prompt.len(), &arrivals))?)
}

/// Opens the device, and says which it is.
fn open(hardware: Hardware, tier: Option<Tier>) -> Result<Device> {
    let is_automatic = hardware == Hardware::Auto;
    let device = Device::open(DeviceOptions { tier, ..hardware.into() })?;
    match device.adapter() {
        Some(adapter) => eprintln!("Running on {adapter}."),
        None if is_automatic => eprintln!("No GPU found; running on the CPU."),
        None => eprintln!("Running on the CPU."),
    }
    Ok(device)
}

/// The speed, from the time at which each token arrived. The first token pays for the prompt and
/// the second for compiling the one-token step, so the rate is that of the rest.
fn summary(prompt: usize, arrivals: &[Duration]) -> String {
    let mut summary = format!("{prompt} tokens in, {} out", arrivals.len());
    if let [first, ..] = arrivals {
        summary += &format!("; the first after {:.2} s", first.as_secs_f64());
    }
    if let [_, second, .., last] = arrivals {
        summary += &format!(", then {:.1} tokens/s", (arrivals.len() - 2) as f64 / (*last - *second).as_secs_f64());
    }
    summary + "."
}
