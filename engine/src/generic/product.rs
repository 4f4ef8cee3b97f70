//! Gives a sum of products to `einsum`, which never forms its terms.

use super::maps::Space;
use crate::{
    DType, Result, Tensor,
    graph::{Func, Op},
    layout::Shape,
    tensor::check_len,
};

/// The sum of the products of two views, each converted to `dtype`; `None` where nothing is summed or
/// no element is used twice, so that a map or a reduction does as well.
pub(super) fn of(space: &Space, factors: [usize; 2], dtype: DType) -> Result<Option<Tensor>> {
    let ([left, right], parallel) = (factors.map(|factor| &space.views[factor]), space.parallel);
    let moves = |view: &Tensor, axis: usize| axis >= parallel || view.layout.strides[axis] != 0;
    let on_left: Shape = (0..left.rank()).filter(|&axis| moves(left, axis) || !moves(right, axis)).collect();
    let on_right: Shape = (0..right.rank()).filter(|&axis| moves(right, axis)).collect();
    if on_left == on_right || parallel == left.rank() || left.is_empty() {
        return Ok(None);
    }
    let operand = |view: &Tensor, axes: &[usize]| {
        let operand = view.view(view.layout.permute(axes));
        check_len("generic", operand.shape())?;
        if operand.dtype() == dtype {
            return Ok(operand);
        }
        let inputs = [operand.clone()].into_iter().collect();
        Tensor::primitive(view.device(), Op::Map(Func::Cast), inputs, operand.shape(), dtype)
    };
    let letters = |axes: &[usize]| axes.iter().map(|&axis| char::from(b'a' + axis as u8)).collect::<String>();
    let equation = format!("{},{}->{}", letters(&on_left), letters(&on_right), letters(&Shape::from_iter(0..parallel)));
    let product = Tensor::einsum(&equation, &[&operand(left, &on_left)?, &operand(right, &on_right)?]);
    product.map(Some).map_err(|error| error.within("generic"))
}
