//! Opens devices, and passes on their calls.

use js_sys::Array;
use wasm_bindgen::prelude::*;
use wefter_engine::{Device, DeviceOptions, Hardware, KernelProfile, Tensor};

use crate::{
    js::{Thrown, promise},
    registry::Held,
};

#[wasm_bindgen(js_name = openGpu, unchecked_return_type = "Promise<number>")]
pub fn open_gpu(tier: Option<String>) -> JsValue {
    promise(async move {
        let tier = tier.map(|tier| tier.parse()).transpose()?;
        Ok(Device::request_gpu(&DeviceOptions { tier, ..Hardware::Gpu.into() }).await?.hold().into())
    })
}

/// Whatever only this reaches, which is the CPU's kernels, is a download of its own.
#[wasm_bindgen(js_name = openCpu)]
pub fn open_cpu() -> usize {
    Device::cpu().hold()
}

#[wasm_bindgen(js_name = deviceTier)]
pub fn tier(device: usize) -> Option<String> {
    Some(Device::held(device).adapter()?.tier.name().to_owned())
}

#[wasm_bindgen(js_name = maxTensorBytes)]
pub fn max_tensor_bytes(device: usize) -> Option<f64> {
    Some(Device::held(device).adapter()?.max_binding_bytes as f64)
}

#[wasm_bindgen(js_name = gpuDevice, unchecked_return_type = "GPUDevice | undefined")]
pub fn gpu_device(device: usize) -> JsValue {
    Device::held(device).as_wgpu().and_then(|device| device.as_webgpu().cloned()).into()
}

/// The counters, in the order of their declaration.
#[wasm_bindgen]
pub fn counters(device: usize) -> Vec<f64> {
    Device::held(device).stats().entries().into_iter().map(|(_, count)| count as f64).collect()
}

#[wasm_bindgen]
pub fn evaluate(
    device: usize,
    #[wasm_bindgen(unchecked_param_type = "readonly number[]")] tensors: &[usize],
) -> Result<(), Thrown> {
    let tensors: Vec<Tensor> = tensors.iter().copied().map(Tensor::held).collect();
    Ok(Device::held(device).eval(&tensors)?)
}

#[wasm_bindgen(unchecked_return_type = "Promise<void>")]
pub fn finish(device: usize) -> JsValue {
    let finished = Device::held(device).finish();
    promise(async { finished.await.map(|()| JsValue::UNDEFINED) })
}

#[wasm_bindgen]
pub fn trim(device: usize) {
    Device::held(device).trim();
}

#[wasm_bindgen(js_name = beginProfile)]
pub fn begin_profile(device: usize) -> Result<(), Thrown> {
    Ok(Device::held(device).begin_profile()?)
}

/// Each kernel's fields, in the order of their declaration. The time is in nanoseconds.
#[wasm_bindgen(js_name = endProfile, unchecked_return_type = "Promise<[string, string, number, number, number?][]>")]
pub fn end_profile(device: usize) -> JsValue {
    let fields = |kernel: KernelProfile| {
        let time = kernel.time.map(|time| time.as_secs_f64() * 1e9);
        let (workgroups, calls) = (kernel.workgroups as f64, kernel.calls as f64);
        let fields: [JsValue; 5] =
            [kernel.name.into(), kernel.wgsl.into(), workgroups.into(), calls.into(), time.into()];
        JsValue::from(Array::from_iter(fields))
    };
    let kernels = Device::held(device).end_profile();
    promise(async move { Ok(kernels.await?.into_iter().map(fields).collect::<Array>().into()) })
}
