//! Brings the contents of a staging buffer to the host.

use std::sync::Arc;

use futures_channel::oneshot;

use super::{epoch::Alarms, queue::Buffer};
use crate::{
    Result,
    backend::Sink,
    memory::{Health, Lease},
};

/// A staging buffer that is being mapped.
pub(super) struct Download {
    staging: Lease<Buffer>,
    len: u64,
    mapped: oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>,
    /// False once the mapping has failed, and there is nothing to unmap.
    is_live: bool,
    #[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a browser cannot be polled"))]
    awaited: (wgpu::Device, Option<wgpu::SubmissionIndex>),
    alarms: Arc<Alarms>,
}

impl Download {
    /// Maps the first `len` bytes of `staging`, which `submission` fills.
    pub fn start(
        staging: Lease<Buffer>,
        len: u64,
        device: &wgpu::Device,
        submission: Option<wgpu::SubmissionIndex>,
        alarms: &Arc<Alarms>,
    ) -> Self {
        let (sender, mapped) = oneshot::channel();
        staging.raw.map_async(wgpu::MapMode::Read, ..len.next_multiple_of(4), |outcome| drop(sender.send(outcome)));
        Self { staging, len, mapped, is_live: true, awaited: (device.clone(), submission), alarms: Arc::clone(alarms) }
    }

    /// Resolves once the bytes are there. Natively nothing else drives wgpu, so this blocks.
    pub async fn wait(&mut self) -> Result<()> {
        #[cfg(not(target_family = "wasm"))]
        {
            let (device, submission) = &mut self.awaited;
            let wait = wgpu::PollType::Wait { submission_index: submission.take(), timeout: None };
            device.poll(wait).map_err(|_| self.alarms.read_failure())?;
        }
        self.is_live = matches!((&mut self.mapped).await, Ok(Ok(())));
        if self.is_live { Ok(()) } else { Err(self.alarms.read_failure()) }
    }

    pub fn with_bytes<T>(&self, convert: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let view = self
            .staging
            .raw
            .get_mapped_range(..self.len.next_multiple_of(4))
            .map_err(|_| self.alarms.read_failure())?;
        Ok(convert(&view[..self.len as usize]))
    }

    /// Hands the bytes to `sink`, if the value's `health` and that of the copy itself are good.
    pub async fn finish(mut self, copy: Health, health: Health, sink: Sink) -> Result<()> {
        let arrived = self.wait().await;
        let copied = copy.verify().await;
        health.verify().await.and(copied).and(arrived)?;
        self.with_bytes(sink)
    }
}

/// The buffer has to go back to its pool unmapped, even if the read was abandoned.
impl Drop for Download {
    fn drop(&mut self) {
        if self.is_live {
            self.staging.raw.unmap();
        }
    }
}
