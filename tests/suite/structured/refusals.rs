//! Bad arguments, and the edges of good ones.

use std::sync::LazyLock;

use wefter::{
    Accumulator,
    DType::{F16, F32, I32},
    ErrorKind::{Argument, DType, Limit, Shape},
    Pooling, Result,
    prelude::*,
};

use crate::support::assert_fails;

static CPU: LazyLock<Device> = LazyLock::new(Device::cpu);

fn ones(shape: &[usize]) -> Tensor {
    CPU.ones(shape, F32).unwrap()
}

#[test]
fn a_bad_equation_says_what_is_wrong() -> Result<()> {
    let (a, b) = (ones(&[2, 3]), ones(&[4, 5]));
    let einsum = |equation| Tensor::einsum(equation, &[&a, &b]);
    assert_fails(einsum("ij,jk"), Shape, r#"einsum: "ij,jk" pairs the size 4 in [4, 5] with 3"#);
    assert_fails(einsum("...,..."), Shape, "pairs the size 4 in [4, 5] with 2");
    assert_fails(einsum("ii,kl"), Shape, "pairs the size 2 in [2, 3] with 3");
    assert_fails(Tensor::einsum("ii", &[&ones(&[1, 3])]), Shape, "pairs the size 1 in [1, 3] with 3");
    assert_fails(einsum("ij"), Argument, r#""ij" is for 1 operands, not 2"#);
    assert_fails(Tensor::einsum("", &[]), Argument, "operands, not 0");
    for equation in ["i,kl", "ijm,kl", "i1,kl", "é,kl", "..i,kl", "......,kl", "ij-,kl"] {
        assert_fails(einsum(equation), Shape, "must have a letter for each axis of [2, 3]");
    }
    for equation in ["ij,kl->m", "ij,kl->ii", "...j,kl->j", "ij,kl->i->j", "ij,kl->i,j"] {
        assert_fails(einsum(equation), Argument, "the result of");
    }
    assert_fails(
        Tensor::einsum("ij,ij", &[&a, &a.to_dtype(F16)?]),
        DType,
        "einsum: the operands are float32 and float16",
    );
    let (five, long) = (ones(&[2; 5]), ones(&[1 << 20]));
    assert_fails(Tensor::einsum("abcde,fghij", &[&five, &five]), Limit, "has 10 axes");
    assert_fails(Tensor::einsum("i,j", &[&long, &long]), Limit, "too large");
    let onto = Accumulator { dtype: None, initial: Some(b.clone()) };
    assert_fails(Tensor::contract("ij->ji", &[&a], onto), Shape, "the initial value");
    Ok(())
}

#[test]
fn a_bad_layout_says_what_is_wrong() {
    let (x, weight) = (ones(&[1, 5, 5, 4]), ones(&[3, 3, 4, 2]));
    let convolve = |layouts| x.convolve(layouts, &weight, Conv::default(), Accumulator::default());
    for layouts in ["nxyc,xycf->nxyf", "nhwc,hwcf->hwf", "nhwc,hwcf", "nhhc,hhcf->nhf"] {
        assert_fails(convolve(layouts), Argument, "must have d, h or w in all three layouts");
    }
    assert_fails(
        convolve("nhwc,hwfc->nhwf"),
        Shape,
        "the weight [3, 3, 4, 2] does not fit the input [1, 5, 5, 4] along c",
    );
    assert_fails(convolve("hnwc,hwcf->nhwf"), Shape, "convolve: a window that spans 3 does not fit on an axis of 1");
    for (layout, size) in [("hwc", &[2, 2][..]), ("nhwc", &[2])] {
        let pooled = x.pool(layout, Pooling::Sum, size, Window::default(), Accumulator::default());
        assert_fails(pooled, Shape, "must have a letter for each axis of [1, 5, 5, 4]");
    }
}

#[test]
fn bad_tiles_and_masks_are_refused() {
    let x = ones(&[3, 4]);
    assert_fails(x.pack_tiles(&[0], &[0], 0), Shape, "pack_tiles: the tile [0] is empty");
    assert_fails(x.pack_tiles(&[0], &[usize::MAX], 0), Limit, "too large");
    assert_fails(x.pack_tiles(&[0, -2], &[2, 2], 0), Shape, "twice");
    assert_fails(x.pack_tiles(&[0], &[2, 2], 0), Shape, "equally many");
    assert_fails(x.unpack_tiles(&[0], &[13]), Shape, "the tiles of [3, 4] do not hold the lengths [13]");
    assert_fails(x.unpack_tiles(&[0, 1], &[1, 1]), Shape, "unpack_tiles: there is no axis 0");
    assert_fails(x.compact(&x, 0), DType, "compact: float32 is not supported");
}

#[test]
fn empty_tensors_and_scalars_work() -> Result<()> {
    let empty = ones(&[0, 5]);
    assert_eq!(empty.pack_tiles(&[0, 1], &[2, 2], 0)?.unpack_tiles(&[0, 1], &[0, 5])?.shape(), [0, 5]);
    assert_eq!(empty.compact(&empty.gt(0)?, 0)?.shape(), [0]);
    assert_eq!(ones(&[]).compact(&CPU.tensor(false)?, 7)?.to_vec::<f32>()?, [7.0]);
    assert_eq!(CPU.uniform_lcg(&[0, 2], 1, 0.0, 1.0, F32)?.shape(), [0, 2]);
    let onto = Accumulator { dtype: Some(I32), initial: Some(ones(&[])) };
    let no_channels = ones(&[3, 0]).convolve("wc,wcf->wf", &ones(&[2, 0, 1]), Conv::default(), onto)?;
    assert_eq!(no_channels.to_vec::<i32>()?, [1, 1]);
    Ok(())
}
