//! What a step costs, loss scaling, and the choice of what is trained.

use wefter::{
    Adam, Came, ErrorKind, Loss, LossScaling, Result, Sgd,
    nn::{self, Method, Optimizer, Trainer, Weights},
    prelude::*,
};

use super::{assert_same_bits, assert_within, wave};
use crate::support::{assert_fails, open_gpu};

fn named<const N: usize>(tensors: [(&str, Tensor); N]) -> Weights {
    tensors.into_iter().map(|(name, tensor)| (name.to_owned(), tensor)).collect()
}

#[test]
fn a_step_takes_few_dispatches_and_no_new_memory() -> Result<()> {
    let momentum = Sgd { momentum: 0.9, weight_decay: 0.1, ..Sgd::default() };
    let adam = Adam { weight_decay: Some(0.1), ..Adam::default() };
    // The most dispatches for a matrix, and the most temporaries of its size.
    let methods = [
        (Method::Sgd(Sgd::default()), 1, 0),
        (Method::Sgd(momentum), 2, 0),
        (Method::Adam(adam), 3, 0),
        (Method::AdamW(adam), 3, 0),
        (Method::Came(Came::default()), 20, 2),
    ];
    let device = open_gpu(Tier::Core, false);
    for (method, dispatches, temporaries) in methods {
        let (optimizer, shape) = (Optimizer::from(method), [512, 512]);
        let mut weights = named([("w", wave(&device, &shape)?)]);
        let mut state = optimizer.init(&weights)?;
        for step in 0..3 {
            let gradients = named([("w", wave(&device, &shape)?)]);
            device.synchronize()?;
            device.trim();
            let before = device.stats();
            (weights, state) = optimizer.update(&weights, &gradients, &state, 0.01)?;
            drop(gradients);
            device.eval(weights.values().chain(state.values()))?;
            let after = device.stats();
            let taken = (after.bytes_live + after.bytes_pooled - before.bytes_live) >> 20;
            // One more dispatch counts the steps, and the first step makes the state.
            let is_lean = after.dispatches - before.dispatches <= dispatches + 1 && (step == 0 || taken <= temporaries);
            assert!(is_lean && after.copies == 0, "{method:?}: {before:?}, {after:?}");
        }
    }
    Ok(())
}

#[test]
fn an_overflow_skips_the_step_and_lowers_the_scale() -> Result<()> {
    let device = Device::cpu();
    let scaling = LossScaling { initial: 8.0, interval: 2, ..LossScaling::default() };
    let plain = Optimizer { max_norm: Some(1.0), ..Method::Adam(Adam { eps: 0.1, ..Adam::default() }).into() };
    let scaled = Optimizer { loss_scaling: Some(scaling), ..plain.clone() };
    let (slope, mut weights) = (wave(&device, &[9])?, named([("w", device.ones(&[9], DType::F32)?)]));
    let (mut expected, mut plain_state, mut state) = (weights.clone(), plain.init(&weights)?, scaled.init(&weights)?);
    for (factor, scale) in [(0.1, 8.0), (f32::INFINITY, 4.0), (2.0, 4.0), (0.3, 8.0), (f32::NAN, 4.0), (1.0, 4.0)] {
        let loss = |weights: &Weights| weights["w"].mul(&slope)?.mul(factor)?.sum(..);
        let gradients = grad(&weights, |weights| scaled.scaled(&loss(weights)?, &state))?;
        (weights, state) = scaled.update(&weights, &gradients, &state, 0.1)?;
        if factor.is_finite() {
            (expected, plain_state) = plain.update(&expected, &grad(&expected, loss)?, &plain_state, 0.1)?;
        }
        assert_eq!(state["optimizer.loss_scale"].item::<f32>()?, scale);
        assert_same_bits(&weights, &expected);
    }
    state.retain(|name, _| !name.contains("loss_scale"));
    assert_same_bits(&state, &plain_state);
    Ok(())
}

#[test]
fn loss_scaling_keeps_float16_gradients_from_vanishing() -> Result<()> {
    let device = Device::cpu();
    let (key, x) = (device.random_key(0)?, wave(&device, &[16, 4])?);
    let weights = nn::init(&key, |net| net.linear("layer", &x, 1))?;
    let stepped = |dtype, loss_scaling| {
        let optimizer = Optimizer { loss_scaling, ..Method::Sgd(Sgd::default()).into() };
        let mut trainer = Trainer::new(weights.clone(), optimizer, &key, |net, batch| {
            let y = net.linear("layer", &batch[0], 1)?.to_dtype(DType::F32)?;
            y.mse_loss(&y.ones_like()?, Loss::default())?.mul(1e-8)
        })?;
        trainer.step(&[x.to_dtype(dtype)?], 1e7)?;
        trainer.weights()?["layer.bias"].sub(&weights["layer.bias"])
    };
    let expected = stepped(DType::F32, None)?;
    assert!(expected.item::<f32>()? > 0.05 && stepped(DType::F16, None)?.item::<f32>()? == 0.0);
    assert_within(&stepped(DType::F16, Some(LossScaling::default()))?, &expected, 1e-3);
    Ok(())
}

