//! What decoding costs, in counts that hold on any GPU.

use wefter::{Stats, prelude::*};

use super::{llama::Config, model::Format, smollm2};
use crate::support::open_gpu;

const TOKENS: u64 = 8;

/// A device's counters before and after it decodes `TOKENS` tokens, once warm.
fn decode(tier: Tier, layers: usize, format: Option<Format>) -> (Stats, Stats) {
    let device = open_gpu(tier, false);
    let mut model = smollm2::random(Config { layers, vocabulary: 4096, ..smollm2::CONFIG }, &device).unwrap();
    format.inspect(|format| model.map_matrices(|matrix| format.apply(matrix)).unwrap());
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
    for (tier, format) in [(Tier::Core, None), (Tier::Native, None), (Tier::Core, "int4".parse().ok())] {
        let [shallow, deep] = [2, 4].map(|layers| {
            let (before, after) = decode(tier, layers, format);
            assert_eq!(after.readbacks - before.readbacks, TOKENS, "readbacks at the {tier} tier");
            let made = |stats: Stats| (stats.plans, stats.pipelines, stats.buffers, stats.copies);
            assert_eq!(made(after), made(before), "plans, pipelines, buffers and copies at the {tier} tier");
            (after.dispatches - before.dispatches).div_ceil(TOKENS)
        });
        // The embedding, the logits and their argmax count too, spread over the real model's depth.
        let (per_layer, layers) = ((deep - shallow).div_ceil(2), smollm2::CONFIG.layers as u64);
        let per_token = deep + (layers - 4) * per_layer;
        println!("{tier} tier, {format:?}: {per_layer} dispatches per layer, {per_token} per token");
        assert!(per_token <= 9 * layers, "{per_token} dispatches per token at the {tier} tier");
    }
}

#[test]
fn int4_weights_take_under_a_third_of_the_memory() {
    let device = open_gpu(Tier::Core, false);
    let mut model = smollm2::random(Config { layers: 1, vocabulary: 1024, ..smollm2::CONFIG }, &device).unwrap();
    let (before, format) = (device.stats().bytes_live, "int4".parse::<Format>().unwrap());
    model.map_matrices(|matrix| format.apply(matrix)).unwrap();
    model.sequence(8).unwrap().extend(&[1]).unwrap().likeliest.item::<i32>().unwrap();
    assert!(3 * device.stats().bytes_live <= before, "{before} bytes, then {:?}", device.stats());
}
