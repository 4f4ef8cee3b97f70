//! Reads a model's `config.json`, and refuses what the Llama here would get wrong.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::llama::Config;
use crate::hub::read_json;

/// The model's sizes, and the tokens that end a reply.
pub fn read(path: &Path) -> Result<(Config, Vec<u32>)> {
    let json = read_json(path)?;
    let parse = || anyhow::Ok((config(&json)?, end_tokens(&json)?));
    parse().with_context(|| path.display().to_string())
}

/// Fields that are left out have the defaults of transformers.
fn config(json: &Value) -> Result<Config> {
    let architecture = &json["model_type"];
    ensure!(architecture == "llama", "the model_type {architecture} is not supported; only \"llama\" is");
    let activation = &json["hidden_act"];
    ensure!(
        activation.is_null() || activation == "silu",
        "the hidden_act {activation} is not supported; only \"silu\" is"
    );
    ensure!(
        json["attention_bias"] != true && json["mlp_bias"] != true,
        "attention_bias and mlp_bias are not supported"
    );

    let (hidden, heads) = (size(json, "hidden_size", None)?, size(json, "num_attention_heads", None)?);
    let kv_heads = size(json, "num_key_value_heads", Some(heads))?;
    let head_dim = size(json, "head_dim", Some(hidden / heads))?;
    ensure!(heads % kv_heads == 0, "num_attention_heads, {heads}, is no multiple of num_key_value_heads, {kv_heads}");
    ensure!(head_dim % 2 == 0, "rotary embedding needs an even head_dim, not {head_dim}");
    Ok(Config {
        vocabulary: size(json, "vocab_size", None)?,
        hidden,
        intermediate: size(json, "intermediate_size", None)?,
        layers: size(json, "num_hidden_layers", None)?,
        heads,
        kv_heads,
        head_dim,
        context: size(json, "max_position_embeddings", Some(2048))?,
        norm_eps: field(json, "rms_norm_eps")?.unwrap_or(1e-6),
        rope_theta: rope_theta(json)?,
        tied: field(json, "tie_word_embeddings")?.unwrap_or(false),
    })
}

/// Since transformers 5, `rope_parameters` stands for both `rope_theta` and `rope_scaling`.
fn rope_theta(json: &Value) -> Result<f32> {
    let parameters = &json["rope_parameters"];
    for scaling in [&parameters["rope_type"], &json["rope_scaling"]["rope_type"], &json["rope_scaling"]["type"]] {
        ensure!(scaling.is_null() || scaling == "default", "the rope scaling {scaling} is not supported");
    }
    let theta = field(parameters, "rope_theta")?.or(field(json, "rope_theta")?).unwrap_or(10_000.0);
    ensure!(theta > 0.0, "rope_theta must be above 0, not {theta}");
    Ok(theta)
}

fn end_tokens(json: &Value) -> Result<Vec<u32>> {
    const NAME: &str = "eos_token_id";
    Ok(if json[NAME].is_array() { field(json, NAME)?.unwrap_or_default() } else { Vec::from_iter(field(json, NAME)?) })
}

fn size(json: &Value, name: &str, default: Option<usize>) -> Result<usize> {
    let size = field::<u32>(json, name)?
        .map(|size| size as usize)
        .or(default)
        .with_context(|| format!("{name} is missing"))?;
    ensure!(size > 0, "{name} must be above 0");
    Ok(size)
}

/// A field's value, or `None` where it is absent or null.
fn field<T: DeserializeOwned>(json: &Value, name: &str) -> Result<Option<T>> {
    serde_json::from_value(json[name].clone()).with_context(|| name.to_owned())
}
