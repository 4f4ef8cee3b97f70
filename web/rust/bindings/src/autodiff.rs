//! Gradients, of functions that live in JavaScript.

use js_sys::Function;
use wasm_bindgen::prelude::*;
use wefter_engine::{self as engine, Tensor};

use crate::{
    callback::{released, rethrown, run},
    ops::Output,
};

/// The gradients of the one tensor that `function` gives.
#[wasm_bindgen(unchecked_return_type = "number[]")]
pub fn grad(
    #[wasm_bindgen(unchecked_param_type = "number[]")] inputs: &[u32],
    #[wasm_bindgen(unchecked_param_type = "Body")] function: Function,
) -> Result<JsValue, JsValue> {
    engine::grad(&released(inputs), |inputs| Ok(run(&function, inputs)?.remove(0)))
        .map(Output::into_js)
        .map_err(rethrown)
}

#[wasm_bindgen]
pub struct Pullback(engine::Pullback<Vec<Tensor>>);

#[wasm_bindgen]
impl Pullback {
    #[wasm_bindgen(constructor)]
    pub fn new(
        #[wasm_bindgen(unchecked_param_type = "number[]")] inputs: &[u32],
        #[wasm_bindgen(unchecked_param_type = "Body")] function: Function,
    ) -> Result<Self, JsValue> {
        Ok(Self(engine::vjp(&released(inputs), |inputs| run(&function, inputs)).map_err(rethrown)?.1))
    }

    #[wasm_bindgen(unchecked_return_type = "number[]")]
    pub fn call(&self, #[wasm_bindgen(unchecked_param_type = "number[]")] grads: &[u32]) -> Result<JsValue, JsValue> {
        self.0.call(&released(grads)).map(Output::into_js).map_err(rethrown)
    }
}

/// `backward` gets the inputs, the outputs and their gradients as one list.
#[wasm_bindgen(js_name = customVjp, unchecked_return_type = "number[]")]
pub fn custom_vjp(
    #[wasm_bindgen(unchecked_param_type = "number[]")] inputs: &[u32],
    #[wasm_bindgen(unchecked_param_type = "Body")] forward: Function,
    #[wasm_bindgen(unchecked_param_type = "Body")] backward: Function,
) -> Result<JsValue, JsValue> {
    let outputs = engine::custom_vjp(
        &released(inputs),
        |inputs| run(&forward, inputs),
        move |inputs, outputs, grads| run(&backward, &[&inputs[..], outputs, grads].concat()),
    );
    outputs.map(Output::into_js).map_err(rethrown)
}

#[wasm_bindgen(unchecked_return_type = "number[]")]
pub fn checkpoint(
    #[wasm_bindgen(unchecked_param_type = "number[]")] inputs: &[u32],
    #[wasm_bindgen(unchecked_param_type = "Body")] function: Function,
) -> Result<JsValue, JsValue> {
    engine::checkpoint(&released(inputs), move |inputs| run(&function, inputs)).map(Output::into_js).map_err(rethrown)
}
