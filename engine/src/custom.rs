//! A user's own WGSL, as a node of the graph.
//!
//! A node has one buffer, so the outputs lie in it one after another. Those of one dtype are views of
//! it. Where they differ it holds words, and each output is a bitcast, which fuses into its readers.

use std::sync::Arc;

use wefter_shaders::{Custom, Named, Usage};

use crate::{
    DType, Device, Result, Scalar, Tensor,
    error::{ensure, error},
    gpu::custom::{Call, MAX_NAMES, OP, codec},
    graph::{Inputs, Op},
    layout::Shape,
    tensor::{check_len, check_shape},
};

/// The most workgroups along one axis that WebGPU promises.
const MAX_WORKGROUPS: usize = 65_535;
/// Each output starts at a multiple of this many bits, so that its readers can load quads.
const ALIGNMENT: usize = 256;

/// A call of a user's shader, which [`Device::custom_kernel`] starts and [`launch`](Self::launch) ends.
#[derive(Clone)]
#[must_use]
pub struct CustomKernel {
    device: Device,
    source: String,
    arguments: Vec<(String, Argument)>,
}

#[derive(Clone)]
enum Argument {
    Input(Tensor),
    Scalar(Scalar, DType),
    Output(Shape, DType),
}

impl Device {
    /// Starts a call of the WGSL compute shader `source`, whose entry point is `main`. It reaches its
    /// tensors through functions that are named after them. It is compiled once, whatever the shapes.
    ///
    /// ```no_run
    /// # use wefter_engine::{DType, Device};
    /// # fn example(device: &Device) -> wefter_engine::Result<()> {
    /// const SCALE: &str = "
    ///     @compute @workgroup_size(64)
    ///     fn main(@builtin(global_invocation_id) id: vec3u) {
    ///         y_store(id.x, x_load(id.x) * factor_value());
    ///     }";
    /// let x = device.tensor([1f32, 2.0, 3.0])?;
    /// let kernel = device.custom_kernel(SCALE).input("x", &x).scalar("factor", 10, DType::F32);
    /// let y = &kernel.output("y", x.shape(), x.dtype()).launch(&[x.len().div_ceil(64)])?[0];
    /// # Ok(()) }
    /// ```
    pub fn custom_kernel(&self, source: &str) -> CustomKernel {
        CustomKernel { device: self.clone(), source: source.into(), arguments: Vec::new() }
    }
}

impl CustomKernel {
    /// Adds a tensor to read, through `{name}_load(position)`. Positions count in row-major order, and
    /// one past the end gives zero. `{name}_len()`, `{name}_rank()` and `{name}_shape(axis)` describe it.
    pub fn input(self, name: &str, tensor: &Tensor) -> Self {
        self.with(name, Argument::Input(tensor.clone()))
    }

    /// Adds the number `{name}_value()`.
    pub fn scalar(self, name: &str, value: impl Into<Scalar>, dtype: DType) -> Self {
        self.with(name, Argument::Scalar(value.into(), dtype))
    }

    /// Adds a result, which starts as zeros. It has the functions of an input, and
    /// `{name}_store(position, value)`, which does nothing past the end.
    pub fn output(self, name: &str, shape: &[usize], dtype: DType) -> Self {
        self.with(name, Argument::Output(shape.into(), dtype))
    }

    fn with(mut self, name: &str, argument: Argument) -> Self {
        self.arguments.push((name.into(), argument));
        self
    }

