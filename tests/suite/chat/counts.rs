//! What decoding costs, in counts that hold on any GPU.

use wefter::{Stats, prelude::*};

use super::{llama::Config, smollm2};
use crate::support::open_gpu;

const TOKENS: u64 = 8;

/// A device's counters before and after it decodes `TOKENS` tokens, once warm.
fn decode(tier: Tier, layers: usize) -> (Stats, Stats) {
    let device = open_gpu(tier, false);
    let model = smollm2::random(Config { layers, vocabulary: 4096, ..smollm2::CONFIG }, &device).unwrap();
    let mut sequence = model.sequence(300).unwrap();
    let mut next = |tokens: &[u32]| sequence.extend(tokens).unwrap().likeliest.item::<i32>().unwrap() as u32;
    let prompted = next(&[1, 2, 3, 4, 5]);
    let warm = (0..3).fold(prompted, |token, _| next(&[token]));
    let before = device.stats();
    (0..TOKENS).fold(warm, |token, _| next(&[token]));
    (before, device.stats())
}

#[test]
fn decoding_is_fused_and_allocates_nothing() {
    for tier in [Tier::Core, Tier::Native] {
        let [shallow, deep] = [2, 4].map(|layers| {
            let (before, after) = decode(tier, layers);
            assert_eq!(after.readbacks - before.readbacks, TOKENS, "readbacks at the {tier} tier");
            let made = |stats: Stats| (stats.plans, stats.pipelines, stats.buffers, stats.copies);
            assert_eq!(made(after), made(before), "plans, pipelines, buffers and copies at the {tier} tier");
            (after.dispatches - before.dispatches).div_ceil(TOKENS)
        });
        // The embedding, the logits and their argmax count too, spread over the real model's depth.
        let (per_layer, layers) = ((deep - shallow).div_ceil(2), smollm2::CONFIG.layers as u64);
        let per_token = deep + (layers - 4) * per_layer;
        println!("{tier} tier: {per_layer} dispatches per layer, {per_token} per token");
        assert!(per_token <= 9 * layers, "{per_token} dispatches per token at the {tier} tier");
    }
}
