//! The benchmark cases of neural networks' ops, random numbers and optimisers.

use crate::{
    Adam, ClassLoss,
    DType::F32,
    GridSample, Interpolation, Norm, Pool, Resize, Result, Step, Tensor,
    cases::{Bench, Fill, Input, Tolerance},
};

pub(super) fn benches(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let (batch, channels, side) = (size(32, 2), size(128, 32), size(56, 28));
    let (image, flat) = (Input::new(F32, &[batch, channels, side, side]), Input::new(F32, &[size(16 << 20, 1 << 17)]));
    let statistic = Input { fill: Fill::Positive, ..Input::new(F32, &[channels]) };
    let logits = Input::new(F32, &[size(4096, 64), size(32768, 2048)]);
    let on =
        |op, input: &Input, passes, program| Bench::new(op, std::slice::from_ref(input), input.passes(passes), program);
    vec![
        Bench::new("batch_norm_training", &[image.clone(), statistic], image.passes(2.0), |x| {
            Ok(x[0].batch_norm_training(&x[1], &x[1], 0.1, Norm::default())?.0)
        }),
        on("group_norm", &image, 2.0, |x| x[0].group_norm(32, Norm::default())),
        on("avg_pool", &image, 1.25, |x| x[0].avg_pool(&[2, 2], Pool::default())),
        on("interpolate", &image, 5.0, |x| {
            x[0].interpolate(&[], Resize { mode: Interpolation::Linear, scale: vec![2.0; 2], ..Resize::default() })
        }),
        Bench::new("grid_sample", &[image.clone(), Input::new(F32, &[batch, side, side, 2])], image.passes(2.0), |x| {
            x[0].grid_sample(&x[1], GridSample::default())
        }),
        Bench::new(
            "cross_entropy",
            &[logits.clone(), Input::positions(&logits.shape[..1], logits.shape[1])],
            logits.passes(1.0),
            |x| x[0].cross_entropy(&x[1], ClassLoss::default()),
        ),
        on("uniform", &flat, 1.0, |x| x[0].device().random_key(0)?.uniform(x[0].shape(), 0.0, 1.0, F32))
            .within(Tolerance::Exact),
        on("normal", &flat, 1.0, |x| x[0].device().random_key(0)?.normal(x[0].shape(), 0, 1, F32))
            .within(Tolerance::Exact),
        on("dropout", &flat, 2.0, |x| x[0].dropout(&x[0].device().random_key(0)?, 0.1)).within(Tolerance::Relative),
        Bench::new(
            "adamw_step",
            &[flat.clone(), flat.clone(), Input { fill: Fill::Positive, ..flat.clone() }],
            flat.passes(7.0),
            adamw_step,
        ),
    ]
}

/// Takes a parameter, a gradient, and what stands for both running means.
fn adamw_step(x: &[Tensor]) -> Result<Tensor> {
    let step = Step { number: Some(x[0].device().full(&[], 10, F32)?), ..Step::default() };
    let mut stepped = x[0].adamw_step(&x[1], &[&x[2], &x[2]], 1e-3, Adam::default(), step)?;
    x[0].device().eval(&stepped).map(|()| stepped.swap_remove(0))
}
