//! The gradients of the op table's rows. A row that takes and gives floats needs nothing more to be here.

use futures_util::FutureExt;

use super::{
    Case, Data, Fill, OpCase, Tolerance,
    op_case::Input::{self, Fixed, Value},
    op_cases,
};
use crate::{
    Attention,
    DType::{self, Complex64, F16, F32, I32},
    Device, Result, Tensor, grad,
};

/// Where a gradient is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Points {
    /// At random within the op's domain, and so away from its kinks.
    Smooth,
    /// At a few round numbers, so that there are zeros, ties and corners.
    Ties,
}

/// Which derivative is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The gradient of a weighted sum of the result.
    First,
    /// The gradient of a weighted sum of the gradients of a weighted sum of the result's squares.
    Second,
}

/// How the names start of the rows that take and give floats but whose gradients are not checked, and why.
const UNCHECKED: &[(&str, &str)] = &[
    ("quantize_", "rounding to codes has no gradient, and asking for one is an error"),
    ("sgd_step", IN_PLACE),
    ("adam_step", IN_PLACE),
    ("adamw_step", IN_PLACE),
    ("came_step", IN_PLACE),
];
const IN_PLACE: &str = "the reference is an optimiser that works in place";

/// The centre and radius of the ranges that are tried for an input that may hold anything.
const DOMAINS: [(f64, f64); 3] = [(0.0, 3.0), (0.0, 0.9), (2.0, 0.9)];

impl OpCase {
    /// Whether the op takes floats of `dtype` and gives floats.
    pub fn is_differentiable(&self, dtype: DType) -> bool {
        let inputs = || self.inputs(&mut Data::new(&Device::cpu(), self.name), dtype, false);
        let has_floats =
            |inputs: &[Tensor]| inputs.iter().any(is_inexact) && self.run(inputs).is_ok_and(|y| is_inexact(&y));
        (self.takes)(dtype) && inputs().is_ok_and(|inputs| has_floats(&inputs))
    }

    /// The inputs at which to take gradients. They are float32 values whatever the dtype, and depend only on the name.
    pub fn gradient_inputs(&self, device: &Device, dtype: DType, points: Points) -> Result<Vec<Tensor>> {
        let draw = |device: &Device, domain| {
            let mut data = Data::new(device, self.name);
            let usual = self.inputs.iter().zip(self.inputs(&mut data, dtype, false)?);
            usual.map(|(input, usual)| redrawn(&mut data, input, usual, points, domain)).collect::<Result<Vec<_>>>()
        };
        let is_within = |domain| -> Result<bool> {
            let is_finite = self.run(&draw(&Device::cpu(), domain)?)?.is_finite()?.all(..)?;
            Ok(is_finite.read_bytes().now_or_never().expect("the CPU reads at once")? == [1])
        };
        let domain = DOMAINS.into_iter().find(|&domain| is_within(domain).unwrap_or(false));
        draw(device, domain.unwrap_or(DOMAINS[0]))
    }

    /// The number whose gradient is the derivative of this `order`.
    pub fn objective(&self, inputs: &[Tensor], order: Order) -> Result<Tensor> {
        match order {
            Order::First => weighted_sum(&parts(&self.run(inputs)?)?),
            Order::Second => {
                let grads = for_floats(inputs, &|inputs| weighted_sum(&parts(&self.run(inputs)?)?.square()?))?;
                let sums =
                    grads.iter().map(|grad| weighted_sum(&parts(grad)?)?.to_dtype(grads[0].dtype().compute().part()));
                sums.reduce(|total, sum| total?.add(sum?)).expect("the op takes floats")
            }
        }
    }

    /// The gradients of the [`objective`](Self::objective), for those inputs that are floats.
    pub fn gradients(&self, inputs: &[Tensor], order: Order) -> Result<Vec<Tensor>> {
        for_floats(inputs, &|inputs| self.objective(inputs, order))
    }

    fn gradient_case(self, points: Points, order: Order) -> Case {
        let name = format!("gradient/{}/{points:?}/{order:?}", self.name).to_lowercase();
        let program = move |data: &mut Data| self.gradients(&self.gradient_inputs(data.device(), F32, points)?, order);
        Case { name, tolerance: Tolerance::Summed, program: Box::new(program) }
    }
}

/// The float32 gradient of every op that has one: at smooth points and at ties, and the second at smooth points.
pub(super) fn all() -> Vec<Case> {
    let forms = [(Points::Smooth, Order::First), (Points::Ties, Order::First), (Points::Smooth, Order::Second)];
    differentiable_ops()
        .flat_map(|op| forms.map(|(points, order)| op.gradient_case(points, order)))
        .chain(attention(false))
        .collect()
}

/// `count` first derivatives, drawn by `seed`. Attention's are left to the kernels' cases, being slow to compile.
pub fn gradient_sample(seed: u64, count: usize) -> Vec<Case> {
    let mut ops: Vec<OpCase> = differentiable_ops().filter(|op| !op.name.contains("attention")).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut ops);
    ops.into_iter().take(count).map(|op| op.gradient_case(Points::Ties, Order::First)).collect()
}

/// The rows whose gradients are checked: all that take and give floats, unless there is a reason not to.
pub fn differentiable_ops() -> impl Iterator<Item = OpCase> {
    let is_excused = |op: &OpCase| UNCHECKED.iter().any(|(start, _)| op.name.starts_with(start));
    op_cases().into_iter().filter(move |op| !is_excused(op) && op.is_differentiable(F32))
}

