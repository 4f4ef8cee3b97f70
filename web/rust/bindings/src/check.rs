//! The case table, for `wefter/check`. Whatever only [`CaseTable`] reaches is a download of its own.

use std::rc::Rc;

use js_sys::{Promise, futures::future_to_promise};
use wasm_bindgen::prelude::*;
use wefter_engine::{
    Device, DeviceOptions, Hardware,
    cases::{self, Case},
};
use wefter_shaders::Template;

/// A GPU device, and the cases to run on it.
#[wasm_bindgen]
pub struct CaseTable {
    device: Device,
    cases: Rc<[Case]>,
}

#[wasm_bindgen]
impl CaseTable {
    /// The whole table or, with a `sample` size, every kernel and that many cases drawn by `seed`.
    #[wasm_bindgen(unchecked_return_type = "Promise<CaseTable>")]
    pub fn open(tier: Option<String>, sample: Option<usize>, seed: u32) -> Promise {
        let cases = match sample {
            Some(count) => cases::kernels().into_iter().chain(cases::sample(seed.into(), count)).collect(),
            None => cases::full().into(),
        };
        future_to_promise(async move {
            let tier = tier.map(|tier| tier.parse()).transpose().map_err(JsError::from)?;
            let options = DeviceOptions { tier, ..Hardware::Gpu.into() };
            let device = Device::request_gpu(&options).await.map_err(JsError::from)?;
            Ok(Self { device, cases }.into())
        })
    }

    /// The name of each case.
    pub fn names(&self) -> Vec<String> {
        self.cases.iter().map(|case| case.name().to_owned()).collect()
    }

    /// Runs a case, and says how the GPU differs from the CPU, if it does.
    #[wasm_bindgen(unchecked_return_type = "Promise<string | undefined>")]
    pub fn run(&self, case: usize) -> Promise {
        let (device, cases) = (self.device.clone(), Rc::clone(&self.cases));
        future_to_promise(async move { Ok(cases[case].check(&device).await.err().into()) })
    }

    /// The shader templates that no case has reached so far.
    #[wasm_bindgen(js_name = unusedTemplates)]
    pub fn unused_templates(&self) -> Vec<String> {
        let shaders = cases::shaders(&self.device);
        let is_unused = |template: &&Template| shaders.iter().all(|shader| shader.template != **template);
        Template::ALL.iter().filter(is_unused).map(|template| template.name().to_owned()).collect()
    }

    /// Frees the device's memory, which a browser would leave to the garbage collector.
    pub fn close(self) {
        if let Some(device) = self.device.as_wgpu() {
            device.destroy();
        }
    }
}
