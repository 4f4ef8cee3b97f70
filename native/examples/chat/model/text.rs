//! Turns a user's message into tokens through the model's chat template, and tokens back into text.

use std::fs;

use anyhow::{Context, Result, anyhow};
use minijinja::{Environment, ErrorKind, context, syntax::SyntaxConfig};
use serde_json::Value;
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Tokenizer};

use crate::hub::{Files, read_json};

/// A model's tokenizer and chat template.
pub struct Text {
    tokenizer: Tokenizer,
    template: String,
    /// The contents of `tokenizer_config.json`.
    settings: Value,
}

impl Text {
    pub fn load(files: &Files) -> Result<Self> {
        let path = files.find(&["tokenizer.json"])?;
        let tokenizer = tokenizers::from_file(&path).map_err(|cause| anyhow!("{}: {cause}", path.display()))?;
        let settings: Value = read_json(&files.find(&["tokenizer_config.json"])?)?;
        let template = match settings["chat_template"].as_str() {
            Some(template) => template.into(),
            None => (files.find(&["chat_template.jinja"]).and_then(|path| Ok(fs::read_to_string(path)?)))
                .context("the model has no chat template; choose an instruction-tuned one")?,
        };
        Ok(Self { tokenizer, template, settings })
    }

    /// The tokens of a conversation in which the user has said `message` and the model is to answer.
    pub fn prompt(&self, message: &str) -> Result<Vec<u32>> {
        let conversation = self.render(message).context("the model's chat template failed")?;
        // The template has written the special tokens already.
        self.tokens(&conversation)
    }

    /// The tokens of `text`, with none added.
    pub fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let encodings = self.tokenizer.encode(text, &EncodeOptions::no_specials()).wait();
        Ok(encodings.map_err(|cause| anyhow!("cannot tokenize the text: {cause}"))?[0].ids().to_vec())
    }

    /// The token that ends a turn.
    pub fn end(&self) -> Option<u32> {
        self.tokenizer.token_to_id(self.special("eos_token")?)
    }

    /// A decoder for one reply.
    pub fn decoder(&self) -> Decoder {
        Decoder(self.tokenizer.decode_stream(Vec::new(), DecodeOptions::default()))
    }

    /// Renders the template in the environment that transformers gives it.
    fn render(&self, message: &str) -> Result<String, minijinja::Error> {
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.add_function("raise_exception", |message: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        let variables = context! {
            messages => vec![context! { role => "user", content => message }],
            add_generation_prompt => true,
            bos_token => self.special("bos_token").unwrap_or_default(),
            eos_token => self.special("eos_token").unwrap_or_default(),
        };
        jinja.render_str(&self.template, variables)
    }

    /// A special token's text, which the settings give either bare or with its options.
    fn special(&self, role: &str) -> Option<&str> {
        let token = &self.settings[role];
        token.as_str().or(token["content"].as_str())
    }
}

/// Gives the text of tokens as they arrive.
pub struct Decoder(DecodeStream);

impl Decoder {
    /// The text that `token` completes. A character that spans several tokens comes with its last.
    pub fn push(&mut self, token: u32) -> Result<String> {
        Ok(self.0.step(&[token]).map_err(|cause| anyhow!("cannot decode the reply: {cause}"))?.unwrap_or_default())
    }
}
