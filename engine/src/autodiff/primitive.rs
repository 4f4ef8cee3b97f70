//! The gradient of each primitive. At kinks and ties the values are PyTorch's.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

use super::{
    rule::Backward,
    tape::{self, Rule, Step},
};
use crate::{
    DType, Result, Tensor,
    error::error,
    graph::{Func, MatmulShape, Op, Reducer},
    keep,
    layout::Layout,
};

/// Puts a primitive on the tapes of its inputs.
pub(crate) fn note_primitive(op: Op, inputs: Vec<Tensor>, mut output: Tensor) -> Result<Tensor> {
    match op {
        Op::Map(Func::Bitcast) if inputs[0].has_gradient() => {
            return Ok(output.without_gradient("bitcast", &[&inputs[0]]));
        }
        // These are flat wherever they have a slope, and so are masks and indices.
        Op::Map(Func::Floor | Func::Ceil | Func::Round | Func::Trunc | Func::Index) => return Ok(output),
        _ if output.dtype() == DType::Bool => return Ok(output),
        _ => {}
    }
    // An integer is marked only if an op without a gradient made it, and so is what follows from its value.
    let is_refused = matches!(op, Op::Map(_)) && !inputs[0].has_gradient() && inputs[0].marks.is_watched();
    if output.has_gradient() && inputs.iter().any(Tensor::has_gradient) && !is_refused {
        let tapes = tape::tapes_of(&inputs);
        return Ok(tape::note(&tapes, Step { inputs, outputs: vec![output], rule: Rule::Primitive(op) })?.remove(0));
    }
    for (tape, place) in inputs.iter().filter(|input| !input.has_gradient()).flat_map(|input| input.marks.open()) {
        output.marks.add(tape, *place);
    }
    Ok(output)
}

pub(super) fn gradient(op: &Op, b: Backward) -> Result<Tensor> {
    match op {
        Op::Map(Func::Dequantize) => dequantize(b),
        Op::Map(func) => map(*func, b),
        Op::Reduce(reducer) => reduce(*reducer, b),
        Op::Matmul(shape) => matmul(*shape, b),
        Op::Update { region, stride } => update(region, *stride, b),
        // The ops that build the others have rules of their own, which know more than the primitive does.
        _ => Err(error!(Argument, "grad", "an op has no gradient rule; pass its operands through stop_gradient")),
    }
}

fn map(func: Func, b: Backward) -> Result<Tensor> {
    let is_first = b.wanted == 0;
    // These round nothing, so they stay in the dtype.
    match func {
        Func::Cast | Func::Add => return Ok(b.grad.clone()),
        Func::Sub if is_first => return Ok(b.grad.clone()),
        Func::Sub | Func::Neg => return b.grad.neg(),
        Func::Select if b.wanted == 1 => return b.inputs[0].where_cond(b.grad, 0),
        Func::Select => return b.inputs[0].where_cond(0, b.grad),
        _ => {}
    }
    let (g, y, x) = (&b.grad.widen()?, &b.output.widen()?, &b.inputs[b.wanted].widen()?);
    let other = &b.inputs[b.inputs.len() - 1 - b.wanted].widen()?;
    match func {
        Func::Mul => g.mul(other),
        Func::Div if is_first => g.div(other),
        Func::Div => g.neg()?.mul(other.div(x)?.div(x)?),
        Func::Rem if is_first => Ok(g.clone()),
        Func::Rem => g.mul(remainder_slope(other, x, y)?),
        Func::Pow if is_first => {
            // x⁰ is flat even at zero, where x⁻¹ is not finite.
            let is_flat = other.eq(0)?.logical_and(x.eq(0)?)?;
            g.mul(other.mul(is_flat.where_cond(1, x)?.pow(other.sub(1)?)?)?)
        }
        Func::Pow => {
            let is_flat = other.eq(0)?.logical_and(x.ge(0)?)?;
            g.mul(y.mul(is_flat.where_cond(1, other)?.ln()?)?)
        }
        Func::Max | Func::Min => {
            let loses = if func == Func::Max { x.lt(other) } else { x.gt(other) }?;
            loses.where_cond(0, x.eq(other)?.where_cond(g.mul(0.5)?, g)?)
        }
        Func::Abs => g.mul(x.sign()?),
        Func::Sqrt => g.div(y.mul(2)?),
        Func::Exp => g.mul(y),
        Func::Exp2 => g.mul(y.mul(LN_2)?),
        Func::Expm1 => g.mul(x.exp()?),
        Func::Ln => g.div(x),
        Func::Log2 => g.div(x.mul(LN_2)?),
        Func::Log10 => g.div(x.mul(LN_10)?),
        Func::Log1p => g.div(x.add(1)?),
        Func::Sin => g.mul(x.cos()?),
        Func::Cos => g.mul(x.sin()?.neg()?),
        Func::Tan => g.mul(y.square()?.add(1)?),
        Func::Atan2 => {
            let size = x.square()?.add(other.square()?)?;
            g.mul(if is_first { other.clone() } else { other.neg()? }.div(size.eq(0)?.where_cond(1, &size)?)?)
        }
        Func::Tanh => g.mul(y.square()?.rsub(1)?),
        Func::Erf => g.mul(x.square()?.neg()?.exp()?.mul(FRAC_2_SQRT_PI)?),
        _ => Err(error!(Argument, func.name(), "this op has no gradient; pass its operands through stop_gradient")),
    }
}

