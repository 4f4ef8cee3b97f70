//! Streams a language model's reply.
//!
//! ```text
//! cargo run --release --example chat -- "Why is the sky blue?"
//! ```

mod model;

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use clap::Parser;
use wefter::prelude::*;

use crate::model::{Format, Model, Sampler};

/// Streams a Llama model's reply to stdout. Progress, the adapter and the speed go to stderr.
#[derive(Parser)]
#[command(name = "chat")]
struct Options {
    /// What to say to the model
    #[arg(required_unless_present = "perplexity")]
    prompt: Option<String>,
    /// Prints the model's perplexity on a UTF-8 text file, in place of a reply
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    perplexity: Option<PathBuf>,
    /// Keeps the weights as int8, int4 or float8_e4m3fn
    #[arg(long, value_name = "FORMAT")]
    quantize: Option<Format>,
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
    let read = |path: PathBuf| fs::read_to_string(&path).with_context(|| path.display().to_string());
    let text = options.perplexity.map(read).transpose()?;
    let device = open(options.device, options.tier)?;
    let mut model = Model::load(&options.model, &device)?;
    options.quantize.map(|format| model.quantize(format)).transpose()?;
    device.synchronize()?;
    device.trim();
    eprintln!("The weights take {:.1} MB.", device.stats().bytes_live as f64 / 1e6);
    if let Some(text) = text {
        let tokens = model.text.tokens(&text)?;
        return Ok(writeln!(io::stdout(), "perplexity {:.3} on {} tokens", model.perplexity(&tokens)?, tokens.len())?);
    }
    let prompt = model.text.prompt(&options.prompt.unwrap_or_default())?;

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
