//! The CPU backend: the reference for the GPU, and the device of a machine without one.
//!
//! It shares no numerics with the shaders and runs one kernel per primitive, so comparing the two
//! backends checks the fusing planner as well.

pub(crate) mod codec;
mod factor;
mod func;
mod index;
mod map;
mod matmul;
mod minifloat;
mod number;
mod parallel;
mod pow;
mod random;
mod reduce;
mod source;

use std::{ops::Range, sync::Arc};

use futures_util::future::{self, BoxFuture};

use self::source::{Operand, Source};
use crate::{
    DType, Result,
    backend::{Backend, Sink},
    error::error,
    graph::{Graph, Kernel, Launch, MERGE_WAYS, Op, Output, Step},
    memory::{Health, Memory, Pool, Value},
    stats::Counters,
};

/// Aligned for every element type.
pub(crate) type Buffer = Vec<u64>;

pub(crate) struct Cpu {
    pool: Arc<Pool<Buffer>>,
    counters: Arc<Counters>,
}

impl Cpu {
    pub fn new(counters: Arc<Counters>) -> Self {
        Self { pool: Pool::new(u64::MAX, Arc::clone(&counters)), counters }
    }

    fn step(&self, graph: &Graph, index: usize) -> Step {
        let vertex = &graph[index];
        let counters = Arc::clone(&self.counters);
        if let Op::Matmul(shape) | Op::GroupedMatmul(shape) = vertex.op {
            let product = matmul::Product::new(graph, vertex, shape, counters);
            let inputs = vertices(product.operands());
            return Step { vertex: index, inputs, output: Output::Fresh, kernel: Some(Box::new(product)) };
        }
        let operands: Vec<Operand> = vertex.inputs.iter().map(|edge| Operand::new(graph, edge)).collect();
        let inputs = vertices(&operands);
        let output = match vertex.op {
            Op::Update { .. } | Op::Scatter { .. } => Output::Updates(operands[0].vertex),
            _ => Output::Fresh,
        };
        let primitive = Primitive {
            op: vertex.op.clone(),
            vertex: index,
            dtype: vertex.dtype,
            len: vertex.len,
            operands,
            counters,
        };
        Step { vertex: index, inputs, output, kernel: (vertex.op != Op::Uninit).then(|| Box::new(primitive) as _) }
    }
}

/// The vertices that `operands` read, each once.
fn vertices<'a>(operands: impl IntoIterator<Item = &'a Operand>) -> smallvec::SmallVec<[usize; 4]> {
    let mut vertices: smallvec::SmallVec<_> = operands.into_iter().map(|operand| operand.vertex).collect();
    vertices.sort_unstable();
    vertices.dedup();
    vertices
}

impl Backend for Cpu {
    fn implements(&self, op: &Op, _: DType) -> bool {
        !matches!(op, Op::Attention(_))
    }

    fn plan(&self, graph: &Graph) -> Result<Vec<Step>> {
        let mut needed: Vec<bool> = graph.vertices.iter().map(|vertex| vertex.wanted).collect();
        let mut steps = Vec::new();
        for index in (0..needed.len()).rev() {
            if needed[index] && graph[index].op != Op::Input {
                let step = self.step(graph, index);
                step.inputs.iter().for_each(|&input| needed[input] = true);
                steps.push(step);
            }
        }
        steps.reverse();
        Ok(steps)
    }

    fn bytes(&self, dtype: DType, len: usize) -> u64 {
        (len as u64).saturating_mul(codec::width(dtype) as u64)
    }

    fn allocate(&self, bytes: u64) -> Result<Memory> {
        let zeroed = |bytes: u64| bytemuck::try_zeroed_vec(usize::try_from(bytes.div_ceil(8)).ok()?).ok();
        let create = |bytes: u64| {
            self.pool.surplus();
            let retry = || {
                self.trim();
                zeroed(bytes)
            };
            zeroed(bytes)
                .or_else(retry)
                .ok_or_else(|| error!(OutOfMemory, "allocate", "the host has no room for {bytes} more bytes"))
        };
        self.pool.lease(bytes, |_| true, create).map(Memory::Host)
    }

