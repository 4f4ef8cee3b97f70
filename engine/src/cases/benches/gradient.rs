//! The benchmark cases of backward passes. The last input of each is the gradient of the op's result.

use crate::{
    Attention, Conv,
    DType::{F16, F32},
    Result, Tensor,
    cases::{Bench, Input, Work},
    vjp,
};

/// The gradients of all the inputs, computed together. The first stands for them all.
fn backward(x: &[Tensor], op: fn(&Vec<Tensor>) -> Result<Tensor>) -> Result<Tensor> {
    let (grad, inputs) = x.split_last().expect("the gradient comes last");
    let mut grads = vjp(&inputs.to_vec(), op)?.1.call(grad)?;
    grad.device().eval(&grads)?;
    Ok(grads.swap_remove(0))
}

pub(super) fn benches(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let side = size(4096, 256);
    let matrix = Input::new(F32, &[side, side]);
    let (channels, pixels) = (size(128, 32), size(56, 28));
    let image = Input::new(F32, &[size(32, 2), channels, pixels, pixels]);
    let kernel = Input::new(F32, &[channels, channels, 3, 3]);
    let (rows, row) = (Input::new(F32, &[size(8192, 1024), size(4096, 512)]), Input::new(F32, &[size(4096, 512)]));
    let tokens = size(2048, 256);
    let heads = |dtype| Input::new(dtype, &[size(4, 1), size(16, 2), tokens, 64]);
    // Two products forward and five back, as FlashAttention counts them.
    let attention = |dtype| {
        let flops = Work::Flops(14 * heads(dtype).len() as u64 * tokens as u64);
        Bench::new("attention_backward", &vec![heads(dtype); 4], flops, |x| {
            backward(x, |x| x[0].attention(&x[1], &x[2], Attention::default()))
        })
        .sampled(1, 4)
    };
    vec![
        Bench::new("matmul_backward", &vec![matrix; 3], Work::Flops(4 * (side as u64).pow(3)), |x| {
            backward(x, |x| x[0].matmul(&x[1]))
        }),
        Bench::new(
            "conv2d_backward",
            &[image.clone(), kernel, image.clone()],
            Work::Flops(4 * 9 * (image.len() * channels) as u64),
            |x| backward(x, |x| x[0].conv2d(&x[1], Conv { padding: vec![1], ..Conv::default() })),
        ),
        Bench::new("softmax_backward", &vec![rows.clone(); 2], rows.passes(5.0), |x| backward(x, |x| x[0].softmax(-1))),
        Bench::new("layer_norm_backward", &[rows.clone(), row.clone(), row, rows.clone()], rows.passes(3.0), |x| {
            backward(x, |x| x[0].layer_norm(Some(&x[1]), Some(&x[2]), 1e-5))
        }),
        attention(F32),
        attention(F16),
    ]
}
