//! What the test suite shares with the oracle's generator. The documents are here so that their
//! examples run as tests.

pub mod samples;

use wefter::{
    DType::{self, Bool, Complex64, F16, F32, F64, Float8E4M3Fn, I8, I32, U4, U64},
    Device, Tensor,
    cases::{Data, OpCase, Order, Points, differentiable_ops, op_cases},
};

/// A dtype or two of each kind. The others differ only in their codec, which is tested on every code.
const SAMPLED: [DType; 10] = [Bool, U4, I8, I32, U64, Float8E4M3Fn, F16, F32, F64, Complex64];

/// The name, op and inputs of each case that is held to an outside oracle.
pub fn oracle_cases(device: &Device) -> impl Iterator<Item = (String, OpCase, Vec<Tensor>)> {
    op_cases().into_iter().flat_map(move |op| {
        op.dtypes().into_iter().filter(|dtype| SAMPLED.contains(dtype)).map(move |dtype| {
            let name = format!("{}/{dtype}", op.name);
            let inputs = op.inputs(&mut Data::new(device, &name), dtype, false).expect("the table's inputs are valid");
            (name, op, inputs)
        })
    })
}

/// Each gradient that is held to PyTorch's, by name. Second derivatives are, for the norms and extremes.
pub fn gradient_cases() -> impl Iterator<Item = (String, OpCase, Points, Order)> {
    differentiable_ops().flat_map(|op| {
        let is_curved = ["_norm", "maximum", "minimum", "softmax", "prod"].iter().any(|part| op.name.contains(part));
        let orders = [Order::First].into_iter().chain(is_curved.then_some(Order::Second));
        orders.flat_map(move |order| {
            [Points::Smooth, Points::Ties]
                .map(|points| (format!("{}/{points:?}/{order:?}", op.name).to_lowercase(), op, points, order))
        })
    })
}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../../docs/training.md")]
struct Training;

#[cfg(doctest)]
#[doc = include_str!("../../docs/autodiff.md")]
struct Autodiff;

#[cfg(doctest)]
#[doc = include_str!("../../docs/dtypes.md")]
struct Dtypes;

#[cfg(doctest)]
#[doc = include_str!("../../docs/cuda.md")]
struct Cuda;

#[cfg(doctest)]
#[doc = include_str!("../../docs/quantization.md")]
struct Quantization;

#[cfg(doctest)]
#[doc = include_str!("../../docs/serving.md")]
struct Serving;

#[cfg(doctest)]
#[doc = include_str!("../../docs/structured.md")]
struct Structured;

#[cfg(doctest)]
#[doc = include_str!("../../docs/custom-kernels.md")]
struct CustomKernels;

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Embedding;
