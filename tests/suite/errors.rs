//! Bad input gets an error that names the cause, and the device still works afterwards.

use wefter::{
    ErrorKind::{self, Argument, DType as Type, Index, Limit, NoAdapter, Shape},
    Result,
    prelude::*,
};

use crate::support::{assert_fails, on_both, open_gpu};

#[test]
fn ops_refuse_bad_arguments_at_once() {
    on_both(|device| {
        let floats = |shape: &[usize]| device.ones(shape, DType::F32);
        let (x, ints) = (floats(&[2, 3])?, device.tensor([1, 2, 3])?);
        let half = x.to_dtype(DType::F16)?;
        let masked = Attention { mask: Some(floats(&[5])?), ..Attention::default() };
        let refusals: [(Result<Tensor>, ErrorKind, &str); _] = [
            (
                x.matmul(&floats(&[4, 5])?),
                Shape,
                "matmul: cannot multiply [2, 3] by [4, 5]: the inner sizes 3 and 4 differ",
            ),
            (floats(&[2, 1, 1])?.matmul(&floats(&[3, 1, 1])?), Shape, "the batches [2] and [3] do not broadcast"),
            (floats(&[])?.matmul(&x), Shape, "use mul for a scalar"),
            (half.add(&x), Type, "add: the operands are float16 and float32; convert one with to_dtype"),
            (x.add(floats(&[2])?), Shape, "add: the shapes [2, 3] and [2] do not broadcast"),
            (x.add(Device::cpu().tensor(1f32)?), Argument, "different devices"),
            (ints.mul(0.5), Type, "mul: int32 cannot hold the scalar 0.5"),
            (half.add(1e9), Type, "float16 cannot hold the scalar 1000000000.0"),
            (ints.mish(), Type, "mish: int32 is not supported; convert with to_dtype to one of"),
            (x.where_cond(1, 2), Type, "where_cond: float32 is not supported"),
            (x.sum(2), Shape, "sum: there is no axis 2 in the shape [2, 3]"),
            (x.softmax(isize::MIN), Shape, "softmax: there is no axis"),
            (x.mean([1, -1]), Shape, "name one axis twice"),
            (floats(&[2, 0])?.argmax(1), Shape, "argmax: there are no elements"),
            (x.reshape(&[4, -1]), Shape, "the 6 elements of [2, 3] do not fit the shape [4, -1]"),
            (x.reshape(&[-1, -1]), Shape, "a single -1"),
            (x.permute(&[0]), Shape, "must name each axis"),
            (x.squeeze(0), Shape, "has size 2, not 1"),
            (x.select(0, 2), Index, "index 2 is out of range for axis 0 of [2, 3]"),
            (x.slice(0, Span::from(..).step(0)), Argument, "cannot be 0"),
            (x.narrow(1, 2, 2), Index, "2 positions from 2 do not fit on axis 1"),
            (x.gather(0, &ints), Shape, "an index of [3] does not fit [2, 3]"),
            (x.index_select(0, &x), Type, "indices must be integers, not float32"),
            (
                x.clone().slice_update(0, 0, &floats(&[1, 2])?),
                Shape,
                "the value has the shape [1, 2], which does not broadcast to [1, 3]",
            ),
            (Tensor::concat(&[&x, &x.t()?], 0), Shape, "cannot join [2, 3] and [3, 2]"),
            (Tensor::stack(&[], 0), Argument, "stack: there are no tensors"),
            (x.layer_norm(Some(&floats(&[2])?), None, 0.0), Shape, "layer_norm: the weight has the shape [2]"),
            (x.conv2d(&x, Conv::default()), Shape, "conv2d: the operands [2, 3] and [2, 3] must have 4 axes"),
            (floats(&[1, 4, 5])?.conv1d(&floats(&[2, 3, 1])?, Conv::default()), Shape, "its second size must be 4"),
            (
                floats(&[1, 1, 2])?.conv1d(&floats(&[1, 1, 3])?, Conv::default()),
                Shape,
                "a window that spans 3 does not fit on an axis of 2",
            ),
            (
                floats(&[1, 4, 2])?.conv1d(&floats(&[3, 2, 1])?, Conv { groups: 2, ..Conv::default() }),
                Shape,
                "do not divide into 2 groups",
            ),
            (
                floats(&[1, 1, 4])?.conv1d_grad_weight(&floats(&[1, 1, 4])?, &[2], Conv::default()),
                Shape,
                "is not the output's shape",
            ),
            (
                x.reduce_window_sum(&[1], Window { stride: vec![0], ..Window::default() }),
                Argument,
                "the stride [0] must lie between 1",
            ),
            (
                x.reduce_window_sum(&[1 << 16; 2], Window { padding: vec![1 << 15], ..Window::default() }),
                Limit,
                "too large",
            ),
            (floats(&[1 << 30])?.unbind(0).map(|mut parts| parts.remove(0)), Limit, "parts are too many"),
            (x.pad(&[[-2, -2]], 0), Shape, "cuts more than there is"),
            (x.clone().scatter_add(1, &ints, 1), Shape, "scatter_add: an index of [3] does not fit"),
            (x.tile(&[usize::MAX]), Limit, "too large"),
            (ints.sin(), Type, "sin: int32 is not supported; convert with to_dtype to one of float4_e2m1fn"),
            (x.rotary(&x, &x), Shape, "must have an even size"),
            (x.attention(&x.t()?, &x, Attention::default()), Shape, "the same last size"),
            (x.attention(&x, &x, masked), Shape, "attention: the mask has the shape [5]"),
            (device.tensor(vec![vec![1], vec![2, 3]]), Shape, "ragged"),
            (device.from_slice(&[1, 2], &[3]), Shape, "needs 3 elements, but the data has 2"),
            (device.arange(0, 5, 0, DType::I32), Argument, "in steps of 0"),
            (floats(&[1; 9]), Limit, "the limit is 8"),
            (floats(&[usize::MAX, 2]), Limit, "too large"),
            (floats(&[1 << 20, 1])?.add(floats(&[1 << 20])?), Limit, "too large"),
        ];
        refusals.into_iter().for_each(|(outcome, kind, text)| assert_fails(outcome, kind, text));
        assert_fails(x.to_vec::<i32>(), Type, "the tensor is float32, not int32");
        assert_fails(x.item::<f32>(), Shape, "not one element");
        assert_eq!(x.sum(..)?.item::<f32>()?, 6.0);
        Ok(())
    });
}

