//! SmolLM2-135M's shapes with seeded random weights, which need no download.

use wefter::{
    DType, Device, Result,
    cases::{Data, Fill},
};

use super::llama::{Config, Llama};

pub const CONFIG: Config = Config {
    vocabulary: 49152,
    hidden: 576,
    intermediate: 1536,
    layers: 30,
    heads: 9,
    kv_heads: 3,
    head_dim: 64,
    context: 8192,
    norm_eps: 1e-5,
    rope_theta: 100_000.0,
    tied: true,
};

/// A model in bfloat16, the same on every device. Its matrices keep activations near unit size.
pub fn random(config: Config, device: &Device) -> Result<Llama> {
    let mut data = Data::new(device, "SmolLM2");
    Llama::new(config, |_, shape| match *shape {
        [_, inputs] => data.tensor(shape, DType::BF16, Fill::Unit)?.div((inputs as f64).sqrt())?.eval(),
        _ => data.tensor(shape, DType::BF16, Fill::Positive),
    })
}
