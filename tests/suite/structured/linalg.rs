//! MLIR's named `linalg` ops against IREE. `tests/oracle/linalg.py` makes the fixture.

use std::collections::BTreeSet;

use wefter::{Accumulator, Pooling, Result, ZeroPoints, cases::Tolerance, prelude::*};

use super::{Fixture, fixture, rows};
use crate::support::{CORE, assert_all_pass};

struct Operands<'a> {
    device: &'a Device,
    tensors: [&'a Tensor; 4],
    /// Of the result.
    shape: &'a [usize],
    dtype: DType,
    onto: Accumulator,
    zero_points: ZeroPoints,
    size: Vec<usize>,
    conv: Conv,
    window: Window,
}

impl<'a> Operands<'a> {
    fn new(device: &'a Device, fixture: &'a Fixture, name: &str) -> Result<Self> {
        let part = |part: &str| fixture.get(&format!("{name}/{part}"));
        let result = part("result").expect("the row is in the fixture");
        let listed = |row: isize| match part("window") {
            Some(window) => Ok(window.select(0, row)?.to_vec::<i32>()?.into_iter().map(|n| n as usize).collect()),
            None => Ok(Vec::new()),
        };
        let [size, stride, dilation]: [Result<Vec<usize>>; 3] = [0, 1, 2].map(listed);
        let (stride, dilation) = (stride?, dilation?);
        // MLIR's zero points are int32.
        let zero_point = |name| part(name).map(|zero| zero.to_dtype(DType::I8)).transpose();
        Ok(Self {
            device,
            // Only a call that ignores an operand finds none.
            tensors: ["x", "y", "z", "init"].map(|name| part(name).unwrap_or(&fixture["abs/x"])),
            shape: result.shape(),
            dtype: result.dtype(),
            onto: Accumulator { dtype: None, initial: part("init").cloned() },
            zero_points: ZeroPoints { lhs: zero_point("z")?, rhs: zero_point("w")? },
            size: size?,
            conv: Conv { stride: stride.clone(), dilation: dilation.clone(), ..Conv::default() },
            window: Window { stride, dilation, padding: Vec::new() },
        })
    }
}

