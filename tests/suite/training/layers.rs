//! Models that load PyTorch's weights by name, and train as PyTorch trains them.

use wefter::{
    Adam, Came, ClassLoss, ErrorKind, Loss, Pool, Result, Sgd,
    nn::{self, Layers, Method, Optimizer, Trainer},
    prelude::*,
};

use super::{assert_same_bits, assert_within, fixture, wave};
use crate::support::{CORE, assert_fails};

const RATE: f64 = 0.01;

/// Two of `nn.TransformerEncoderLayer`, with the norms first. Each row is a text and the token after it.
fn transformer_loss(net: &Layers, rows: &Tensor, dropout: f64) -> Result<Tensor> {
    let positions = net.embedding("positions", &rows.device().iota(8)?, 8, 16)?;
    let mut x = net.embedding("tokens", &rows.slice(1, ..-1)?, 17, 16)?.add(positions)?;
    for layer in (0..2).map(|index| net.at("layers").at(index)) {
        let normed = layer.layer_norm("norm1", &x, 1e-5)?;
        x = x.add(layer.attention(
            "self_attn",
            &normed,
            &normed,
            2,
            Attention { causal: true, ..Attention::default() },
        )?)?;
        let hidden = layer.linear("linear1", &layer.layer_norm("norm2", &x, 1e-5)?, 32)?.gelu()?;
        x = x.add(layer.linear("linear2", &layer.dropout("dropout", &hidden, dropout)?, 16)?)?;
    }
    let logits = net.without_bias().linear("head", &net.rms_norm("norm", &x, 1e-5)?, 17)?;
    logits.transpose(1, 2)?.cross_entropy(&rows.slice(1, 1..)?, ClassLoss::default())
}

fn clipped(method: Method) -> Optimizer {
    Optimizer { max_norm: Some(1.0), ..method.into() }
}

fn transformer(device: &Device, dropout: f64, seed: u64) -> Result<Trainer<'static>> {
    let optimizer = clipped(Method::AdamW(Adam { weight_decay: Some(0.1), ..Adam::default() }));
    let (weights, key) = (fixture(device, "transformer/weights"), device.random_key(seed)?);
    Trainer::new(weights, optimizer, &key, move |net, batch| transformer_loss(net, &batch[0], dropout))
}

/// The loss of a step on each batch along the first axis.
fn losses(trainer: &mut Trainer<'_>, batches: &Tensor) -> Result<Tensor> {
    let losses: Vec<Tensor> =
        batches.unbind(0)?.into_iter().map(|batch| trainer.step(&[batch], RATE)).collect::<Result<_>>()?;
    Tensor::stack(&losses.iter().collect::<Vec<_>>(), 0)
}

#[test]
fn twenty_steps_of_a_transformer_follow_pytorch() -> Result<()> {
    for device in [&Device::cpu(), &CORE] {
        let expected = fixture(device, "transformer");
        assert_within(&losses(&mut transformer(device, 0.0, 0)?, &expected["rows"])?, &expected["losses"], 1e-4);
    }
    Ok(())
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.safetensors");
    for device in [&Device::cpu(), &CORE] {
        let (rows, mut unbroken) = (&fixture(device, "transformer")["rows"], transformer(device, 0.1, 0)?);
        losses(&mut unbroken, &rows.slice(0, ..3)?)?;
        wefter::save_safetensors(&path, &unbroken.state()?)?;
        // The state carries the key too, so the seed no longer matters.
        let mut resumed = transformer(device, 0.1, 1)?;
        resumed.resume(device.load_safetensors(&path)?)?;
        let [a, b] = [&mut unbroken, &mut resumed].map(|trainer| losses(trainer, &rows.slice(0, 3..6)?)?.to_bytes());
        assert_eq!(a?, b?);
        assert_same_bits(&resumed.state()?, &unbroken.state()?);
    }
    Ok(())
}

fn convolutional(net: &Layers, x: &Tensor) -> Result<Tensor> {
    let x = net.without_bias().conv("0", x, 4, &[3, 3], Conv { padding: vec![1], groups: 2, ..Conv::default() })?;
    let x = net.batch_norm("1", &x)?.relu()?.max_pool(&[2, 2], Pool::default())?;
    let x = net.conv_transpose("4", &x, 6, &[2, 2], Conv { stride: vec![2], ..Conv::default() })?;
    let x = net.group_norm("5", &x, 2, 1e-5)?.reshape(&[-1, 6, 16])?;
    net.conv("7", &x, 2, &[5], Conv { stride: vec![4], ..Conv::default() })
}

