//! A sentence encoder: its tokenizer, its network and its weights.

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use tokenizers::{EncodeOptions, Tokenizer};
use wefter::{
    nn::{Layers, Weights},
    prelude::*,
};

use super::bert::Bert;
use crate::hub::{Files, read_json};

/// The texts that go through the network together.
const BATCH: usize = 32;

/// The fields of transformers' `config.json`.
#[derive(Deserialize)]
struct Config {
    model_type: String,
    hidden_act: String,
    vocab_size: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f64,
    hidden_dropout_prob: f64,
}

pub struct Encoder {
    bert: Bert,
    weights: Weights,
    tokenizer: Tokenizer,
    device: Device,
}

impl Encoder {
    /// Loads the model in the folder `name`, or else the one of that name on the Hugging Face Hub.
    pub fn load(name: &str, device: &Device) -> Result<Self> {
        let files = Files::new(name)?;
        let config: Config = read_json(&files.find(&["config.json"])?)?;
        let (kind, activation) = (config.model_type, config.hidden_act);
        ensure!(kind == "bert" && activation == "gelu", "{name} is a {kind} with {activation}, not a bert with gelu");
        ensure!(config.max_position_embeddings >= 2, "config.json: max_position_embeddings must be at least 2");
        let bert = Bert {
            vocabulary: config.vocab_size,
            positions: config.max_position_embeddings,
            token_types: config.type_vocab_size,
            hidden: config.hidden_size,
            intermediate: config.intermediate_size,
            layers: config.num_hidden_layers,
            heads: config.num_attention_heads,
            norm_eps: config.layer_norm_eps,
            dropout: config.hidden_dropout_prob,
        };
        let path = files.find(&["tokenizer.json"])?;
        let tokenizer = tokenizers::from_file(&path).map_err(|cause| anyhow!("{}: {cause}", path.display()))?;
        let weights = device.load_safetensors(files.find(&["model.safetensors"])?)?;
        Ok(Self { bert, weights, tokenizer, device: device.clone() })
    }

    /// A row of length 1 for each text.
    pub fn embed(&self, texts: &[String]) -> Result<Tensor> {
        let batches: Vec<Tensor> = texts.chunks(BATCH).map(|batch| self.embed_batch(batch)).collect::<Result<_>>()?;
        Ok(Tensor::concat(&batches.iter().collect::<Vec<_>>(), 0)?)
    }

    fn embed_batch(&self, texts: &[String]) -> Result<Tensor> {
        let mut rows: Vec<Vec<u32>> = texts.iter().map(|text| self.tokens(text)).collect::<Result<_>>()?;
        let lengths: Vec<i32> = rows.iter().map(|row| row.len() as i32).collect();
        let longest = rows.iter().map(Vec::len).max().unwrap_or(0);
        rows.iter_mut().for_each(|row| row.resize(longest, 0));
        let (ids, lengths) = (self.device.tensor(rows)?, self.device.tensor(lengths)?);
        Ok(self.bert.embed(&Layers::new(&self.weights), &ids, &lengths)?.to_dtype(DType::F32)?.eval()?)
    }

    /// A text that is too long loses its end, but for the closing token.
    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let options = EncodeOptions::default().without_truncation().without_padding();
        let encodings = self.tokenizer.encode(text, &options).wait();
        let mut ids = encodings.map_err(|cause| anyhow!("cannot tokenize {text:?}: {cause}"))?[0].ids().to_vec();
        let (len, limit) = (ids.len(), self.bert.positions);
        if len > limit {
            eprintln!("A text of {len} tokens is cut to the model's {limit}.");
            ids.drain(limit - 1..len - 1);
        }
        Ok(ids)
    }
}
