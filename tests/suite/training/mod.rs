//! Training: random numbers, the options of the networks' ops, layers, optimisers and the examples.
//! `tests/oracle/training.py` makes the fixture.

#[path = "../../../native/examples/embed/bert.rs"]
mod bert;
#[path = "../../../native/examples/train/digits.rs"]
mod digits;
#[path = "../../../native/examples/embed/encoder.rs"]
mod encoder;
mod examples;
mod layers;
#[path = "../../../native/examples/train/model.rs"]
mod model;
mod optimizers;
mod options;
#[path = "../../../native/examples/classify/picture.rs"]
mod picture;
mod random;
#[path = "../../../native/examples/classify/resnet.rs"]
mod resnet;
mod saving;

use safetensors::SafeTensors;
use wefter::{Result, nn::Weights, prelude::*};

const FIXTURE: &[u8] = include_bytes!("../../fixtures/training.safetensors");

/// The fixture's tensors under `group`.
fn fixture(device: &Device, group: &str) -> Weights {
    let within =
        |(name, tensor): (String, Tensor)| Some((name.strip_prefix(group)?.strip_prefix('/')?.to_owned(), tensor));
    let mut tensors: Weights = device.read_safetensors(FIXTURE).unwrap().into_iter().filter_map(within).collect();
    tensors.retain(|name, _| !name.contains('/'));
    tensors
}

/// What the fixture says besides its tensors.
fn notes() -> serde_json::Value {
    let (_, header) = SafeTensors::read_metadata(FIXTURE).unwrap();
    serde_json::from_str(&header.metadata().as_ref().unwrap()["notes"]).unwrap()
}

/// The oracle's values between -1 and 1.
fn wave(device: &Device, shape: &[usize]) -> Result<Tensor> {
    let values = (0..shape.iter().product()).map(|position: usize| (position as f64 * 0.7).powi(2).sin() as f32);
    device.from_slice(&values.collect::<Vec<_>>(), shape)
}

/// Checks that each element is within `tolerance`, which is a share of those beyond `scale` in size.
fn close(actual: &Tensor, expected: &Tensor, tolerance: f32, scale: f32) -> Result<(), String> {
    if actual.shape() != expected.shape() {
        return Err(format!("got {actual:?}, expected {expected:?}"));
    }
    let [actual, expected] = [actual, expected].map(|tensor| tensor.to_vec::<f32>().unwrap());
    let is_close = |(a, b): &(&f32, &f32)| (*a - *b).abs() <= tolerance * (b.abs() / scale).max(1.0);
    actual
        .iter()
        .zip(&expected)
        .find(|pair| !is_close(pair))
        .map_or(Ok(()), |(a, b)| Err(format!("got {a}, expected {b}")))
}

#[track_caller]
fn assert_within(actual: &Tensor, expected: &Tensor, tolerance: f32) {
    close(actual, expected, tolerance, f32::INFINITY).unwrap();
}

#[track_caller]
fn assert_same_bits(actual: &Weights, expected: &Weights) {
    assert!(actual.keys().eq(expected.keys()), "got {actual:?}, expected {expected:?}");
    for ((name, a), b) in actual.iter().zip(expected.values()) {
        assert_eq!((a.dtype(), a.shape(), a.to_bytes()), (b.dtype(), b.shape(), b.to_bytes()), "{name}");
    }
}
