//! Downloads from the Hugging Face Hub into its standard cache. `HF_HOME` moves the cache, and
//! `HF_ENDPOINT` names a mirror.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use hf_hub::{
    Cache, Repo,
    api::sync::{ApiBuilder, ApiError},
};
use indicatif::{ProgressBar, ProgressStyle};

/// The path of a file that has been downloaded before.
pub fn cached(model: &str, name: &str) -> Option<PathBuf> {
    Cache::from_env().model(model.into()).get(name)
}

/// Fetches a file, with a progress bar on stderr; `None` if the Hub has no such file.
pub fn get(model: &str, name: &str) -> Result<Option<PathBuf>> {
    let error = match fetch(model, name) {
        Ok(path) => return Ok(Some(path)),
        Err(error) => error,
    };
    let cause = match error.downcast_ref() {
        Some(ureq::Error::Status(404, _)) => return Ok(None),
        Some(ureq::Error::Status(status @ (401 | 403), _)) => {
            format!("the Hub answered {status}: the name is wrong, or the model needs `hf auth login`")
        }
        _ => error.to_string(),
    };
    bail!(
        "cannot download {name} of {model}: {cause}\n\
         To run offline, pass --model DIR: a folder with the model's JSON and safetensors files."
    )
}

fn fetch(model: &str, name: &str) -> Result<PathBuf> {
    let repo = ApiBuilder::from_env().build()?.model(model.into());
    match repo.download(name) {
        Err(ApiError::MissingHeader(_)) => fetch_from_mirror(&repo.url(name), model, name),
        Err(ApiError::RequestError(error)) => Err((*error).into()),
        outcome => Ok(outcome?),
    }
}

/// hf-hub learns a file's commit from a ranged GET. Some mirrors give it only in answer to HEAD,
/// which is how the Python client asks.
fn fetch_from_mirror(url: &str, model: &str, name: &str) -> Result<PathBuf> {
    let client = ureq::builder().try_proxy_from_env(true).build();
    let head = client.head(url).call()?;
    let commit = head.header("x-repo-commit").context("the server does not say which commit the file is from")?;
    ensure!(commit.chars().all(|c| c.is_ascii_hexdigit()), "the server's commit {commit:?} is not a hash");

    let cache = Cache::from_env();
    let snapshot = cache.path().join(Repo::model(model.into()).folder_name()).join("snapshots").join(commit);
    fs::create_dir_all(&snapshot)?;
    let (path, partial) = (snapshot.join(name), snapshot.join(format!("{name}.{}.part", std::process::id())));
    let progress = ProgressBar::new(head.header("content-length").and_then(|len| len.parse().ok()).unwrap_or(0))
        .with_style(ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} ({eta})")?)
        .with_message(name.to_owned());
    let mut body = progress.wrap_read(client.get(url).call()?.into_reader());
    io::copy(&mut body, &mut File::create(&partial)?).inspect_err(|_| drop(fs::remove_file(&partial)))?;
    fs::rename(partial, &path)?;
    cache.model(model.into()).create_ref(commit)?;
    Ok(path)
}
