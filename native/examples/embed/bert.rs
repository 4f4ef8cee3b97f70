//! A BERT encoder, such as MiniLM, with the names of transformers' weights.

use wefter::{
    Result,
    nn::{Init, Layers},
    prelude::*,
};

#[derive(Clone, Copy)]
pub struct Bert {
    pub vocabulary: usize,
    pub positions: usize,
    pub token_types: usize,
    pub hidden: usize,
    pub intermediate: usize,
    pub layers: usize,
    pub heads: usize,
    pub norm_eps: f64,
    /// In training, of each sublayer's result.
    pub dropout: f64,
}

impl Bert {
    /// A vector of length 1 for each row of `ids`, from the mean over the first `lengths` of its tokens.
    pub fn embed(&self, net: &Layers, ids: &Tensor, lengths: &Tensor) -> Result<Tensor> {
        let mut x = self.embeddings(&net.at("embeddings"), ids)?;
        for layer in 0..self.layers {
            x = self.layer(&net.at("encoder.layer").at(layer), &x, lengths)?;
        }
        let is_token = ids.device().iota(ids.shape()[1])?.lt(lengths.unsqueeze(-1)?)?;
        let sum = is_token.unsqueeze(-1)?.where_cond(x, 0)?.sum(1)?;
        sum.div(sum.l2_norm(keep(-1))?)
    }

    fn embeddings(&self, net: &Layers, ids: &Tensor) -> Result<Tensor> {
        let first_rows = |name, count, rows| {
            net.at(name).weight("weight", &[count, self.hidden], Init::Normal(1.0))?.narrow(0, 0, rows)
        };
        let x = net.embedding("word_embeddings", ids, self.vocabulary, self.hidden)?;
        let x = x.add(first_rows("token_type_embeddings", self.token_types, 1)?)?;
        let x = x.add(first_rows("position_embeddings", self.positions, ids.shape()[1])?)?;
        net.dropout("dropout", &net.layer_norm("LayerNorm", &x, self.norm_eps)?, self.dropout)
    }

    fn layer(&self, net: &Layers, x: &Tensor, lengths: &Tensor) -> Result<Tensor> {
        let [query, key, value] =
            ["query", "key", "value"].map(|name| net.at("attention.self").linear(name, x, self.hidden));
        let options = Attention { length: Some(lengths.clone()), ..Attention::default() };
        let mixed = query?.multi_head_attention(&key?, &value?, self.heads, options)?;
        let x = self.output(&net.at("attention.output"), &mixed, x)?;
        self.output(&net.at("output"), &net.linear("intermediate.dense", &x, self.intermediate)?.gelu()?, &x)
    }

    /// Ends a sublayer whose input was `residual`.
    fn output(&self, net: &Layers, x: &Tensor, residual: &Tensor) -> Result<Tensor> {
        let projected = net.dropout("dropout", &net.linear("dense", x, self.hidden)?, self.dropout)?;
        net.layer_norm("LayerNorm", &projected.add(residual)?, self.norm_eps)
    }
}