/// The derivative for the divisor of any kind of remainder: the negative of its quotient.
pub(crate) fn remainder_slope(dividend: &Tensor, divisor: &Tensor, rest: &Tensor) -> Result<Tensor> {
    rest.sub(dividend)?.div(divisor)?.round()
}

/// For the codes, if those are floats, or for the scale, which has a shape of its own.
fn dequantize(b: Backward) -> Result<Tensor> {
    let shaped = |x: &Tensor| x.to_dtype(DType::F32)?.reshaped(b.inputs[b.wanted].shape());
    let factor = match b.inputs {
        [_, scale, ..] if b.wanted == 0 => shaped(scale),
        [codes, _, zero] => shaped(codes)?.sub(shaped(zero)?),
        _ => shaped(&b.inputs[0]),
    };
    shaped(b.grad)?.mul(factor?)
}

fn reduce(reducer: Reducer, b: Backward) -> Result<Tensor> {
    // The reduced axes come last, so the input's shape starts with the sizes of the output.
    let (x, rows) = (&b.inputs[0], b.output.len());
    let kept = (0..x.rank()).find(|&axis| x.shape()[..axis].iter().product::<usize>() == rows).unwrap_or(0);
    let column: Vec<usize> = (0..x.rank()).map(|axis| if axis < kept { x.shape()[axis] } else { 1 }).collect();
    let grad = b.grad.reshaped(&column)?;
    match reducer {
        Reducer::Sum => Ok(grad),
        Reducer::Prod => {
            others(&x.reshaped(&[rows, x.len() / rows])?, &grad.reshaped(&[rows, 1])?)?.reshaped(x.shape())
        }
        Reducer::Max | Reducer::Min => {
            // Ties share the gradient. Each use has a comparison of its own to fuse, so no mask is stored.
            let wins = || x.eq(b.output.reshaped(&column)?)?.to_dtype(x.dtype());
            let reduced: Vec<isize> = (kept as isize..x.rank() as isize).collect();
            grad.div(wins()?.sum(keep(&reduced[..]))?)?.mul(wins()?)
        }
    }
}

/// `scale` times the product of the others in each element's row. It multiplies up a tree of pairs
/// and down again, and never divides, so zeros are no special case at any order.
fn others(x: &Tensor, scale: &Tensor) -> Result<Tensor> {
    let (rows, columns) = (x.shape()[0], x.shape()[1]);
    if columns == 1 {
        return Ok(scale.clone());
    }
    let half = columns.div_ceil(2);
    let pairs = x.pad(&[[0, columns as isize % 2]], 1)?.reshaped(&[rows, half, 2])?;
    let outside = others(&pairs.select(2, 0)?.mul(pairs.select(2, 1)?)?, scale)?;
    outside.unsqueeze(2)?.mul(pairs.flip(&[2])?)?.reshaped(&[rows, 2 * half])?.slice(1, ..columns)
}

fn matmul(shape: MatmulShape, b: Backward) -> Result<Tensor> {
    let (input, other) = (&b.inputs[b.wanted], 1 - b.wanted);
    let grad = b.grad.reshaped(&[shape.batch, shape.m, shape.n])?;
    let other = b.inputs[other].reshaped(&shape.operands()[other])?.t()?;
    let [left, right] = if b.wanted == 0 { [grad, other] } else { [other, grad] };
    // The gradient of a transposed operand, such as a linear layer's weight, is made to lie as that does.
    let lies_transposed = input
        .layout
        .reshape(&shape.operands()[b.wanted])
        .is_some_and(|layout| layout.strides[1] == 1 && layout.strides[2] > 1);
    if lies_transposed { right.t()?.matmul(&left.t()?)?.t() } else { left.matmul(&right) }?.reshaped(input.shape())
}

fn update(region: &Layout, stride: isize, b: Backward) -> Result<Tensor> {
    let (grad, value, index) = (b.grad.contiguous()?, &b.inputs[1], b.inputs.get(2));
    if b.wanted == 0 {
        let op = Op::Update { region: Box::new(region.clone()), stride };
        return grad.updated(op, value.zeros_like()?, index.cloned())?.reshaped(b.inputs[0].shape());
    }
    let written = region.reshape(value.shape()).expect("the region has the shape of the value");
    let Some(index) = index else { return Ok(grad.view(written)) };
    let addresses = grad.device().iota(grad.len())?.view(written).add(index.maximum(0)?.mul(stride)?)?;
    index.lt(0)?.where_cond(0, grad.flatten()?.select_checked("grad", 0, &addresses)?)
}
