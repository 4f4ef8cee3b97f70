//! Calls functions of tensors that live in JavaScript.
//!
//! Such a function takes a list of new handles, and gives a list that the module takes over. So it
//! does the handles that are passed beside the function.

use std::cell::Cell;

use js_sys::{Function, Uint32Array};
use wasm_bindgen::prelude::*;
use wefter_engine::{Error, ErrorKind, Result, Tensor};

use crate::{js::Thrown, ops::Output, registry::Held};

thread_local! {
    /// What a function has thrown, while the engine's error for it is on its way out.
    static THROWN: Cell<Option<JsValue>> = const { Cell::new(None) };
}

#[wasm_bindgen(typescript_custom_section)]
const BODY: &str = "export type Body = (tensors: number[]) => number[];";

pub fn released(handles: &[u32]) -> Vec<Tensor> {
    handles.iter().map(|&handle| Tensor::release(handle as usize)).collect()
}

pub fn run(function: &Function, tensors: &[Tensor]) -> Result<Vec<Tensor>> {
    let results = function.call1(&JsValue::NULL, &tensors.to_vec().into_js()).map_err(|thrown| {
        THROWN.set(Some(thrown));
        Error::new(ErrorKind::Argument, "callback", "the function threw")
    })?;
    Ok(released(&Uint32Array::new(&results).to_vec()))
}

/// What to throw for the error of a call that may have [`run`] a function.
pub fn rethrown(error: Error) -> JsValue {
    THROWN.take().unwrap_or_else(|| Thrown::from(error).into())
}
