//! Layers, optimisers and a training loop, over tensors with PyTorch's names.
//!
//! A model is a function of [`Layers`] and its input. The same function makes fresh [`Weights`]
//! under [`init`], runs on those of a PyTorch checkpoint, and is trained by a [`Trainer`].
//!
//! ```
//! use wefter_engine::{DType, Device, Result, Tensor, nn::{self, Layers}};
//!
//! fn model(net: &Layers, x: &Tensor) -> Result<Tensor> {
//!     net.linear("out", &net.linear("hidden", x, 32)?.relu()?, 10)
//! }
//!
//! let device = Device::cpu();
//! let x = device.ones(&[5, 64], DType::F32)?;
//! let weights = nn::init(&device.random_key(0)?, |net| model(net, &x))?;
//! assert_eq!(weights["hidden.weight"].shape(), [32, 64]);
//! assert_eq!(model(&Layers::new(&weights), &x)?.shape(), [5, 10]);
//! # Ok::<(), wefter_engine::Error>(())
//! ```

mod layers;
mod optimizer;
mod scope;
mod trainer;

pub use optimizer::{Method, Optimizer};
pub use scope::{Init, Layers, init};
pub use trainer::Trainer;

/// Tensors by name: a model's weights, their gradients, or an optimiser's state.
pub type Weights = std::collections::BTreeMap<String, crate::Tensor>;
