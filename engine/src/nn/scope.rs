//! Finds a layer's weights by name, or makes them.

use std::{
    collections::BTreeSet,
    fmt::Display,
    sync::{Arc, Mutex},
};

use super::Weights;
use crate::{
    DType, Result, Tensor,
    error::{ensure, error},
    memory::lock,
};

/// The first values of a weight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Init {
    /// This number everywhere.
    Constant(f64),
    /// Spread evenly between this bound and its negative.
    Uniform(f64),
    /// Normal about 0, with this standard deviation.
    Normal(f64),
}

/// The layers under one name of a model, such as `encoder.0`. Each method applies a layer, and takes
/// its weights by the names that PyTorch's module of that kind gives them. Clones share the weights.
#[derive(Clone)]
pub struct Layers {
    pass: Arc<Pass>,
    /// Empty, or ending in a dot.
    prefix: String,
    has_bias: bool,
}

/// One run of a model.
struct Pass {
    mode: Mode,
    weights: Mutex<Weights>,
    updates: Mutex<Weights>,
    used: Mutex<BTreeSet<String>>,
}

/// The keys are for new weights and for dropout.
enum Mode {
    Inference,
    Init(Tensor),
    Training(Tensor),
}

/// Makes the float32 weights that `model` asks for, as PyTorch would draw them. Each depends only on
/// `key` and on its own name and shape. The model's result is not computed.
pub fn init<T>(key: &Tensor, model: impl FnOnce(&Layers) -> Result<T>) -> Result<Weights> {
    let layers = Layers::in_mode(Mode::Init(key.clone()), Weights::new());
    model(&layers)?;
    let weights = std::mem::take(&mut *lock(&layers.pass.weights));
    key.device().eval(weights.values()).map(|()| weights)
}

impl Layers {
    /// Layers for inference: dropout does nothing, and batch norm uses its running statistics.
    pub fn new(weights: &Weights) -> Self {
        Self::in_mode(Mode::Inference, weights.clone())
    }

    /// Layers for one step of training. Dropout draws from `key`, so each step needs another.
    pub fn training(weights: &Weights, key: &Tensor) -> Self {
        Self::in_mode(Mode::Training(key.clone()), weights.clone())
    }

    fn in_mode(mode: Mode, weights: Weights) -> Self {
        let pass = Pass { mode, weights: Mutex::new(weights), updates: Mutex::default(), used: Mutex::default() };
        Self { pass: Arc::new(pass), prefix: String::new(), has_bias: true }
    }

    /// The layers of the submodule `name`, which may be a number or have dots in it.
    pub fn at(&self, name: impl Display) -> Self {
        Self { prefix: format!("{}{name}.", self.prefix), ..self.clone() }
    }

    /// These layers, and all under them, without a bias.
    pub fn without_bias(&self) -> Self {
        Self { has_bias: false, ..self.clone() }
    }

    /// Whether this is a step of training.
    pub fn is_training(&self) -> bool {
        matches!(self.pass.mode, Mode::Training(_))
    }

    /// The running statistics that training has moved so far, to replace those in the weights.
    pub fn updates(&self) -> Weights {
        lock(&self.pass.updates).clone()
    }

    /// The weight `name`, for a layer of one's own. It has to have `shape`.
    pub fn weight(&self, name: &str, shape: &[usize], init: Init) -> Result<Tensor> {
        const OP: &str = "nn";
        let (name, mut weights) = (self.full_name(name), lock(&self.pass.weights));
        if let (Mode::Init(key), false) = (&self.pass.mode, weights.contains_key(&name)) {
            let key = named_key(key, &name)?;
            let fresh = match init {
                Init::Constant(value) => key.device().full(shape, value, DType::F32)?.contiguous(),
                Init::Uniform(bound) => key.uniform(shape, -bound, bound, DType::F32),
                Init::Normal(std) => key.normal(shape, 0, std, DType::F32),
            };
            weights.insert(name.clone(), fresh?);
        }
        let weight = weights.get(&name).ok_or_else(|| {
            let shared = |other: &&String| other.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
            let nearest = weights.keys().max_by_key(shared).map_or("none", String::as_str);
            error!(Argument, OP, "there is no weight {name}; of the {} given, the nearest is {nearest}", weights.len())
        })?;
        let (found, dtype) = (weight.shape(), weight.dtype());
        ensure!(found == shape, Shape, OP, "the weight {name} has the shape {found:?}, but the model needs {shape:?}");
        ensure!(dtype.is_float(), DType, OP, "the weight {name} is {dtype}, not a float");
        let weight = weight.clone();
        lock(&self.pass.used).insert(name);
        Ok(weight)
    }

    /// Whether the model has asked for the weight of this full name.
    pub(super) fn has_used(&self, name: &str) -> bool {
        lock(&self.pass.used).contains(name)
    }

    /// Zeroes elements at `rate` in training. The mask depends on `name`, so each use needs its own.
    pub fn dropout(&self, name: &str, x: &Tensor, rate: f64) -> Result<Tensor> {
        let Mode::Training(key) = &self.pass.mode else { return Ok(x.clone()) };
        x.dropout(&named_key(key, &self.full_name(name))?, rate)
    }

    /// A bias in `dtype`, unless these layers have none.
    pub(super) fn bias(&self, name: &str, len: usize, init: Init, dtype: DType) -> Result<Option<Tensor>> {
        if self.has_bias {
            return self.weight(name, &[len], init)?.to_dtype(dtype).map(Some);
        }
        let name = self.full_name(name);
        let is_given = lock(&self.pass.weights).contains_key(&name);
        ensure!(!is_given, Argument, "nn", "the weights have {name}, but the model uses that layer without a bias");
        Ok(None)
    }

    /// Replaces a running statistic.
    pub(super) fn update(&self, name: &str, value: &Tensor) {
        for tensors in [&self.pass.weights, &self.pass.updates] {
            lock(tensors).insert(self.full_name(name), value.detached());
        }
    }

    fn full_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

/// Folds in the name's FNV-1a hash.
fn named_key(key: &Tensor, name: &str) -> Result<Tensor> {
    key.fold_in(
        name.bytes()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)),
    )
}
