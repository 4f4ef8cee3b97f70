//! Passes the GPU between the queue and an accelerator.
//!
//! The two take strict turns, and the host waits at each change: a product starts once all commands
//! before it have run, and a batch is submitted once all products before it have. So they keep the
//! one order that the pool relies on, and products with no command between them share a turn.

use std::sync::{Arc, atomic::AtomicU64};

use super::{Buffer, Command, Queue, Relaxed, TENSOR, describe_buffer};
use crate::{
    Error, ErrorKind, Result,
    error::error,
    gpu::accelerator::{Accelerator, Copies, Handle, Operands, Product, Routing, absent},
    memory::{Health, Lease},
};

/// What the queue knows of its accelerator.
#[derive(Default)]
pub(super) struct Link {
    accelerator: Option<Box<dyn Accelerator>>,
    routing: Routing,
    /// Why there is none, or why it gets no more work.
    failure: Option<Error>,
    /// Whether it has work that nobody has waited for.
    is_busy: bool,
    copies: Arc<Copies>,
}

impl Link {
    /// Retires the accelerator, unless all it lacked was memory.
    fn note<T>(&mut self, outcome: Result<T>) -> Result<T> {
        if let Some(error) = outcome.as_ref().err().filter(|error| error.kind() != ErrorKind::OutOfMemory) {
            self.failure.get_or_insert_with(|| error.clone());
            self.copies.clear();
        }
        outcome
    }
}

impl Buffer {
    /// What the accelerator knows it by, if it is shared.
    pub(in crate::gpu) fn handle(&self) -> Option<&Handle> {
        self.handle.as_deref()
    }
}

impl Queue {
    pub fn attach(&mut self, accelerator: Result<Box<dyn Accelerator>>, routing: Routing) {
        match accelerator {
            Ok(accelerator) => {
                (self.link.accelerator, self.link.routing) = (Some(accelerator), routing);
                let copies = Arc::downgrade(&self.link.copies);
                self.tensors.on_release(move |id| copies.upgrade().iter().for_each(|copies| copies.forget(id)));
            }
            Err(reason) => self.link.failure = Some(reason),
        }
    }

    /// The accelerator, if it takes work.
    pub fn accelerator(&self) -> Result<(&dyn Accelerator, Routing)> {
        match &self.link {
            Link { failure: Some(failure), .. } => Err(failure.clone()),
            Link { accelerator: Some(accelerator), routing, .. } => Ok((&**accelerator, *routing)),
            Link { .. } => Err(absent("the device was opened by Device::request, which loads none; use Device::open")),
        }
    }

    pub fn copies(&self) -> &Copies {
        &self.link.copies
    }

    pub fn max_bytes(&self) -> u64 {
        self.max_bytes
    }

    /// As [`allocate`](Self::allocate), but shared however small it is.
    pub fn allocate_shared(&mut self, bytes: u64) -> Result<Lease<Buffer>> {
        let pool = Arc::clone(&self.tensors);
        let create = |size| {
            self.discard(pool.surplus());
            self.create_shared(size)
        };
        let buffer = pool.lease(bytes, |buffer| buffer.handle.is_some(), create)?;
        self.spoil(&buffer);
        Ok(buffer)
    }

    pub(super) fn create_shared(&mut self, size: u64) -> Result<Buffer> {
        let created = self.with_room(|this| this.accelerator()?.0.allocate(&describe_buffer(size, TENSOR)));
        let (raw, handle) = self.link.note(created)?;
        self.link.is_busy = true;
        Ok(Buffer { raw, last_batch: AtomicU64::new(0), is_foreign: false, handle: Some(handle) })
    }

    /// Fills `buffer` with zeros.
    pub fn clear(&mut self, buffer: &Buffer) {
        buffer.last_batch.store(self.batch, Relaxed);
        self.commands.push(Command::Clear(buffer.raw.clone()));
        self.add_work(buffer.raw.size());
    }

    /// Gives the accelerator a product, after all commands so far.
    pub fn multiply(&mut self, product: &Product, operands: &Operands<'_>) -> Result<Health> {
        if self.has_work() {
            self.submit();
        }
        // Within a turn there is nothing to wait for, and this returns at once.
        let idle = self.device.poll(wgpu::PollType::wait_indefinitely());
        idle.map_err(|cause| error!(DeviceLost, "matmul", "the GPU did not finish its work: {cause}"))?;
        let queued = self.accelerator()?.0.multiply(product, operands);
        // A call that fails may have queued some of its work.
        self.link.is_busy = true;
        self.link.note(queued)?;
        self.counters.accelerated_products.add(1);
        Ok(self.epoch.health(None))
    }

    /// Ends the accelerator's turn. If its work went wrong, so did the epoch.
    pub(super) fn take_back(&mut self) {
        let (Some(accelerator), true) = (&self.link.accelerator, self.link.is_busy) else { return };
        let waited = accelerator.wait();
        self.link.is_busy = false;
        self.counters.handovers.add(1);
        if let Err(error) = self.link.note(waited) {
            self.epoch.fail(error);
        }
    }
}
