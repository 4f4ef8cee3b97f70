//! Turns sentences into vectors with MiniLM, and compares them.
//!
//! ```text
//! cargo run --release --example embed -- "A cat sleeps." "A kitten naps." "Stocks fell."
//! ```

mod bert;
#[path = "../shared/command.rs"]
mod command;
mod encoder;
#[path = "../shared/hub/mod.rs"]
mod hub;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use clap::Parser;
use wefter::prelude::*;

use crate::{command::DeviceArgs, encoder::Encoder};

/// Prints each text's embedding as a JSON array on a line of its own. The cosine similarity of each
/// text to the first goes to stderr, as does the adapter.
#[derive(Parser)]
#[command(name = "embed")]
struct Options {
    /// The sentences to embed
    #[arg(required = true, value_name = "TEXT")]
    texts: Vec<String>,
    /// A BERT sentence encoder with mean pooling on the Hugging Face Hub, or a folder with its files
    #[arg(long, value_name = "NAME_OR_DIR", default_value = "sentence-transformers/all-MiniLM-L6-v2")]
    model: String,
    #[command(flatten)]
    device: DeviceArgs,
}

fn main() -> ExitCode {
    command::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let embeddings = Encoder::load(&options.model, &options.device.open()?)?.embed(&options.texts)?;
    for row in embeddings.to_vec::<f32>()?.chunks(embeddings.shape()[1]) {
        writeln!(io::stdout(), "{}", serde_json::to_string(row)?)?;
    }
    if options.texts.len() > 1 {
        writeln!(io::stderr(), "Similarity to the first text:")?;
        for (similarity, text) in
            embeddings.matmul(&embeddings.select(0, 0)?)?.to_vec::<f32>()?.iter().zip(&options.texts)
        {
            writeln!(io::stderr(), "{similarity:7.4} {text}")?;
        }
    }
    Ok(())
}
