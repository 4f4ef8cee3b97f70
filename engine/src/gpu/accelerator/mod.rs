//! Lets a vendor's library serve large matrix products inside a GPU device.
//!
//! An [`Accelerator`] works on the device's own buffers, in turns with the WGSL kernels. When a
//! graph is planned, the engine recognises the products among its fused kernels, fits them to the
//! form that [`Product`] describes, and routes each by its estimated cost. Every product keeps its
//! WGSL kernel, which runs if the accelerator cannot. The `wefter` crate implements the trait with
//! cuBLASLt.

mod job;
mod kernel;
mod recognise;
mod route;
mod staging;

use std::{any::Any, str::FromStr};

pub(super) use self::{
    route::plan,
    staging::{Copies, Staged, View},
};
use crate::{DType, Device, DeviceOptions, Error, Result, error::error, memory::lock};

/// A device with an accelerator shares every buffer of at least this size with it, so weights are
/// read where they lie.
pub const SHARED_BYTES: u64 = 2 << 20;

/// A library that multiplies matrices on the device's GPU.
///
/// The engine never lets its own commands and the accelerator's work run at the same time: it waits
/// for the one before it starts the other. After any error but a lack of memory, it gives the
/// accelerator no more work.
pub trait Accelerator: Send {
    /// What it is and what it runs on, for people.
    fn name(&self) -> String;

    /// The figures by which products are routed.
    fn speeds(&self) -> Speeds;

    /// Whether it has a kernel for `product`.
    fn supports(&self, product: &Product) -> bool;

    /// Creates a buffer that both sides can use. It may queue work, such as clearing it.
    fn allocate(&self, descriptor: &wgpu::BufferDescriptor<'_>) -> Result<(wgpu::Buffer, Box<Handle>)>;

    /// Queues a product that it supports.
    fn multiply(&self, product: &Product, operands: &Operands<'_>) -> Result<()>;

    /// Blocks until all that it has queued has run.
    fn wait(&self) -> Result<()>;
}

/// What an accelerator knows a shared buffer by. It is dropped with the buffer.
pub type Handle = dyn Any + Send + Sync;

/// `factor * (lhs @ rhs) * scales + bias`, summed in float32 and rounded once to `output`, which is
/// dense and row-major.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    /// The rows of `lhs` and of the result.
    pub m: usize,
    /// The columns of `rhs` and of the result: a multiple of 16.
    pub n: usize,
    /// The terms of each sum: a multiple of 16.
    pub k: usize,
    /// The left operand.
    pub lhs: Matrix,
    /// The right operand.
    pub rhs: Matrix,
    /// The form of the scales, which are float32.
    pub scaling: Scaling,
    /// The dtype of the bias, which has one element for each column.
    pub bias: Option<DType>,
    /// The dtype of the result.
    pub output: DType,
}

/// How an operand of a [`Product`] is stored: as lines of consecutive elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    /// Both operands are float16, or bfloat16, or each is float8_e4m3fn or float8_e5m2.
    pub dtype: DType,
    /// Whether a line runs along `k`. It always does for an 8-bit float.
    pub along_k: bool,
    /// The elements from the start of one line to the next: a multiple of 16, as is its length.
    pub stride: usize,
}

/// The scales of a [`Product`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scaling {
    /// There are none.
    None,
    /// One or both operands have a single number.
    Whole,
    /// `lhs` has one for each row, and `rhs` one for each column.
    Vectors,
}

/// The data of one [`Product`].
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    /// The left and the right operand.
    pub matrices: [Place<'a>; 2],
    /// Their scales.
    pub scales: [Option<Place<'a>>; 2],
    /// The bias.
    pub bias: Option<Place<'a>>,
    /// The result, which overlaps none of the others.
    pub output: Place<'a>,
    /// A normal number.
    pub factor: f32,
}

/// Where an array starts.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// The buffer.
    pub buffer: &'a Handle,
    /// In bytes: a multiple of 256.
    pub offset: u64,
}

/// What one GPU can do, in operations or bytes per second. So that routing errs on the side of the
/// WGSL kernels, their figures are the best that they might reach, and the accelerator's are modest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speeds {
    /// The accelerator, on 8-bit floats.
    pub float8: f64,
    /// The accelerator, on 16-bit floats.
    pub float16: f64,
    /// The WGSL kernel for matrix units.
    pub wgsl_units: f64,
    /// The other WGSL kernels.
    pub wgsl_plain: f64,
    /// The memory.
    pub bandwidth: f64,
    /// The seconds that each product costs the accelerator, however small it is.
    pub launch: f64,
    /// The seconds that it takes to hand the GPU to the accelerator and back.
    pub round_trip: f64,
}

/// Which products a device gives to its accelerator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Routing {
    /// Those that it is estimated to finish sooner, with the hand-over and any copies.
    #[default]
    Auto,
    /// All that it supports, however small.
    Always,
    /// None: it is not even loaded.
    Never,
}

impl FromStr for Routing {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "auto" => Ok(Self::Auto),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => Err(error!(Argument, "routing", "there is no routing {name:?}; choose auto, always or never")),
        }
    }
}

/// The error that says why a device has no accelerator.
pub(super) fn absent(reason: &str) -> Error {
    error!(NoAdapter, "accelerator", "{reason}")
}

impl Device {
    /// As [`request`](Self::request), with the accelerator that `connect` makes for the GPU. If that
    /// fails the device opens all the same, and [`accelerator`](Self::accelerator) gives the error.
    pub async fn request_accelerated(
        options: impl Into<DeviceOptions>,
        connect: impl FnOnce(&wgpu::Device) -> Result<Box<dyn Accelerator>>,
    ) -> Result<Self> {
        let options = options.into();
        let routing = options.routing;
        let device = Self::request(options).await?;
        if let Some(gpu) = device.gpu() {
            let mut queue = lock(&gpu.queue);
            let accelerator = match routing {
                Routing::Never => Err(absent("the routing is set to never")),
                Routing::Auto | Routing::Always => connect(queue.device()),
            };
            queue.attach(accelerator, routing);
        }
        Ok(device)
    }

    /// The name of the accelerator that serves large products, or the reason why none does.
    pub fn accelerator(&self) -> Result<String> {
        let gpu = self.gpu().ok_or_else(|| absent("the CPU device has no accelerator"))?;
        lock(&gpu.queue).accelerator().map(|(accelerator, _)| accelerator.name())
    }
}
