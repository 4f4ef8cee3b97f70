//! Finds a model's files, in a folder or on the Hugging Face Hub.

mod download;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;

/// Where a model's files are.
pub enum Files {
    Folder(PathBuf),
    /// A repository, whose files are downloaded into the Hub's cache when first needed.
    Hub(String),
}

impl Files {
    /// The folder `model` if there is one, or else the repository of that name.
    pub fn new(model: &str) -> Result<Self> {
        let path = Path::new(model);
        if path.is_dir() {
            return Ok(Self::Folder(path.into()));
        }
        ensure!(!path.exists(), "{model} is a file; pass the folder that holds config.json");
        let is_word = |part: &str| {
            part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        ensure!(model.splitn(2, '/').all(is_word), "{model:?} is neither a folder nor a model's name like owner/name");
        Ok(Self::Hub(model.into()))
    }

    /// The path of the first of `names` that the model has. One that is on disk already is taken
    /// without asking the Hub.
    pub fn find(&self, names: &[&str]) -> Result<PathBuf> {
        if let Some(path) = names.iter().find_map(|name| self.on_disk(name)) {
            return Ok(path);
        }
        let wanted = names.join(" or ");
        match self {
            Self::Folder(folder) => bail!("the folder {} has no {wanted}", folder.display()),
            Self::Hub(model) => (names.iter().find_map(|name| download::get(model, name).transpose()))
                .with_context(|| format!("the Hugging Face Hub has no model {model} with a {wanted}"))?,
        }
    }

    fn on_disk(&self, name: &str) -> Option<PathBuf> {
        match self {
            Self::Folder(folder) => Some(folder.join(name)).filter(|path| path.exists()),
            Self::Hub(model) => download::cached(model, name),
        }
    }
}

/// Parses a JSON file. Any error names the file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    parse().with_context(|| path.display().to_string())
}
