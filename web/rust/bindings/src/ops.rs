//! Calls an op by its number in the generated table.

use wasm_bindgen::prelude::*;
use wefter_engine::{Result, Tensor};

use crate::{decode::Words, js::Thrown, registry::Held};

/// Gives a tensor's handle, an array of handles, or the promise of either.
#[wasm_bindgen(unchecked_return_type = "unknown")]
pub fn call(op: usize, #[wasm_bindgen(unchecked_param_type = "number[]")] words: &[f64]) -> Result<JsValue, Thrown> {
    Ok(generated::dispatch(op, &mut Words(words.iter()))?)
}

/// The same for the ops of `wefter/full`. Whatever only this reaches is a download of its own.
#[wasm_bindgen(js_name = callExtra, unchecked_return_type = "unknown")]
pub fn call_extra(
    op: usize,
    #[wasm_bindgen(unchecked_param_type = "number[]")] words: &[f64],
) -> Result<JsValue, Thrown> {
    Ok(generated::dispatch_extra(op, &mut Words(words.iter()))?)
}

/// What an op may return.
pub trait Output {
    fn into_js(self) -> JsValue;
}

impl Output for Tensor {
    fn into_js(self) -> JsValue {
        (self.hold() as f64).into()
    }
}

impl Output for Vec<Tensor> {
    fn into_js(self) -> JsValue {
        self.into_iter().map(Output::into_js).collect::<js_sys::Array>().into()
    }
}

impl<const N: usize> Output for [Tensor; N] {
    fn into_js(self) -> JsValue {
        Vec::from(self).into_js()
    }
}

impl Output for (Tensor, Tensor) {
    fn into_js(self) -> JsValue {
        <[Tensor; 2]>::from(self).into_js()
    }
}

impl Output for (Tensor, Tensor, Tensor) {
    fn into_js(self) -> JsValue {
        <[Tensor; 3]>::from(self).into_js()
    }
}

#[allow(clippy::all, unused_imports, reason = "written for the compiler, and for any op list")]
mod generated {
    use wasm_bindgen::JsValue;
    use wefter_engine::*;

    use super::Output;
    use crate::{
        decode::{Decode, Words},
        js::promise,
    };

    include!("../../../src/generated/ops.rs");
}