/// The kernels of attention's backward pass, which are slow to compile: the `main` form, or the others.
pub(super) fn attention(main: bool) -> Vec<Case> {
    // Queries, keys, depth and width; the dtype; the window; and whether there are lengths and a mask.
    let forms = [
        ([150, 140, 10, 70], F32, Some(30), true),
        ([70, 130, 64, 64], F16, None, false),
        ([67, 3, 133, 5], F32, None, true),
    ];
    let form = |([queries, keys, depth, width], dtype, window, is_ragged): ([usize; 4], DType, _, bool)| {
        let program = move |data: &mut Data| {
            let mut operand = |heads: usize, rows: usize, last: usize| {
                let (x, length) = (data.tensor(&[2, rows, heads, last], dtype, Fill::Unit)?, rows * 3 / 4);
                // What lies past the length must not matter.
                let x = if is_ragged { x.assign(&[(1..).into(), (length..).into()], f32::NAN)? } else { x };
                let length = data.device().tensor([rows as i32, length as i32])?;
                Ok::<_, crate::Error>((x.eval()?.transpose(1, 2)?, is_ragged.then_some(length)))
            };
            let ((query, query_length), (key, length)) = (operand(4, queries, depth)?, operand(2, keys, depth)?);
            let inputs = [query, key, operand(2, keys, width)?.0];
            let mask = is_ragged.then(|| data.tensor(&[queries, keys], DType::Bool, Fill::Unit)).transpose()?;
            let alibi = is_ragged.then(|| data.tensor(&[4], F32, Fill::Positive)?.mul(0.05)?.eval()).transpose()?;
            let options =
                Attention { causal: !is_ragged, window, mask, alibi, length, query_length, ..Attention::default() };
            for_floats(&inputs, &|x| weighted_sum(&parts(&x[0].attention(&x[1], &x[2], options.clone())?)?))
        };
        let name = format!("attention_gradient/{dtype} {queries}x{keys}x{depth}x{width}");
        Case { name, tolerance: Tolerance::Summed, program: Box::new(program) }
    };
    if main { &forms[..1] } else { &forms[1..] }.iter().copied().map(form).collect()
}

fn is_inexact(tensor: &Tensor) -> bool {
    tensor.dtype().part().is_float()
}

/// An input that suits a gradient, in place of the `usual` one.
fn redrawn(
    data: &mut Data,
    input: &Input,
    usual: Tensor,
    points: Points,
    (centre, radius): (f64, f64),
) -> Result<Tensor> {
    let (Value(shape, fill) | Fixed(shape, _, fill)) = *input else { return Ok(usual) };
    let single = if usual.dtype().is_complex() { Complex64 } else { F32 };
    let mut among = |values: &[f32]| {
        let picks = data.tensor(shape, I32, Fill::Whole(0, values.len() as i32))?;
        data.device().tensor(values)?.index_select(0, &picks)
    };
    let values = match (points, fill) {
        _ if !is_inexact(&usual) => return Ok(usual),
        (Points::Ties, Fill::Wild) => among(&[-3.0, -1.0, -0.5, 0.0, 0.0, 0.5, 1.0, 2.0, 3.0, 6.0]),
        (Points::Ties, Fill::Unit) => among(&[-1.0, -0.5, 0.0, 0.0, 0.5, 1.0]),
        (Points::Ties, Fill::Positive) => among(&[0.5, 1.0, 1.5]),
        (_, Fill::Wild) => data.tensor(shape, single, Fill::Unit)?.mul(radius)?.add(centre),
        _ => data.tensor(shape, single, fill),
    };
    // An input of a fixed, narrow dtype is widened, since its gradient would be too coarse to compare.
    let values = values?.to_dtype(usual.dtype())?;
    if matches!(input, Fixed(..)) { values.to_dtype(usual.dtype().compute())? } else { values }.eval()
}

/// The gradients of `function` for the floats among its inputs.
fn for_floats(inputs: &[Tensor], function: &dyn Fn(&[Tensor]) -> Result<Tensor>) -> Result<Vec<Tensor>> {
    let floats: Vec<Option<Tensor>> = inputs.iter().map(|input| is_inexact(input).then(|| input.clone())).collect();
    let grads = grad(&floats, |floats| {
        function(
            &floats
                .iter()
                .zip(inputs)
                .map(|(float, input)| float.as_ref().unwrap_or(input).clone())
                .collect::<Vec<_>>(),
        )
    })?;
    Ok(grads.into_iter().flatten().collect())
}

/// The real numbers of a tensor in its compute type: for a complex one, both parts.
fn parts(tensor: &Tensor) -> Result<Tensor> {
    let wide = tensor.to_dtype(tensor.dtype().compute())?;
    if wide.dtype().is_complex() { Tensor::stack(&[&wide.real()?, &wide.imag()?], -1) } else { Ok(wide) }
}

/// The weights are those of `tests/oracle/gradients.py`. None is zero, and any float of 8 bits holds them.
fn weighted_sum(values: &Tensor) -> Result<Tensor> {
    let steps = values.device().iota(values.len())?.mul(5)?.remainder(13)?.reshape(values.shape())?;
    values.mul(steps.to_dtype(values.dtype())?.sub(5.5)?.mul(0.25)?)?.sum(..)
}
