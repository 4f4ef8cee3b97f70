//! Buffers that belong to the program around the engine.

use std::sync::atomic::AtomicU64;

use super::{Buffer, Queue};
use crate::{Result, memory::Lease};

impl Queue {
    /// Takes `raw` as a tensor's buffer, which is then only ever read.
    pub fn adopt(&mut self, op: &'static str, raw: wgpu::Buffer) -> Result<Lease<Buffer>> {
        // Any submission starts the pending uploads, so an accelerator has to have finished.
        self.submit();
        // Copying nothing is refused just as any use would be: if it is mapped, destroyed or another device's.
        self.epoch.guard(&self.device, op, || {
            let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
            encoder.copy_buffer_to_buffer(&raw, 0, &self.status_buffer, 0, 0);
            self.queue.submit([encoder.finish()]);
        })?;
        Ok(self.tensors.adopt(Buffer { raw, last_batch: AtomicU64::new(0), is_foreign: true, handle: None }))
    }
}
