//! The benchmark cases of `einsum`, and of one convolution in each layout.

use crate::{
    Accumulator, Conv,
    DType::{F32, U32},
    Pooling, Result, Tensor, Window,
    cases::{Bench, Input, Tolerance, Work},
};

type Program = fn(&[Tensor]) -> Result<Tensor>;

pub(super) fn benches(size: impl Fn(usize, usize) -> usize + Copy) -> Vec<Bench> {
    [products(size), layouts(size), others(size)].into_iter().flatten().collect()
}

fn einsum(equation: &str, x: &[Tensor]) -> Result<Tensor> {
    Tensor::einsum(equation, &x.iter().collect::<Vec<_>>())
}

/// Each equation follows the `matmul` that it equals.
fn products(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let (side, tokens, depth) = (size(2048, 256), size(1024, 128), 64);
    let (matrix, heads) = (Input::new(F32, &[side, side]), Input::new(F32, &[4, tokens, 8, depth]));
    let pair = |op, input: &Input, terms: usize, program: Program| {
        let flops = Work::Flops(2 * input.len() as u64 * terms as u64);
        Bench::new(op, &[input.clone(), input.clone()], flops, program)
    };
    vec![
        pair("einsum_rows_as_matmul", &matrix, side, |x| x[0].matmul(&x[1].t()?)).sampled(0, 1),
        pair("einsum_rows", &matrix, side, |x| einsum("ik,jk->ij", x)).sampled(0, 1),
        pair("einsum_heads_as_matmul", &heads, tokens, |x| x[0].transpose(1, 2)?.matmul(&x[1].permute(&[0, 2, 3, 1])?))
            .sampled(0, 2),
        pair("einsum_heads", &heads, tokens, |x| einsum("bqhd,bkhd->bhqk", x)).sampled(0, 2),
    ]
}

/// Within a family (plain, grouped or depthwise), every layout has the same work.
fn layouts(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    fn convolve(layouts: &str, x: &[Tensor]) -> Result<Tensor> {
        // The result is stored in its layout, whichever the kernel would choose.
        x[0].convolve(layouts, &x[1], Conv { padding: vec![1], ..Conv::default() }, Accumulator::default())?
            .contiguous()
    }
    let (batch, channels, side) = (size(32, 2), size(128, 64), size(56, 28));
    let case = |op: &'static str, program: Program| {
        let groups = if op.contains('g') { 2 } else { 1 };
        let input = |layout: &str, side| {
            let size = |letter| match letter {
                'n' => batch,
                'g' => groups,
                'c' | 'f' => channels / groups,
                _ => side,
            };
            Input::new(F32, &layout.chars().map(size).collect::<Vec<_>>())
        };
        let parts: Vec<&str> = op.split('_').collect();
        let (image, weight) = (input(parts[1], side), input(parts[2], 3));
        let work = match parts[0] {
            "depthwise" => image.passes(2.0),
            _ => Work::Flops(2 * (batch * side * side) as u64 * weight.len() as u64),
        };
        Bench::new(op, &[image, weight], work, program).sampled(0, 1)
    };
    vec![
        case("convolve_nchw_fchw", |x| convolve("nchw,fchw->nfhw", x)),
        case("convolve_nhwc_fhwc", |x| convolve("nhwc,fhwc->nhwf", x)),
        case("convolve_nhwc_hwcf", |x| convolve("nhwc,hwcf->nhwf", x)),
        case("convolve_ngchw_gfchw", |x| convolve("ngchw,gfchw->ngfhw", x)),
        case("convolve_ngchw_fgchw", |x| convolve("ngchw,fgchw->ngfhw", x)),
        case("convolve_nhwgc_gfhwc", |x| convolve("nhwgc,gfhwc->nhwgf", x)),
        case("depthwise_nchw_chw", |x| convolve("nchw,chw->nchw", x)),
        case("depthwise_nhwc_hwc", |x| convolve("nhwc,hwc->nhwc", x)),
    ]
}

fn others(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let (side, image) = (size(4096, 512), Input::new(F32, &[size(32, 2), 56, 56, size(128, 32)]));
    let (floats, words) = (Input::new(F32, &[side, side]), Input::new(U32, &[side, side]));
    let exact = |op, input: &Input, passes, program: Program| {
        Bench::new(op, std::slice::from_ref(input), input.passes(passes), program).within(Tolerance::Equal)
    };
    vec![
        exact("pool_nhwc", &image, 1.25, |x| {
            let window = Window { stride: vec![2], padding: vec![1], ..Window::default() };
            x[0].pool("nhwc", Pooling::Max, &[3, 3], window, Accumulator::default())
        }),
        exact("pack_tiles", &floats, 2.0, |x| x[0].pack_tiles(&[0, 1], &[16, 24], 0)?.contiguous()),
        exact("fma", &floats, 2.0, |x| x[0].fma(&x[0], -0.25)),
        exact("bitwise_count", &words, 2.0, |x| x[0].bitwise_count()),
        exact("compact", &Input::new(F32, &[side * 64]), 2.0, |x| x[0].compact(&x[0].gt(0)?, 0)),
    ]
}
