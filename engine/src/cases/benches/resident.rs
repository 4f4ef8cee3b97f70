//! Large 8-bit products on operands that stay on the device: what the CUDA path is for.

use crate::{
    DType::{BF16, F32, Float8E4M3Fn},
    Result, ScaledMatmul, Span, Tensor,
    cases::{Bench, Fill, Input, Pace, Tolerance, Work},
};

pub(super) fn benches(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let side = size(8192, 256);
    let (matrix, scale) =
        (Input::new(Float8E4M3Fn, &[side, side]), Input { fill: Fill::Positive, ..Input::new(F32, &[1]) });
    let inputs = [matrix.clone(), matrix, scale.clone(), scale];
    let bench = |op, count: u64, program| {
        let work = Work::Flops(count * 2 * (side as u64).pow(3));
        Bench::new(op, &inputs, work, program).paced(Pace::Read).within(Tolerance::SummedIn14Bits).sampled(0, 1)
    };
    vec![bench("resident_one_product", 1, |x| products(x, 1)), bench("resident_ten_products", 10, |x| products(x, 10))]
}

/// A few columns of the last of `count` whole products. Reading them takes a WGSL kernel, so each
/// call pays for handing the GPU over and back.
fn products(x: &[Tensor], count: usize) -> Result<Tensor> {
    let options = ScaledMatmul { dtype: Some(BF16), ..ScaledMatmul::default() };
    let product = || x[0].scaled_matmul(&x[1].t()?, &x[2], &x[3], options.clone())?.eval();
    (1..count).try_for_each(|_| product().map(drop))?;
    product()?.slice(1, Span::from(..).step(1021))?.contiguous()
}
