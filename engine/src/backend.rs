//! What the engine asks of the hardware.

use std::ops::Range;

use futures_util::future::BoxFuture;

use crate::{
    DType, Result,
    graph::{Graph, Op, Step},
    memory::{Health, Memory, Value},
};

/// Receives the bytes of a read, once they are known to be good.
pub(crate) type Sink = Box<dyn FnOnce(&[u8]) + Send>;

/// Memory and kernels on one device. Calls take effect in the order in which they are made.
pub(crate) trait Backend: std::any::Any + Send + Sync {
    /// Whether there is a kernel for this composite.
    fn implements(&self, op: &Op, dtype: DType) -> bool;

    /// The steps that compute the graph's wanted vertices, sorted by vertex.
    fn plan(&self, graph: &Graph) -> Result<Vec<Step>>;

    /// Called before a plan runs.
    fn begin_evaluation(&self) {}

    /// The size of a buffer for `len` elements.
    fn bytes(&self, dtype: DType, len: usize) -> u64;

    /// A buffer of at least `bytes`, with arbitrary contents.
    fn allocate(&self, bytes: u64) -> Result<Memory>;

    /// Copies the first `bytes`.
    fn copy(&self, from: &Memory, to: &mut Memory, bytes: u64);

    /// A buffer of at least `bytes` for the host to fill.
    fn reserve(&self, bytes: u64) -> Result<(Memory, Health)>;

    /// Writes packed elements to a reserved buffer, after the `written` bytes of those before them,
    /// which are a multiple of four.
    fn write(&self, memory: &mut Memory, dtype: DType, written: u64, bytes: &[u8]);

    /// Starts to read a range of elements that begins on a word, packed.
    fn read(&self, value: Value, dtype: DType, range: Range<usize>, sink: Sink) -> BoxFuture<'static, Result<()>>;

    /// Resolves when all work so far has run.
    fn finish(&self) -> BoxFuture<'static, Result<()>>;

    /// Frees the idle buffers.
    fn trim(&self);
}
