//! Dtypes, which JavaScript knows by name.

use wasm_bindgen::prelude::*;
use wefter_engine::{DType, FloatInfo};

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

/// The bits of an element; then, for a float or a complex dtype, the fields of its `FloatInfo`.
#[wasm_bindgen(js_name = dtypeFacts)]
pub fn facts(dtype: usize) -> Vec<f64> {
    let dtype = DType::held(dtype);
    let mut facts = vec![dtype.bits() as f64];
    if let Some(FloatInfo { epsilon, max, min_normal, min_positive, has_infinity, has_nan, .. }) = dtype.float_info() {
        facts.extend_from_slice(&[epsilon, max, min_normal, min_positive, has_infinity.into(), has_nan.into()]);
    }
    facts
}
