//! Chooses the next token.

use anyhow::{Result, ensure};
use wefter::TensorExt;

use super::llama::Prediction;

/// Draws tokens from the softmax of the logits over a temperature.
pub struct Sampler {
    temperature: f64,
    random: fastrand::Rng,
}

impl Sampler {
    /// At temperature 0 it always takes the likeliest token.
    pub fn new(temperature: f64, seed: u64) -> Result<Self> {
        ensure!(temperature >= 0.0 && temperature.is_finite(), "the temperature must be 0 or more, not {temperature}");
        Ok(Self { temperature, random: fastrand::Rng::with_seed(seed) })
    }

    /// Chooses with one readback: of four bytes when greedy, or else of the logits.
    pub fn choose(&mut self, prediction: &Prediction) -> Result<u32> {
        if self.temperature == 0.0 {
            return Ok(prediction.likeliest.item::<i32>()? as u32);
        }
        // The largest of the logits plus Gumbel noise is a draw from their softmax.
        let noisy = |logit: f32| f64::from(logit) - self.temperature * (-self.random.f64().ln()).ln();
        let scores = (0..).zip(prediction.logits.to_vec()?.into_iter().map(noisy));
        Ok(scores.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(token, _)| token))
    }
}
