//! The accelerator for NVIDIA cards: cuBLASLt, on memory that Vulkan exports and CUDA imports.
//!
//! The libraries are loaded when a device is opened, so building needs no toolkit. cudarc panics on a
//! missing library or symbol, so [`connect`] first looks for every one that is used here.

#![allow(unsafe_code)]

mod blas;
mod driver;
mod speeds;
mod vulkan;

use std::sync::Arc;

use self::{
    blas::{Addresses, Blas},
    driver::{Card, Context, Mapping},
    vulkan::Exporter,
};
use crate::{
    DType, Error, ErrorKind, Result,
    accelerator::{Accelerator, Handle, Matrix, Operands, Place, Product, Scaling, Speeds},
};

/// The first compute capability with bfloat16 matrix units.
const OLDEST_CARD: (i32, i32) = (8, 0);

struct Cuda {
    blas: Blas,
    context: Arc<Context>,
    exporter: Exporter,
    card: Card,
}

/// The accelerator for the card that `device` is on. The error says why there is none.
pub(crate) fn connect(device: &wgpu::Device) -> Result<Box<dyn Accelerator>> {
    let exporter = Exporter::new(device)?;
    let card = Card::find(exporter.uuid)?;
    if card.capability < OLDEST_CARD {
        let (major, minor) = card.capability;
        return Err(unavailable(format!("the card has compute capability {major}.{minor}, and 8.0 is the least")));
    }
    let library = blas::Library::load()?;
    let context = Context::new(&card)?;
    Ok(Box::new(Cuda { blas: Blas::new(library, &context, &card)?, context, exporter, card }))
}

impl Accelerator for Cuda {
    fn name(&self) -> String {
        let (major, minor) = self.card.capability;
        format!("{} on compute capability {major}.{minor}", self.blas.library)
    }

    fn speeds(&self) -> Speeds {
        speeds::estimate(&self.card)
    }

    fn supports(&self, product: &Product) -> bool {
        self.blas.supports(product)
    }

    fn allocate(&self, descriptor: &wgpu::BufferDescriptor<'_>) -> Result<(wgpu::Buffer, Box<Handle>)> {
        let exported = self.exporter.create(descriptor)?;
        let (file, size) = exported.share()?;
        // SAFETY: `file` is an opaque descriptor of an allocation of `size` bytes that is not a
        // dedicated one, on the card whose UUID the context's has.
        let mapping = unsafe { Mapping::import(&self.context, file, size) }?;
        mapping.clear()?;
        // SAFETY: the memory is being cleared, and the engine waits for that before it submits anything.
        Ok((unsafe { exported.into_wgpu(descriptor) }, Box::new(mapping)))
    }

    fn multiply(&self, product: &Product, operands: &Operands<'_>) -> Result<()> {
        let Product { m, n, k, lhs, rhs, scaling, bias, output } = *product;
        let matrix = |place: Place<'_>, Matrix { dtype, along_k, stride }: Matrix, other: usize| {
            let (lines, len) = if along_k { (other, k) } else { (k, other) };
            self.address(place, dtype.bytes((lines - 1) * stride + len))
        };
        let optional = |place: Option<Place<'_>>, bytes: u64| place.map_or(Ok(0), |place| self.address(place, bytes));
        let scale = |place, len| optional(place, DType::F32.bytes(if scaling == Scaling::Vectors { len } else { 1 }));
        let addresses = Addresses {
            lhs: matrix(operands.matrices[0], lhs, m)?,
            rhs: matrix(operands.matrices[1], rhs, n)?,
            lhs_scale: scale(operands.scales[0], m)?,
            rhs_scale: scale(operands.scales[1], n)?,
            bias: optional(operands.bias, bias.map_or(0, |dtype| dtype.bytes(n)))?,
            output: self.address(operands.output, output.bytes(m * n))?,
        };
        // SAFETY: each array has just been found to lie within a mapping of this context, and a
        // mapping waits for the stream before it is freed. The engine lets no Vulkan command run
        // until it has called `wait`.
        unsafe { self.blas.multiply(product, &addresses, operands.factor) }
    }

    fn wait(&self) -> Result<()> {
        self.context.wait()
    }
}

impl Cuda {
    /// The address of an array of `bytes` at `place`.
    fn address(&self, place: Place<'_>, bytes: u64) -> Result<u64> {
        let mapping = place.buffer.downcast_ref::<Mapping>();
        let address = mapping.and_then(|mapping| mapping.address(&self.context, place.offset, bytes));
        address.ok_or_else(|| Error::new(ErrorKind::Gpu, "cuda", "an operand lies outside the memory that CUDA has"))
    }
}

fn unavailable(reason: impl Into<Arc<str>>) -> Error {
    Error::new(ErrorKind::NoAdapter, "cuda", reason)
}

/// The error of a `call` into one of the libraries.
fn failed(call: &str, status: impl std::fmt::Debug, lacks_memory: bool) -> Error {
    let kind = if lacks_memory { ErrorKind::OutOfMemory } else { ErrorKind::Gpu };
    Error::new(kind, "cuda", format!("{call} failed with {status:?}"))
}

/// Checks that the library behind one of cudarc's `sys` modules is there, with all of `symbols`.
macro_rules! require {
    ($sys:ident, $file:literal, $remedy:literal, $symbols:expr) => {{
        // SAFETY: this loads NVIDIA's library by its name, as linking to it would.
        let library = unsafe { $sys::is_culib_present().then(|| $sys::culib()) };
        let library = library.ok_or_else(|| super::unavailable(concat!($file, " was not found; ", $remedy)))?;
        // SAFETY: the symbol is taken as a bare address, which is not used.
        match $symbols.iter().find(|name| unsafe { library.get::<*const ()>(name.as_bytes()) }.is_err()) {
            Some(name) => Err(super::unavailable(format!("{} has no {name}; {}", $file, $remedy))),
            None => Ok(()),
        }
    }};
}
use require;
