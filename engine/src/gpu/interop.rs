//! Shares the wgpu device and its buffers with the program around the engine.

use std::any::Any;

use super::Gpu;
use crate::{
    Device, Result, Tensor, Upload,
    error::{ensure, error},
    graph,
    memory::lock,
};

impl Device {
    /// The wgpu device; `None` on the CPU.
    pub fn as_wgpu(&self) -> Option<wgpu::Device> {
        self.gpu().map(|gpu| lock(&gpu.queue).device().clone())
    }

    pub(crate) fn gpu(&self) -> Option<&Gpu> {
        (self.backend() as &dyn Any).downcast_ref()
    }

    pub(super) fn require_gpu(&self, op: &'static str) -> Result<&Gpu> {
        self.gpu()
            .ok_or_else(|| error!(Argument, op, "the CPU device has no GPU buffers or shaders; open a GPU device"))
    }
}

impl Tensor {
    /// Makes this handle contiguous, submits the work behind it, and gives the buffer that then
    /// holds the elements from its first byte on. The buffer may be longer than they are.
    ///
    /// Only read the buffer, and only for as long as this handle lives: afterwards it goes back to
    /// the pool. It does not wait, so a failure that is not yet known reaches only reads.
    pub fn wgpu_buffer(&mut self) -> Result<wgpu::Buffer> {
        const OP: &str = "gpu_buffer";
        let gpu = self.device().require_gpu(OP)?;
        ensure!(!self.is_empty(), Shape, OP, "a tensor of {:?} has no elements, and so no buffer", self.shape());
        ensure!(self.dictionary.is_none(), DType, OP, "{} is kept on the host, and has no buffer", self.dtype());
        let dense = self.contiguous()?;
        graph::evaluate(OP, self.device(), &[&dense.node])?;
        lock(&gpu.queue).submit();
        let value = dense.node.value().expect("an evaluated node that is held has a value");
        value.health.so_far()?;
        *self = dense;
        Ok(value.memory.gpu().raw.clone())
    }
}

impl Upload {
    /// Leaves the writing to `fill`, which submits GPU commands that write the whole tensor to the
    /// start of the buffer that it is given. If the driver refuses them, reads of the tensor fail.
    /// `fill` must not call the engine.
    pub fn finish_on_gpu(mut self, fill: impl FnOnce(&wgpu::Buffer)) -> Result<Tensor> {
        let gpu = self.device.require_gpu(self.op)?;
        let filled = lock(&gpu.queue).interpose(self.op, || fill(&self.memory.gpu().raw))?;
        self.health.inherit(&filled);
        self.written = self.total_bytes();
        self.finish()
    }
}