#[test]
fn an_index_out_of_range_fails_exactly_the_reads_that_depend_on_it() {
    on_both(|device| {
        let x = device.tensor([1f32, 2.0, 3.0, 4.0])?;
        let good = x.index_select(0, &device.tensor([-4, 3])?)?.eval()?;
        let (bad, beside) = (x.index_select(0, &device.tensor([0, 9])?)?, x.neg()?);
        device.eval([&bad, &beside])?;
        assert_eq!((good.to_vec::<f32>()?, beside.max(0)?.item::<f32>()?), (vec![1.0, 4.0], -1.0));
        for dependent in [bad.clone(), bad.sum(0)?.add(&x)?, bad] {
            assert_fails(dependent.to_vec::<f32>(), Index, "9 is out of range: this index must lie between -4 and 3");
        }
        assert_fails(x.gather(0, &device.tensor([-5])?)?.to_vec::<f32>(), Index, "-5 is out of range");
        assert_fails(x.gather(0, &device.tensor([u32::MAX])?)?.to_vec::<f32>(), Index, "4294967295 is out of range");
        assert_fails(x.clone().slice_update(0, device.tensor(3)?, &good)?.to_vec::<f32>(), Index, "3 is out of range");
        assert_fails(x.clone().scatter_add(0, &device.tensor([1, 4])?, 1)?.to_vec::<f32>(), Index, "4 is out of range");
        let (row, length) = (x.unsqueeze(0)?, Some(device.tensor(2)?));
        assert_fails(
            row.attention(&row, &row, Attention { length, ..Attention::default() })?.to_vec::<f32>(),
            Index,
            "between 0 and 1",
        );
        assert_eq!(x.gather(0, &device.tensor([2])?)?.item::<f32>()?, 3.0);
        Ok(())
    });
}

#[test]
fn a_tensor_too_large_to_bind_loses_nothing() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let total = device.tensor([1, 2, 3])?.sum(0)?;
    let huge = device.iota(1 << 26)?.add(&total)?;
    assert_fails(huge.eval(), Limit, "a tensor of 268435456 bytes is more than the 134217728 that this GPU can bind");
    assert_eq!((total.item::<i32>()?, huge.slice(0, -2..)?.sum(0)?.item::<i32>()?), (6, (1 << 27) + 9));
    Ok(())
}

#[test]
fn an_adapter_is_chosen_by_name() {
    let name = Device::adapters().remove(0).name;
    assert_eq!(Device::open(Hardware::Named(name.to_uppercase())).unwrap().adapter().unwrap().name, name);
    assert_fails(Device::open(Hardware::Named("abacus".into())), NoAdapter, &name);
    assert!(Device::best().unwrap().adapter().is_none_or(|adapter| !adapter.is_software));
    assert_fails("turbo".parse::<Tier>(), Argument, "core, extended or native");
    assert_fails("float".parse::<DType>(), Type, "float32");
}
