//! Gives a sum of products to the matrix product, which never forms its terms.

use super::maps::Space;
use crate::{
    DType, Result, Tensor,
    graph::{Func, Op},
    layout::{Layout, Shape},
    tensor::check_len,
};

/// The sum of the products of two views, each converted to `dtype`; `None` where neither is used
/// twice, so that a reduction does as well.
pub(super) fn of(space: &Space, factors: [usize; 2], dtype: DType) -> Result<Option<Tensor>> {
    let [left, right] = factors.map(|factor| &space.views[factor]);
    let moving = |moves: &dyn Fn(bool, bool) -> bool| -> Shape {
        (0..space.parallel)
            .filter(|&axis| moves(left.layout.strides[axis] != 0, right.layout.strides[axis] != 0))
            .collect()
    };
    let [batch, rows, columns] = [moving(&|a, b| a && b), moving(&|_, b| !b), moving(&|a, b| !a && b)];
    let summed: Shape = (space.parallel..left.rank()).collect();
    if batch.len() == space.parallel || summed.is_empty() {
        return Ok(None);
    }
    let matrices = |view: &Tensor, groups: [&[usize]; 3]| {
        let mut operand = view.view(view.layout.permute(&groups.concat()));
        check_len("generic", operand.shape())?;
        if operand.dtype() != dtype {
            let inputs = [operand.clone()].into_iter().collect();
            operand = Tensor::primitive(view.device(), Op::Map(Func::Cast), inputs, operand.shape(), dtype)?;
        }
        operand.reshaped(&groups.map(|group| group.iter().map(|&axis| view.shape()[axis]).product()))
    };
    let product = matrices(left, [&batch, &rows, &summed])?.matmul(&matrices(right, [&batch, &summed, &columns])?)?;

    let (order, mut layout) =
        ([&batch[..], &rows, &columns].concat(), Layout::constant(&left.shape()[..space.parallel]));
    let dense = Layout::dense(&layout.permute(&order).shape);
    order.iter().zip(dense.strides).for_each(|(&axis, stride)| layout.strides[axis] = stride);
    Ok(Some(product.contiguous()?.view(layout)))
}