    fn copy(&self, from: &Memory, to: &mut Memory, bytes: u64) {
        to.host_mut()[..bytes as usize].copy_from_slice(&from.host()[..bytes as usize]);
    }

    fn reserve(&self, bytes: u64) -> Result<(Memory, Health)> {
        Ok((self.allocate(bytes)?, Health::good()))
    }

    fn write(&self, memory: &mut Memory, dtype: DType, written: u64, bytes: &[u8]) {
        let spread = (8 / dtype.bits()).max(1);
        let stored = &mut memory.host_mut()[written as usize * spread..][..bytes.len() * spread];
        if spread > 1 { codec::unpack(dtype, bytes, stored) } else { stored.copy_from_slice(bytes) }
    }

    fn read(&self, value: Value, dtype: DType, range: Range<usize>, sink: Sink) -> BoxFuture<'static, Result<()>> {
        let stored = &value.memory.host()[range.start * codec::width(dtype)..range.end * codec::width(dtype)];
        if dtype.bits() < 8 {
            sink(&codec::pack(dtype, stored))
        } else {
            sink(stored)
        }
        Box::pin(value.health.verify())
    }

    fn finish(&self) -> BoxFuture<'static, Result<()>> {
        Box::pin(future::ok(()))
    }

    fn trim(&self) {
        self.pool.drain();
    }
}

/// One vertex of a graph, ready to run.
struct Primitive {
    op: Op,
    vertex: usize,
    dtype: DType,
    len: usize,
    operands: Vec<Operand>,
    counters: Arc<Counters>,
}

impl Kernel for Primitive {
    fn run(&self, launch: Launch<'_>) -> Result<Health> {
        // The target of an update is the output already.
        let read = &self.operands[usize::from(matches!(self.op, Op::Update { .. } | Op::Scatter { .. }))..];
        let sources: smallvec::SmallVec<[Source<'_>; 3]> =
            read.iter().map(|operand| operand.bind(launch.input(operand.vertex).host())).collect();
        let out = &mut launch.output.host_mut()[..self.len * codec::width(self.dtype)];
        self.counters.dispatches.add(1);
        match &self.op {
            Op::Scalar => codec::encode(
                self.dtype,
                &bytemuck::bytes_of(&launch.scalars[self.vertex])[..codec::width(self.dtype.compute())],
                out,
            ),
            Op::Iota => bytemuck::cast_slice_mut(out)
                .iter_mut()
                .zip(0..)
                .for_each(|(out, position): (&mut i32, _)| *out = position),
            Op::Map(func) => return Ok(map::run(*func, &sources, self.dtype, out)),
            Op::Gather { stride } => index::gather(sources[0], sources[1], *stride, out),
            Op::Window(axes) => index::window(sources[0], sources[1], axes, out),
            Op::Update { region, stride } | Op::Scatter { region, stride, .. } => {
                let combine = if let Op::Scatter { combine, .. } = self.op { combine } else { None };
                index::update(
                    sources[0],
                    index::Places { region, index: sources.get(1).copied(), stride: *stride },
                    combine,
                    out,
                );
            }
            Op::Reduce(reducer) => reduce::run(*reducer, sources[0], out),
            Op::Merge { run } => {
                sources[0].copy(0, out);
                bytemuck::cast_slice_mut(out)
                    .chunks_mut(run.saturating_mul(MERGE_WAYS))
                    .for_each(<[u64]>::sort_unstable);
            }
            Op::Input
            | Op::Uninit
            | Op::Matmul(_)
            | Op::GroupedMatmul(_)
            | Op::Attention(_)
            | Op::AttentionGradient(..)
            | Op::Custom(_) => {
                unreachable!("the CPU plans no kernel for {:?}", self.op)
            }
        }
        Ok(Health::good())
    }
}
