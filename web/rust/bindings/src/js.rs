//! Errors and futures as JavaScript has them.

use js_sys::{Promise, futures::future_to_promise};
use wasm_bindgen::prelude::*;
use wefter_engine::{Error, Result};

#[wasm_bindgen(raw_module = "../error.js")]
extern "C" {
    #[wasm_bindgen(js_name = engineError)]
    fn engine_error(kind: &str, message: &str) -> JsValue;
}

/// An error on its way to being thrown.
pub struct Thrown(Error);

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(error): Thrown) -> Self {
        engine_error(&format!("{:?}", error.kind()), &error.to_string())
    }
}

/// The promise of what `future` gives.
pub fn promise(future: impl Future<Output = Result<JsValue>> + 'static) -> JsValue {
    // Boxed, so that the module has one copy of the machinery and not one for each future.
    fn erased(future: std::pin::Pin<Box<dyn Future<Output = Result<JsValue>>>>) -> Promise {
        future_to_promise(async { Ok(future.await.map_err(Thrown)?) })
    }
    erased(Box::pin(future)).into()
}

/// No input makes the engine panic. If a bug does, this gives its message; a bare trap would not.
#[wasm_bindgen(start)]
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        wasm_bindgen::throw_str(&format!("a bug in Wefter: {}", panic.payload_as_str().unwrap_or_default()))
    }));
}