rows! {
    Operands { device, tensors: [x, y, z, init], shape, dtype, onto, zero_points, ref size, conv, window } = Operands;

    "dot" => Tensor::contract("k,k->", &[x, y], onto);
    "matvec" => Tensor::contract("mk,k->m", &[x, y], onto);
    "vecmat" => Tensor::contract("k,kn->n", &[x, y], onto);
    "matmul" => Tensor::contract("mk,kn->mn", &[x, y], onto);
    "matmul_transpose_a" => Tensor::contract("km,kn->mn", &[x, y], onto);
    "matmul_transpose_b" => Tensor::contract("mk,nk->mn", &[x, y], onto);
    "batch_matvec" => Tensor::contract("bmk,bk->bm", &[x, y], onto);
    "batch_vecmat" => Tensor::contract("bk,bkn->bn", &[x, y], onto);
    "batch_matmul" => Tensor::contract("bmk,bkn->bmn", &[x, y], onto);
    "batch_matmul_transpose_a" => Tensor::contract("bkm,bkn->bmn", &[x, y], onto);
    "batch_matmul_transpose_b" => Tensor::contract("bmk,bnk->bmn", &[x, y], onto);
    "batch_reduce_matmul" => Tensor::contract("bmk,bkn->mn", &[x, y], onto);
    "mmt4d" => Tensor::contract("mkpr,nkqr->mnpq", &[x, y], onto);
    "batch_mmt4d" => Tensor::contract("bmkpr,bnkqr->bmnpq", &[x, y], onto);
    "contract" => Tensor::contract("kbm,nk->nbm", &[x, y], onto);
    "quantized_matmul" => x.matmul_integer(y, zero_points)?.add(init);
    "quantized_batch_matmul" => x.matmul_integer(y, zero_points)?.add(init);

    "conv_1d" => x.convolve("w,w->w", y, conv, onto);
    "conv_1d_ncw_fcw" => x.convolve("ncw,fcw->nfw", y, conv, onto);
    "conv_1d_nwc_wcf" => x.convolve("nwc,wcf->nwf", y, conv, onto);
    "conv_2d" => x.convolve("hw,hw->hw", y, conv, onto);
    "conv_2d_nchw_fchw" => x.convolve("nchw,fchw->nfhw", y, conv, onto);
    "conv_2d_nchw_fchw_q" => x.convolve_integer("nchw,fchw->nfhw", y, zero_points, conv)?.add(init);
    "conv_2d_ngchw_fgchw" => x.convolve("ngchw,fgchw->ngfhw", y, conv, onto);
    "conv_2d_ngchw_gfchw" => x.convolve("ngchw,gfchw->ngfhw", y, conv, onto);
    "conv_2d_ngchw_gfchw_q" => x.convolve_integer("ngchw,gfchw->ngfhw", y, zero_points, conv)?.add(init);
    "conv_2d_nhwc_fhwc" => x.convolve("nhwc,fhwc->nhwf", y, conv, onto);
    "conv_2d_nhwc_fhwc_q" => x.convolve_integer("nhwc,fhwc->nhwf", y, zero_points, conv)?.add(init);
    "conv_2d_nhwc_hwcf" => x.convolve("nhwc,hwcf->nhwf", y, conv, onto);
    "conv_2d_nhwc_hwcf_q" => x.convolve_integer("nhwc,hwcf->nhwf", y, zero_points, conv)?.add(init);
    "conv_2d_nhwgc_gfhwc" => x.convolve("nhwgc,gfhwc->nhwgf", y, conv, onto);
    "conv_2d_nhwgc_gfhwc_q" => x.convolve_integer("nhwgc,gfhwc->nhwgf", y, zero_points, conv)?.add(init);
    "conv_3d" => x.convolve("dhw,dhw->dhw", y, conv, onto);
    "conv_3d_ncdhw_fcdhw" => x.convolve("ncdhw,fcdhw->nfdhw", y, conv, onto);
    "conv_3d_ndhwc_dhwcf" => x.convolve("ndhwc,dhwcf->ndhwf", y, conv, onto);
    "conv_3d_ndhwc_dhwcf_q" => x.convolve_integer("ndhwc,dhwcf->ndhwf", y, zero_points, conv)?.add(init);
    "depthwise_conv_1d_ncw_cw" => x.convolve("ncw,cw->ncw", y, conv, onto);
    "depthwise_conv_1d_nwc_wc" => x.convolve("nwc,wc->nwc", y, conv, onto);
    "depthwise_conv_1d_nwc_wcm" => x.convolve("nwc,wcm->nwcm", y, conv, onto);
    "depthwise_conv_2d_nchw_chw" => x.convolve("nchw,chw->nchw", y, conv, onto);
    "depthwise_conv_2d_nhwc_hwc" => x.convolve("nhwc,hwc->nhwc", y, conv, onto);
    "depthwise_conv_2d_nhwc_hwc_q" => x.convolve_integer("nhwc,hwc->nhwc", y, zero_points, conv)?.add(init);
    "depthwise_conv_2d_nhwc_hwcm" => x.convolve("nhwc,hwcm->nhwcm", y, conv, onto);
    "depthwise_conv_2d_nhwc_hwcm_q" => x.convolve_integer("nhwc,hwcm->nhwcm", y, zero_points, conv)?.add(init);
    "depthwise_conv_3d_ncdhw_cdhw" => x.convolve("ncdhw,cdhw->ncdhw", y, conv, onto);
    "depthwise_conv_3d_ndhwc_dhwc" => x.convolve("ndhwc,dhwc->ndhwc", y, conv, onto);
    "depthwise_conv_3d_ndhwc_dhwcm" => x.convolve("ndhwc,dhwcm->ndhwcm", y, conv, onto);

    "pooling_ncw_max" => x.pool("ncw", Pooling::Max, size, window, onto);
    "pooling_ncw_sum" => x.pool("ncw", Pooling::Sum, size, window, onto);
    "pooling_nchw_max" => x.pool("nchw", Pooling::Max, size, window, onto);
    "pooling_nchw_sum" => x.pool("nchw", Pooling::Sum, size, window, onto);
    "pooling_nwc_max" => x.pool("nwc", Pooling::Max, size, window, onto);
    "pooling_nwc_max_unsigned" => x.pool("nwc", Pooling::Max, size, window, onto);
    "pooling_nwc_min" => x.pool("nwc", Pooling::Min, size, window, onto);
    "pooling_nwc_min_unsigned" => x.pool("nwc", Pooling::Min, size, window, onto);
    "pooling_nwc_sum" => x.pool("nwc", Pooling::Sum, size, window, onto);
    "pooling_nhwc_max" => x.pool("nhwc", Pooling::Max, size, window, onto);
    "pooling_nhwc_max_unsigned" => x.pool("nhwc", Pooling::Max, size, window, onto);
    "pooling_nhwc_min" => x.pool("nhwc", Pooling::Min, size, window, onto);
    "pooling_nhwc_min_unsigned" => x.pool("nhwc", Pooling::Min, size, window, onto);
    "pooling_nhwc_sum" => x.pool("nhwc", Pooling::Sum, size, window, onto);
    "pooling_ndhwc_max" => x.pool("ndhwc", Pooling::Max, size, window, onto);
    "pooling_ndhwc_min" => x.pool("ndhwc", Pooling::Min, size, window, onto);
    "pooling_ndhwc_sum" => x.pool("ndhwc", Pooling::Sum, size, window, onto);

    "abs" => x.abs();
    "add" => x.add(y);
    "ceil" => x.ceil();
    "div" => x.div(y);
    "div_unsigned" => x.div(y);
    "erf" => x.erf();
    "exp" => x.exp();
    "floor" => x.floor();
    "log" => x.ln();
    "max" => x.maximum(y);
    "min" => x.minimum(y);
    "mul" => x.mul(y);
    "negf" => x.neg();
    "powf" => x.pow(y);
    "reciprocal" => x.recip();
    "round" => x.round_half_away();
    "rsqrt" => x.rsqrt();
    "select" => x.where_cond(y, z);
    "sqrt" => x.sqrt();
    "square" => x.square();
    "sub" => x.sub(y);
    "tanh" => x.tanh();
    "broadcast" => x.unsqueeze(1)?.broadcast_to(shape);
    "copy" => x.to_dtype(dtype);
    "transpose" => x.permute(&[2, 0, 1]);
    "fill" => device.full(shape, -7, dtype);
    "fill_rng_2d" => device.uniform_lcg(shape, 42, -3.0, 5.0, dtype);
}

#[test]
fn every_named_op_matches_iree_on_both_backends() {
    for device in [&Device::cpu(), &CORE] {
        let fixture = fixture(device, "linalg");
        let computed: BTreeSet<_> = fixture.keys().filter_map(|key| key.strip_suffix("/result")).collect();
        assert_eq!(computed, ROWS.iter().map(|row| row.name).collect());
        assert_all_pass(ROWS.iter().map(|row| {
            let is_exact = row.name == "fill_rng_2d";
            row.check(device, &fixture, if is_exact { Tolerance::Exact } else { Tolerance::Summed })
        }));
    }
}
