//! The portable core of Wefter: tensors, ops, the planner, the wgpu backend and the CPU reference.
//!
//! It assumes neither threads nor files, and builds for wasm32. Opening a device and reading a
//! tensor are async. Native programs use the `wefter` crate, which adds blocking forms of both.
//!
//! ```
//! use wefter_engine::Device;
//!
//! let a = Device::cpu().tensor([[1f32, 2.0], [3.0, 4.0]])?;
//! let y = a.matmul(&a)?.add(1)?.relu()?;
//! assert_eq!(y.to_string(), "[[ 8.0, 11.0],\n [16.0, 23.0]]\nfloat32 [2, 2]");
//! # Ok::<(), wefter_engine::Error>(())
//! ```

mod autodiff;
mod backend;
#[cfg(feature = "cases")]
pub mod cases;
mod cells;
mod compile;
mod cpu;
mod custom;
mod device;
mod display;
mod dtype;
mod error;
mod generic;
mod gpu;
mod graph;
mod layout;
mod memory;
pub mod nn;
mod ops;
mod read;
mod safetensors;
mod scalar;
mod stats;
mod tensor;
mod text;
mod upload;

pub use self::safetensors::write_safetensors;
pub use autodiff::{Pullback, Tree, checkpoint, custom_vjp, grad, value_and_grad, value_and_grad_with_aux, vjp};
pub use compile::{Compiled, compile};
pub use custom::CustomKernel;
pub use device::{Device, DeviceOptions, Hardware};
pub use dtype::{DType, Element, FloatInfo};
pub use error::{Error, ErrorKind, Result};
pub use generic::{Scan, generic, generic_reduce, map, reduce, scan};
#[cfg(not(target_family = "wasm"))]
pub use gpu::accelerator::{self, Routing};
pub use gpu::{AdapterInfo, KernelProfile, Tier};
pub use half::{bf16, f16};
pub use num_complex::Complex;
pub use ops::{Accumulator, Pooling};
pub use ops::{
    Adam, Attention, Axes, Came, ClassLoss, Closeness, Conv, Filter, GridSample, Interpolation, Loss, LossScaling,
    Nested, Norm, Operand, Outside, Overflow, PadMode, Pool, Reduction, Resize, Sgd, Span, Step, Window, keep,
};
pub use ops::{Calibration, Quantization, ScaledMatmul, ZeroPoints};
pub use scalar::Scalar;
pub use stats::Stats;
pub use tensor::{MAX_LEN, MAX_RANK, Tensor};
pub use upload::Upload;
#[cfg(not(target_family = "wasm"))]
pub use wgpu;
