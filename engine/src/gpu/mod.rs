//! The GPU backend, on wgpu.
//!
//! Planning is pure: [`fuse`] groups a graph's vertices into kernels, and [`lower`] picks each
//! kernel's template and sizes. The [`queue`] runs the resulting dispatches in batches. Natively,
//! an `accelerator` may take over large products.

#[cfg(not(target_family = "wasm"))]
pub mod accelerator;
mod adapter;
pub(crate) mod custom;
mod download;
mod epoch;
#[cfg(not(target_family = "wasm"))]
mod foreign;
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

use self::{
    adapter::Capabilities,
    epoch::Alarms,
    lower::{Dispatch, Program},
    pipeline::{Pipeline, Pipelines},
    queue::Queue,
};
pub(crate) use self::{adapter::adapters, queue::Buffer};
pub use self::{
    adapter::{AdapterInfo, Tier},
    queue::KernelProfile,
};
use crate::{
    DType, DeviceOptions, Result,
    backend::{Backend, Sink},
    graph::{Graph, Kernel, Launch, Op, Step},
    memory::{Health, Lease, Memory, Value, lock},
    scalar::Bits,
    stats::Counters,
};

pub(crate) struct Gpu {
    capabilities: Capabilities,
    pipelines: Mutex<Pipelines>,
    custom: Mutex<Vec<Arc<custom::Pipeline>>>,
    queue: Arc<Mutex<Queue>>,
}

impl Gpu {
    pub async fn open(options: &DeviceOptions, counters: Arc<Counters>) -> Result<(Self, AdapterInfo)> {
        let (device, queue, info) = adapter::open(options).await?;
        let alarms = Alarms::install(&device);
        Ok((
            Self::new(Queue::new(device, queue, alarms, info.max_binding_bytes, options.poison, counters), &info),
            info,
        ))
    }

    fn new(queue: Queue, info: &AdapterInfo) -> Self {
        let (pipelines, queue) = (Mutex::new(Pipelines::new()), Arc::new(Mutex::new(queue)));
        Self { capabilities: info.into(), pipelines, custom: Mutex::default(), queue }
    }

    #[cfg(feature = "cases")]
    pub fn shaders(&self) -> Vec<wefter_shaders::Kernel> {
        lock(&self.pipelines).shaders().cloned().collect()
    }

    /// The kernels of `graph`, in order.
    fn kernels(&self, graph: &Graph) -> Vec<fuse::Fused> {
        let mut kernels = fuse::fuse(graph, self.capabilities.storage_buffers);
        kernels.reverse();
        kernels
    }

    fn step(&self, graph: &Graph, fused: &fuse::Fused) -> Step {
        if let Op::Custom(call) = &graph[fused.root].op {
            return self.custom_step(fused.root, &graph[fused.root], call);
        }
        let (output, program) = lower::lower(graph, fused, &self.capabilities);
        let inputs = fused.reads(graph).into_iter().chain(fused.target).collect();
        let kernel = program.map(|program| Box::new(self.prepare(program)) as Box<dyn Kernel>);
        Step { vertex: fused.root, inputs, output, kernel }
    }

    fn prepare(&self, Program { dispatches, in_place, scratch_bytes }: Program) -> Prepared {
        let mut pipelines = lock(&self.pipelines);
        let mut pair = |dispatch: Dispatch| (pipelines.get(&dispatch.shader), dispatch);
        Prepared {
            dispatches: dispatches.into_iter().map(&mut pair).collect(),
            in_place: in_place.map(pair),
            scratch_bytes,
            queue: Arc::clone(&self.queue),
        }
    }
}

impl Backend for Gpu {
    fn implements(&self, op: &Op, dtype: DType) -> bool {
        lower::has_kernel(op, dtype)
    }

    fn plan(&self, graph: &Graph) -> Result<Vec<Step>> {
        let kernels = self.kernels(graph);
        #[cfg(not(target_family = "wasm"))]
        if let Some(steps) = accelerator::plan(self, graph, &kernels) {
            return Ok(steps);
        }
        Ok(kernels.iter().map(|fused| self.step(graph, fused)).collect())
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

impl Prepared {
    /// Queues the dispatches. `input` gives the buffer of a vertex.
    fn record<'a>(
        &self,
        queue: &mut Queue,
        input: &dyn Fn(usize) -> &'a Lease<Buffer>,
        output: &'a Lease<Buffer>,
        in_place: bool,
        scalars: &[Bits],
    ) -> Result<Health> {
        let dispatches = match &self.in_place {
            Some(dispatch) if in_place => std::slice::from_ref(dispatch),
            _ => &self.dispatches[..],
        };
        #[cfg(not(target_family = "wasm"))]
        if in_place {
            queue.copies().forget(output.id());
        }
        let scratch = (self.scratch_bytes > 0).then(|| queue.allocate(self.scratch_bytes)).transpose()?;
        let buffer = |source| match source {
            lower::Source::Vertex(vertex) => input(vertex),
            lower::Source::Output => output,
            lower::Source::Scratch => scratch.as_ref().expect("a program that uses scratch has its size"),
        };
        // Only the last dispatch writes the output, so a failure before it leaves that untouched.
        let mut health = Health::good();
        for (pipeline, dispatch) in dispatches {
            health.inherit(&queue.dispatch(pipeline, dispatch, buffer, scalars)?);
        }
        Ok(health)
    }
}

impl Kernel for Prepared {
    fn run(&self, launch: Launch<'_>) -> Result<Health> {
        let input = |vertex| launch.input(vertex).gpu();
        self.record(&mut lock(&self.queue), &input, launch.output.gpu(), launch.in_place, launch.scalars)
    }
}
