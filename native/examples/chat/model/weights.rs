//! Loads a checkpoint, which is one safetensors file or several with an index.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::{Result, ensure};
use serde::Deserialize;
use wefter::{Error, ErrorKind, prelude::*};

use super::llama::{Config, Llama};
use crate::hub::{Files, read_json};

const WHOLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

/// Puts the model on `device`.
pub fn load(files: &Files, config: Config, device: &Device) -> Result<Llama> {
    let mut tensors = BTreeMap::new();
    for shard in shards(files)? {
        tensors.append(&mut device.load_safetensors(shard)?);
    }
    // Each tensor is handed over, so that those which the model stacks are freed as it goes.
    Ok(Llama::new(config, |name, shape| {
        let problem = match tensors.remove(name) {
            None => "is missing".into(),
            Some(weight) if weight.shape() != shape => {
                format!("has the shape {:?}, but config.json calls for {shape:?}", weight.shape())
            }
            Some(weight) if !weight.dtype().is_float() => format!("is {}, not a float", weight.dtype()),
            Some(weight) => return Ok(weight),
        };
        Err(Error::new(ErrorKind::File, "checkpoint", format!("the weight {name} {problem}")))
    })?)
}

fn shards(files: &Files) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let path = files.find(&[WHOLE, INDEX])?;
    if path.ends_with(WHOLE) {
        return Ok(vec![path]);
    }
    let names: BTreeSet<String> = read_json::<Index>(&path)?.weight_map.into_values().collect();
    let find = |name: &String| {
        ensure!(!name.contains(['/', '\\']), "{}: the shard {name:?} is not beside the index", path.display());
        files.find(&[name])
    };
    names.iter().map(find).collect()
}
