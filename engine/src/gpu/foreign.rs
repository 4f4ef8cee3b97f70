//! Works on the wgpu device and the buffers of the program around the engine.

use std::sync::Arc;

use super::{Gpu, adapter, queue::Queue};
use crate::{
    DType, Device, Result, Tensor,
    error::ensure,
    graph::Node,
    layout::Layout,
    memory::{Health, Memory, Value, lock},
    stats::Counters,
    tensor::check_shape,
};

impl Device {
    /// A device that works on one that the program has opened on `adapter`, and shares its `queue`.
    /// Its features and limits decide the tier, and must be at least `wgpu::Limits::defaults()`.
    /// The program's handlers for errors and for the loss of the device stay in place.
    pub fn from_wgpu(adapter: &wgpu::Adapter, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        let (info, counters) = (adapter::describe_open(adapter, device)?, Arc::<Counters>::default());
        let queue = Queue::new(
            device.clone(),
            queue.clone(),
            Arc::default(),
            info.max_binding_bytes,
            false,
            Arc::clone(&counters),
        );
        Ok(Self::new(Box::new(Gpu::new(queue, &info)), Some(info), counters))
    }

    /// A tensor whose elements lie in `buffer` from its first byte on, as [`from_bytes`](Self::from_bytes)
    /// takes them. Nothing is copied, and the engine never writes or destroys the buffer.
    ///
    /// The buffer needs the usages `STORAGE` and `COPY_SRC`, and room for a multiple of four elements.
    /// It is read when work that depends on it runs: before changing it, [evaluate](Self::eval) the
    /// results that should see the old contents, and [`submit`](Self::submit).
    pub fn wrap_wgpu_buffer(&self, buffer: &wgpu::Buffer, shape: &[usize], dtype: DType) -> Result<Tensor> {
        const OP: &str = "wrap_wgpu_buffer";
        let mut queue = lock(&self.require_gpu(OP)?.queue);
        check_shape(OP, shape)?;
        ensure!(dtype.bits() > 0, DType, OP, "{dtype} is kept on the host, and has no buffer");
        let (layout, cell) = (Layout::dense(shape), dtype.cells().0);
        let (len, usage) = (dtype.count_cells(OP, layout.len())?, buffer.usage());
        ensure!(len > 0, Shape, OP, "a tensor of {shape:?} has no elements, and so no buffer");
        ensure!(
            usage.contains(wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC),
            Argument,
            OP,
            "the buffer needs the usages STORAGE and COPY_SRC, and has {usage:?}"
        );
        // Kernels load four elements at a time, and would find nothing in a part of such a quad.
        let (size, least, most) =
            (buffer.size(), cell.bytes(len.next_multiple_of(4)).next_multiple_of(4), queue.max_bytes());
        ensure!(
            size >= least && size.is_multiple_of(4),
            Shape,
            OP,
            "{dtype} {shape:?} needs a buffer of at least {least} bytes, in whole words, and this one has {size}"
        );
        ensure!(size <= most, Limit, OP, "a buffer of {size} bytes is more than the {most} that this GPU can bind");
        let value = Value { memory: Arc::new(Memory::Gpu(queue.adopt(OP, buffer.clone())?)), health: Health::good() };
        Ok(Tensor::new(Node::ready(self, cell, len, value), layout).labelled(dtype))
    }

    /// Hands everything evaluated so far to the wgpu queue, so that it runs before whatever the program
    /// writes or submits next. This does not wait.
    pub fn submit(&self) {
        self.gpu().into_iter().for_each(|gpu| lock(&gpu.queue).submit());
    }
}
