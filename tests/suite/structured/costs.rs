//! What the structured ops dispatch, which stands in for timings.

use wefter::{
    Accumulator,
    DType::{F16, F32},
    Pooling, Result,
    cases::{Data, Fill},
    prelude::*,
};

use crate::support::{count, on_both, open_gpu};

type Program = fn(&Tensor, &Tensor) -> Result<Tensor>;

#[test]
fn einsum_runs_the_kernel_of_the_matmul_that_it_equals() -> Result<()> {
    let cases: [(&str, [&[usize]; 2], Program); _] = [
        ("ik,kj->ij", [&[40, 24], &[24, 36]], |a, b| a.matmul(b)),
        ("ki,jk->ji", [&[24, 40], &[36, 24]], |a, b| b.matmul(a)),
        ("bik,jk->bij", [&[2, 20, 24], &[36, 24]], |a, b| a.linear(b, None)),
        ("ik,k->i", [&[40, 24], &[24]], |a, b| a.matmul(b)),
        ("bqhd,bkhd->bhqk", [&[2, 20, 3, 16], &[2, 12, 3, 16]], |q, k| {
            q.transpose(1, 2)?.matmul(&k.permute(&[0, 2, 3, 1])?)
        }),
    ];
    let device = open_gpu(Tier::Native, false);
    let mut data = Data::new(&device, "einsum");
    for ((equation, shapes, matmul), dtype) in cases.into_iter().zip([F16, F32].into_iter().cycle()) {
        let (a, b) = (data.tensor(shapes[0], dtype, Fill::Unit)?, data.tensor(shapes[1], dtype, Fill::Unit)?);
        let (expected, before) = (matmul(&a, &b)?.eval()?, device.stats());
        let actual = Tensor::einsum(equation, &[&a, &b])?.contiguous()?.eval()?;
        let after = device.stats();
        assert_eq!([after.pipelines - before.pipelines, after.dispatches - before.dispatches], [0, 1], "{equation}");
        assert_eq!(actual.to_bytes()?, expected.to_bytes()?, "{equation}");
    }
    Ok(())
}

#[test]
fn transposes_diagonals_and_whole_tiles_are_views() {
    on_both(|device| {
        let x = Data::new(device, "views").tensor(&[4, 6, 4], F16, Fill::Unit)?;
        let views = || {
            Tensor::einsum("iji->ji", &[&x])?.eval()?;
            Tensor::einsum("i...->...i", &[&x])?.eval()?;
            x.pack_tiles(&[1, 2], &[3, 2], 0)?.unpack_tiles(&[1, 2], &[6, 4])?.eval()
        };
        assert_eq!(count(device, |stats| stats.dispatches, views), 0);
        Ok(())
    });
}

#[test]
fn the_cpu_multiplies_permuted_operands_where_they_lie() -> Result<()> {
    let device = Device::cpu();
    let mut data = Data::new(&device, "permuted");
    let (a, b) = (data.floats(&[5, 6, 7])?.permute(&[2, 0, 1])?, data.floats(&[6, 7, 3, 2])?.permute(&[3, 1, 0, 2])?);
    assert_eq!(count(&device, |stats| stats.dispatches, || Tensor::einsum("kij,mkjl->ilm", &[&a, &b])?.eval()), 1);
    Ok(())
}

#[test]
fn casts_layouts_and_initial_values_cost_no_dispatch() -> Result<()> {
    fn padded() -> Conv {
        Conv { padding: vec![1], ..Conv::default() }
    }
    type Program = fn(&Tensor, &Tensor, Accumulator) -> Result<Tensor>;
    let cases: [(&str, [&[usize]; 2], Program); _] = [
        ("mmt4d", [&[3, 2, 4, 4], &[3, 2, 4, 4]], |a, b, onto| Tensor::contract("mkpr,nkqr->mnpq", &[a, b], onto)),
        ("nchw", [&[2, 4, 6, 6], &[12, 4, 3, 3]], |x, w, onto| x.convolve("nchw,fchw->nfhw", w, padded(), onto)),
        ("nhwc", [&[2, 6, 6, 4], &[12, 3, 3, 4]], |x, w, onto| x.convolve("nhwc,fhwc->nhwf", w, padded(), onto)),
        ("grouped", [&[2, 6, 6, 2, 4], &[2, 12, 3, 3, 4]], |x, w, onto| {
            x.convolve("nhwgc,gfhwc->nhwgf", w, padded(), onto)
        }),
        ("depthwise", [&[2, 6, 6, 4], &[3, 3, 4]], |x, w, onto| x.convolve("nhwc,hwc->nhwc", w, padded(), onto)),
        ("pool", [&[2, 6, 6, 4], &[]], |x, _, onto| x.pool("nhwc", Pooling::Max, &[2, 2], Window::default(), onto)),
    ];
    let device = open_gpu(Tier::Core, false);
    let mut data = Data::new(&device, "layouts");
    for (name, shapes, program) in cases {
        let (x, y) = (data.tensor(shapes[0], F16, Fill::Unit)?, data.floats(shapes[1])?);
        let onto = Accumulator { dtype: None, initial: Some(data.floats(&[])?) };
        assert_eq!(count(&device, |stats| stats.dispatches, || program(&x, &y, onto)?.eval()), 1, "{name}");
    }
    Ok(())
}
