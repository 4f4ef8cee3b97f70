//! What the test suite shares with the oracle's generator. The documents are here so that their
//! examples run as tests.

use wefter::{
    Device, Tensor,
    cases::{Data, OpCase, op_cases},
};

/// The name, op and inputs of each case that is held to an outside oracle.
pub fn oracle_cases(device: &Device) -> impl Iterator<Item = (String, OpCase, Vec<Tensor>)> {
    op_cases().into_iter().flat_map(move |op| {
        op.dtypes().into_iter().map(move |dtype| {
            let name = format!("{}/{dtype}", op.name);
            let inputs = op.inputs(&mut Data::new(device, &name), dtype, false).expect("the table's inputs are valid");
            (name, op, inputs)
        })
    })
}

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide.md")]
struct Guide;
