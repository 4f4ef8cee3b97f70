//! Writes a tensor piece by piece, so that the host never has to hold all of it.

use std::{borrow::Cow, sync::Arc};

use crate::{
    DType, Device, Result, Tensor,
    error::ensure,
    graph::Node,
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
        let layout = Layout::dense(shape);
        let bytes = dtype.bytes(layout.len());
        let reserved = match device.gpu() {
            Some(gpu) => gpu.reserve(bytes),
            None => device.backend().allocate(bytes).map(|memory| (memory, Health::good())),
        };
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
            return self.ensure_complete_at(end);
        }
        let bytes = match self.dtype {
            DType::Bool => Cow::Owned(bytes.iter().map(|&byte| byte.min(1)).collect()),
            _ => Cow::Borrowed(bytes),
        };
        match self.device.gpu() {
            Some(gpu) => gpu.write(&self.memory, start, &bytes),
            None => self.memory.host_mut()[start as usize..end as usize].copy_from_slice(&bytes),
        }
        self.written = end;
        Ok(())
    }

    /// The tensor, once all of its bytes are written.
    pub fn finish(self) -> Result<Tensor> {
        self.ensure_complete_at(self.written)?;
        let Self { device, layout, dtype, memory, health, .. } = self;
        if layout.len() == 0 {
            return device.zeros(&layout.shape, dtype);
        }
        device.counters().uploads.add(1);
        let value = Value { memory: Arc::new(memory), health };
        Ok(Tensor { node: Node::ready(&device, dtype, layout.len(), value), layout })
    }

    fn ensure_complete_at(&self, found: u64) -> Result<()> {
        let (dtype, shape, needed) = (self.dtype, &self.layout.shape, self.total_bytes());
        ensure!(found == needed, Shape, self.op, "{dtype} {shape:?} takes {needed} bytes, but the data has {found}");
        Ok(())
    }
}
