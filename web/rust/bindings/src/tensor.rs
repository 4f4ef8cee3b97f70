//! What a tensor is, and how its data gets out.

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;
use wefter_engine::{Result, Tensor};

use crate::{
    js::{Thrown, promise},
    ops::Output,
    registry::Held,
};

/// A read passes through the module's memory, which never shrinks, in pieces of this many elements.
const PIECE: usize = 1 << 22;

#[wasm_bindgen]
pub fn release(tensor: usize) {
    Tensor::release(tensor);
}

/// Another handle to the same tensor.
#[wasm_bindgen]
pub fn share(tensor: usize) -> usize {
    Tensor::held(tensor).hold()
}

#[wasm_bindgen(js_name = shapeOf)]
pub fn shape(tensor: usize) -> Vec<usize> {
    Tensor::held(tensor).shape().to_vec()
}

#[wasm_bindgen(js_name = dtypeOf)]
pub fn dtype(tensor: usize) -> String {
    Tensor::held(tensor).dtype().to_string()
}

#[wasm_bindgen(js_name = deviceOf)]
pub fn device(tensor: usize) -> usize {
    Tensor::held(tensor).device().clone().intern()
}

/// Fills `bytes`, which has the tensor's size. The work is queued before this returns.
#[wasm_bindgen(unchecked_return_type = "Promise<void>")]
pub fn read(tensor: usize, bytes: &Uint8Array) -> Result<JsValue, Thrown> {
    let tensor = Tensor::held(tensor);
    let pieces = if tensor.len() > PIECE { cut(&tensor)? } else { vec![tensor] };
    let start = |(index, piece): (usize, &Tensor)| {
        let (bytes, offset) = (bytes.clone(), piece.dtype().bytes(index * PIECE) as u32);
        piece.read_with(move |piece| bytes.subarray(offset, offset + piece.len() as u32).copy_from(piece))
    };
    let reads: Vec<_> = pieces.iter().enumerate().map(start).collect();
    Ok(promise(async {
        for read in reads {
            read.await?;
        }
        Ok(JsValue::UNDEFINED)
    }))
}

/// The byte form of a string or bytes tensor, whose size is not known beforehand.
#[wasm_bindgen(js_name = readText, unchecked_return_type = "Promise<Uint8Array<ArrayBuffer>>")]
pub fn read_text(tensor: usize) -> JsValue {
    let bytes = Tensor::held(tensor).read_bytes();
    promise(async { bytes.await.map(|bytes| Uint8Array::from(&bytes[..]).into()) })
}

fn cut(tensor: &Tensor) -> Result<Vec<Tensor>> {
    let flat = tensor.flatten()?;
    (0..flat.len()).step_by(PIECE).map(|start| flat.slice(0, start..start + PIECE)).collect()
}

#[wasm_bindgen(unchecked_return_type = "Promise<string>")]
pub fn render(tensor: usize, precision: Option<usize>) -> JsValue {
    let text = Tensor::held(tensor).render(precision);
    promise(async { text.await.map(JsValue::from) })
}

#[wasm_bindgen(unchecked_return_type = "Promise<number>")]
pub fn transfer(tensor: usize, device: usize) -> JsValue {
    let moved = Tensor::held(tensor).transfer(&Held::held(device));
    promise(async { moved.await.map(Output::into_js) })
}

/// The buffer stays the tensor's for as long as the handle is held.
#[wasm_bindgen(js_name = gpuBuffer, unchecked_return_type = "GPUBuffer")]
pub fn gpu_buffer(tensor: usize) -> Result<JsValue, Thrown> {
    let buffer = Tensor::table().with_borrow_mut(|table| table[tensor].wgpu_buffer())?;
    Ok(buffer.as_webgpu().cloned().into())
}
