//! Brings data into a tensor.

use js_sys::Function;
use wasm_bindgen::prelude::*;
use wefter_engine::{DType, Device};

use crate::{js::Thrown, registry::Held};

/// A string or bytes tensor from its byte form.
#[wasm_bindgen(js_name = uploadText)]
pub fn upload_text(
    device: usize,
    bytes: &[u8],
    #[wasm_bindgen(unchecked_param_type = "readonly number[]")] shape: &[usize],
    dtype: usize,
) -> Result<usize, Thrown> {
    Ok(Device::held(device).from_bytes(bytes, shape, DType::held(dtype))?.hold())
}

/// A tensor whose bytes are still arriving.
#[wasm_bindgen]
pub struct Upload(wefter_engine::Upload);

#[wasm_bindgen]
impl Upload {
    /// The package puts the name of the user's call on any error.
    #[wasm_bindgen(constructor)]
    pub fn new(
        device: usize,
        #[wasm_bindgen(unchecked_param_type = "readonly number[]")] shape: &[usize],
        dtype: usize,
    ) -> Result<Self, Thrown> {
        Ok(Self(wefter_engine::Upload::new("upload", &Device::held(device), shape, DType::held(dtype))?))
    }

    #[wasm_bindgen(getter, js_name = byteLength)]
    pub fn byte_length(&self) -> f64 {
        self.0.total_bytes() as f64
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Thrown> {
        Ok(self.0.write(bytes)?)
    }

    pub fn finish(self) -> Result<usize, Thrown> {
        Ok(self.0.finish()?.hold())
    }

    /// Has `fill` submit the commands that write the buffer.
    #[wasm_bindgen(js_name = finishOnGpu)]
    pub fn finish_on_gpu(
        self,
        #[wasm_bindgen(unchecked_param_type = "(buffer: GPUBuffer) => void")] fill: &Function,
    ) -> Result<usize, JsValue> {
        let mut outcome = Ok(JsValue::UNDEFINED);
        let filled =
            self.0.finish_on_gpu(|buffer| outcome = fill.call1(&JsValue::NULL, &buffer.as_webgpu().cloned().into()));
        outcome?;
        Ok(filled.map_err(Thrown::from)?.hold())
    }
}
