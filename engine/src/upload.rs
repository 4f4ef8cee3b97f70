//! Writes a tensor piece by piece, so that the host never has to hold all of it.

use std::{borrow::Cow, sync::Arc};

use crate::{
    DType, Device, Result, Tensor,
    dtype::Kind,
    error::ensure,
    graph::{Inputs, Node, Op},
    layout::Layout,
    memory::{Health, Memory, Value},
    tensor::check_shape,
};

/// A tensor whose bytes are still arriving, laid out as [`Device::from_bytes`] takes them.
///
/// ```
/// # use wefter_engine::{DType, Device, Upload};
/// let mut upload = Upload::new("download", &Device::cpu(), &[2], DType::I32)?;
/// upload.write(&7i32.to_le_bytes())?;
/// upload.write(&8i32.to_le_bytes())?;
/// assert_eq!(upload.finish()?.to_string(), "[7, 8]\nint32 [2]");
/// # Ok::<(), wefter_engine::Error>(())
/// ```
pub struct Upload {
    pub(crate) op: &'static str,
    pub(crate) device: Device,
    layout: Layout,
    dtype: DType,
    pub(crate) memory: Memory,
    pub(crate) health: Health,
    pub(crate) written: u64,
}

impl Upload {
    /// Sets aside the tensor's memory. Errors blame the call named `op`.
    pub fn new(op: &'static str, device: &Device, shape: &[usize], dtype: DType) -> Result<Self> {
        check_shape(op, shape)?;
        ensure!(dtype.kind() != Kind::Text, DType, op, "{dtype} has no fixed size, so it cannot be written in pieces");
        let (layout, backend) = (Layout::dense(shape), device.backend());
        let reserved = backend.reserve(backend.bytes(dtype.cells().0, dtype.count_cells(op, layout.len())?));
        let (memory, health) = reserved.map_err(|error| error.within(op))?;
        Ok(Self { op, device: device.clone(), layout, dtype, memory, health, written: 0 })
    }

    /// The bytes that the whole tensor takes.
    pub fn total_bytes(&self) -> u64 {
        self.dtype.bytes(self.layout.len())
    }

    /// Appends `bytes`. The length of each piece but the last has to be a multiple of four.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let (start, end) = (self.written, self.written + bytes.len() as u64);
        ensure!(start.is_multiple_of(4), Argument, self.op, "only the last piece may end inside a 4-byte word");
        if end > self.total_bytes() {
            return ensure_size(self.op, &self.layout.shape, self.dtype, end);
        }
        let bytes = match self.dtype.valid_bits() {
            Some(mask) => Cow::Owned(bytes.iter().map(|byte| byte & mask).collect()),
            None if self.dtype == DType::Bool => Cow::Owned(bytes.iter().map(|&byte| byte.min(1)).collect()),
            None => Cow::Borrowed(bytes),
        };
        self.device.backend().write(&mut self.memory, self.dtype.cells().0, start, &bytes);
        self.written = end;
        Ok(())
    }

    /// The tensor, once all of its bytes are written.
    pub fn finish(self) -> Result<Tensor> {
        let Self { op, device, layout, dtype, memory, health, written } = self;
        ensure_size(op, &layout.shape, dtype, written)?;
        if written == 0 {
            return Tensor::primitive(&device, Op::Uninit, Inputs::new(), &layout.shape, dtype);
        }
        device.counters().uploads.add(1);
        let (cell, count) = dtype.cells();
        let node = Node::ready(&device, cell, layout.len() * count, Value { memory: Arc::new(memory), health });
        Ok(Tensor::new(node, layout).labelled(dtype))
    }
}

/// Checks that a tensor takes `found` bytes.
pub(crate) fn ensure_size(op: &'static str, shape: &[usize], dtype: DType, found: u64) -> Result<()> {
    check_shape(op, shape)?;
    let needed = dtype.bytes(shape.iter().product());
    ensure!(found == needed, Shape, op, "{dtype} {shape:?} takes {needed} bytes, but the data has {found}");
    Ok(())
}
