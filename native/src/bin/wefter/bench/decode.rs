//! Times a language model's greedy decoding, with each token's upload and readback.

use serde_json::{Value, json};
use wefter::{
    Result,
    cases::{Tolerance, Work, compare},
    prelude::*,
};

use super::{
    Case, Untimed,
    llama::{Config, Llama, Sequence},
    smollm2,
    timing::{Measurement, measure, most_calls, timed},
};

const PROMPT: u32 = 32;
const BATCH_LIMIT: u32 = 32;

pub struct Decode(Config);

impl Decode {
    /// SmolLM2-135M, or if `small` two of its layers and a twelfth of its vocabulary.
    pub fn new(small: bool) -> Self {
        Self(if small { Config { layers: 2, vocabulary: 4096, ..smollm2::CONFIG } } else { smollm2::CONFIG })
    }
}

/// A sequence that has seen the prompt, and has room for every token that is timed.
fn prompted(model: &Llama) -> Result<Sequence<'_>> {
    let mut sequence = model.sequence(PROMPT as usize + 1 + most_calls(BATCH_LIMIT))?;
    sequence.extend(&Vec::from_iter(0..PROMPT))?;
    Ok(sequence)
}

impl Case for Decode {
    fn name(&self) -> String {
        format!("smollm2_decode bfloat16 {} layers", self.0.layers)
    }

    fn work(&self) -> Work {
        Work::Tokens(1)
    }

    fn describe(&self) -> Value {
        let Config { vocabulary, hidden, intermediate, layers, heads, kv_heads, head_dim, tied, .. } = self.0;
        let model = json!({
            "vocab_size": vocabulary,
            "hidden_size": hidden,
            "intermediate_size": intermediate,
            "num_hidden_layers": layers,
            "num_attention_heads": heads,
            "num_key_value_heads": kv_heads,
            "head_dim": head_dim,
            "tie_word_embeddings": tied,
        });
        json!({ "op": "llama_decode", "pace": "read", "inputs": [], "model": model, "prompt_tokens": PROMPT })
    }

    fn measure(&self, device: &Device) -> Result<Measurement, Untimed> {
        let model = smollm2::random(self.0, device)?;
        let mut sequence = prompted(&model)?;
        let mut token = PROMPT;
        let (actual, first) = timed(device, || sequence.extend(&[token]))?;
        if device.adapter().is_some() {
            let expected = prompted(&smollm2::random(self.0, &Device::cpu())?)?.extend(&[token])?;
            pollster::block_on(compare(&actual.logits, &expected.logits, Tolerance::Summed))
                .map_err(Untimed::Failed)?;
        }
        Ok(measure(device, first, BATCH_LIMIT, || {
            token = sequence.extend(&[token])?.likeliest.item::<i32>()? as u32;
            Ok(())
        })?)
    }
}
