//! Counters of what a device has done.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A count that any thread may change.
#[derive(Debug, Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn subtract(&self, amount: u64) {
        self.0.fetch_sub(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

macro_rules! stats {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a device has done since it was opened, and the memory that it holds now.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Stats {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Stats {
            /// Each figure with its name.
            pub fn entries(&self) -> Vec<(&'static str, u64)> {
                vec![$((stringify!($name), self.$name)),*]
            }
        }

        #[derive(Debug, Default)]
        pub(crate) struct Counters {
            $(pub $name: Counter,)*
        }

        impl Counters {
            pub fn snapshot(&self) -> Stats {
                Stats { $($name: self.$name.get()),* }
            }
        }
    };
}

stats! {
    /// Kernels launched.
    dispatches,
    /// Batches of work handed to the GPU.
    submissions,
    /// Graphs planned, not counting those found in the plan cache.
    plans,
    /// Shaders compiled.
    pipelines,
    /// Bind groups created.
    bind_groups,
    /// Buffers allocated, not counting those taken from the pool.
    buffers,
    /// Bytes in buffers that tensors are using.
    bytes_live,
    /// Bytes in idle buffers that are kept for reuse.
    bytes_pooled,
    /// Whole buffers copied because an update met a tensor that was still shared.
    copies,
    /// Tensors written from the host.
    uploads,
    /// Tensors read to the host.
    readbacks,
    /// Matrix products that CUDA served. Always 0 in JavaScript.
    accelerated_products,
    /// Times that the host waited for CUDA to hand the GPU back. Always 0 in JavaScript.
    handovers,
}
