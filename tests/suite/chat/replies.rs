//! The real SmolLM2 against the replies that `tests/oracle/chat.py` got from transformers.

use std::{env, fs, sync::Mutex};

use serde::Deserialize;
use wefter::prelude::*;

use super::model::{Model, Sampler};
use crate::support::open_gpu;

#[derive(Deserialize)]
struct Fixture {
    model: String,
    max_tokens: usize,
    text: String,
    perplexity: f64,
    chats: Vec<Chat>,
}

#[derive(Deserialize)]
struct Chat {
    prompt: String,
    prompt_tokens: Vec<u32>,
    reply_tokens: Vec<u32>,
    reply: String,
}

/// The fixture, which `WEFTER_CHAT_FIXTURE` can replace by one of longer replies, and its model.
fn load(device: &Device) -> (Fixture, Model) {
    static DOWNLOADING: Mutex<()> = Mutex::new(());
    let path =
        env::var("WEFTER_CHAT_FIXTURE").unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/chat.json").into());
    let fixture: Fixture = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let _turn = DOWNLOADING.lock();
    let model = Model::load(&fixture.model, device).unwrap();
    (fixture, model)
}

/// The text of each token in turn.
fn pieces(model: &Model, tokens: &[u32]) -> Vec<String> {
    let mut decoder = model.text.decoder();
    tokens.iter().map(|&token| decoder.push(token).unwrap()).collect()
}

fn replies_match(device: &Device) {
    let (fixture, model) = load(device);
    assert!(!fixture.chats.is_empty());
    for chat in fixture.chats {
        let prompt = model.text.prompt(&chat.prompt).unwrap();
        assert_eq!(prompt, chat.prompt_tokens, "the tokens of {:?}", chat.prompt);
        let reply = model.reply(&prompt, Sampler::new(0.0, 0).unwrap(), fixture.max_tokens).unwrap();
        let tokens: Vec<u32> = reply.map(Result::unwrap).collect();
        assert_eq!(tokens, chat.reply_tokens, "the reply to {:?} on {device}", chat.prompt);
        assert_eq!(pieces(&model, &tokens).concat(), chat.reply);
    }
}

#[test]
fn match_transformers_on_the_cpu() {
    replies_match(&Device::cpu());
}

#[test]
fn match_transformers_at_the_core_tier() {
    replies_match(&open_gpu(Tier::Core, false));
}

#[test]
fn match_transformers_at_the_native_tier() {
    replies_match(&open_gpu(Tier::Native, false));
}

#[test]
fn a_character_of_several_tokens_is_streamed_whole() {
    let (_, model) = load(&Device::cpu());
    let pieces = pieces(&model, &model.text.prompt("語🦀").unwrap());
    let at = pieces.iter().position(|piece| piece == "語").unwrap();
    assert_eq!(pieces[at..at + 4], ["語", "", "", "🦀"]);
}

#[test]
fn perplexity_matches_transformers_and_int8_changes_it_little() {
    let (fixture, mut model) = load(&Device::cpu());
    let tokens = model.text.tokens(&fixture.text).unwrap();
    let change = |model: &Model| (model.perplexity(&tokens).unwrap() / fixture.perplexity - 1.0).abs();
    assert!(change(&model) < 1e-4, "{}", change(&model));
    model.quantize("int8".parse().unwrap()).unwrap();
    assert!((1e-4..0.05).contains(&change(&model)), "{}", change(&model));
}
