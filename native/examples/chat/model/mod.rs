//! A chat model: its files, its text handling and its network, joined to give replies.

mod config;
mod format;
pub mod llama;
mod sampler;
mod text;
mod weights;

use anyhow::{Result, ensure};
use wefter::prelude::*;

use self::llama::{Llama, Sequence};
pub use self::{format::Format, sampler::Sampler, text::Text};
use crate::hub::Files;

/// An instruction-tuned model on a device.
pub struct Model {
    pub text: Text,
    llama: Llama,
    /// The tokens that end a reply.
    ends: Vec<u32>,
}

impl Model {
    /// Loads the model in the folder `name`, or else the one of that name on the Hugging Face Hub.
    pub fn load(name: &str, device: &Device) -> Result<Self> {
        let files = Files::new(name)?;
        let (config, mut ends) = config::read(&files.find(&["config.json"])?)?;
        let text = Text::load(&files)?;
        ends.extend(text.end());
        Ok(Self { text, llama: weights::load(&files, config, device)?, ends })
    }

    /// Keeps the matrices in `format` from now on.
    pub fn quantize(&mut self, format: Format) -> Result<()> {
        Ok(self.llama.map_matrices(|matrix| format.apply(matrix))?)
    }

    /// How many tokens the model is undecided among, on average, as it reads `tokens`. It reads them
    /// in pieces of `PIECE`, each with no memory of the last.
    pub fn perplexity(&self, tokens: &[u32]) -> Result<f64> {
        const PIECE: usize = 512;
        let (mut total, mut count) = (0.0, 0);
        for piece in tokens.chunks(PIECE.min(self.llama.config.context).max(2)).filter(|piece| piece.len() > 1) {
            total += f64::from(self.llama.surprisal(piece)?.item::<f32>()?);
            count += piece.len() - 1;
        }
        ensure!(count > 0, "the text needs at least two tokens");
        Ok((total / count as f64).exp())
    }

    /// The tokens that follow `prompt`, until the model ends its turn, has given `max_tokens`, or
    /// has filled its context.
    pub fn reply(&self, prompt: &[u32], sampler: Sampler, max_tokens: usize) -> Result<Reply<'_>> {
        let (len, context) = (prompt.len(), self.llama.config.context);
        ensure!(
            len < context,
            "the prompt's {len} tokens leave no room for a reply in the model's context of {context}"
        );
        let left = max_tokens.min(context - len);
        Ok(Reply { sequence: self.llama.sequence(len + left)?, sampler, ends: &self.ends, unseen: prompt.into(), left })
    }
}

/// A reply, each token of which is computed when it is asked for.
pub struct Reply<'a> {
    sequence: Sequence<'a>,
    sampler: Sampler,
    ends: &'a [u32],
    /// What the network has yet to see: the prompt at first, then the last token.
    unseen: Vec<u32>,
    left: usize,
}

impl Iterator for Reply<'_> {
    type Item = Result<u32>;

    fn next(&mut self) -> Option<Result<u32>> {
        // Nothing is left after an error or the end of the turn.
        let left = std::mem::take(&mut self.left).checked_sub(1)?;
        let prediction = self.sequence.extend(&self.unseen).map_err(Into::into);
        match prediction.and_then(|prediction| self.sampler.choose(&prediction)) {
            Ok(token) if self.ends.contains(&token) => None,
            Ok(token) => {
                (self.unseen, self.left) = (vec![token], left);
                Some(Ok(token))
            }
            Err(error) => Some(Err(error)),
        }
    }
}
