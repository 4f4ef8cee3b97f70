//! Says what a picture shows, with ResNet-18.
//!
//! ```text
//! cargo run --release --example classify -- photo.jpg
//! ```

#[path = "../shared/command.rs"]
mod command;
#[path = "../shared/hub/mod.rs"]
mod hub;
mod picture;
mod resnet;

use std::{
    collections::HashMap,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Result, ensure};
use clap::Parser;
use serde::Deserialize;
use wefter::{nn::Layers, prelude::*};

use crate::{
    command::DeviceArgs,
    hub::{Files, read_json},
    picture::Preparation,
    resnet::resnet18,
};

const IMAGENET_CLASSES: usize = 1000;

/// Prints the likeliest classes of an image, each after its probability. The adapter goes to stderr.
#[derive(Parser)]
#[command(name = "classify")]
struct Options {
    /// A JPEG or PNG file
    image: PathBuf,
    /// One of timm's ResNet-18s on the Hugging Face Hub, or a folder with its config.json and model.safetensors
    #[arg(long, value_name = "NAME_OR_DIR", default_value = "timm/resnet18.a1_in1k")]
    model: String,
    /// A model whose config.json names ImageNet's classes, which timm's do not
    #[arg(long, value_name = "NAME_OR_DIR", default_value = "microsoft/resnet-50")]
    labels: String,
    /// How many classes to print
    #[arg(long, default_value_t = 5)]
    top: usize,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(Deserialize)]
struct Config {
    architecture: String,
    num_classes: usize,
    label_names: Option<Vec<String>>,
    pretrained_cfg: Preparation,
}

fn main() -> ExitCode {
    command::finish(run(&Options::parse()))
}

fn run(options: &Options) -> Result<()> {
    let device = options.device.open()?;
    let pixels = picture::read(&options.image, &device)?;
    let files = Files::new(&options.model)?;
    let config: Config = read_json(&files.find(&["config.json"])?)?;
    ensure!(config.architecture == "resnet18", "{} is a {}, not a resnet18", options.model, config.architecture);
    let weights = device.load_safetensors(files.find(&["model.safetensors"])?)?;

    let logits = resnet18(&Layers::new(&weights), &config.pretrained_cfg.apply(&pixels)?, config.num_classes)?;
    let mut ranking: Vec<(usize, f32)> = logits.softmax(1)?.to_vec()?.into_iter().enumerate().collect();
    ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
    let names = match config.label_names {
        Some(names) => names.into_iter().enumerate().collect(),
        None if config.num_classes == IMAGENET_CLASSES => class_names(&options.labels).unwrap_or_else(|error| {
            eprintln!(
                "The classes go by number, since --labels gives no names: {}",
                error.to_string().lines().next().unwrap_or_default()
            );
            HashMap::new()
        }),
        None => HashMap::new(),
    };
    for (class, probability) in ranking.into_iter().take(options.top) {
        let name = names.get(&class).cloned().unwrap_or_else(|| format!("class {class}"));
        writeln!(io::stdout(), "{probability:.4} {name}")?;
    }
    Ok(())
}

fn class_names(model: &str) -> Result<HashMap<usize, String>> {
    #[derive(Deserialize)]
    struct Labels {
        id2label: HashMap<usize, String>,
    }
    Ok(read_json::<Labels>(&Files::new(model)?.find(&["config.json"])?)?.id2label)
}
