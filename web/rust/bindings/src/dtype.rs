//! Dtypes, which JavaScript knows by name.

use wasm_bindgen::prelude::*;
use wefter_engine::DType;

use crate::{js::Thrown, registry::Held};

/// The names of all dtypes. The build writes the TypeScript union from these.
#[wasm_bindgen(js_name = dtypeNames)]
pub fn names() -> String {
    DType::ALL.iter().map(DType::to_string).collect::<Vec<_>>().join(" ")
}

#[wasm_bindgen(js_name = parseDtype)]
pub fn parse(name: &str) -> Result<usize, Thrown> {
    Ok(name.parse::<DType>()?.intern())
}

/// The bytes that `len` elements take.
#[wasm_bindgen(js_name = byteLength)]
pub fn byte_length(dtype: usize, len: usize) -> f64 {
    DType::held(dtype).bytes(len) as f64
}
