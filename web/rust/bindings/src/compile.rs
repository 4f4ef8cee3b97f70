//! `compile`, for a function that lives in JavaScript.

use std::{cell::Cell, rc::Rc};

use js_sys::Function;
use wasm_bindgen::prelude::*;
use wefter_engine::{Result, Tensor, compile};

use crate::{
    callback::{released, rethrown, run},
    ops::Output,
};

type Body = Box<dyn Fn(&[Tensor]) -> Result<Vec<Tensor>>>;

#[wasm_bindgen]
pub struct Compiled {
    compiled: wefter_engine::Compiled<Body>,
    /// The function of the call that is under way.
    record: Rc<Cell<Option<Function>>>,
}

#[wasm_bindgen]
impl Compiled {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        let record = Rc::<Cell<Option<Function>>>::default();
        let shared = Rc::clone(&record);
        let body = move |arguments: &[Tensor]| run(&shared.take().expect("each call brings its function"), arguments);
        Self { compiled: compile(Box::new(body)), record }
    }

    /// Takes over the handles of `tensors`, and of the results of `record`. That is called if
    /// there is no recording yet, and what it throws is thrown on. It is not kept, so the module
    /// never stops the garbage collector from freeing it.
    #[wasm_bindgen(unchecked_return_type = "number[]")]
    pub fn call(
        &self,
        #[wasm_bindgen(unchecked_param_type = "number[]")] tensors: &[u32],
        #[wasm_bindgen(unchecked_param_type = "Body")] record: Function,
    ) -> Result<JsValue, JsValue> {
        self.record.set(Some(record));
        let results = self.compiled.call(released(tensors));
        self.record.take();
        results.map(Output::into_js).map_err(rethrown)
    }
}
