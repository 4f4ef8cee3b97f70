//! The user's own ops: bodies that live in JavaScript, and WGSL.

use js_sys::Function;
use wasm_bindgen::prelude::*;
use wefter_engine::{self as engine, Axes, DType, Device, Scalar, Scan, Tensor, keep};

use crate::{
    callback::{released, rethrown, run},
    decode::Words,
    ops::Output,
};

/// `map` without `maps`, and otherwise `generic`; with `combine`, which gets both of its arguments as
/// one list, `generic_reduce`. `initial` is empty if there is none.
#[wasm_bindgen(js_name = kernelsGeneric, unchecked_return_type = "number[]")]
pub fn generic(
    maps: Option<String>,
    #[wasm_bindgen(unchecked_param_type = "number[]")] inputs: &[u32],
    #[wasm_bindgen(unchecked_param_type = "Body")] body: Function,
    #[wasm_bindgen(unchecked_param_type = "number[]")] initial: &[u32],
    #[wasm_bindgen(unchecked_param_type = "Body | undefined")] combine: Option<Function>,
) -> Result<JsValue, JsValue> {
    let (inputs, initial, body) = (released(inputs), given(initial), |arguments: &Vec<Tensor>| run(&body, arguments));
    let results = match (maps, combine) {
        (None, _) => engine::map(&inputs, body),
        (Some(maps), None) => engine::generic(&maps, &inputs, body),
        (Some(maps), Some(combine)) => {
            engine::generic_reduce(&maps, &inputs, body, initial.as_ref(), on_both(&combine))
        }
    };
    results.map(Output::into_js).map_err(rethrown)
}

/// `words` hold the axes and `keepDims` of a reduction, or the axis, `exclusive` and `reverse` of a scan.
#[wasm_bindgen(js_name = kernelsCombine, unchecked_return_type = "number[]")]
pub fn combine(
    is_scan: bool,
    #[wasm_bindgen(unchecked_param_type = "number[]")] words: &[f64],
    #[wasm_bindgen(unchecked_param_type = "number[]")] inputs: &[u32],
    #[wasm_bindgen(unchecked_param_type = "number[]")] initial: &[u32],
    #[wasm_bindgen(unchecked_param_type = "Body")] combine: Function,
) -> Result<JsValue, JsValue> {
    let (mut words, inputs, initial) = (Words(words.iter()), released(inputs), given(initial));
    let results = if is_scan {
        let (axis, exclusive, reverse) = words.take();
        engine::scan(&inputs, axis, Scan { exclusive, reverse }, initial.as_ref(), on_both(&combine))
    } else {
        let (axes, keeps): (Axes, bool) = words.take();
        engine::reduce(&inputs, if keeps { keep(axes) } else { axes }, initial.as_ref(), on_both(&combine))
    };
    results.map(Output::into_js).map_err(rethrown)
}

/// `words` hold the device, the workgroups, and then for each name its kind and its argument.
#[wasm_bindgen(js_name = kernelsLaunch, unchecked_return_type = "number[]")]
pub fn launch(
    source: &str,
    names: Vec<String>,
    #[wasm_bindgen(unchecked_param_type = "number[]")] words: &[f64],
) -> Result<JsValue, JsValue> {
    let mut words = Words(words.iter());
    let (mut kernel, workgroups) = (words.take::<Device>().custom_kernel(source), words.take::<Vec<usize>>());
    for name in &names {
        kernel = match words.take::<usize>() {
            0 => kernel.input(name, &words.take()),
            1 => kernel.scalar(name, words.take::<Scalar>(), words.take::<DType>()),
            _ => kernel.output(name, &words.take::<Vec<usize>>(), words.take()),
        };
    }
    kernel.launch(&workgroups).map(Output::into_js).map_err(rethrown)
}

fn given(handles: &[u32]) -> Option<Vec<Tensor>> {
    (!handles.is_empty()).then(|| released(handles))
}

fn on_both(combine: &Function) -> impl Fn(&Vec<Tensor>, &Vec<Tensor>) -> engine::Result<Vec<Tensor>> {
    |earlier, later| run(combine, &[&earlier[..], later].concat())
}
