//! What the engine asks of the hardware.

use futures_util::future::BoxFuture;

use crate::{
    Result,
    graph::{Graph, Op, Step},
    memory::{Health, Memory, Value},
};

/// Receives the bytes of a read, once they are known to be good.
pub(crate) type Sink = Box<dyn FnOnce(&[u8]) + Send>;

/// Memory and kernels on one device. Calls take effect in the order in which they are made.
pub(crate) trait Backend: std::any::Any + Send + Sync {
    /// Whether there is a kernel for this composite.
    fn implements(&self, op: &Op) -> bool;

    /// The steps that compute the graph's wanted vertices, sorted by vertex.
    fn plan(&self, graph: &Graph) -> Result<Vec<Step>>;

    /// Called before a plan runs.
    fn begin_evaluation(&self) {}

    /// A buffer of at least `bytes`, with arbitrary contents.
    fn allocate(&self, bytes: u64) -> Result<Memory>;

    /// Copies the first `bytes`.
    fn copy(&self, from: &Memory, to: &mut Memory, bytes: u64);

    /// A buffer that holds `bytes`.
    fn upload(&self, bytes: &[u8]) -> Result<(Memory, Health)>;

    /// Starts to read `len` bytes from `start`, a multiple of four.
    fn read(&self, value: Value, start: u64, len: u64, sink: Sink) -> BoxFuture<'static, Result<()>>;

    /// Resolves when all work so far has run.
    fn finish(&self) -> BoxFuture<'static, Result<()>>;

    /// Frees the idle buffers.
    fn trim(&self);
}
