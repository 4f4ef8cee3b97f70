//! A small convolutional network, and its training.

use std::f64::consts::PI;

use wefter::{
    Adam, ClassLoss, Pool, Result,
    nn::{self, Layers, Method, Trainer, Weights},
    prelude::*,
};

use super::digits::Digits;

const BATCH: usize = 32;
const LEARNING_RATE: f64 = 0.005;

/// The logits of the ten digits.
fn network(net: &Layers, images: &Tensor) -> Result<Tensor> {
    let padded = || Conv { padding: vec![1], ..Conv::default() };
    let x = net.without_bias().conv("conv1", images, 16, &[3, 3], padded())?;
    let x = net.batch_norm("norm1", &x)?.relu()?;
    let x = net.without_bias().conv("conv2", &x, 32, &[3, 3], padded())?;
    let x = net.batch_norm("norm2", &x)?.relu()?.max_pool(&[2, 2], Pool::default())?;
    let x = net.dropout("dropout", &x.reshape(&[-1, 32 * 4 * 4])?, 0.2)?;
    net.linear("classifier", &x, 10)
}

/// A run of a fixed number of epochs.
pub struct Training<'a> {
    pub trainer: Trainer<'a>,
    images: usize,
    epochs: usize,
    /// Orders each epoch's images.
    key: Tensor,
}

impl<'a> Training<'a> {
    pub fn new(data: &'a Digits, epochs: usize, seed: u64) -> Result<Self> {
        let keys = data.images.device().random_key(seed)?.split_key(3)?;
        let weights = nn::init(&keys[0], |net| network(net, &data.images))?;
        // The images stay on the device, so a batch is only their numbers.
        let trainer = Trainer::new(weights, Method::AdamW(Adam::default()), &keys[1], |net, batch| {
            let (images, labels) = (data.images.index_select(0, &batch[0])?, data.labels.index_select(0, &batch[0])?);
            network(net, &images)?.cross_entropy(&labels, ClassLoss::default())
        })?;
        Ok(Self { trainer, images: data.labels.len(), epochs, key: keys[2].clone() })
    }

    pub fn steps_per_epoch(&self) -> usize {
        self.images / BATCH
    }

    /// Trains for the epoch of this number, calls `stepped` after each step, and gives the mean loss.
    pub fn epoch(&mut self, epoch: usize, mut stepped: impl FnMut()) -> Result<f32> {
        let (steps, order) = (self.steps_per_epoch(), self.key.fold_in(epoch)?.randperm(self.images)?.eval()?);
        let mut total = order.device().zeros(&[], DType::F32)?;
        for step in 0..steps {
            let progress = (epoch * steps + step) as f64 / (self.epochs * steps) as f64;
            let rate = LEARNING_RATE * (1.0 + (PI * progress).cos()) / 2.0;
            total = total.add(self.trainer.step(&[order.narrow(0, step * BATCH, BATCH)?], rate)?)?.eval()?;
            stepped();
        }
        total.div(steps)?.item()
    }
}

/// The share of `data` that the network gets right.
pub fn accuracy(weights: &Weights, data: &Digits) -> Result<f32> {
    let guesses = network(&Layers::new(weights), &data.images)?.argmax(1)?;
    guesses.eq(&data.labels)?.to_dtype(DType::F32)?.mean(..)?.item()
}
