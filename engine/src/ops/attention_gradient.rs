//! The gradient of attention's kernel. Like that, it never stores the scores.

use super::attention::spelled_out;
use crate::{
    Result, Tensor,
    autodiff::{Backward, gradient_of},
    graph::{AttentionPart, AttentionShape, Op},
};

/// Gives `output`, the kernel's result for the `inputs` of [`Op::Attention`], its gradient.
pub(super) fn with_gradient(output: Tensor, sizes: AttentionShape, inputs: &[Tensor]) -> Result<Tensor> {
    output.with_gradients(&inputs.iter().collect::<Vec<_>>(), move |b, wanted| {
        let grad = b.grad;
        let (shared, summary) = summarized(sizes, b.inputs, grad, b.output)?;
        b.each(wanted, &|b| {
            let position = b.wanted;
            let Some(&part) = [AttentionPart::Query, AttentionPart::Key, AttentionPart::Value].get(position) else {
                // The gradient of a bias is as large as the scores, but for a sum over what it is broadcast to.
                return from_scores(sizes, b.inputs, grad, position);
            };
            let operands = shared.iter().chain([&summary, &b.inputs[2], grad]).map(Tensor::detached).collect();
            let op = Op::AttentionGradient(Box::new(sizes), part);
            let result = Tensor::primitive(grad.device(), op, operands, b.inputs[position].shape(), grad.dtype())?;
            result.with_gradient(&b.inputs.iter().chain([grad]).collect::<Vec<_>>(), move |b: Backward| {
                gradient_of(b.inputs, b.wanted, b.grad, &|all| {
                    let (grad, inputs) = all.split_last().expect("the gradient comes last");
                    from_scores(sizes, inputs, grad, position)
                })
            })
        })
    })
}

/// The operands that all parts of [`Op::AttentionGradient`] share, and the summary.
fn summarized(
    sizes: AttentionShape,
    inputs: &[Tensor],
    grad: &Tensor,
    output: &Tensor,
) -> Result<([Tensor; 4], Tensor)> {
    let (AttentionShape { heads, queries, keys, sloped, .. }, device) = (sizes, grad.device());
    let or_zeros = |given: Option<&Tensor>, shape: &[usize]| {
        given.map_or_else(
            || device.zeros(&[], grad.dtype())?.expand("attention", "the scores", shape),
            |given| Ok(given.clone()),
        )
    };
    let mask = or_zeros(inputs.get(4 + usize::from(sloped)), &[heads, queries, keys])?;
    let slope = or_zeros(inputs.get(4).filter(|_| sloped), &[heads])?;
    let shared = [inputs[0].clone(), inputs[1].clone(), inputs[3].clone(), mask];
    let operands = shared.iter().chain([&grad.mul(output)?.sum(-1)?, &slope]).map(Tensor::detached).collect();
    let op = Op::AttentionGradient(Box::new(sizes), AttentionPart::Summary);
    Ok((shared, Tensor::primitive(device, op, operands, &[heads, queries, 4], grad.dtype())?))
}

/// The gradient for one input by way of the stored scores.
fn from_scores(sizes: AttentionShape, inputs: &[Tensor], grad: &Tensor, wanted: usize) -> Result<Tensor> {
    gradient_of(inputs, wanted, grad, &|inputs| spelled_out(sizes, inputs, None)?.reshaped(grad.shape()))
}
