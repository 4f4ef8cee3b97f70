//! The Llama architecture, on nothing but Wefter's public API.
//!
//! Weights stay in the dtype that they come in unless they are quantised, and activations are float32.

use wefter::{Attention, Compiled, DType, Error, ErrorKind, Result, Tensor, compile};

const OP: &str = "llama";

/// A prompt goes through the model this many tokens at a time, which bounds its activations.
const CHUNK: usize = 256;

/// The sizes of a model.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub vocabulary: usize,
    pub hidden: usize,
    pub intermediate: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_dim: usize,
    /// The most tokens that the model was trained to attend to.
    pub context: usize,
    pub norm_eps: f64,
    pub rope_theta: f32,
    /// Whether the embedding is also the output projection.
    pub tied: bool,
}

/// A model's weights. Matrices are `[outputs, inputs]`.
pub struct Llama {
    pub config: Config,
    embedding: Tensor,
    layers: Vec<Layer>,
    norm: Tensor,
    head: Tensor,
}

/// Projections of the same input are stacked, so that each stack is one product.
struct Layer {
    attention_norm: Tensor,
    query_key_value: Tensor,
    output: Tensor,
    mlp_norm: Tensor,
    gate_up: Tensor,
    down: Tensor,
}

/// Where in the sequence a step's tokens stand.
struct Place {
    start: Tensor,
    end: Tensor,
    cos: Tensor,
    sin: Tensor,
}

impl Llama {
    /// Builds the model by asking `weight` for each tensor, by its name in transformers and its shape.
    pub fn new(config: Config, mut weight: impl FnMut(&str, &[usize]) -> Result<Tensor>) -> Result<Self> {
        let Config { vocabulary, hidden, .. } = config;
        let embedding = weight("model.embed_tokens.weight", &[vocabulary, hidden])?;
        let head = if config.tied { embedding.clone() } else { weight("lm_head.weight", &[vocabulary, hidden])? };
        let norm = weight("model.norm.weight", &[hidden])?;
        let layer =
            |index| Layer::new(&config, |name, shape| weight(&format!("model.layers.{index}.{name}.weight"), shape));
        let layers = (0..config.layers).map(layer).collect::<Result<_>>()?;
        Ok(Self { config, embedding, layers, norm, head })
    }

    /// Replaces each matrix with what `convert` makes of it, such as a dequantised view.
    pub fn map_matrices(&mut self, convert: impl Fn(&Tensor) -> Result<Tensor>) -> Result<()> {
        self.embedding = convert(&self.embedding)?;
        self.head = if self.config.tied { self.embedding.clone() } else { convert(&self.head)? };
        for Layer { query_key_value, output, gate_up, down, .. } in &mut self.layers {
            for matrix in [query_key_value, output, gate_up, down] {
                *matrix = convert(matrix)?;
            }
        }
        Ok(())
    }

    /// The sum of `-ln p` over every token but the first, given those before it.
    pub fn surprisal(&self, tokens: &[u32]) -> Result<Tensor> {
        let (device, count) = (self.embedding.device(), tokens.len() - 1);
        let (seen, next) = (device.tensor(&tokens[..count])?, device.tensor(&tokens[1..])?);
        let (x, _) = self.run_layers(&self.rotations(count)?, &seen, &device.tensor(0)?, &self.caches(count)?)?;
        self.logits(&x)?.log_softmax(-1)?.gather(1, &next.unsqueeze(1)?)?.sum_all()?.neg()
    }