#[test]
fn names_decide_what_is_trained_and_decayed() -> Result<()> {
    let one = Device::cpu().ones(&[], DType::BF16)?;
    let weights = named(["a.bias", "a.running_var", "a.weight", "base.weight"].map(|name| (name, one.clone())));
    let method = Method::Sgd(Sgd { weight_decay: 1.0, momentum: 0.5, ..Sgd::default() });
    let optimizer = Optimizer { frozen: vec!["base.".into()], no_decay: vec!["bias".into()], ..method.into() };
    let (stepped, state) = optimizer.update(&weights, &weights, &optimizer.init(&weights)?, 0.25)?;
    let values = Tensor::stack(&stepped.values().collect::<Vec<_>>(), 0)?.to_dtype(DType::F32)?;
    assert_eq!(values.to_vec::<f32>()?, [0.75, 1.0, 0.5, 1.0]);
    assert_eq!(state["optimizer.a.weight.momentum_buffer"].dtype(), DType::F32);

    assert_fails(
        optimizer.update(&weights, &Weights::new(), &state, 0.1),
        ErrorKind::Argument,
        "a.bias is missing from the gradients",
    );
    let adam = |betas| Optimizer::from(Method::Adam(Adam { betas, ..Adam::default() }));
    assert_fails(
        adam([0.9; 2]).update(&weights, &weights, &state, 0.1),
        ErrorKind::Argument,
        "a.bias.exp_avg is missing",
    );
    assert_fails(adam([1.0; 2]).init(&weights), ErrorKind::Argument, "each beta must be at least 0 and below 1");
    assert_fails(optimizer.update(&weights, &weights, &state, -1), ErrorKind::Argument, "the learning rate");
    Ok(())
}

#[test]
fn a_step_spares_unused_weights_and_a_skipped_one_spares_the_statistics() -> Result<()> {
    let device = Device::cpu();
    let (key, x) = (device.random_key(0)?, wave(&device, &[4, 2])?);
    let loss = |net: &nn::Layers, x: &[Tensor]| net.batch_norm("norm", &x[0])?.mul(&x[0])?.sum_all();
    let mut weights = nn::init(&key, |net| loss(net, std::slice::from_ref(&x)))?;
    weights.insert("unused".into(), device.tensor([1f32])?);
    let optimizer = Optimizer { loss_scaling: Some(LossScaling::default()), ..Method::AdamW(Adam::default()).into() };
    let mut trainer = Trainer::new(weights.clone(), optimizer, &key, loss)?;
    assert_fails(trainer.step(std::slice::from_ref(&x), f64::INFINITY), ErrorKind::Argument, "finite");

    trainer.step(&[x.div(0)?], 0.1)?;
    assert_same_bits(&trainer.weights()?, &weights);
    trainer.step(&[x], 0.1)?;
    for (name, weight) in trainer.weights()?.iter().filter(|(_, weight)| weight.dtype().is_float()) {
        assert_eq!(weight.to_bytes()? == weights[name].to_bytes()?, name == "unused", "{name}");
    }
    Ok(())
}

#[test]
fn a_batch_that_is_too_large_leaves_the_trainer_whole() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let (key, small) = (device.random_key(0)?, [wave(&device, &[1, 1])?]);
    let loss = |net: &nn::Layers, x: &[Tensor]| net.linear("b", &net.linear("a", &x[0], 1024)?.relu()?, 16)?.sum_all();
    let weights = nn::init(&key, |net| loss(net, &small))?;
    let mut trainer = Trainer::new(weights.clone(), Method::Sgd(Sgd::default()), &key, loss)?;
    assert_fails(trainer.step(&[wave(&device, &[40_000, 1])?], 0.1), ErrorKind::Limit, "bytes");
    assert_same_bits(&trainer.weights()?, &weights);
    Ok(())
}

#[test]
fn clipping_survives_a_large_loss_scale() -> Result<()> {
    let device = Device::cpu();
    let (gradient, scale) = (device.tensor([2f32.powi(66)])?, device.tensor(2f32.powi(64))?);
    let clipped = gradient.mul(Tensor::gradient_factor(&[&gradient], Some(1.0), Some(&scale))?)?;
    assert_within(&clipped, &gradient.ones_like()?, 1e-5);
    Ok(())
}
