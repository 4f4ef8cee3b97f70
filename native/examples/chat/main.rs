//! Streams a language model's reply.
//!
//! ```text
//! cargo run --release --example chat -- "Why is the sky blue?"
//! ```

#[path = "../shared/command.rs"]
mod command;
#[path = "../shared/hub/mod.rs"]
mod hub;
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
use wefter::DeviceExt;

use crate::{
    command::DeviceArgs,
    model::{Format, Model, Sampler},
};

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
    #[command(flatten)]
    device: DeviceArgs,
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
    command::finish(run(Options::parse()))
}

fn run(options: Options) -> Result<()> {
    let sampler = Sampler::new(options.temperature, options.seed.unwrap_or_else(|| fastrand::u64(..)))?;
    let read = |path: PathBuf| fs::read_to_string(&path).with_context(|| path.display().to_string());
    let text = options.perplexity.map(read).transpose()?;
    let device = options.device.open()?;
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