#[test]
fn convolutions_and_running_statistics_follow_pytorch() -> Result<()> {
    let device = Device::cpu();
    let (x, target) = (wave(&device, &[3, 2, 4, 4])?.add(1)?, wave(&device, &[3, 2, 3])?);
    let sgd = Method::Sgd(Sgd { momentum: 0.9, dampening: 0.5, ..Sgd::default() });
    for (name, method) in [("sgd", sgd), ("came", Method::Came(Came::default()))] {
        let (weights, expected) = (fixture(&device, &format!("{name}/weights")), fixture(&device, name));
        let mut trainer = Trainer::new(weights, clipped(method), &device.random_key(0)?, |net, batch| {
            convolutional(net, &batch[0])?.mse_loss(&target, Loss::default())
        })?;
        assert_within(&losses(&mut trainer, &x.broadcast_to(&[5, 3, 2, 4, 4])?)?, &expected["losses"], 1e-5);
        assert_within(&convolutional(&Layers::new(&trainer.weights()?), &x)?, &expected["output"], 1e-5);
    }
    Ok(())
}

#[test]
fn fresh_weights_have_pytorchs_names_shapes_and_spreads() -> Result<()> {
    let device = Device::cpu();
    let (key, rows) = (device.random_key(0)?, device.zeros(&[1, 9], DType::I32)?);
    let mut fresh = nn::init(&key, |net| transformer_loss(net, &rows, 0.1))?;
    fresh.extend(nn::init(&key, |net| convolutional(net, &wave(&device, &[1, 2, 4, 4])?))?);
    let mut theirs = fixture(&device, "transformer/weights");
    theirs.extend(fixture(&device, "sgd/weights").into_iter().filter(|(name, _)| name != "1.num_batches_tracked"));
    assert!(fresh.keys().eq(theirs.keys()));
    for ((name, ours), theirs) in fresh.iter().zip(theirs.values()) {
        let [a, b] = [ours, theirs].map(|weight| weight.l2_norm(..).unwrap().item::<f32>().unwrap());
        assert!(
            ours.shape() == theirs.shape() && (a - b).abs() <= b * 2.0 / (ours.len() as f32).sqrt(),
            "{name}: {a}, {b}"
        );
    }
    assert_ne!(fresh["layers.0.linear1.weight"].to_bytes()?, fresh["layers.1.linear1.weight"].to_bytes()?);
    Ok(())
}

/// The npm package's tests expect the same bits.
#[test]
fn a_fresh_weight_follows_from_its_key_and_name() -> Result<()> {
    let device = Device::cpu();
    let weights =
        nn::init(&device.random_key(0)?, |net| net.at("é").linear("layer", &device.ones(&[1], DType::F32)?, 1))?;
    assert_eq!(weights["é.layer.weight"].item::<f32>()?.to_bits(), 0x3e8fde10);
    Ok(())
}

#[test]
fn weights_that_do_not_fit_are_refused() -> Result<()> {
    let device = Device::cpu();
    let (net, x) = (Layers::new(&fixture(&device, "transformer/weights")).at("layers.0"), wave(&device, &[16])?);
    assert_fails(net.linear("linear3", &x, 32), ErrorKind::Argument, "no weight layers.0.linear3.weight");
    assert_fails(net.linear("linear1", &x, 8), ErrorKind::Shape, "has the shape [32, 16], but the model needs [8, 16]");
    assert_fails(net.without_bias().linear("linear1", &x, 32), ErrorKind::Argument, "have layers.0.linear1.bias");
    assert_fails(net.linear("linear1", &x.to_dtype(DType::U8)?, 32), ErrorKind::DType, "the input is uint8");
    assert_fails(net.batch_norm("norm1", &x), ErrorKind::Shape, "the input [16] has no axis 1");
    Ok(())
}

#[test]
fn a_refused_step_or_state_leaves_the_trainer_as_it_was() -> Result<()> {
    let device = Device::cpu();
    let mut trainer = transformer(&device, 0.0, 0)?;
    let (before, rows) = (trainer.state()?, device.zeros(&[1, 9], DType::I32)?);
    assert_fails(trainer.step(&[rows.t()?], RATE), ErrorKind::Shape, "do not broadcast");
    assert_fails(trainer.step(std::slice::from_ref(&rows), f64::NAN), ErrorKind::Argument, "learning rate");
    assert_fails(trainer.resume(trainer.weights()?), ErrorKind::Argument, "missing from the state");
    for (name, kind, message) in
        [("head.weight", ErrorKind::Shape, "is int32 [1, 9]"), ("tail", ErrorKind::Argument, "has tail")]
    {
        assert_fails(
            trainer.resume(before.clone().into_iter().chain([(name.into(), rows.clone())]).collect()),
            kind,
            message,
        );
    }
    assert_same_bits(&trainer.state()?, &before);
    Ok(())
}