    /// Starts an empty sequence with room for `capacity` tokens.
    pub fn sequence(&self, capacity: usize) -> Result<Sequence<'_>> {
        let (caches, rotations) = (self.caches(capacity)?, self.rotations(capacity)?);
        let step: Step =
            Box::new(move |arguments| self.step(&rotations, &arguments[0], &arguments[1], &arguments[2..]));
        Ok(Sequence { model: self, step: compile(step), caches, len: 0, capacity })
    }

    fn caches(&self, capacity: usize) -> Result<Vec<Tensor>> {
        let Config { kv_heads, head_dim, .. } = self.config;
        let empty = |_| self.embedding.device().zeros(&[2 * kv_heads, capacity, head_dim], DType::F32);
        self.layers.iter().map(empty).collect()
    }

    /// The cosine and sine of every rotary angle, `[positions, 2, head_dim / 2]`. The angles are
    /// rounded to float32 as they were in training.
    fn rotations(&self, positions: usize) -> Result<Tensor> {
        let Config { head_dim, rope_theta, .. } = self.config;
        let device = self.embedding.device();
        let frequency = |pair: usize| rope_theta.powf((2 * pair) as f32 / head_dim as f32).recip();
        let frequencies = device.tensor((0..head_dim / 2).map(frequency).collect::<Vec<_>>())?;
        let angles = device.arange(0, positions, 1, DType::F32)?.unsqueeze(1)?.mul(&frequencies)?;
        Tensor::stack(&[&angles.cos()?, &angles.sin()?], 1)?.eval()
    }

    /// Runs `tokens`, which stand from `start` on. Returns the updated caches, then the logits
    /// of the next token, then their argmax.
    fn step(&self, rotations: &Tensor, tokens: &Tensor, start: &Tensor, caches: &[Tensor]) -> Result<Vec<Tensor>> {
        let (x, mut results) = self.run_layers(rotations, tokens, start, caches)?;
        let logits = self.logits(&x.select(0, -1)?)?;
        let likeliest = logits.argmax(0)?;
        results.extend([logits, likeliest]);
        Ok(results)
    }

    fn logits(&self, x: &Tensor) -> Result<Tensor> {
        linear(&norm(&self.config, x, &self.norm)?, &self.head)
    }

    /// What the last layer makes of each token, and the updated caches.
    fn run_layers(
        &self,
        rotations: &Tensor,
        tokens: &Tensor,
        start: &Tensor,
        caches: &[Tensor],
    ) -> Result<(Tensor, Vec<Tensor>)> {
        let rotations = rotations.narrow(0, start, tokens.len())?;
        let (cos, sin) = (rotations.select(1, 0)?, rotations.select(1, 1)?);
        let place = Place { start: start.clone(), end: start.add(tokens.len())?, cos, sin };

        let mut x = self.embedding.index_select(0, tokens)?.to_dtype(DType::F32)?;
        let mut updated = Vec::new();
        for (layer, cache) in self.layers.iter().zip(caches) {
            let (attended, cache) = layer.attend(&self.config, &x, &place, cache.clone())?;
            x = x.add(attended)?;
            x = x.add(layer.mlp(&self.config, &x)?)?;
            updated.push(cache);
        }
        Ok((x, updated))
    }
}

impl Layer {
    fn new(config: &Config, mut weight: impl FnMut(&str, &[usize]) -> Result<Tensor>) -> Result<Self> {
        let Config { hidden, intermediate, heads, kv_heads, head_dim, .. } = *config;
        let query = weight("self_attn.q_proj", &[heads * head_dim, hidden])?;
        let key = weight("self_attn.k_proj", &[kv_heads * head_dim, hidden])?;
        let value = weight("self_attn.v_proj", &[kv_heads * head_dim, hidden])?;
        let gate = weight("mlp.gate_proj", &[intermediate, hidden])?;
        let up = weight("mlp.up_proj", &[intermediate, hidden])?;
        Ok(Self {
            attention_norm: weight("input_layernorm", &[hidden])?,
            query_key_value: Tensor::concat(&[&query, &key, &value], 0)?.eval()?,
            output: weight("self_attn.o_proj", &[hidden, heads * head_dim])?,
            mlp_norm: weight("post_attention_layernorm", &[hidden])?,
            gate_up: Tensor::concat(&[&gate, &up], 0)?.eval()?,
            down: weight("mlp.down_proj", &[hidden, intermediate])?,
        })
    }

