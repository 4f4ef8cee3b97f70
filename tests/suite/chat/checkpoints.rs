//! Tiny models in folders: the forms that a checkpoint takes, and the ways in which one is broken.

use std::{collections::BTreeMap, fs};

use safetensors::{Dtype, tensor::TensorView};
use serde_json::{Value, json};
use tempfile::TempDir;
use wefter::{
    cases::{Data, Fill, Tolerance, compare},
    prelude::*,
};

use super::{
    llama::{Config, Llama, Prediction},
    model::{Model, Sampler},
    smollm2,
};
use crate::support::CORE;

const TINY: Config = Config {
    vocabulary: 8,
    hidden: 16,
    intermediate: 24,
    layers: 2,
    heads: 4,
    kv_heads: 2,
    head_dim: 4,
    context: 32,
    norm_eps: 1e-6,
    rope_theta: 10_000.0,
    tied: true,
};
const EMBEDDING: &str = "model.embed_tokens.weight";
const TEMPLATE: &str = "h{{ messages[0].content }}o";

struct Checkpoint {
    config: Value,
    weights: BTreeMap<String, Tensor>,
    shards: usize,
}

impl Checkpoint {
    /// Its weights are eighths, which every float dtype holds exactly.
    fn new() -> Self {
        let (mut data, mut weights) = (Data::new(&Device::cpu(), "tiny"), BTreeMap::new());
        let weight = |name: &str, shape: &[usize]| {
            let weight = data.tensor(shape, DType::F32, Fill::Whole(-8, 9))?.div(8)?;
            Ok(weights.entry(name.to_owned()).or_insert(weight).clone())
        };
        Llama::new(TINY, weight).unwrap();
        let config = json!({
            "model_type": "llama",
            "vocab_size": TINY.vocabulary,
            "hidden_size": TINY.hidden,
            "intermediate_size": TINY.intermediate,
            "num_hidden_layers": TINY.layers,
            "num_attention_heads": TINY.heads,
            "num_key_value_heads": TINY.kv_heads,
            "max_position_embeddings": TINY.context,
            "tie_word_embeddings": TINY.tied,
        });
        Self { config, weights, shards: 1 }
    }

    fn with(mut self, key: &str, value: Value) -> Self {
        self.config[key] = value;
        self
    }

    fn with_weight(mut self, name: &str, make: impl FnOnce(&Tensor) -> wefter::Result<Tensor>) -> Self {
        self.weights.insert(name.into(), make(&self.weights[EMBEDDING]).unwrap());
        self
    }

    fn save(&self) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        let vocab: BTreeMap<_, _> = ["h", "e", "l", "o", "he", "a", "b", "c"].into_iter().zip(0..).collect();
        let tokenizer = json!({
            "version": "1.0",
            "added_tokens": [],
            "model": { "type": "BPE", "vocab": vocab, "merges": ["h e"] },
        });
        folder.write("config.json", self.config.to_string());
        folder.write("tokenizer.json", tokenizer.to_string());
        folder.write("tokenizer_config.json", json!({ "chat_template": TEMPLATE }).to_string());

        let (weights, mut index) = (Vec::from_iter(&self.weights), BTreeMap::new());
        for (shard, weights) in weights.chunks(weights.len().div_ceil(self.shards)).enumerate() {
            let file = if self.shards == 1 { "model.safetensors".into() } else { format!("model-{shard}.safetensors") };
            index.extend(weights.iter().map(|&(name, _)| (name, file.clone())));
            folder.write(&file, serialize(weights));
        }
        if self.shards > 1 {
            folder.write("model.safetensors.index.json", json!({ "weight_map": index }).to_string());
        }
        folder
    }
}

