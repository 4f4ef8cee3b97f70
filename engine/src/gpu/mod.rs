//! The GPU backend, on wgpu.
//!
//! Planning is pure: [`fuse`] groups a graph's vertices into kernels, and [`lower`] picks each
//! kernel's template and sizes. The [`queue`] runs the resulting dispatches in batches.

mod adapter;
mod download;
mod epoch;
mod fuse;
mod interop;
mod lower;
mod pipeline;
mod queue;

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use futures_util::future::{self, BoxFuture};

pub use self::adapter::{AdapterInfo, Tier};
use self::{
    adapter::Capabilities,
    lower::{Dispatch, Program},
    pipeline::{Pipeline, Pipelines},
    queue::Queue,
};
pub(crate) use self::{adapter::adapters, queue::Buffer};
use crate::{
    DType, DeviceOptions, Result,
    backend::{Backend, Sink},
    graph::{Graph, Kernel, Launch, Op, Step},
    memory::{Health, Memory, Value, lock},
    stats::Counters,
};

pub(crate) struct Gpu {
    capabilities: Capabilities,
    pipelines: Mutex<Pipelines>,
    queue: Arc<Mutex<Queue>>,
}

impl Gpu {
    pub async fn open(options: &DeviceOptions, counters: Arc<Counters>) -> Result<(Self, AdapterInfo)> {
        let (device, queue, info) = adapter::open(options).await?;
        let queue = Queue::new(device, queue, info.max_binding_bytes, options.poison, counters);
        let capabilities = Capabilities::from(&info);
        Ok((Self { capabilities, pipelines: Mutex::new(Pipelines::new()), queue: Arc::new(Mutex::new(queue)) }, info))
    }

    #[cfg(feature = "cases")]
    pub fn shaders(&self) -> Vec<wefter_shaders::Kernel> {
        lock(&self.pipelines).shaders().cloned().collect()
    }

    fn prepare(&self, Program { dispatches, in_place, scratch_bytes }: Program) -> Box<dyn Kernel> {
        let mut pipelines = lock(&self.pipelines);
        let mut pair = |dispatch: Dispatch| (pipelines.get(&dispatch.shader), dispatch);
        Box::new(Prepared {
            dispatches: dispatches.into_iter().map(&mut pair).collect(),
            in_place: in_place.map(pair),
            scratch_bytes,
            queue: Arc::clone(&self.queue),
        })
    }
}

impl Backend for Gpu {
    fn implements(&self, op: &Op, dtype: DType) -> bool {
        lower::has_kernel(op, dtype)
    }

    fn plan(&self, graph: &Graph) -> Result<Vec<Step>> {
        let step = |fused: fuse::Fused| {
            let (output, program) = lower::lower(graph, &fused, &self.capabilities);
            let inputs = fused.reads(graph).into_iter().chain(fused.target).collect();
            Step { vertex: fused.root, inputs, output, kernel: program.map(|program| self.prepare(program)) }
        };
        Ok(fuse::fuse(graph, self.capabilities.storage_buffers).into_iter().rev().map(step).collect())
    }

    fn begin_evaluation(&self) {
        lock(&self.queue).begin_evaluation();
    }

    fn bytes(&self, dtype: DType, len: usize) -> u64 {
        dtype.bytes(len)
    }

    fn allocate(&self, bytes: u64) -> Result<Memory> {
        lock(&self.queue).allocate(bytes).map(Memory::Gpu)
    }

    fn copy(&self, from: &Memory, to: &mut Memory, bytes: u64) {
        lock(&self.queue).copy(from.gpu(), to.gpu(), bytes);
    }

    fn reserve(&self, bytes: u64) -> Result<(Memory, Health)> {
        lock(&self.queue).reserve(bytes).map(|(buffer, health)| (Memory::Gpu(buffer), health))
    }

    fn write(&self, memory: &mut Memory, _: DType, written: u64, bytes: &[u8]) {
        lock(&self.queue).write(memory.gpu(), written, bytes);
    }

    fn read(&self, value: Value, dtype: DType, range: Range<usize>, sink: Sink) -> BoxFuture<'static, Result<()>> {
        match lock(&self.queue).read(value.memory.gpu(), dtype.bytes(range.start), dtype.bytes(range.len())) {
            Ok((download, ended)) => Box::pin(download.finish(ended, value.health, sink)),
            Err(error) => Box::pin(future::err(error)),
        }
    }

    fn finish(&self) -> BoxFuture<'static, Result<()>> {
        Box::pin(lock(&self.queue).finish().verify())
    }

    fn trim(&self) {
        lock(&self.queue).trim();
    }
}

/// A [`Program`] with its pipelines.
struct Prepared {
    dispatches: Vec<(Arc<Pipeline>, Dispatch)>,
    in_place: Option<(Arc<Pipeline>, Dispatch)>,
    scratch_bytes: u64,
    queue: Arc<Mutex<Queue>>,
}

impl Kernel for Prepared {
    fn run(&self, launch: Launch<'_>) -> Result<Health> {
        let dispatches = match &self.in_place {
            Some(in_place) if launch.in_place => std::slice::from_ref(in_place),
            _ => &self.dispatches[..],
        };
        let mut queue = lock(&self.queue);
        let scratch = (self.scratch_bytes > 0).then(|| queue.allocate(self.scratch_bytes)).transpose()?;
        let buffer = |source| match source {
            lower::Source::Vertex(vertex) => launch.input(vertex).gpu(),
            lower::Source::Output => launch.output.gpu(),
            lower::Source::Scratch => scratch.as_ref().expect("a program that uses scratch has its size"),
        };
        // Only the last dispatch writes the output, so a failure before it leaves that untouched.
        let mut health = Health::good();
        for (pipeline, dispatch) in dispatches {
            health.inherit(&queue.dispatch(pipeline, dispatch, buffer, launch.scalars)?);
        }
        Ok(health)
    }
}
