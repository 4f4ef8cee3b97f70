//! Times ResNet-18 and MiniLM, and a training step of each, with the input's upload and the result's
//! readback. The weights are seeded and random, so nothing is downloaded.

use serde_json::{Value, json};
use wefter::{
    Adam, ClassLoss, Loss, Result, Sgd,
    cases::{Data, Fill, Work},
    nn::{self, Layers, Method, Trainer},
    prelude::*,
};

use super::{
    Case, Untimed,
    bert::Bert,
    resnet::resnet18,
    timing::{Measurement, measure, timed},
};

const BATCH_LIMIT: u32 = 64;
const CLASSES: usize = 1000;
const LEARNING_RATE: f64 = 1e-4;
/// How far a GPU's results may be from the CPU's, as a share of the largest.
const TOLERANCE: f32 = 1e-4;

const MINILM: Bert = Bert {
    vocabulary: 30522,
    positions: 512,
    token_types: 2,
    hidden: 384,
    intermediate: 1536,
    layers: 6,
    heads: 12,
    norm_eps: 1e-12,
    dropout: 0.1,
};

#[derive(Clone, Copy)]
enum Network {
    ResNet { side: usize },
    MiniLm { tokens: usize },
}

pub struct Model {
    network: Network,
    batch: usize,
    trains: bool,
}

/// One call, which gives the output or the loss.
type Call<'a> = Box<dyn FnMut() -> Result<Vec<f32>> + 'a>;

impl Model {
    /// Both models at batches of 1 and 32, and a step on 32; or if `small`, smaller inputs and batches of 2.
    pub fn all(small: bool) -> Vec<Self> {
        let (side, tokens, batch) = if small { (64, 32, 2) } else { (224, 128, 32) };
        let cases = |network| {
            [(1, false), (batch, false), (batch, true)].map(|(batch, trains)| Self { network, batch, trains })
        };
        [Network::ResNet { side }, Network::MiniLm { tokens }].into_iter().flat_map(cases).collect()
    }

    /// The input, and the target that training moves the output toward, on the CPU.
    fn examples(&self) -> Result<[Tensor; 2]> {
        let (mut data, shape) = (Data::new(&Device::cpu(), "examples"), self.input_shape());
        let mut below = |shape: &[usize], count: usize| data.tensor(shape, DType::I32, Fill::Whole(0, count as i32));
        Ok(match self.network {
            Network::ResNet { .. } => {
                let labels = below(&[self.batch], CLASSES)?;
                [data.floats(&shape)?, labels]
            }
            Network::MiniLm { .. } => {
                [below(&shape, MINILM.vocabulary)?, data.floats(&[self.batch, MINILM.hidden])?.div(16)?.eval()?]
            }
        })
    }

    fn input_shape(&self) -> Vec<usize> {
        match self.network {
            Network::ResNet { side } => vec![self.batch, 3, side, side],
            Network::MiniLm { tokens } => vec![self.batch, tokens],
        }
    }

    fn op(&self) -> String {
        let network = if let Network::ResNet { .. } = self.network { "resnet18" } else { "minilm" };
        format!("{network}{}", if self.trains { "_train" } else { "" })
    }

    fn forward(&self, net: &Layers, input: &Tensor) -> Result<Tensor> {
        match self.network {
            Network::ResNet { .. } => resnet18(net, input, CLASSES),
            Network::MiniLm { tokens } => {
                MINILM.embed(net, input, &input.device().full(&[self.batch], tokens, DType::I32)?)
            }
        }
    }

    fn prepare(&self, device: &Device) -> Result<Call<'_>> {
        let (key, [input, target], device) = (device.random_key(0)?, self.examples()?, device.clone());
        let weights = nn::init(&key, |net| self.forward(net, &input.to_device(&device)?))?;
        if !self.trains {
            let model = compile(move |inputs| Ok(vec![self.forward(&Layers::new(&weights), &inputs[0])?]));
            return Ok(Box::new(move || model.call([input.to_device(&device)?])?[0].to_vec()));
        }
        let method = match self.network {
            Network::ResNet { .. } => Method::Sgd(Sgd { momentum: 0.9, ..Sgd::default() }),
            Network::MiniLm { .. } => Method::AdamW(Adam::default()),
        };
        let mut trainer = Trainer::new(weights, method, &key, |net, batch| {
            let output = self.forward(net, &batch[0])?;
            match self.network {
                Network::ResNet { .. } => output.cross_entropy(&batch[1], ClassLoss::default()),
                Network::MiniLm { .. } => output.mse_loss(&batch[1], Loss::default()),
            }
        })?;
        Ok(Box::new(move || {
            trainer.step(&[input.to_device(&device)?, target.to_device(&device)?], LEARNING_RATE)?.to_vec()
        }))
    }
}

impl Case for Model {
    fn name(&self) -> String {
        let sizes: Vec<String> = self.input_shape().iter().map(usize::to_string).collect();
        format!("{} float32 {}", self.op(), sizes.join("x"))
    }

    fn work(&self) -> Work {
        Work::Samples(self.batch as u64)
    }

    fn describe(&self) -> Value {
        json!({ "op": self.op(), "pace": "read", "inputs": [], "input_shape": self.input_shape() })
    }

    fn measure(&self, device: &Device) -> Result<Measurement, Untimed> {
        let mut call = self.prepare(device)?;
        let (mut actual, first) = timed(device, &mut call)?;
        if device.adapter().is_some() {
            let mut reference = self.prepare(&Device::cpu())?;
            let mut expected = reference()?;
            // It is the second loss that depends on the gradients and the update.
            if self.trains {
                (actual, expected) = (call()?, reference()?);
            }
            let limit = TOLERANCE * expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
            let is_close = |(a, b): &(&f32, &f32)| (*a - *b).abs() <= limit;
            if let Some((got, wanted)) = actual.iter().zip(&expected).find(|pair| !is_close(pair)) {
                return Err(Untimed::Failed(format!("a result is {got}, expected {wanted}")));
            }
        }
        Ok(measure(device, first, BATCH_LIMIT, || call().map(drop))?)
    }
}