fn serialize(weights: &[(&String, &Tensor)]) -> Vec<u8> {
    let bytes: Vec<_> = weights.iter().map(|(_, weight)| weight.to_bytes().unwrap()).collect();
    let views = weights.iter().zip(&bytes).map(|(&(name, weight), bytes)| {
        let dtype = match weight.dtype() {
            DType::F16 => Dtype::F16,
            DType::BF16 => Dtype::BF16,
            DType::I32 => Dtype::I32,
            _ => Dtype::F32,
        };
        (name, TensorView::new(dtype, weight.shape().into(), bytes).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}

struct Folder(TempDir);

impl Folder {
    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    fn remove(&self, name: &str) -> &Self {
        fs::remove_file(self.0.path().join(name)).unwrap();
        self
    }

    /// A reply that is drawn, not greedy, so that it depends on every logit.
    fn reply(&self, message: &str, max_tokens: usize) -> anyhow::Result<Vec<u32>> {
        let model = Model::load(self.0.path().to_str().unwrap(), &Device::cpu())?;
        model.reply(&model.text.prompt(message)?, Sampler::new(2.0, 1)?, max_tokens)?.collect()
    }

    fn hello(&self) -> Vec<u32> {
        self.reply("ell", 20).unwrap()
    }

    #[track_caller]
    fn fails_with(&self, cause: &str) {
        let message = format!("{:#}", self.reply("ell", 1).unwrap_err());
        assert!(message.contains(cause), "{message:?} does not say {cause:?}");
    }
}

#[test]
fn every_form_of_a_checkpoint_gives_the_same_reply() {
    let expected = Checkpoint::new().save().hello();
    assert_eq!(expected.len(), 20);
    for dtype in [DType::F16, DType::BF16] {
        let mut narrow = Checkpoint::new();
        narrow.weights.values_mut().for_each(|weight| *weight = weight.to_dtype(dtype).unwrap());
        assert_eq!(narrow.save().hello(), expected, "{dtype}");
    }
    assert_eq!(Checkpoint { shards: 3, ..Checkpoint::new() }.save().hello(), expected);
    let folder = Checkpoint::new().save();
    assert_eq!(folder.write("tokenizer_config.json", "{}").write("chat_template.jinja", TEMPLATE).hello(), expected);

    let untied = || Checkpoint::new().with("tie_word_embeddings", json!(false));
    assert_eq!(untied().with_weight("lm_head.weight", Tensor::eval).save().hello(), expected);
    assert_ne!(untied().with_weight("lm_head.weight", Tensor::neg).save().hello(), expected);

    let retuned = Checkpoint::new().with("rope_theta", json!(2)).save().hello();
    let parameters = json!({ "rope_type": "default", "rope_theta": 2 });
    assert_eq!(Checkpoint::new().with("rope_parameters", parameters).save().hello(), retuned);
    assert_ne!(retuned, expected);
}

#[test]
fn a_reply_stops_at_an_end_token_or_when_the_context_is_full() {
    let folder = Checkpoint::new().save();
    let reply = folder.hello();
    let end = reply.iter().position(|&token| token != reply[0]).unwrap();
    assert_eq!(Checkpoint::new().with("eos_token_id", json!([99, reply[end]])).save().hello(), reply[..end]);

    assert_eq!(folder.reply("ell", 0).unwrap(), [0; 0]);
    assert_eq!(folder.reply(&"a".repeat(27), usize::MAX).unwrap().len(), 3);
    let message = folder.reply(&"a".repeat(30), 1).unwrap_err().to_string();
    assert_eq!(message, "the prompt's 32 tokens leave no room for a reply in the model's context of 32");
}

#[test]
fn a_bad_config_is_named() {
    for (key, value, cause) in [
        ("model_type", json!("gpt2"), "config.json: the model_type \"gpt2\" is not supported"),
        ("rope_scaling", json!({ "rope_type": "llama3" }), "the rope scaling \"llama3\" is not supported"),
        ("rope_scaling", json!({ "type": "linear" }), "the rope scaling \"linear\" is not supported"),
        ("rope_parameters", json!({ "rope_type": "yarn" }), "the rope scaling \"yarn\" is not supported"),
        ("hidden_act", json!("gelu"), "the hidden_act \"gelu\" is not supported"),
        ("attention_bias", json!(true), "attention_bias and mlp_bias are not supported"),
        ("num_attention_heads", json!(0), "num_attention_heads must be above 0"),
        ("hidden_size", json!("wide"), "hidden_size: invalid type"),
        ("vocab_size", json!(null), "vocab_size is missing"),
        ("num_key_value_heads", json!(3), "is no multiple of num_key_value_heads, 3"),
        ("head_dim", json!(5), "an even head_dim"),
        ("num_hidden_layers", json!(3), "the weight model.layers.2.self_attn.q_proj.weight is missing"),
        ("tie_word_embeddings", json!(false), "the weight lm_head.weight is missing"),
        ("vocab_size", json!(9), "embed_tokens.weight has the shape [8, 16], but config.json calls for [9, 16]"),
    ] {
        Checkpoint::new().with(key, value).save().fails_with(cause);
    }
}

#[test]
fn a_bad_file_is_named() {
    let folder = || Checkpoint::new().save();
    for name in ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"] {
        folder().remove(name).fails_with(&format!("has no {name}"));
        folder().write(name, "{").fails_with(&format!("{name}: "));
    }
    Checkpoint { shards: 3, ..Checkpoint::new() }.save().remove("model-1.safetensors").fails_with("has no model-1");
    Checkpoint::new().with_weight(EMBEDDING, |x| x.to_dtype(DType::I32)).save().fails_with("is int32, not a float");
    folder().write("tokenizer_config.json", "{}").fails_with("the model has no chat template");
    let refusal = json!({ "chat_template": "{{ raise_exception('no users here') }}" });
    folder().write("tokenizer_config.json", refusal.to_string()).fails_with("no users here");
    let message = Model::load("./no/such/folder", &Device::cpu()).err().unwrap().to_string();
    assert!(message.contains("is neither a folder nor a model's name"), "{message}");
}

#[test]
fn a_long_prompt_gives_the_logits_of_its_tokens_one_by_one() {
    let tokens: Vec<u32> = (0..300).map(|position| position * position % 7).collect();
    let reference = smollm2::random(TINY, &Device::cpu()).unwrap();
    let mut sequence = reference.sequence(tokens.len()).unwrap();
    let expected = tokens.iter().fold(None, |_, &token| sequence.extend(&[token]).ok()).unwrap();
    assert!(sequence.extend(&[0]).err().unwrap().message().contains("room for 0"));
    for device in [Device::cpu(), CORE.clone()] {
        let actual = smollm2::random(TINY, &device).unwrap().sequence(tokens.len()).unwrap().extend(&tokens).unwrap();
        pollster::block_on(compare(&actual.logits, &expected.logits, Tolerance::Summed)).unwrap();
    }
}

#[test]
fn draws_follow_the_softmax() {
    const DRAWS: usize = 10_000;
    // At temperature 2, these have the odds 1 : 2 : 7.
    let logits = Device::cpu().tensor([1f32, 4.0, 49.0].map(f32::ln)).unwrap();
    let prediction = Prediction { likeliest: logits.argmax(0).unwrap(), logits };
    let (mut sampler, mut counts) = (Sampler::new(2.0, 0).unwrap(), [0usize; 3]);
    (0..DRAWS).for_each(|_| counts[sampler.choose(&prediction).unwrap() as usize] += 1);
    // 200 is over four standard deviations.
    assert!(counts.iter().zip([1000, 2000, 7000]).all(|(count, mean)| count.abs_diff(mean) < 200), "{counts:?}");
    assert!(Sampler::new(-1.0, 0).is_err() && Sampler::new(f64::NAN, 0).is_err());
}
