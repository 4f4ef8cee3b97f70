//! Computed values: where their bytes are, and whether they can be trusted.

mod health;
mod pool;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use health::{Epoch, Health, Report};
pub(crate) use pool::{Lease, Pool};

use crate::{cpu, gpu};

/// A buffer on one of the two backends. Dropping it returns it to its pool.
pub(crate) enum Memory {
    Host(Lease<cpu::Buffer>),
    Gpu(Lease<gpu::Buffer>),
}

/// Ops refuse tensors of different devices, so a backend only ever meets its own memory.
impl Memory {
    pub fn host(&self) -> &[u8] {
        match self {
            Self::Host(buffer) => bytemuck::cast_slice(buffer),
            Self::Gpu(_) => unreachable!("GPU memory on the CPU device"),
        }
    }

    pub fn host_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Host(buffer) => bytemuck::cast_slice_mut(buffer),
            Self::Gpu(_) => unreachable!("GPU memory on the CPU device"),
        }
    }

    /// Whether a step may reuse it for its result.
    pub fn is_writable(&self) -> bool {
        !matches!(self, Self::Gpu(buffer) if buffer.is_foreign)
    }

    pub fn gpu(&self) -> &Lease<gpu::Buffer> {
        match self {
            Self::Gpu(buffer) => buffer,
            Self::Host(_) => unreachable!("host memory on a GPU device"),
        }
    }
}

/// The dense, row-major contents of a node.
#[derive(Clone)]
pub(crate) struct Value {
    pub memory: Arc<Memory>,
    pub health: Health,
}

/// Locks `mutex`. No user code runs under the engine's locks, so poisoning carries no news.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
