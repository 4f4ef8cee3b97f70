//! Wefter is a portable GPU tensor engine. It runs WGSL kernels through wgpu on Vulkan, Metal and
//! DX12, and falls back on the CPU where there is no GPU.
//!
//! ```
//! use wefter::prelude::*;
//!
//! let device = Device::best()?;
//! let a = device.tensor([[1f32, 2.0], [3.0, 4.0]])?;
//! let y = a.matmul(&a)?.add(1)?.relu()?;
//! assert_eq!(y.to_vec::<f32>()?, [8.0, 11.0, 16.0, 23.0]);
//! # Ok::<(), wefter::Error>(())
//! ```
//!
//! The ops are methods of [`Tensor`], and tensors come from a [`Device`]. This crate is the async
//! `wefter-engine` plus what only a native program has: blocking calls and files, in [`DeviceExt`]
//! and [`TensorExt`].

#[cfg(feature = "ndarray")]
mod arrays;
mod blocking;
#[cfg(all(feature = "cuda", target_os = "linux"))]
mod cuda;
mod files;

#[cfg(feature = "ndarray")]
pub use arrays::{FromNdarray, ToNdarray};
pub use blocking::{DeviceExt, TensorExt};
pub use files::save_safetensors;
pub use wefter_engine::*;

/// What most programs need: `use wefter::prelude::*`.
pub mod prelude {
    pub use crate::{
        Attention, Conv, DType, Device, DeviceExt, DeviceOptions, Hardware, Routing, Span, Tensor, TensorExt, Tier,
        Window, compile, grad, keep, value_and_grad,
    };
    #[cfg(feature = "ndarray")]
    pub use crate::{FromNdarray, ToNdarray};
}
