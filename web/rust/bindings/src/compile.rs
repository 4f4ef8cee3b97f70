//! `compile`, for a function that lives in JavaScript.

use std::{cell::RefCell, rc::Rc};

use js_sys::{Function, Uint32Array};
use wasm_bindgen::prelude::*;
use wefter_engine::{Error, ErrorKind, Result, Tensor, compile};

use crate::{js::Thrown, ops::Output, registry::Held};

type Body = Box<dyn Fn(&[Tensor]) -> Result<Vec<Tensor>>>;

/// What one call and the recording inside it tell each other.
#[derive(Default)]
struct Exchange {
    record: Option<Function>,
    thrown: Option<JsValue>,
}

#[wasm_bindgen]
pub struct Compiled {
    compiled: wefter_engine::Compiled<Body>,
    exchange: Rc<RefCell<Exchange>>,
}

#[wasm_bindgen]
impl Compiled {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        let exchange = Rc::<RefCell<Exchange>>::default();
        let shared = Rc::clone(&exchange);
        let body = move |arguments: &[Tensor]| {
            let record = shared.take().record.expect("each call brings its function");
            let results = record.call1(&JsValue::NULL, &arguments.to_vec().into_js()).map_err(|thrown| {
                shared.borrow_mut().thrown = Some(thrown);
                Error::new(ErrorKind::Argument, "compile", "the function threw")
            })?;
            Ok(Uint32Array::new(&results).to_vec().into_iter().map(|handle| Tensor::release(handle as usize)).collect())
        };
        Self { compiled: compile(Box::new(body)), exchange }
    }

    /// Takes over the handles of `tensors`, and of the results of `record`. That is called if
    /// there is no recording yet, and what it throws is thrown on. It is not kept, so the module
    /// never stops the garbage collector from freeing it.
    #[wasm_bindgen(unchecked_return_type = "number[]")]
    pub fn call(
        &self,
        #[wasm_bindgen(unchecked_param_type = "number[]")] tensors: &[usize],
        #[wasm_bindgen(unchecked_param_type = "(tensors: number[]) => number[]")] record: Function,
    ) -> Result<JsValue, JsValue> {
        self.exchange.borrow_mut().record = Some(record);
        let results = self.compiled.call(tensors.iter().copied().map(Tensor::release));
        match self.exchange.take().thrown {
            Some(thrown) => Err(thrown),
            None => Ok(results.map_err(Thrown::from)?.into_js()),
        }
    }
}
