//! The gradient of every row of the op table: against PyTorch, against finite differences, and on the
//! GPU against the CPU. `tests/oracle/gradients.py` makes the fixtures.

use std::collections::BTreeMap;

use wefter::{
    Result, Scalar,
    cases::{self, Data, Fill, OpCase, Order, Points, Tolerance, differentiable_ops},
    prelude::*,
};
use wefter_tests::gradient_cases;

use crate::support::{CORE, assert_all_pass, check_all};

fn scalars(tensors: &[Tensor]) -> Result<Vec<Scalar>> {
    Ok(tensors.iter().map(Tensor::to_scalars).collect::<Result<Vec<_>>>()?.concat())
}

#[test]
fn every_gradient_matches_pytorch() {
    let (device, mut fixtures) = (Device::cpu(), BTreeMap::new());
    let outcomes = gradient_cases().flat_map(|(name, op, points, order)| {
        let path = format!("{}/fixtures/gradients/{}.safetensors", env!("CARGO_MANIFEST_DIR"), op.family);
        let fixture = fixtures.entry(op.family).or_insert_with(|| device.load_safetensors(path).unwrap_or_default());
        let expected = fixture.get(&name).cloned();
        let check = |dtype: DType| {
            let expected = expected.clone().ok_or("not in the fixture; run tests/oracle/gradients.py")?;
            let both = || {
                let actual = op.gradients(&op.gradient_inputs(&device, dtype, points)?, order)?;
                Ok::<_, wefter::Error>((scalars(&actual)?, scalars(&[expected])?))
            };
            let (actual, expected) = both().map_err(|error| error.to_string())?;
            cases::compare_values(&actual, &expected, DType::F32, Tolerance::Summed)
        };
        let dtypes = [DType::F32, DType::F64].into_iter().filter(|&dtype| op.is_differentiable(dtype));
        dtypes.map(|dtype| check(dtype).map_err(|why| format!("{name} in {dtype}: {why}"))).collect::<Vec<_>>()
    });
    assert_all_pass(outcomes);
}

/// Compares each input's gradient with the central difference along a random direction.
fn check_differences(op: &OpCase, dtype: DType, order: Order) -> Result<Result<(), String>> {
    const STEP: f64 = 1e-6;
    let device = Device::cpu();
    let (inputs, mut data) = (op.gradient_inputs(&device, dtype, Points::Smooth)?, Data::new(&device, "directions"));
    // An op that rounds to fewer bits is flat at the scale of the step.
    let is_narrow = |x: &Tensor| x.dtype().part().is_float() && x.dtype().part() != DType::F64;
    if inputs.iter().chain([&op.run(&inputs)?]).any(is_narrow) {
        return Ok(Ok(()));
    }
    let floats = (0..inputs.len()).filter(|&position| inputs[position].dtype().part().is_float());
    for (position, grad) in floats.zip(op.gradients(&inputs, order)?) {
        let direction = data.tensor(grad.shape(), dtype, Fill::Unit)?;
        let moved = |step: f64| {
            let mut inputs = inputs.clone();
            inputs[position] = inputs[position].add(direction.mul(step)?)?;
            op.objective(&inputs, order)?.to_dtype(DType::F64)?.item::<f64>()
        };
        let (ahead, behind) = (moved(STEP)?, moved(-STEP)?);
        let terms = grad.mul(direction.conj()?)?.real()?;
        let (found, slope) = (terms.sum(..)?.item::<f64>()?, (ahead - behind) / (2.0 * STEP));
        // The difference errs by the objective's rounding over the step, and by the square of the step.
        let allowed = 1e-8 * (1.0 + ahead.abs()) + 1e-6 * terms.abs()?.sum(..)?.item::<f64>()?;
        if (found - slope).abs().partial_cmp(&allowed).is_none_or(|order| order.is_gt()) {
            return Ok(Err(format!("input {position} has a slope of {slope}, but its gradient gives {found}")));
        }
    }
    Ok(Ok(()))
}

#[test]
fn first_and_second_derivatives_match_finite_differences() {
    let ops = differentiable_ops().filter(|op| op.name != "stop_gradient");
    let forms =
        [DType::F64, DType::Complex128].into_iter().flat_map(|dtype| [(dtype, Order::First), (dtype, Order::Second)]);
    let cases = ops.flat_map(|op| {
        forms.clone().filter(move |(dtype, _)| op.is_differentiable(*dtype)).map(move |form| (op, form))
    });
    assert_all_pass(cases.map(|(op, (dtype, order))| {
        let outcome = check_differences(&op, dtype, order).unwrap_or_else(|error| Err(error.to_string()));
        outcome.map_err(|why| format!("{} in {dtype}, {order:?}: {why}", op.name))
    }));
}

#[test]
fn narrow_floats_have_gradients_of_their_dtype_near_those_of_float32() {
    let device = Device::cpu();
    let check = |op: OpCase| {
        let inputs = op.gradient_inputs(&device, DType::F16, Points::Smooth)?;
        let widen = |x: &Tensor| x.to_dtype(if x.dtype() == DType::F16 { DType::F32 } else { x.dtype() });
        let wide: Vec<_> = inputs.iter().map(widen).collect::<Result<_>>()?;
        let floats = inputs.iter().filter(|input| input.dtype().is_float());
        for ((narrow, wide), input) in
            op.gradients(&inputs, Order::First)?.iter().zip(op.gradients(&wide, Order::First)?).zip(floats)
        {
            let largest = |x: &Tensor| x.abs()?.max(..)?.to_dtype(DType::F32)?.item::<f32>();
            let (error, size) = (largest(&widen(narrow)?.sub(&wide)?)?, largest(&wide)?);
            // Four roundings to float16.
            if narrow.dtype() != input.dtype() || error.is_nan() || error > size * 4.0 / 1024.0 {
                return Ok(Err(format!("{}: {narrow:?} errs by {error} of {size}", op.name)));
            }
        }
        Ok(Ok(()))
    };
    let ops = differentiable_ops().filter(|op| op.is_differentiable(DType::F16));
    assert_all_pass(
        ops.map(|op| check(op).unwrap_or_else(|error: wefter::Error| Err(format!("{}: {error}", op.name)))),
    );
}

#[test]
fn a_sample_of_gradients_agrees_on_the_gpu() {
    // With WEFTER_GRADIENTS set, all those run whose names contain its text.
    let Ok(text) = std::env::var("WEFTER_GRADIENTS") else { return check_all(&CORE, cases::gradient_sample(1, 8)) };
    let is_named = |name: &str| name.contains("gradient/") && name.contains(&text);
    check_all(&CORE, cases::full().into_iter().filter(|case| is_named(case.name())));
}