    /// The outputs, in order, of a run of this many workgroups along one, two or three axes. Like
    /// any op, it runs when they are needed.
    ///
    /// A mistake in the shader is an error of this call; in a browser, of the reads that depend on it.
    pub fn launch(&self, workgroups: &[usize]) -> Result<Vec<Tensor>> {
        let device = &self.device;
        let gpu = device.gpu().ok_or_else(|| {
            error!(Argument, OP, "the CPU device cannot run WGSL; open a GPU device, or write the op with generic")
        })?;
        ensure!(
            matches!(workgroups.len(), 1..=3) && workgroups.iter().all(|&count| count <= MAX_WORKGROUPS),
            Limit,
            OP,
            "the workgroups {workgroups:?} must be one to three counts, each at most {MAX_WORKGROUPS}; spread them over more axes"
        );
        ensure!(self.arguments.len() <= MAX_NAMES, Limit, OP, "there can be at most {MAX_NAMES} tensors and scalars");
        let mut binder = Binder { params: vec![0; Custom::HEADER_WORDS], ..Binder::default() };
        for (name, argument) in &self.arguments {
            binder.add(device, name, argument)?;
        }
        let Binder { names, params, given, mut inputs, scalars, scalar_words, outputs, bits } = binder;
        ensure!(!outputs.is_empty(), Argument, OP, "there are no outputs");

        let pipeline = gpu.compile(device, Custom { source: self.source.clone(), names }, inputs.len())?;
        let workgroups = [0, 1, 2].map(|axis| workgroups.get(axis).map_or(1, |&count| count as u32));
        let op = Op::Custom(Arc::new(Call { pipeline, buffers: inputs.len(), params, scalar_words, workgroups }));
        inputs.extend(scalars);
        let cell = outputs[0].dtype.cells().0;
        let stored = if outputs.iter().all(|output| output.dtype.cells().0 == cell) { cell } else { DType::U32 };
        let padded = if stored == cell && outputs.len() == 1 { bits } else { bits.next_multiple_of(ALIGNMENT as u64) };
        let all = Tensor::primitive(device, op, inputs, &[elements(padded, stored)?], stored)?;
        let result = |Place { shape, dtype, start }: &Place| {
            let (cell, count) = dtype.cells();
            let cells: Shape = shape.iter().copied().chain([count]).collect();
            let len: usize = cells.iter().product();
            let end = (start + (len as u64 * cell.bits() as u64)).next_multiple_of(ALIGNMENT as u64);
            let own = all.slice(0, elements(*start, stored)?..elements(end, stored)?)?.bitcast(cell)?;
            Ok(own.slice(0, ..len)?.reshaped(&cells)?.joined_as(*dtype)?.without_gradient(OP, &given))
        };
        outputs.iter().map(result).collect()
    }
}

/// Sorts the arguments into what the shader, the queue and the graph need.
#[derive(Default)]
struct Binder<'a> {
    names: Vec<Named>,
    params: Vec<u32>,
    /// The inputs as they were given, and as they are bound.
    given: Vec<&'a Tensor>,
    inputs: Inputs,
    scalars: Inputs,
    scalar_words: Vec<usize>,
    outputs: Vec<Place<'a>>,
    /// Where the last output ends.
    bits: u64,
}

/// An output, and its first bit.
struct Place<'a> {
    shape: &'a [usize],
    dtype: DType,
    start: u64,
}

impl<'a> Binder<'a> {
    fn add(&mut self, device: &Device, name: &str, argument: &'a Argument) -> Result<()> {
        let is_new = self.names.iter().all(|named| named.name != name);
        ensure!(is_name(name) && is_new, Argument, OP, "{name:?} must be a distinct name of letters, digits and _");
        let (usage, shape, dtype) = match argument {
            Argument::Input(tensor) => (Usage::Input, tensor.shape(), tensor.dtype()),
            Argument::Scalar(_, dtype) => (Usage::Scalar, &[][..], *dtype),
            Argument::Output(shape, dtype) => (Usage::Output, &shape[..], *dtype),
        };
        let is_bound = dtype.bits() > 0 && !(usage == Usage::Scalar && dtype.has_cells());
        ensure!(is_bound, DType, OP, "{name} is {dtype}, which a shader cannot be given");
        check_shape(OP, shape)?;
        let (cell, count) = dtype.cells();
        let (len, mut first) = (dtype.count_cells(OP, shape.iter().product())?, 0);
        match argument {
            Argument::Input(tensor) => {
                device.ensure_owns(OP, tensor)?;
                self.given.push(tensor);
                // An empty tensor has no buffer, so it is bound as one element that is never read.
                let bound = if len == 0 { device.zeros(&[], cell)? } else { tensor.detached().cells() };
                self.inputs.push(bound.contiguous()?);
            }
            Argument::Scalar(value, _) => {
                self.scalar_words.push(self.params.len());
                self.scalars.push(device.full(&[], *value, dtype).map_err(|error| error.within(OP))?);
            }
            Argument::Output(..) => {
                let start = self.bits.next_multiple_of(ALIGNMENT as u64);
                (first, self.bits) = (elements(start, cell)?, start + len as u64 * cell.bits() as u64);
                self.outputs.push(Place { shape, dtype, start });
            }
        }
        let sizes = shape.iter().copied().chain(dtype.has_cells().then_some(count));
        let end = self.params.len() + Custom::RECORD_WORDS;
        let rank = shape.len() + usize::from(dtype.has_cells());
        self.params.extend([len, first, rank].into_iter().chain(sizes).map(|word| word as u32));
        self.params.resize(end, 0);
        self.names.push(Named { name: name.into(), usage, codec: codec(cell) });
        Ok(())
    }
}

/// How many elements of `dtype` fill `bits`.
fn elements(bits: u64, dtype: DType) -> Result<usize> {
    let len = usize::try_from(bits / dtype.bits() as u64).unwrap_or(usize::MAX);
    check_len(OP, &[len]).map(|()| len)
}

/// Whether `text` can name an iterator, or start the name of a WGSL function.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
}