    /// Self-attention on `x`, `[tokens, hidden]`, and the cache with these tokens in it.
    ///
    /// The cache is `[2 * kv_heads, capacity, head_dim]`: the keys, then the values. Being one
    /// tensor, it is written by one kernel.
    fn attend(&self, config: &Config, x: &Tensor, place: &Place, cache: Tensor) -> Result<(Tensor, Tensor)> {
        let Config { heads, kv_heads, head_dim, .. } = *config;
        let tokens = x.shape()[0];
        let projected = linear(&norm(config, x, &self.attention_norm)?, &self.query_key_value)?;
        let by_head = projected.reshape(&[tokens, heads + 2 * kv_heads, head_dim])?.transpose(0, 1)?;
        let (query, key_value) = (by_head.slice(0, ..heads)?, by_head.slice(0, heads..)?);

        let is_key = x.device().iota(2 * kv_heads)?.lt(kv_heads)?.reshape(&[-1, 1, 1])?;
        let key_value = is_key.where_cond(key_value.rotary(&place.cos, &place.sin)?, &key_value)?;
        let cache = cache.slice_update(1, &place.start, &key_value)?;

        let (keys, values) = (cache.slice(0, ..kv_heads)?, cache.slice(0, kv_heads..)?);
        let options = Attention { causal: true, length: Some(place.end.clone()), ..Attention::default() };
        let mixed = query.rotary(&place.cos, &place.sin)?.attention(&keys, &values, options)?;
        Ok((linear(&mixed.transpose(0, 1)?.reshape(&[tokens, heads * head_dim])?, &self.output)?, cache))
    }

    fn mlp(&self, config: &Config, x: &Tensor) -> Result<Tensor> {
        let projected = linear(&norm(config, x, &self.mlp_norm)?, &self.gate_up)?;
        let (gate, up) = (projected.slice(1, ..config.intermediate)?, projected.slice(1, config.intermediate..)?);
        linear(&gate.silu()?.mul(up)?, &self.down)
    }
}

/// The cast fuses into the product, which reads the weights as they lie.
fn linear(x: &Tensor, weight: &Tensor) -> Result<Tensor> {
    x.matmul(&weight.to_dtype(DType::F32)?.t()?)
}

fn norm(config: &Config, x: &Tensor, weight: &Tensor) -> Result<Tensor> {
    x.rms_norm(Some(&weight.to_dtype(DType::F32)?), config.norm_eps)
}

type Step<'a> = Box<dyn Fn(&[Tensor]) -> Result<Vec<Tensor>> + 'a>;

/// The tokens that a model has seen so far, as their keys and values.
pub struct Sequence<'a> {
    model: &'a Llama,
    step: Compiled<Step<'a>>,
    caches: Vec<Tensor>,
    len: usize,
    capacity: usize,
}

/// What the model expects next. Both tensors stay on the device until one is read.
pub struct Prediction {
    /// A float32 for each token of the vocabulary.
    pub logits: Tensor,
    /// The position of the largest logit, an int32.
    pub likeliest: Tensor,
}

impl Sequence<'_> {
    /// Appends `tokens`, and predicts the one after them.
    pub fn extend(&mut self, tokens: &[u32]) -> Result<Prediction> {
        let (count, room) = (tokens.len(), self.capacity - self.len);
        if count > room {
            let message = format!("{count} more tokens do not fit: the sequence has room for {room}");
            return Err(Error::new(ErrorKind::Limit, OP, message));
        }
        let last = tokens.chunks(CHUNK).try_fold(None, |_, chunk| self.advance(chunk).map(Some))?;
        last.ok_or_else(|| Error::new(ErrorKind::Argument, OP, "there are no tokens to continue from"))
    }

    fn advance(&mut self, tokens: &[u32]) -> Result<Prediction> {
        let device = self.model.embedding.device();
        let inputs = [device.tensor(tokens)?, device.tensor(self.len as u32)?];
        // The step is given the only handles to the caches, so it updates them in place. If it
        // fails they are lost, and the sequence counts as full.
        let start = std::mem::replace(&mut self.len, self.capacity);
        self.caches = self.step.call(inputs.into_iter().chain(self.caches.drain(..)))?;
        self.len = start + tokens.len();
        let mut last = || self.caches.pop().expect("a step returns two results after the caches");
        let (likeliest, logits) = (last(), last());
        Ok(Prediction { logits, likeliest })
    }
}
